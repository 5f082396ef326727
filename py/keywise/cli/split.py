"""keywise split"""

from __future__ import annotations

import argparse

from .._core import core
from .options import Commands, command, literal
from .output import show


def register(commands: Commands) -> None:
    parser = command(commands, "split", run, "--hashed --key id -n 10")
    parser.add_argument("-n", "--parts", type=int, required=True, help="how many parts")
    parser.add_argument("--key", default="_id", help="the field to split by (default: _id)")
    parser.add_argument(
        "--hashed", nargs="?", const="", metavar="KEY", help="split by hash, which needs no server"
    )
    parser.add_argument("--where", metavar="FILTER", help="only the documents that match")


def run(args: argparse.Namespace) -> int:
    """Split a collection among workers."""
    where = literal("--where", args.where)
    planned = core("partition.hash_parts", key=args.hashed or args.key, n=args.parts, where=where)
    return show(args, core("partition.report", **planned))
