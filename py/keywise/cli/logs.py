"""The arguments that name a workload, and the server that wrote it."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .._errors import KeywiseError
from .._job import on_database
from .._workload import Workload
from . import server
from .output import progress_bar

if TYPE_CHECKING:
    from pymongo.database import Database


def add_sources(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="*", metavar="LOG", help="JSON logs, .gz too; - for stdin")
    parser.add_argument("--profiler", action="store_true", help="read the database's profiler")
    add_period(parser)


def add_period(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", metavar="TIME", help="only from this time, such as `2h ago`")
    parser.add_argument("--until", metavar="TIME", help="only before this time")
    parser.add_argument("--tz", metavar="ZONE", help="the zone of those times")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sources(parser)
    add_scope(parser)
    server.add_uri(parser)


def add_scope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ns", "--namespace", action="append", help="only db.coll, db or a * pattern"
    )
    parser.add_argument(
        "--db", metavar="NAME", help="only this database (default: the URI's, or all)"
    )
    parser.set_defaults(database=None)


def read(args: argparse.Namespace) -> Workload:
    """The queries in the logs. `database` adds the profiler's."""
    return read_sources(args, args.ns or args.db)


def read_sources(args: argparse.Namespace, namespace: str | list[str] | None) -> Workload:
    if not args.logs and not args.profiler:
        raise KeywiseError("name a log, or give --profiler")
    period = {"since": args.since, "until": args.until, "tz": args.tz}
    with progress_bar("reading") as bar:
        return Workload.from_log(*args.logs, progress=bar, namespace=namespace, **period)


@contextmanager
def database(args: argparse.Namespace, workload: Workload) -> Iterator[Database[Any]]:
    """The database that the arguments name. It is `admin` if they mean all that the logs do."""
    with server.database(args, default=None if args.profiler else "admin") as chosen:
        if args.profiler:
            on_database(workload._core, chosen, None)("workload.read_profiler").run()
        yield chosen
