"""Single calls, beside what they replace."""

from __future__ import annotations

import hashlib
import json
import struct
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from bson import ObjectId
from pymongo.database import Database

import keywise as kw

from .timing import Row, best, quicker, seconds

CRITERION = Path(__file__).parents[1] / "target" / "criterion"


def each(count: int, *calls: Callable[[], object]) -> list[float]:
    def repeated(call: Callable[[], object]) -> Callable[[], None]:
        def work() -> None:
            for _ in range(count):
                call()

        return work

    return [time / count for time in best(*map(repeated, calls), rounds=15)]


def in_rust(name: str) -> float:
    """The median seconds that criterion measured, at the start of this run."""
    estimates = json.loads((CRITERION / name / "new" / "estimates.json").read_text())
    return float(estimates["median"]["point_estimate"]) / 1e9


def with_hashlib(keys: list[str]) -> list[int]:
    pack, unpack, md5 = struct.Struct("<iii").pack, struct.Struct("<q").unpack_from, hashlib.md5
    texts = (key.encode() for key in keys)
    return [unpack(md5(pack(0, 15, len(text) + 1) + text + b"\0").digest())[0] for text in texts]


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    query = json.loads(Path(__file__).with_name("query.json").read_text())
    indexes, filter, sort = query.values()
    db.orders.insert_many({"status": "open", "total": n, "placed": n} for n in range(300))
    db.command("createIndexes", "orders", indexes=indexes)
    find = {"find": "orders", "filter": filter, "sort": sort}
    ours, theirs = each(
        500,
        lambda: kw.predict(indexes, filter, sort),
        lambda: db.command("explain", find, verbosity="queryPlanner"),
    )
    yield quicker("`predict` from Python", "one `explain` on loopback", ours, theirs, 10)
    yield quicker("`predict` from Rust", "the same", in_rust("predict"), theirs, 100)

    keys = [f"idr_{n}" for n in range(1_000_000)]
    assert kw.hash_keys(keys[:100]) == with_hashlib(keys[:100])
    ours, theirs = best(lambda: kw.hash_keys(keys), lambda: with_hashlib(keys))
    yield quicker("`hash_keys`, a million strings", "the same hash with `hashlib`", ours, theirs, 4)

    when = datetime(2024, 3, 10, 9, tzinfo=timezone.utc)
    ours, theirs = each(20_000, lambda: kw.min_id(when), lambda: ObjectId.from_datetime(when))
    yield quicker("`min_id` from Python", "`ObjectId.from_datetime`", ours, theirs, 2)
    for name in ("hash_key", "rewrite", "parse"):
        yield Row(f"`{name}` from Rust", "", seconds(in_rust(name)), "", True)
