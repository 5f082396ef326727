"""keywise advise"""

from __future__ import annotations

import argparse
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from .._advise import Advice, Request, sources_in
from .._core import Document
from .._errors import KeywiseError
from .._job import on_database
from .._stats import Stats
from .._workload import Workload
from . import server
from .options import Commands, add_check, command, load_model
from .output import progress_bar, show

if TYPE_CHECKING:
    from .. import _wire


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "advise",
        run,
        "mongod.log",
        "mongod.log --uri mongodb://localhost --max-indexes 3",
        "mongod.log --stats shop.stats.json --max-bytes 500MB",
        "mongod.log* --uri mongodb://localhost --ns 'shop.*' --since yesterday",
        "mongod.log --indexes dump/",
        "--profiler --db shop",
    )
    parser.add_argument("logs", nargs="*", metavar="LOG", help="JSON logs, .gz too; - for stdin")
    parser.add_argument("--profiler", action="store_true", help="read the database's profiler")
    parser.add_argument(
        "--indexes",
        action="append",
        default=[],
        metavar="[db.coll=]FILE",
        help="existing indexes: getIndexes() output, or mongodump metadata or its folder",
    )
    parser.add_argument("--model", help="existing indexes: a model file or package.module")
    parser.add_argument(
        "--stats", action="append", default=[], metavar="FILE", help="from `keywise analyze`"
    )
    parser.add_argument("--max-indexes", type=int, metavar="N", help="at most N new indexes")
    parser.add_argument("--max-bytes", metavar="SIZE", help="at most this much, such as 500MB")
    parser.add_argument(
        "--ns", "--namespace", action="append", help="only db.coll, db or a * pattern"
    )
    parser.add_argument("--since", metavar="TIME", help="only from this time, such as `2h ago`")
    parser.add_argument("--until", metavar="TIME", help="only before this time")
    parser.add_argument("--tz", metavar="ZONE", help="the zone of those times")
    parser.add_argument(
        "--db", metavar="NAME", help="only this database (default: the URI's, or all)"
    )
    server.add_uri(parser)
    add_check(parser, "an index to create or drop, or a warning")
    parser.set_defaults(database=None)


def run(args: argparse.Namespace) -> int:
    """Advise the best indexes for the queries in logs or the profiler."""
    if not args.logs and not args.profiler:
        raise KeywiseError("name a log, or give --profiler")
    period = {"since": args.since, "until": args.until, "tz": args.tz}
    with progress_bar("reading") as bar:
        workload = Workload.from_log(
            *args.logs, progress=bar, namespace=args.ns or args.db, **period
        )
    stats = [Stats.load(path) for path in args.stats]
    request = Request(workload, _existing(args), stats, args.max_indexes, args.max_bytes)
    has_server = server.uri_of(args) or args.profiler
    advice = _with_server(args, request) if has_server else request.offline()
    report: Document = {"text": advice.text, "findings": [vars(found) for found in advice.findings]}
    return show(
        args, asdict(advice) if args.json else report, has_work=bool(advice.create or advice.drop)
    )


def _existing(args: argparse.Namespace) -> list[_wire.Existing]:
    sources = sources_in(load_model(args.model)) if args.model else []
    for given in args.indexes:
        name, _, path = ("", "", given) if os.path.exists(given) else given.rpartition("=")
        sources += sources_in(Path(path), name or None)
    return sources


def _with_server(args: argparse.Namespace, request: Request) -> Advice:
    with server.database(args, default=None if args.profiler else "admin") as database:
        if args.profiler:
            on_database(request.workload._core, database, None)("workload.read_profiler").run()
        with progress_bar("surveying") as bar:
            job = request.on_server(database, everywhere=database.name == "admin")
            return job.watched(bar).run()
