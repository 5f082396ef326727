"""The `keywise` command. Exit 0 is success, 1 is findings under --check, 2 is a failure."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence

from .. import __version__
from .._errors import KeywiseError
from . import advise, audit, backfill, deploy, explain, model, playground, split, time
from .output import print_json


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="keywise", description="Get more out of the keys a MongoDB collection already has."
    )
    parser.add_argument("--version", action="version", version=f"keywise {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in (advise, explain, time, audit, split, model, deploy, backfill, playground):
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:2] == ["time", "audit"]:
        words[:2] = ["time audit"]
    args = _parser().parse_args(words)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except KeywiseError as error:
        if getattr(args, "json", False):
            print_json({"error": vars(error)})
        print(f"keywise: [{error.code}] {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("keywise: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # Python would complain again when it flushes the closed pipe at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
