"""keywise model"""

from __future__ import annotations

import argparse

from .._job import on_database
from . import server
from .options import Commands, add_check, add_model, command, load_model
from .output import progress_bar, show


def register(commands: Commands) -> None:
    parser = command(
        commands, "model", run, "keywise.toml", "keywise.toml --script", "keywise.toml shop --check"
    )
    add_model(parser)
    server.add_database(parser, "a database whose stored keys to check too")
    parser.add_argument("--script", action="store_true", help="print only the mongosh script")
    parser.add_argument("--server-version", metavar="X.Y", help="lint for this one (default: 8.0)")
    add_check(parser)


def run(args: argparse.Namespace) -> int:
    """Show a model's indexes, shard keys, lints and mongosh script."""
    model = load_model(args.model)._core
    report = model("model.describe")
    if args.uri or args.database or args.db:
        with server.database(args) as database, progress_bar("reading keys") as bar:
            lints = on_database(model, database, None)("model.lint_data").watched(bar).run()
    else:
        lints = model("model.lint", version=args.server_version)
    script = report["script"].rstrip()
    text = f"{report['text']}\n\n{lints['text']}\n\n// For mongosh:\n{script}"
    return show(args, {**report, **lints, "text": script if args.script else text})
