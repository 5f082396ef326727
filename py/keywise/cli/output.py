"""What a command prints."""

from __future__ import annotations

import argparse

from .._core import Document, core


def print_json(data: Document) -> None:
    print(core("value.to_json", value={"version": 1} | data))


def show(args: argparse.Namespace, report: Document, *, has_work: bool = False) -> int:
    """Prints a report from the core, and gives the exit status."""
    text = report.pop("text")
    if args.json:
        print_json(report)
    else:
        print(text)
    warns = any(finding["severity"] != "info" for finding in report.get("findings", ()))
    return int(getattr(args, "check", False) and (has_work or warns))
