"""keywise explain"""

from __future__ import annotations

import argparse

from .._core import core
from .._files import naming
from .options import Commands, add_check, command, read_input
from .output import show


def register(commands: Commands) -> None:
    parser = command(commands, "explain", run, "plan.json", "- < pasted.txt")
    parser.add_argument("file", help="explain output as JSON or shell text; - for standard input")
    add_check(parser)


def run(args: argparse.Namespace) -> int:
    """Draw a query plan and say what is wrong with it."""
    with naming(args.file):
        report = core("plan.read_explain", explain=read_input(args.file))
    return show(args, report)
