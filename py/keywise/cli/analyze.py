"""keywise analyze"""

from __future__ import annotations

import argparse
from dataclasses import asdict

from .._core import Document
from .._errors import KeywiseError
from .._files import check_writable
from .._stats import Stats, analyze
from .._workload import Workload
from . import server
from .options import Commands, command
from .output import print_notice, progress_bar, show


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "analyze",
        run,
        "shop -o shop.stats.json",
        "shop.orders --sample 2000 -o orders.stats.json",
        "shop --workload mongod.log -o shop.stats.json",
    )
    parser.add_argument("target", metavar="DB[.COLL]", help="a database, or one collection")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the statistics there")
    parser.add_argument("--force", action="store_true", help="let --output replace a file")
    parser.add_argument(
        "--sample",
        type=int,
        default=10_000,
        metavar="N",
        help="documents from each collection (default: %(default)s)",
    )
    parser.add_argument(
        "--workload",
        nargs="+",
        action="extend",
        metavar="LOG",
        help="keep only the collections and paths that these logs' queries, and the indexes, use",
    )
    parser.add_argument(
        "--path", action="append", dest="paths", metavar="PATH", help="keep only this; repeatable"
    )
    server.add_uri(parser)


def run(args: argparse.Namespace) -> int:
    """Sample a collection or a database, for estimates with no server."""
    if args.output:
        check_writable(args.output, replace=args.force)
    stats = _gather(args)
    text = str(stats)
    if args.output:
        stats.save(args.output, force=args.force)
        print_notice(
            f"wrote {args.output}. It holds values from your documents; share it with care"
        )
    else:
        text += "\n\nNothing was saved. Add -o FILE to keep these statistics."
    report: Document = {
        "database": stats.database,
        "collections": [
            {"name": name, "count": stats[name].count, "sample_size": stats[name].sample_size}
            for name in stats
        ],
        "output": args.output,
        "findings": [asdict(finding) for finding in stats.findings],
        "text": text,
    }
    return show(args, report)


def _gather(args: argparse.Namespace) -> Stats:
    database, dot, collection = args.target.partition(".")
    if not database or (dot and not collection):
        raise KeywiseError(f"cannot analyze {args.target!r}; write database or database.collection")
    workload = None
    if args.workload:
        with progress_bar("reading") as bar:
            workload = Workload.from_log(*args.workload, progress=bar, namespace=database)
    with server.connected(args) as client, progress_bar("sampling") as bar:
        target = client[database][collection] if collection else client[database]
        return analyze(target, args.sample, workload=workload, paths=args.paths, progress=bar)
