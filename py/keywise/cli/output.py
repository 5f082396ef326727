"""What a command prints."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .._core import Document, core
from .._live import OnProgress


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


@contextmanager
def progress_bar(label: str) -> Iterator[OnProgress | None]:
    """A bar on standard error, when a person is watching it."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
