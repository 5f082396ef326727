"""keywise split"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from .._core import Document, core
from .._errors import KeywiseError
from .._files import check_writable, write_text
from .._job import on_collection
from .._partition import Part
from .._partition.parts import listed
from . import server
from .options import Commands, command, literal
from .output import progress_bar, show

if TYPE_CHECKING:
    from .. import _wire


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "split",
        run,
        "shop.orders -n 10",
        "shop.orders -n 4 --key shop,placed",
        "shop.orders --size 100000 -o parts.json",
        "--hashed --key id -n 10",
    )
    parser.add_argument("collection", nargs="?", metavar="db.coll")
    amount = parser.add_mutually_exclusive_group(required=True)
    amount.add_argument("-n", "--parts", type=int, help="how many parts")
    amount.add_argument("--size", type=int, metavar="N", help="or at most about N documents each")
    parser.add_argument(
        "--key", help="the fields, with commas (default: _id, or those of a narrow --where)"
    )
    parser.add_argument("--hashed", action="store_true", help="by hash, which needs no server")
    parser.add_argument("--where", metavar="FILTER", help="only the documents that match")
    parser.add_argument("--sample", action="store_true", help="cut at a sample: quick, less even")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="save the parts, for `Parts.from_json`"
    )
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    server.add_uri(parser)


def run(args: argparse.Namespace) -> int:
    """Split a collection among workers."""
    if args.output:
        check_writable(args.output, replace=args.force)
    planned = _plan(args)
    if args.output:
        write_text(args.output, listed(planned).to_json(), replace=args.force)
    parts = [Part(saved) for saved in planned["parts"]] if args.json else []
    sizes: list[int | None] = list(planned["sizes"]) or [None] * len(parts)
    described = [_described(part, size) for part, size in zip(parts, sizes, strict=False)]
    return show(
        args, {"parts": described, "findings": planned["findings"], "text": planned["text"]}
    )


def _plan(args: argparse.Namespace) -> _wire.Parts:
    where, key, name = literal("--where", args.where), args.key or "_id", args.collection
    if args.hashed and args.size is not None:
        raise KeywiseError("hash parts are planned with no count of documents; give -n, not --size")
    # With no server, the one name after --hashed can only be the key.
    if args.hashed and name and key == "_id" and "." not in name and not server.uri_of(args):
        key, name = name, None
    if not name and args.hashed:
        return core("partition.hash_parts", key=key, n=args.parts, where=where)
    if not name:
        raise KeywiseError("name a collection as db.coll, or give --hashed")
    with server.collection(args, name) as collection, progress_bar("splitting") as bar:
        start = on_collection(core, collection, None)
        if args.hashed:
            job = start(
                "partition.count_hash_parts", parts={"key": key, "n": args.parts, "where": where}
            )
        else:
            fields = [field.strip() for field in key.split(",")] if args.key else None
            job = start(
                "partition.split",
                n=args.parts,
                size=args.size,
                key=fields,
                where=where,
                sample=args.sample,
            )
        return job.watched(bar).run()


def _described(part: Part, size: int | None) -> Document:
    options = part._core("part.find_options")
    return {"filter": part.filter, "find_options": options, "size": size, "part": part.to_json()}
