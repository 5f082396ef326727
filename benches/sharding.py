"""Really shards a collection, and asks the cluster where its documents and operations go.

The chunks are cut from a count of every value on the server. Nothing here asks keywise.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from bson.codec_options import CodecOptions, DatetimeConversion
from pymongo import MongoClient
from pymongo.collection import Collection
from pymongo.database import Database

from tools import servers

from .workloads.spelling import Document

SIMPLE = {"locale": "simple"}
EVEN_ENOUGH = 0.02
"""One range for each shard will do, if no layout could take more than this off the largest."""
_ANY_DATE: CodecOptions[Document] = CodecOptions(
    datetime_conversion=DatetimeConversion.DATETIME_AUTO
)


@dataclass(frozen=True)
class Site:
    """A replica set on which an application runs today, and a cluster that it could move to."""

    origin: Database[Any]
    cluster: Database[Any]
    shards: list[str]
    server: servers.Server

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(self.origin.client.server_info()["versionArray"][:2])

    def logged(self, work: Callable[[], object]) -> bytes:
        """What the replica set logs of the work."""
        with open(self.server.log, "rb") as log:
            log.seek(0, 2)
            slow_millis = self.origin.command("profile", 0, slowms=-1)["slowms"]
            try:
                work()
            finally:
                self.origin.command("profile", 0, slowms=slow_millis)
            return b"".join(line for line in log if line.endswith(b"\n"))

    def shard_like(self, source: Collection[Any], name: str, key: Document) -> Collection[Any]:
        """An empty sharded collection, whose chunks would spread `source` evenly."""
        target = self.cluster.create_collection(name, **source.options())
        admin, namespace = self.cluster.client.admin, target.full_name
        # With a document in it, even a hashed collection starts as one chunk.
        target.insert_one({})
        target.create_index(list(key.items()), collation=SIMPLE, name="shard_key")
        admin.command("shardCollection", namespace, key=key, collation=SIMPLE)
        target.delete_many({})
        values = _counted_values(source, key)
        homes = _balanced([value["count"] for value in values], len(self.shards))
        for at in range(1, len(values)):
            if homes[at] != homes[at - 1]:
                middle = dict(zip(key, values[at]["_id"].values(), strict=True))
                admin.command("split", namespace, middle=middle)
        config = self.cluster.client.config
        of_target = {"uuid": config.collections.find_one({"_id": namespace})["uuid"]}  # type: ignore[index]
        chunks = list(config.chunks.find(of_target).sort("min"))
        owners = [home for at, home in enumerate(homes) if at == 0 or home != homes[at - 1]]
        for chunk, owner in zip(chunks, owners, strict=True):
            if chunk["shard"] != self.shards[owner]:
                bounds = [chunk["min"], chunk["max"]]
                admin.command("moveChunk", namespace, bounds=bounds, to=self.shards[owner])
        return target

    def counts(self, sharded: Collection[Any]) -> list[int]:
        """The documents on each shard."""
        stats = sharded.aggregate([{"$collStats": {"count": {}}}])
        held = {each["shard"]: each["count"] for each in stats}
        return [held.get(shard, 0) for shard in self.shards]

    def reached(self, command: Document) -> set[str]:
        """The shards that the mongos sends a command to."""
        explain = self.cluster.command(
            "explain", command, verbosity="queryPlanner", codec_options=_ANY_DATE
        )
        return set(_shards_in(explain))


@contextmanager
def site(shards: int) -> Iterator[Site]:
    origin: MongoClient[Any]
    mongos: MongoClient[Any]
    with (
        servers.lone_member() as server,
        servers.cluster(shards=shards) as router,
        MongoClient(server.uri) as origin,
        MongoClient(router.uri) as mongos,
    ):
        names = sorted(shard["_id"] for shard in mongos.admin.command("listShards")["shards"])
        mongos.admin.command("balancerStop")
        mongos.admin.command("enableSharding", "app", primaryShard=names[0])
        yield Site(origin.app, mongos.app, names, server)


def on_collection(command: Document, name: str) -> Document:
    return {**command, next(iter(command)): name}


def _shards_in(explain: object) -> Iterator[str]:
    if isinstance(explain, list):
        for part in explain:
            yield from _shards_in(part)
    elif isinstance(explain, dict):
        if "shardName" in explain:
            yield explain["shardName"]
        elif isinstance(explain.get("shards"), dict):
            yield from explain["shards"]
        else:
            yield from _shards_in(list(explain.values()))


def _counted_values(source: Collection[Any], key: Document) -> list[Document]:
    """Each value of the key, in the order of the chunks, with its number of documents."""
    fields: Document = {}
    for at, (path, kind) in enumerate(key.items()):
        value = {"$ifNull": [f"${path}", None]}
        fields[f"field{at}"] = {"$toHashedIndexKey": value} if kind == "hashed" else value
    stages: list[Document] = [{"$group": {"_id": fields, "count": {"$sum": 1}}}]
    return list(source.aggregate([*stages, {"$sort": {"_id": 1}}], collation=SIMPLE))


def _balanced(counts: list[int], shards: int) -> list[int]:
    """The shard of each value: one range for each shard if that is even, or else a packing."""
    total = sum(counts)
    least = max(*counts, total / shards)

    def fits(room: int) -> bool:
        return _in_ranges(counts, room)[-1] < shards

    room = bisect_left(range(total + 1), True, lo=max(counts), key=fits)
    if room <= least + EVEN_ENOUGH * total:
        return _in_ranges(counts, room)
    # Small chunks are dealt out, the largest first, each to the emptiest shard.
    chunk_of = _in_ranges(counts, total // (4 * shards))
    sizes = dict.fromkeys(chunk_of, 0)
    for chunk, count in zip(chunk_of, counts, strict=True):
        sizes[chunk] += count
    loads, owners = [0] * shards, {}
    for chunk in sorted(sizes, key=lambda chunk: -sizes[chunk]):
        owners[chunk] = loads.index(min(loads))
        loads[owners[chunk]] += sizes[chunk]
    return [owners[chunk] for chunk in chunk_of]


def _in_ranges(counts: list[int], room: int) -> list[int]:
    """Numbers the ranges that the values fill, when each takes what it has room for."""
    ranges, current, load = [], 0, 0
    for count in counts:
        if load and load + count > room:
            current, load = current + 1, 0
        load += count
        ranges.append(current)
    return ranges
