"""keywise rehearse"""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._advise import Request as AdviceRequest
from .._core import Document
from .._errors import KeywiseError
from .._files import naming
from .._rehearse.run import Request, change_of
from .._workload import Workload
from . import logs, pages, server
from .options import Commands, add_check, command, load_model
from .output import print_notice, progress_bar, show


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "rehearse",
        run,
        "mongod.log --uri mongodb://prod --advice advice.json",
        "mongod.log --uri mongodb://prod/shop --model keys.toml --scratch mongodb://localhost",
        "mongod.log --uri mongodb://prod --secondary --max-documents 100000 --html report.html",
    )
    logs.add_arguments(parser)
    change = parser.add_mutually_exclusive_group()
    change.add_argument(
        "--advice",
        metavar="FILE",
        help="from `advise --json`, perhaps edited (default: new advice)",
    )
    change.add_argument("--model", metavar="FILE", help="a model file or package.module")
    parser.add_argument(
        "--scratch", metavar="URI", help="the server to copy to (default: a private mongod)"
    )
    parser.add_argument("--secondary", action="store_true", help="read the source's secondaries")
    parser.add_argument(
        "--max-documents", type=int, metavar="N", help="copy at most N of a collection (a million)"
    )
    parser.add_argument("--max-bytes", metavar="SIZE", help="or about this much of one (2GB)")
    pages.add_argument(parser)
    add_check(parser, "a regression or an error, such as a query that fails")


def run(args: argparse.Namespace) -> int:
    """Prove advice or a model on a copy of the data, before production."""
    pages.check(args)
    change = _given_change(args)
    workload = logs.read(args)
    with ExitStack() as stack:
        source = stack.enter_context(logs.database(args, workload))
        if args.secondary:
            from pymongo import ReadPreference

            source = source.with_options(read_preference=ReadPreference.SECONDARY)
        scratch = _scratch(args, stack)
        is_everywhere = source.name == "admin"
        change = change or _new_advice(workload, source, is_everywhere)
        with progress_bar("rehearsing") as bar:
            limits = args.max_documents, args.max_bytes
            rehearsal = Request(workload, change, *limits, bar, is_everywhere).run(source, scratch)
    pages.write(args, rehearsal)
    show(args, asdict(rehearsal))
    has_errors = any(finding.severity == "error" for finding in rehearsal.findings)
    return int(args.check and (bool(rehearsal.regressions) or has_errors))


def _given_change(args: argparse.Namespace) -> Document | None:
    if args.model:
        return change_of(load_model(args.model))
    return change_of(Path(args.advice)) if args.advice else None


def _scratch(args: argparse.Namespace, stack: ExitStack) -> Any:
    if args.scratch is None:
        return None
    if not args.scratch:
        raise KeywiseError("--scratch is empty; give a URI, or leave it out")
    with naming("--scratch"):
        return stack.enter_context(server.connected(argparse.Namespace(uri=args.scratch)))


def _new_advice(workload: Workload, source: Any, is_everywhere: bool) -> Document:
    print_notice("no --advice or --model is given, so this rehearses what `advise` says now")
    with progress_bar("surveying") as bar:
        job = AdviceRequest(workload, []).on_server(source, everywhere=is_everywhere)
        return change_of(job.watched(bar).run())
