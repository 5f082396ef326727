"""Holds a ranking of shard keys against a real cluster, and times it beside `analyzeShardKey`.

python -m benches.shard_keys [NAME…] shows each key of those applications.
"""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import permutations
from random import Random
from typing import Any

import bson
from bson.raw_bson import RawBSONDocument
from pymongo import MongoClient
from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.errors import OperationFailure

import keywise as kw
from tools import servers

from .sharding import Site, on_collection, site
from .timing import Row, best, quicker
from .workloads import ALL_WORKLOADS, chat
from .workloads.drawing import object_id, zipf
from .workloads.spelling import Document, collection_of, index

SHARDS, COMMANDS, SAMPLE = 4, 1500, 10_000
TO_COME = 0.1
"""The newest documents, which keywise does not see. They are inserted after the balancing."""
ROUTING_TARGET, SHARE_TARGET = 0.99, 0.05
TIMED_SIZE, TIMED_KEYS = 1_000_000, 20
FIRST_WITH_ANALYSIS = (7, 0)


@dataclass(frozen=True)
class Case:
    collection: str
    keys: list[str]
    """Ranged, hashed, compound, compound hashed, monotonic, and one with few values."""


CASES = {
    "chat": Case(
        "rocketchat_message", ["rid", "rid:hashed", "rid ts", "rid _id:hashed", "ts", "t"]
    ),
    "notifier": Case(
        "jobs",
        [
            "_environmentId",
            "_subscriberId:hashed",
            "_environmentId _subscriberId",
            "_environmentId _id:hashed",
            "_id",
            "type",
        ],
    ),
    "chess": Case(
        "runs",
        [
            "args.username",
            "_id:hashed",
            "finished last_updated",
            "args.username:hashed _id",
            "last_updated",
            "is_green",
        ],
    ),
    "hospitality": Case(
        "messages",
        [
            "userFrom",
            "userTo:hashed",
            "userFrom userTo",
            "userTo:hashed created",
            "created",
            "read",
        ],
    ),
    "shop": Case(
        "Orders",
        [
            "accountId",
            "shopId:hashed",
            "shopId createdAt",
            "shopId _id:hashed",
            "createdAt",
            "workflow.status",
        ],
    ),
}


@dataclass(frozen=True)
class Compared:
    """What keywise says of one key, beside what the servers do."""

    ours: kw.ShardKeyCandidate
    operations: int
    misrouted: list[Document]
    largest_shard: float
    hottest_inserts: float
    analysis: Document | None
    """The `keyCharacteristics` of `analyzeShardKey`, where the server has it."""

    @property
    def data_error(self) -> float:
        return abs(_known(self.ours.largest_shard) - self.largest_shard)

    @property
    def inserts_error(self) -> float:
        return abs(_known(self.ours.hottest_inserts) - self.hottest_inserts)

    @property
    def cardinality_ratio(self) -> float:
        assert self.analysis
        ratio: float = _known(self.ours.distinct_values) / self.analysis["numDistinctValues"]
        return max(ratio, 1 / ratio)

    @property
    def frequency_error(self) -> float:
        assert self.analysis
        most: int = self.analysis["mostCommonValues"][0]["frequency"]
        sampled: int = self.analysis["numDocsSampled"]
        return abs(_known(self.ours.most_common) - most / sampled)

    @property
    def is_monotonic(self) -> bool | None:
        """The server does not say for a key whose later field is hashed."""
        assert self.analysis
        return {"monotonic": True, "not monotonic": False}.get(
            self.analysis["monotonicity"]["type"]
        )


def _known(figure: float | None) -> float:
    assert figure is not None
    return figure


def _marked(command: Document, number: int) -> Document:
    """The command with its number in its shape: a field that no document has, for each set bit."""
    bits = [bit for bit in range(number.bit_length()) if number >> bit & 1]
    marks = {f"_mark{chr(ord('a') + bit)}": {"$exists": False} for bit in bits}
    if "pipeline" in command:
        return {**command, "pipeline": [{"$match": marks}, *command["pipeline"]]}
    if "updates" in command:
        return {
            **command,
            "updates": [{**one, "q": marks | one["q"]} for one in command["updates"]],
        }
    field = "filter" if "find" in command else "query"
    return {**command, field: marks | command[field]}


def _number_in(shape: str) -> int:
    return sum(1 << ord(letter) - ord("a") for letter in set(re.findall(r"_mark(\w)", shape)))


def _analysis(source: Collection[Any], key: Document) -> Document:
    reply = source.database.client.admin.command(
        "analyzeShardKey", source.full_name, key=key, readWriteDistribution=False
    )
    return dict(reply["keyCharacteristics"])


def compare(
    site: Site, name: str, commands: int = COMMANDS, thinned: int = 1, sample: int = SAMPLE
) -> Iterator[Compared]:
    """Shards one collection of an application by each key. It has one in `thinned` documents."""
    case, application = CASES[name], ALL_WORKLOADS[name]
    keys = [index(*key.split())["key"] for key in case.keys]
    drawn = application.documents(Random(1))[case.collection]
    documents = [RawBSONDocument(bson.encode(document)) for document in drawn[::thinned]]
    stored = int(len(documents) * (1 - TO_COME))
    operations = [
        command
        for command in application.commands(Random(2), commands)
        if collection_of(command) == case.collection and "insert" not in command
    ]
    source = site.origin.create_collection(case.collection)
    marked = [_marked(command, number) for number, command in enumerate(operations)]
    workload = kw.Workload()
    workload.add([site.logged(lambda: [site.origin.command(command) for command in marked])])
    source.insert_many(documents[:stored])
    stats = kw.analyze(source, sample)
    ranking = kw.rank_shard_keys(workload, source.full_name, len(site.shards), keys, stats)
    for key in keys:
        [ours] = [each for each in ranking.candidates if list(each.key.items()) == [*key.items()]]
        to_one = {_number_in(shape.shape): shape.single_shard == 1 for shape in ours.shapes}
        assert len(to_one) == len(operations)
        sharded = site.shard_like(source, f"{name}{keys.index(key)}", key)
        sharded.insert_many(documents[:stored], ordered=False)
        before = site.counts(sharded)
        assert sum(before) == stored
        misrouted = [
            command
            for number, command in enumerate(operations)
            if to_one[number] != _goes_to_one(site, on_collection(command, sharded.name))
        ]
        sharded.insert_many(documents[stored:], ordered=False)
        inserted = [now - then for now, then in zip(site.counts(sharded), before, strict=True)]
        sharded.drop()
        analysis = None
        if site.version >= FIRST_WITH_ANALYSIS:
            source.create_index(list(key.items()))
            analysis = _analysis(source, key)
            source.drop_indexes()
        shares = max(before) / stored, max(inserted) / sum(inserted)
        yield Compared(ours, len(operations), misrouted, *shares, analysis)
    source.drop()


def _goes_to_one(site: Site, command: Document) -> bool:
    """Before 8.0, a mongos refuses a single write that it would have to look for."""
    try:
        return len(site.reached(command)) == 1
    except OperationFailure as refusal:
        if refusal.code in (61, 72):
            return False
        raise


def routed_alike(keys: list[Compared]) -> float:
    return 1 - sum(len(key.misrouted) for key in keys) / sum(key.operations for key in keys)


def _accuracy(name: str, keys: list[Compared]) -> Iterator[Row]:
    routed, count = routed_alike(keys), sum(key.operations for key in keys)
    worst = min(routed_alike([key]) for key in keys)
    yield Row(
        f"One shard or more, for {count:,} operations of `{name}`",
        "`explain` through a mongos",
        f"{routed:.1%} agree, and {worst:.1%} under the worst key",
        f"{ROUTING_TARGET:.0%}",
        routed >= ROUTING_TARGET,
    )
    data, inserts = max(key.data_error for key in keys), max(key.inserts_error for key in keys)
    yield Row(
        "Its shares of the data and the inserts",
        "the shards' counts",
        f"within {data:.3f} and {inserts:.3f}",
        f"{SHARE_TARGET}",
        max(data, inserts) <= SHARE_TARGET,
    )
    told = [key for key in keys if key.is_monotonic is not None]
    alike = sum(key.is_monotonic == key.ours.is_monotonic for key in told)
    yield Row(
        "Its cardinality, frequency and monotonicity",
        "`analyzeShardKey`",
        f"within {max(key.cardinality_ratio for key in keys):.2f} times, "
        f"within {max(key.frequency_error for key in keys):.3f}, and {alike} of {len(told)}",
        "",
        True,
    )


def _messages() -> Iterator[Document]:
    """A million of `chat`'s would take minutes to draw, so these have only its main fields."""
    rng, draw_room, draw_user = Random(1), zipf(chat.ROOM_COUNT, 1.0), zipf(50_000, 0.9)
    rooms = [room["_id"] for room in chat.documents(rng)[chat.ROOMS]]
    for number in range(TIMED_SIZE):
        sent = chat.END - timedelta(seconds=15 * (TIMED_SIZE - number))
        yield {
            "_id": object_id(sent, number),
            "rid": rooms[draw_room(rng)],
            "ts": sent,
            "u": {"_id": f"user{draw_user(rng)}"},
            "msg": "hello " * (number % 20),
        }


def speed() -> Iterator[Row]:
    paths = ["rid", "ts", "u._id", "_id"]
    patterns = [*paths, *(f"{path}:hashed" for path in paths)]
    patterns += [",".join(pair) for pair in permutations(paths, 2)]
    assert len(patterns) == TIMED_KEYS
    client: MongoClient[Any]
    with servers.lone_member() as server, MongoClient(server.uri) as client:
        messages: Collection[Any] = client.app.create_collection(chat.MESSAGES)
        client.app.command("profile", 0, slowms=-1)
        for command in chat.commands(Random(2), COMMANDS):
            client.app.command(command)
        client.app.command("profile", 0, slowms=100)
        workload = kw.Workload.from_log(server.log)
        messages.delete_many({})
        messages.insert_many(_messages())
        messages.create_index("rid")
        client.admin.command("fsync")
        ours, *theirs = best(
            lambda: kw.rank_shard_keys(workload, messages, SHARDS, patterns),
            lambda: _analysis(messages, {"rid": 1}),
            lambda: _analysis(messages, {"_id": 1}),
        )
    work = f"Sampling a million documents, and ranking {TIMED_KEYS} shard keys"
    yield quicker(work, "`analyzeShardKey` on one", ours, theirs[0], 1)
    yield quicker("The same", "`analyzeShardKey` on `_id`, which is unique", ours, theirs[1], 1)


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    yield from speed()
    with site(SHARDS) as shared:
        for name in CASES:
            yield from _accuracy(name, list(compare(shared, name)))


def _show(names: list[str]) -> None:
    with site(SHARDS) as shared:
        for name in names or CASES:
            keys = list(compare(shared, name))
            for key in keys:
                missed = Counter(command["comment"] for command in key.misrouted)
                print(
                    f"{key.ours.key}: data {key.ours.largest_shard:.3f} ({key.largest_shard:.3f}), "
                    f"inserts {key.ours.hottest_inserts:.3f} ({key.hottest_inserts:.3f}), "
                    f"values within {key.cardinality_ratio:.2f}, misrouted {dict(missed)}"
                )
            for row in _accuracy(name, keys):
                print(f"{row.work}: {row.measured}", flush=True)


if __name__ == "__main__":
    _show(sys.argv[1:])
