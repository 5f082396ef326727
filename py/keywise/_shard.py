"""Ranks the keys that a collection could be sharded by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ._core import Core, Document
from ._job import AnyCollection, Live, Session, on_collection
from ._plan import Indexes, specifications
from ._reports import Finding, Report, findings, report
from ._stats import Stats, informed
from ._workload import Workload

if TYPE_CHECKING:
    from . import _wire

__all__ = ["RoutedShape", "ShardKeyCandidate", "ShardKeyRanking", "rank_shard_keys"]

Key: TypeAlias = "Mapping[str, Any] | Sequence[tuple[str, Any]] | str"
"""A pattern such as `{"tenant": 1, "_id": "hashed"}`, its text, or `"tenant,_id:hashed"`."""


@dataclass(frozen=True)
class RoutedShape:
    """Where the runs of one shape go under one key, as shares from 0 to 1."""

    shape: str
    runs: int
    single_shard: float
    multi_shard: float
    all_shards: float


@dataclass(frozen=True)
class ShardKeyCandidate:
    """One key. Its figures are shares from 0 to 1, and those that need a sample may be None."""

    key: Document
    is_current: bool
    single_shard: float
    multi_shard: float
    all_shards: float
    largest_shard: float | None
    hottest_inserts: float | None
    busiest_shard: float | None
    distinct_values: int | None
    most_common: float | None
    unsplittable_values: int | None
    is_monotonic: bool | None
    shapes: list[RoutedShape]
    commands: list[str]
    model: str
    findings: list[Finding]


@dataclass(frozen=True)
class ShardKeyRanking(Report):
    """The keys that a collection could be sharded by, the best first, and why it is."""

    namespace: str
    shards: int
    operations: int
    candidates: list[ShardKeyCandidate]
    reason: str
    findings: list[Finding]


def _candidate(reply: _wire.ShardKeyCandidate) -> ShardKeyCandidate:
    shapes = [RoutedShape(**shape) for shape in reply["shapes"]]
    fields: Document = {**reply, "shapes": shapes, "findings": findings(reply["findings"])}
    return ShardKeyCandidate(**fields)


def _ranking(reply: _wire.ShardKeyRanking) -> ShardKeyRanking:
    return report(ShardKeyRanking, reply, candidates=list(map(_candidate, reply["candidates"])))


def _start(
    subject: Core, target: AnyCollection | str, options: Any, session: Session | None
) -> ShardKeyRanking | Live[ShardKeyRanking]:
    if isinstance(options["candidates"], str | Mapping):
        options["candidates"] = [options["candidates"]]
    if options["indexes"] is not None:
        options["indexes"] = specifications(options["indexes"])
    if isinstance(target, str):
        return _ranking(subject("shard.rank", namespace=target, **options))
    return on_collection(subject, target, session)("shard.rank_on_server", **options).then(_ranking)


def rank_shard_keys(
    workload: Workload,
    coll_or_namespace: AnyCollection | str,
    shards: int = 4,
    candidates: Sequence[Key] | None = None,
    stats: Stats | None = None,
    *,
    indexes: Indexes | None = None,
    version: str | None = None,
    session: Session | None = None,
) -> ShardKeyRanking:
    """Routes the workload under each sensible key, or only under `candidates`. It never writes.

    A collection is sampled, unless `stats` are given. A name such as "shop.orders" needs no server,
    and with no `stats` only the routing is judged. `version` is that of the cluster to come.
    """
    options = {"shards": shards, "candidates": candidates, "indexes": indexes, "version": version}
    started = _start(informed(workload, stats), coll_or_namespace, options, session)
    return started.run() if isinstance(started, Live) else started


async def rank_shard_keys_async(
    workload: Workload,
    coll_or_namespace: AnyCollection | str,
    shards: int = 4,
    candidates: Sequence[Key] | None = None,
    stats: Stats | None = None,
    *,
    indexes: Indexes | None = None,
    version: str | None = None,
    session: Session | None = None,
) -> ShardKeyRanking:
    """`keywise.rank_shard_keys` for an async collection."""
    options = {"shards": shards, "candidates": candidates, "indexes": indexes, "version": version}
    started = _start(informed(workload, stats), coll_or_namespace, options, session)
    return await started.run_async() if isinstance(started, Live) else started
