"""The arguments that say which indexes and data a database has, with no server."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from .._advise import sources_in
from .options import load_model

if TYPE_CHECKING:
    from .. import _wire


def add_arguments(parser: argparse.ArgumentParser) -> None:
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


def sources(args: argparse.Namespace) -> list[_wire.Existing]:
    found = sources_in(load_model(args.model)) if args.model else []
    for given in args.indexes:
        name, _, path = ("", "", given) if os.path.exists(given) else given.rpartition("=")
        found += sources_in(Path(path), name or None)
    return found
