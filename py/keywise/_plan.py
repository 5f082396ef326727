"""What the server does with a query."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ._core import Filter, Keys, core, projected
from ._reports import Finding, Report, findings, report

__all__ = ["Explain", "Prediction", "predict", "read_explain", "redundant"]

Indexes: TypeAlias = Iterable[Any] | str
"""Specifications or key patterns, `list_indexes()`, `index_information()`, or pasted text."""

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


@dataclass(frozen=True)
class Prediction(Report):
    """The plans that a server would choose among."""

    scan: Scan
    indexes: list[str]
    """The names of the indexes that the query can use."""
    bounded: bool
    """Whether some plan reads only a part of its index, and does not walk all of it."""
    blocking_sort: bool
    """Whether every plan sorts in memory."""
    covered: bool
    """Whether some plan answers from an index alone."""
    findings: list[Finding]


def specifications(indexes: Indexes) -> object:
    if isinstance(indexes, str | dict | Mapping) or not isinstance(indexes, Iterable):
        return indexes
    return [getattr(index, "document", index) for index in indexes]  # PyMongo's IndexModel


def predict(
    indexes: Indexes,
    filter: Filter | None,
    sort: Keys | None = None,
    projection: Filter | Sequence[str] | None = None,
    collation: Any = None,
    array_paths: Iterable[str] = (),
) -> Prediction:
    """What MongoDB 8.0 would do with a query on a collection with these indexes. Needs no server.

    `array_paths` names the fields that hold arrays, which make an index multikey.
    """
    answer = core(
        "plan.predict",
        indexes=specifications(indexes),
        filter=filter,
        sort=sort,
        projection=projected(projection),
        collation=getattr(collation, "document", collation),
        array_paths=[array_paths] if isinstance(array_paths, str) else list(array_paths),
    )
    return report(Prediction, answer)


def redundant(indexes: Indexes) -> list[Finding]:
    """A finding for each index whose work another of the list does. All of them can go together."""
    return findings(core("plan.redundant", indexes=specifications(indexes))["findings"])
