"""keywise split"""

from __future__ import annotations

import argparse

from .._core import core
from .._errors import KeywiseError
from .._live import Live
from .._parts import Part
from . import server
from .options import Commands, command, literal
from .output import progress_bar, show


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "split",
        run,
        "shop.orders -n 10",
        "shop.orders -n 4 --key shop,placed",
        "--hashed --key id -n 10",
    )
    parser.add_argument("collection", nargs="?", metavar="db.coll")
    parser.add_argument("-n", "--parts", type=int, required=True, help="how many parts")
    parser.add_argument("--key", default="_id", help="the fields, with commas (default: _id)")
    parser.add_argument("--hashed", action="store_true", help="by hash, which needs no server")
    parser.add_argument("--where", metavar="FILTER", help="only the documents that match")
    parser.add_argument("--sample", action="store_true", help="cut at a sample: quick, less even")
    server.add_uri(parser)


def run(args: argparse.Namespace) -> int:
    """Split a collection among workers."""
    arguments = {"n": args.parts, "where": literal("--where", args.where), "key": args.key}
    # With no server, the one name after --hashed can only be the key.
    if (
        args.hashed
        and args.collection
        and args.key == "_id"
        and not server.uri_of(args)
        and "." not in args.collection
    ):
        arguments["key"], args.collection = args.collection, None
    if args.collection:
        operation = "partition.count_hash_parts" if args.hashed else "partition.split"
        if not args.hashed:
            arguments |= {"key": [it.strip() for it in args.key.split(",")], "sample": args.sample}
        with (
            server.collection(args, args.collection) as collection,
            progress_bar("splitting") as bar,
        ):
            planned = Live(core, operation, collection, arguments, dict, progress=bar).run()
    elif args.hashed:
        planned = core("partition.hash_parts", **arguments)
    else:
        raise KeywiseError("name a collection as db.coll, or give --hashed")
    sizes = planned.pop("sizes") or [None] * args.parts
    planned["parts"] = [
        {
            "filter": part.filter,
            "find_options": part._core("find_options"),
            "size": size,
            "part": part._saved,
        }
        for part, size in zip(map(Part, planned["parts"] if args.json else ()), sizes, strict=False)
    ]
    return show(args, planned)
