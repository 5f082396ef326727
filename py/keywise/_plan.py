"""What the server does with a query."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ._call import Call
from ._core import Filter, Keys, core, core_of, projected
from ._reports import Finding, Report, filled, findings, report
from ._stats import Stats

if TYPE_CHECKING:
    from . import _wire

__all__ = ["Explain", "Plan", "Prediction", "predict", "read_explain", "redundant"]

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


def read_explain(explain: Filter | str, *, stats: Stats | None = None) -> Explain:
    """Reads the output of `explain` from any server version, as a document or as pasted text.

    With `stats`, each fix is priced on the data, and beside all of the collection's indexes.
    """
    if stats is None:
        return report(Explain, core("plan.read_explain", explain=explain))
    return report(Explain, core_of(stats, Stats)("plan.read_explain_with_stats", explain=explain))


@dataclass(frozen=True)
class Plan:
    """One whole way to run a query. Its counts are estimates, and are None without statistics."""

    indexes: list[str]
    """Several for an `$or`, and none if it reads the collection."""
    bounds: list[str]
    """The paths whose conditions bound its scans."""
    filter: list[str]
    """The paths whose conditions it must test on documents."""
    bounded: bool
    blocking_sort: bool
    covered: bool
    keys_examined: int | None
    docs_examined: int | None
    rows_sorted: int | None
    returned: int | None
    confidence: Literal["low", "medium", "high"] | None


@dataclass(frozen=True)
class Earlier:
    """The plans before a change of indexes."""

    plans: list[Plan]
    winner: Plan | None
    findings: list[Finding]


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
    plans: list[Plan] = field(default_factory=list)
    """Each whole plan. The three fields above may each speak of a different one."""
    winner: Plan | None = None
    """The one that the server would pick. Without statistics it is known only if there is one."""
    before: Earlier | None = None
    """The plans as things stand, if `with_indexes` or `without` changed them."""


def specifications(indexes: Indexes | None) -> object:
    if isinstance(indexes, str | dict | Mapping) or not isinstance(indexes, Iterable):
        return indexes
    return [getattr(index, "document", index) for index in indexes]  # PyMongo's IndexModel


def predict(
    indexes: Indexes | None,
    filter: Filter | Call | str | None,
    sort: Keys | None = None,
    projection: Filter | Sequence[str] | None = None,
    collation: Any = None,
    array_paths: Iterable[str] = (),
    *,
    limit: int | None = None,
    skip: int = 0,
    hint: Keys | None = None,
    stats: Stats | None = None,
    version: str | None = None,
    with_indexes: Iterable[Any] = (),
    without: Iterable[str] = (),
) -> Prediction:
    """What the server would do with a query on a collection with these indexes. Needs no server.

    `filter` may also be a whole call, as text or from `parse_query`. With `stats`, each plan has
    its counts and one wins, and `indexes` may be None for the collection's own. `array_paths`
    names the fields that hold arrays. `with_indexes` and `without` ask what a change would do.
    """
    given: dict[str, Any] = {"indexes": specifications(indexes), "sort": sort}
    if isinstance(filter, Call):
        given["call"] = filter.command
    else:
        given["call" if isinstance(filter, str) else "filter"] = filter
    # Most calls leave these out, and carrying one takes longer than the planning does.
    if projection is not None:
        given["projection"] = projected(projection)
    if collation is not None:
        given["collation"] = getattr(collation, "document", collation)
    if limit is not None or skip != 0 or hint is not None or version is not None:
        given |= {"limit": limit, "skip": skip, "hint": hint, "version": version}
    if array_paths or without:
        given |= {"array_paths": _names(array_paths), "without": _names(without)}
    if with_indexes:
        is_one = isinstance(with_indexes, Mapping)
        given["with_indexes"] = specifications([with_indexes] if is_one else with_indexes)
    if stats is None:
        answer = core("plan.predict", **given)
    else:
        answer = core_of(stats, Stats)("plan.predict_with_stats", **given)
    earlier = answer["before"]
    before = earlier and Earlier(**_plans(earlier), findings=findings(earlier["findings"]))
    return report(Prediction, answer, **_plans(answer), before=before)


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _plans(answer: _wire.Prediction | _wire.Earlier) -> dict[str, Any]:
    winner = answer["winner"]
    return {
        "plans": [filled(Plan, plan) for plan in answer["plans"]],
        "winner": winner and filled(Plan, winner),
    }


def redundant(indexes: Indexes) -> list[Finding]:
    """A finding for each index whose work another of the list does. All of them can go together."""
    return findings(core("plan.redundant", indexes=specifications(indexes))["findings"])
