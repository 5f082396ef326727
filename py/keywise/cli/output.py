"""What a command prints.

Names come from servers, logs and files, and a terminal obeys the control characters in them. So
everything is printed through this module, which escapes those.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO

from .._core import Document, core
from .._errors import KeywiseError
from .._job import OnProgress
from .passwords import masked_message

# Controls apart from the newline, what breaks or reorders a line, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(text: str) -> str:
    """Uses `\\u001b`, which means the same character in a string of JSON, TOML or JavaScript."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(message: str) -> str:
    """A message as it may be shown: with no password, control character or line break."""
    return escaped(masked_message(message)).replace("\n", "\\n")


def discard(stream: TextIO) -> None:
    """Gives up on a stream that nobody reads. Python would fail again as it flushes it at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _unless_hung_up() -> Iterator[None]:
    """A write to a terminal that has gone must not hide why the command ended."""
    try:
        yield
    except OSError:
        discard(sys.stderr)


def print_out(text: str) -> None:
    print(escaped(text), flush=True)


def print_aside(text: str, end: str = "\n") -> None:
    """Prints on standard error."""
    with _unless_hung_up():
        print(escaped(text), end=end, file=sys.stderr, flush=True)


def print_notice(message: str) -> None:
    print_aside(f"keywise: {one_line(message)}")


def print_json(data: Document) -> None:
    print_out(core("value.to_json", value={"version": 1} | data))


def print_failure(error: KeywiseError, *, as_json: bool) -> None:
    if as_json:
        texts = {"message": error.message, "hint": error.hint}
        shown = {name: _encodable(masked_message(text)) for name, text in texts.items() if text}
        print_json({"error": vars(error) | shown})
    print_notice(f"[{error.code}] {error}")


def _encodable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot carry."""
    return text.encode(errors="backslashreplace").decode()


def show(args: argparse.Namespace, report: Mapping[str, Any], *, has_work: bool = False) -> int:
    """Prints a report from the core, and gives the exit status."""
    if args.json:
        print_json({name: field for name, field in report.items() if name != "text"})
    else:
        print_out(report["text"])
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

    bar = Progress(console=Console(stderr=True), transient=True)
    try:
        bar.start()
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
    finally:
        with _unless_hung_up():
            bar.stop()
