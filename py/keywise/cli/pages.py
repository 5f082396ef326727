"""--html, which writes a report as a page."""

from __future__ import annotations

import argparse

from .._files import check_writable, write_text
from .._reports import Page


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="FILE", help="also write the report as one offline page")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")


def check(args: argparse.Namespace) -> None:
    """Fails before the work, if its page could not be written."""
    if args.html:
        check_writable(args.html, replace=args.force)


def write(args: argparse.Namespace, report: Page) -> None:
    if args.html:
        write_text(args.html, report.to_html(), replace=args.force)
