"""What the server does with a query."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ._core import Filter, core
from ._reports import Finding, Report, report

Scan: TypeAlias = Literal["collection", "index", "none", "unknown"]


@dataclass(frozen=True)
class Explain(Report):
    """A plan that a server chose. The counts are None if the query did not run."""

    scan: Scan
    indexes: list[str]
    blocking_sort: bool
    keys_examined: int | None
    docs_examined: int | None
    returned: int | None
    findings: list[Finding]


def read_explain(explain: Filter | str) -> Explain:
    """Reads the output of `explain` from any server version, as a document or as pasted text."""
    return report(Explain, core("plan.read_explain", explain=explain))
