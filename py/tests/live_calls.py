"""Every call that needs a server, with what it gives and the roles that it needs.

The `test_live_*` files run each of them under each condition that a client can meet, so a new call
needs only a row in `CALLS`.
"""

import asyncio
import atexit
import functools
import inspect
import json
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

import pytest
from checks import codes
from mixed import numbers
from pymongo import AsyncMongoClient, MongoClient, monitoring
from timed import at, make_id

import keywise as kw
from tools import servers

START = datetime(2024, 1, 1, tzinfo=timezone.utc)


def _row(n, *, serial, late=0):
    made = at(n * 10, START)
    return {"_id": make_id(made, n), "at": at(-late, made), "n": n, "k": n % 4, "serial": serial}


ROWS = [_row(n, serial=f"S{n}") for n in range(24)]
LATER = [_row(24, serial="S0"), _row(25, serial="S25", late=10**6)]
"""Rows that change what the calls give: one repeats a key, and one is an exception in time."""

KEY = kw.TimeKey("at", "2s")
_NO_ROWS = {"bins": [], "missing": 0, "string": 0, "other": 0, "array": 0, "date": 0}
_AUDIT = {"follows": True, "estimate": False, "through_ms": 0, "indexes": []}
_AUDIT |= {"settled": _NO_ROWS, "unsettled": _NO_ROWS}
EMPTY_AUDIT = kw.TimeKey.from_json(json.dumps(json.loads(KEY.to_json()) | {"audit": _AUDIT}))
"""A key that was audited before the first row, so that a refresh has them all to read."""
RANGE_PART = kw.Part.from_json(
    '{"format": "keywise.part", "version": 1, "where": {}, "index": {"k": 1}, "collated": false,'
    ' "range": {"key": {"k": 1}, "start": null, "end": [2]}}'
)
HASH_PART = kw.hash_parts("n", 2)[1]
INDEXES = ["_id_", "k_1", "n_hashed"]


def _model(text):
    return kw.Model.parse(f"version = 1\n{text}")


KEYED = _model('collections.c.keys = ["serial"]')
DERIVED = _model('collections.c.derived = [{ field = "low", lower = "serial" }]')
# An index on a collection with no documents is built at once, without the votes of other members.
INDEXED = _model('collections.empty.indexes = [{ fields = ["a"] }]')


def fill(db):
    """Makes the database that the calls are run on."""
    db.c.create_index("k")
    db.c.create_index([("n", "hashed")])
    db.c.insert_many(ROWS)
    db.dated.create_index("at")
    db.dated.insert_many(ROWS)
    db.create_collection("empty", validator={"a": {"$ne": 0}})


def profile_a_query(db):
    """The profiler is each member's own, and mongos has none."""
    db.command("profile", 2, read_preference=db.read_preference)
    db.c.find_one({"serial": "S1"})
    db.command("profile", 0, read_preference=db.read_preference)


@dataclass
class Caller:
    """A database on a blocking or an async client, and the session to pass."""

    db: Any
    api: Any
    session: Any = None

    async def __call__(self, function, *arguments, **options):
        return await done(function(*arguments, session=self.session, **options))


async def done(result):
    return await result if inspect.isawaitable(result) else result


async def listed(rows):
    return [row async for row in rows] if hasattr(rows, "__aiter__") else list(rows)


@asynccontextmanager
async def connected(uri, name, flavour, **options):
    client_class, api = (MongoClient, kw) if flavour == "sync" else (AsyncMongoClient, kw.aio)
    client = client_class(uri, **options)
    try:
        yield Caller(client[name], api)
    finally:
        await done(client.close())


class Commands(monitoring.CommandListener):
    """Records the commands that a client sends, and the names of those that fail."""

    def __init__(self):
        self.sent, self.failures = [], []

    def started(self, event):
        if event.command_name != "endSessions":
            self.sent.append(event)

    def succeeded(self, event):
        pass

    def failed(self, event):
        self.failures.append(event.command_name)


async def _inspect(call):
    return [index["name"] for index in (await call(call.api.inspect, call.db.c)).indexes]


def _exceptions(key):
    return key.follows and [exception["first"] for exception in key.exceptions]


def _late_ids(rows):
    return [row["_id"] for row in rows if row["at"] < START]


async def _audit(call):
    return _exceptions(await call(call.api.audit_time, call.db.c, "at"))


async def _audit_sample(call):
    return _exceptions(await call(call.api.audit_time, call.db.c, "at", sample=True))


async def _refresh(call):
    return _exceptions(await call(EMPTY_AUDIT.refresh, call.db.c))


async def _latest(call):
    return numbers(await call(KEY.latest, call.db.c, 3))


async def _tail(call):
    first = await call(KEY.tail, call.db.c, limit=15)
    return numbers(first) + numbers(await call(KEY.tail, call.db.c, first.token))


async def _tail_updates(call):
    first = await call(call.api.tail, call.db.dated, "at", limit=15)
    return numbers(first) + numbers(await call(call.api.tail, call.db.dated, "at", first.token))


async def _enforce(call):
    enforcement = await call(KEY.enforce, call.db.empty)
    return enforcement.applied, enforcement.validator["$and"][0]


async def _split_walk(call):
    parts = await call(call.api.split, call.db.c, 3, "k")
    return len(parts), sum(parts.sizes)


async def _split_sample(call):
    parts = await call(call.api.split, call.db.c, 3, "k", sample=True)
    return len(parts), [sum(part.contains(row) for part in parts) for row in ROWS]


def _find(part):
    async def run(call):
        return sorted(numbers(await listed(part.find(call.db.c, session=call.session))))

    return run


def _batches(part, size):
    async def run(call):
        batches = await listed(part.batches(call.db.c, size, session=call.session))
        return sorted(n for batch in batches for n in numbers(batch))

    return run


def _in_range(rows):
    return [row["n"] for row in rows if row["k"] < 2]


def _in_hashes(rows):
    return [row["n"] for row in rows if kw.part_of(row["n"], 2) == 1]


async def _page(call):
    first = await call(call.api.page, call.db.c, "k", limit=15)
    return numbers(first) + numbers(await call(call.api.page, call.db.c, "k", after=first.next))


async def _checked_options(call):
    return (await call(RANGE_PART.checked_find_options, call.db.c))["hint"]


async def _arrow_schema(call):
    return (await call(call.api.arrow_schema, call.db.c, projection=["at", "n"])).names


async def _read_arrow(call):
    reader = await call(call.api.read_arrow, call.db.c, RANGE_PART)
    return sorted((await done(reader.read_all()))["n"].to_pylist())


async def _analyze(call):
    stats = await call(call.api.analyze, call.db.c)
    return stats.count, stats.sample_size


async def _analyze_sample(call):
    return (await call(call.api.analyze, call.db, 5))["c"].sample_size


async def _diff(call):
    return [(step.action, step.index) for step in await call(call.api.diff, call.db, INDEXED)]


async def _apply(call):
    return [step.index for step in (await call(call.api.apply, call.db, INDEXED)).done]


async def _pull(call):
    return [index["name"] for index in (await call(call.api.pull, call.db))["c"].indexes]


async def _backfill(call):
    return (await call(call.api.backfill, call.db, DERIVED, batch=15)).updated


async def _lint(call):
    return codes(await call(KEYED.lint, call.db))


def workload_of(collection, *filters):
    entry = {"op": "query", "ns": collection.full_name, "docsExamined": 10**6, "nreturned": 1}
    entries = [entry | {"command": {"find": collection.name, "filter": where}} for where in filters]
    workload = kw.Workload()
    workload.add(["\n".join(map(json.dumps, entries)).encode()])
    return workload


async def _advise(call):
    # Enough runs to outweigh the writes that the server has counted since `fill`.
    workload = workload_of(call.db.c, *[{"serial": "S1"}] * 200, {"k": 1})
    return [index.key for index in (await call(call.api.advise, workload, call.db)).create]


async def _rank_shard_keys(call):
    workload = workload_of(call.db.c, {"n": 1})
    ranking = await call(call.api.rank_shard_keys, workload, call.db.c, 2, ["k", "n"])
    return [(candidate.key, candidate.distinct_values) for candidate in ranking.candidates]


@functools.cache
def scratch_uri():
    """A server for this process's rehearsals, which lasts as long as the process."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(servers.standalone(*servers.FAIL_POINTS)).uri


async def _rehearse(call):
    workload = workload_of(call.db.c, {"serial": "S1"})
    advice = {"create": [{"namespace": call.db.c.full_name, "key": {"serial": 1}}]}
    return (await call(call.api.rehearse, workload, call.db, scratch_uri(), advice)).reads.after


async def _check(call):
    entries = [
        {"op": "query", "ns": "tests.c", "command": {"find": "c", "filter": {path: 1}}}
        for path in ("k", "serial")
    ]
    with tempfile.NamedTemporaryFile("w") as log:
        print(*map(json.dumps, entries), sep="\n", file=log, flush=True)
        return [query.shape for query in (await call(call.api.check, log.name, call.db)).unserved]


async def _from_profiler(call):
    return (await call(kw.Workload.from_profiler, call.db)).read.queries


@dataclass(frozen=True)
class LiveCall:
    name: str
    """The public name, and after a space the way in which it is called."""
    run: Callable
    expected: Callable
    """The result, given the rows that the call can see."""
    roles: tuple[str, ...] = ("read",)
    undo: Callable | None = None
    """For a call that writes: puts the database back as `fill` made it."""

    @property
    def writes(self):
        return self.undo is not None

    def on(self, uri, db, flavour, *, around=None, **options):
        """The result on a new client with these options. Its writes are then undone through `db`.

        `around` is given the `Caller`, and makes the async context in which the call runs.
        """

        async def main():
            async with (
                connected(uri, db.name, flavour, **options) as caller,
                around(caller) if around else nullcontext(),
            ):
                return await self.run(caller)

        try:
            return asyncio.run(main())
        finally:
            if self.writes:
                self.undo(db)


CALLS = [
    LiveCall("inspect", _inspect, lambda _: INDEXES),
    LiveCall("audit_time full", _audit, _late_ids),
    LiveCall("audit_time sampled", _audit_sample, _late_ids),
    LiveCall("TimeKey.refresh", _refresh, _late_ids),
    LiveCall(
        "TimeKey.latest",
        _latest,
        lambda rows: numbers(sorted(rows, key=lambda row: row["at"], reverse=True)[:3]),
    ),
    LiveCall("TimeKey.tail", _tail, numbers),
    LiveCall("tail", _tail_updates, lambda _: numbers(ROWS)),
    LiveCall(
        "TimeKey.enforce",
        _enforce,
        lambda _: (True, {"a": {"$ne": 0}}),
        roles=("dbAdmin",),
        undo=lambda db: db.command(
            "collMod", "empty", validator={"a": {"$ne": 0}}, writeConcern=db.write_concern.document
        ),
    ),
    LiveCall("split walk", _split_walk, lambda rows: (3, len(rows))),
    LiveCall("split sample", _split_sample, lambda _: (3, [1] * len(ROWS))),
    LiveCall("Part.find range", _find(RANGE_PART), _in_range),
    LiveCall("Part.find hash", _find(HASH_PART), _in_hashes),
    LiveCall("Part.batches range", _batches(RANGE_PART, 5), _in_range),
    LiveCall("Part.batches hash", _batches(HASH_PART, 10), _in_hashes),
    LiveCall("page", _page, lambda rows: numbers(sorted(rows, key=lambda row: row["k"]))),
    LiveCall("Part.checked_find_options", _checked_options, lambda _: "k_1"),
    LiveCall("arrow_schema", _arrow_schema, lambda _: ["_id", "at", "n", "_overflow"]),
    LiveCall("read_arrow", _read_arrow, _in_range),
    LiveCall("analyze whole", _analyze, lambda rows: (len(rows), len(rows))),
    LiveCall("analyze database", _analyze_sample, lambda _: 5),
    LiveCall("diff", _diff, lambda _: [("create", "a_1")]),
    LiveCall(
        "apply",
        _apply,
        lambda _: ["a_1"],
        roles=("readWrite",),
        undo=lambda db: db.empty.drop_indexes(),
    ),
    LiveCall("pull", _pull, lambda _: INDEXES[1:]),
    LiveCall(
        "backfill",
        _backfill,
        len,
        roles=("readWrite",),
        undo=lambda db: db.c.update_many({}, {"$unset": {"low": 1}}),
    ),
    LiveCall("Model.lint", _lint, lambda rows: ["duplicate_keys"] if LATER[0] in rows else []),
    LiveCall("advise", _advise, lambda _: [{"serial": 1}]),
    LiveCall(
        "rank_shard_keys", _rank_shard_keys, lambda rows: [({"n": 1}, len(rows)), ({"k": 1}, 4)]
    ),
    LiveCall("rehearse", _rehearse, lambda _: 2),
    LiveCall("check", _check, lambda _: ["find { serial: ? }"]),
    LiveCall("Workload.from_profiler", _from_profiler, lambda _: 1, roles=("dbAdmin",)),
]


def each(calls):
    """Runs a test with each of these calls, on both kinds of client."""

    def decorate(test):
        test = pytest.mark.parametrize("flavour", ["sync", "async"])(test)
        return pytest.mark.parametrize("call", calls, ids=lambda call: call.name)(test)

    return decorate
