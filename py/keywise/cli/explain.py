"""keywise explain"""

from __future__ import annotations

import argparse
from dataclasses import asdict

from .._files import naming
from .._plan import read_explain
from .._stats import Stats
from .options import Commands, add_check, command, read_input
from .output import show


def register(commands: Commands) -> None:
    parser = command(commands, "explain", run, "plan.json", "- < pasted.txt")
    parser.add_argument("file", help="explain output as JSON or shell text; - for standard input")
    parser.add_argument("--stats", metavar="FILE", help="price each fix on these statistics")
    add_check(parser)


def run(args: argparse.Namespace) -> int:
    """Draw a query plan and say what is wrong with it."""
    stats = Stats.load(args.stats) if args.stats else None
    with naming(args.file):
        explain = read_explain(read_input(args.file), stats=stats)
    return show(args, asdict(explain))
