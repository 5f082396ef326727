"""The indexes worth measuring: those made for one query, and small changes to one in hand."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from ..workloads.spelling import Document
from .queries import Flag, Key, Query

MOST_KEYS = 8


@dataclass(frozen=True)
class Candidate:
    collection: str
    keys: tuple[Key, ...]
    flags: tuple[Flag, ...] = ()
    """The partial filter: all of these, or with `needs_any`, one of them."""
    needs_any: bool = False
    is_sparse: bool = False

    @property
    def paths(self) -> list[str]:
        return [key.path for key in self.keys]

    @property
    def name(self) -> str:
        words = [f"{key.path}_{key.direction}" for key in self.keys]
        flags = [
            f"has_{flag.path}" if flag.operator == "$exists" else f"{flag.path}_{flag.value}"
            for flag in self.flags
        ]
        if flags:
            words += ["if", ("_or_" if self.needs_any else "_and_").join(flags)]
        return "_".join([*words, "sparse"] if self.is_sparse else words)

    @property
    def specification(self) -> Document:
        index: Document = {"key": dict(self.keys), "name": self.name}
        conditions = [
            {flag.path: flag.value if flag.operator == "$eq" else {flag.operator: flag.value}}
            for flag in self.flags
        ]
        if self.needs_any:
            index["partialFilterExpression"] = {"$or": conditions}
        elif conditions:
            index["partialFilterExpression"] = reduce(or_, conditions)
        if self.is_sparse:
            index["sparse"] = True
        return index

    def keyed(self, *parts: Iterable[Key | str]) -> Candidate:
        """With these keys instead. A path stays where it first comes."""
        keys: dict[str, Key] = {}
        for part in parts:
            for item in part:
                key = Key(item) if isinstance(item, str) else item
                keys.setdefault(key.path, key)
        return replace(self, keys=tuple(keys.values())[:MOST_KEYS])

    def partial(self, flags: Iterable[Flag], needs_any: bool = False) -> Candidate:
        distinct = tuple(sorted(set(flags)))
        needs_any = needs_any and len(distinct) > 1
        return replace(self, flags=distinct, needs_any=needs_any, is_sparse=False)


def candidate_of(collection: str, specification: Document) -> Candidate:
    """Undoes `Candidate.specification`."""
    filter = specification.get("partialFilterExpression", {})
    flags = [
        Flag(path, "$eq", value) if isinstance(value, bool) else Flag(path, "$exists", True)
        for conditions in filter.get("$or", [filter])
        for path, value in conditions.items()
    ]
    keys = tuple(Key(path, direction) for path, direction in specification["key"].items())
    is_sparse = specification.get("sparse", False)
    return Candidate(collection, keys, tuple(sorted(flags)), "$or" in filter, is_sparse)


class Change(NamedTuple):
    changed: Candidate
    odds: float
    """How likely a change of its kind is to help, beside the other kinds."""


def made_for(collection: str, query: Query) -> Iterator[Candidate]:
    """Equalities first, then the sort and the ranges in each order, whole and partial."""
    blank = Candidate(collection, ())
    points = [*query.equalities, *query.lists]
    ends = [*query.ranges, *query.outputs]
    ordered = blank.keyed(points, query.sort, ends)
    yield ordered
    yield blank.keyed(query.equalities, query.sort, query.lists, ends)
    for path in points:
        yield blank.keyed([path], ordered.keys)
    for path in query.ranges:
        yield blank.keyed(points, [path], query.ranges, query.sort, ends)
    if query.flags:
        partial = ordered.partial(query.flags)
        flagged = {flag.path for flag in query.flags}
        yield partial
        yield partial.keyed(key for key in ordered.keys if key.path not in flagged)


def changes_for(index: Candidate, query: Query) -> Iterator[Change]:
    """What might make the index serve this query, or serve it better."""
    keys = index.keys
    if index.paths[0] not in query.paths:
        for at, key in enumerate(keys):
            if key.path in query.paths:
                yield Change(index.keyed([key], keys), 1 / at)
        for path in query.equalities:
            yield Change(index.keyed([path], keys), 0.1)
        return
    if index.flags or index.is_sparse:
        yield Change(replace(index, flags=(), needs_any=False, is_sparse=False), 1)
    for flag in query.flags:
        yield Change(index.partial([*index.flags, flag], needs_any=True), 1 if index.flags else 0.2)
    yield Change(index.keyed(keys, query.filtered), 4)
    yield Change(index.keyed(keys, query.filtered, query.sort, query.outputs), 4)
    for at in range(1, len(keys) + 1):
        before, after = keys[:at], keys[at:]
        yield Change(index.keyed(before, query.equalities, query.lists, after), 2 / at)
        yield Change(index.keyed(before, query.sort, after), 1 / at)
        for path in query.filtered:
            yield Change(index.keyed(before, [path], after), 0.7 / at)
        if after and after[0].path not in query.paths:
            yield Change(index.keyed(before, after[1:], after[:1]), 1 / at)


def widened(index: Candidate, queries: Sequence[Query]) -> Candidate:
    """With the paths that any of the queries that can use it filters on, the first ones first."""
    served = [query for query in queries if index.paths[0] in query.paths]
    return index.keyed(index.keys, *(query.filtered for query in served))


def merged(one: Candidate, other: Candidate) -> Iterator[Candidate]:
    """Indexes that might do the work of both."""
    if one.collection != other.collection or one.paths[0] not in other.paths:
        return
    whole = one.partial(())
    shared = [key for key in one.keys if key.path in other.paths]
    yield whole.keyed(one.keys, other.keys)
    yield whole.keyed(shared, one.keys, other.keys)
    if one.flags and other.flags:
        either = one.partial([*one.flags, *other.flags], needs_any=True)
        yield either.keyed(one.keys, other.keys)


def trimmed(index: Candidate) -> Iterator[Candidate]:
    """With a key less, or with no partial filter."""
    for path in reversed(index.paths):
        yield index.keyed(key for key in index.keys if key.path != path)
    yield index.partial(())
