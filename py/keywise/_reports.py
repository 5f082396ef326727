"""Results that are plain data and print as the command line prints them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from ._errors import KeywiseError

R = TypeVar("R", bound="Report")
T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    """A lint or a piece of advice. It is returned, never raised."""

    code: str
    severity: Literal["info", "warning", "error"]
    message: str
    hint: str | None = None
    namespace: str | None = None
    index: str | None = None

    def __str__(self) -> str:
        place = f"{self.namespace}: " if self.namespace else ""
        hint = f"; {self.hint}" if self.hint else ""
        return f"{self.severity} [{self.code}] {place}{self.message}{hint}"


def filled(cls: type[T], fields: Mapping[str, Any]) -> T:
    """A frozen dataclass, made in a third of the time that its own constructor takes."""
    made = object.__new__(cls)
    made.__dict__.update(fields)
    return made


def findings(entries: Iterable[Mapping[str, Any]]) -> list[Finding]:
    return [filled(Finding, entry) for entry in entries]


@dataclass(frozen=True)
class Report:
    text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Page(Report):
    """A report that is also a page to hand to a colleague."""

    def to_html(self) -> str:
        """One HTML page that needs no other file, and holds no value from a query."""
        if "html" not in vars(self):
            raise KeywiseError("only a report as keywise gave it has a page, and this is a copy")
        return str(vars(self)["html"])


def report(cls: type[R], reply: Mapping[str, Any], **converted: Any) -> R:
    """The report for one of the core's replies, some of whose fields the caller has converted."""
    if "findings" in reply:
        converted["findings"] = findings(reply["findings"])
    return filled(cls, {**reply, **converted})
