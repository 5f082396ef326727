"""Loads a scratch database, runs each query before and after keywise, and lets the server count.

`./dev demo` runs it on a private server.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from textwrap import indent
from typing import Any

from bson import ObjectId
from pymongo import MongoClient
from pymongo.collection import Collection
from pymongo.cursor import Cursor
from pymongo.database import Database
from rich.progress import track

import keywise as kw

Document = dict[str, Any]
START = datetime(2013, 6, 21, tzinfo=timezone.utc)


def load(collection: Collection[Document], size: int, make: Callable[[int], Document]) -> None:
    for first in track(range(0, size, 5000), f"loading {size:,} {collection.name:<8}"):
        collection.insert_many(make(n) for n in range(first, min(first + 5000, size)))


def log_line(n: int) -> Document:
    """Ten a second, from four writers whose clocks disagree."""
    at = START + timedelta(milliseconds=100 * n)
    clock = at.timestamp() + (-2, -0.5, 0, 0.3)[n % 4]
    return {"_id": ObjectId(f"{int(clock):08x}{n:016x}"), "created_at": at}


def side(label: str, query: str, cursors: Sequence[Cursor[Document]]) -> list[str]:
    examined = sum(kw.read_explain(cursor.explain()).docs_examined or 0 for cursor in cursors)
    rows = sorted(str(row["_id"]) for cursor in cursors for row in cursor)
    print(f"  {label:<7}{query}\n{'':9}{examined:,} documents examined, {len(rows):,} returned")
    return rows


def verdict(before: list[str], after: list[str]) -> bool:
    print("  the rows are the same" if before == after else "  THE ROWS DIFFER")
    return before == after


def rewritten(collection: Collection[Document], before: Document, after: Document) -> bool:
    return verdict(
        side("before", kw.to_shell(before), [collection.find(before)]),
        side("after", kw.to_shell(after), [collection.find(after)]),
    )


def by_time(db: Database[Document]) -> bool:
    print("\nTime: five minutes of logs, with no index on created_at")
    start, end = START + timedelta(minutes=1), START + timedelta(minutes=6)
    window = {"created_at": {"$gte": start, "$lt": end}}
    return rewritten(db.logs, window, kw.audit_time(db.logs, "created_at").rewrite(window))


def by_workers(db: Database[Document]) -> bool:
    print("\nPartition: 10 workers share string keys, with no extra field")
    db.keys.create_index([("id", "hashed")])
    remainder = {"$abs": {"$mod": [{"$toHashedIndexKey": "$id"}, 10]}}
    scans = [{"$expr": {"$eq": [remainder, worker]}} for worker in range(10)]
    parts = kw.hash_parts("id", 10)
    return verdict(
        side("before", kw.to_shell(scans[0]) + " …", [db.keys.find(scan) for scan in scans]),
        side("after", f"{parts[0]!r} …", [part.find(db.keys) for part in parts]),
    )


def by_model(db: Database[Document]) -> bool:
    people = kw.Model.load(Path(__file__).with_name("people.toml"))["people"]
    print(f"\nModel: a full name as the key, sharded by {kw.to_shell(people.shard_key)}")
    db.command("createIndexes", "people", indexes=people.indexes)
    name = {"fullName": {"last": "last7", "first": "first3"}}
    return rewritten(db.people, name, people.rewrite(name))


def skewed(r: random.Random, count: int) -> int:
    """One of `count` values, of which the first few are far the most common."""
    return int(count ** r.random()) - 1


def order(n: int) -> Document:
    """A few shops take most orders, and few orders are open or flagged."""
    r = random.Random(n)
    return {
        "shop": skewed(r, 200),
        "buyer": r.randrange(5000),
        "status": "open" if r.random() < 0.05 else "done",
        "flagged": r.random() < 0.01,
        "total": r.randrange(1000),
        "coupon": r.randrange(2000),
        "placed": START + timedelta(minutes=n),
    }


def shop_queries(orders: Collection[Document], seed: int) -> list[Cursor[Document]]:
    """Six kinds of query, of which some run twenty times as often as others."""
    r, newest = random.Random(seed), [("placed", -1)]
    kinds: list[tuple[int, Callable[[], Cursor[Document]]]] = [
        (20, lambda: orders.find({"shop": skewed(r, 200)}, sort=newest, limit=20)),
        (12, lambda: orders.find({"buyer": r.randrange(5000)})),
        (8, lambda: orders.find({"shop": skewed(r, 200), "status": "open"}, sort=newest, limit=20)),
        (5, lambda: orders.find({"flagged": True}, sort=newest, limit=20)),
        (3, lambda: orders.find({"buyer": r.randrange(5000), "total": {"$gt": 500}})),
        (1, lambda: orders.find({"coupon": r.randrange(2000)})),
    ]
    return [query() for runs, query in kinds for _ in range(runs)]


def replayed(db: Database[Document], label: str) -> list[str]:
    """Runs the queries with other values than the log's, and prints what the profiler counts."""
    db.system.profile.drop()
    db.command("profile", 2)
    cursors = shop_queries(db.orders, seed=2)
    rows = sorted(str(row["_id"]) for cursor in cursors for row in cursor)
    db.command("profile", 0)
    entries = db.system.profile.find({"ns": db.orders.full_name})
    reads = sum(entry["keysExamined"] + entry["docsExamined"] for entry in entries)
    print(f"  {label:<7}{reads:,} keys and documents read by {len(cursors)} queries")
    return rows


def by_advice(db: Database[Document], log: Path) -> bool:
    print("\nAdvice: keywise advise mongod.log --uri … --max-indexes 3, on a skewed shop")
    db.client.admin.command("profile", 0, slowms=-1)
    for cursor in shop_queries(db.orders, seed=1):
        cursor.to_list()
    db.orders.insert_many(order(-n) for n in range(1, 51))
    db.client.admin.command("profile", 0, slowms=100)
    workload = kw.Workload.from_log(log, namespace=db.orders.full_name)
    advice = kw.advise(workload, db, max_indexes=3)
    print(indent(f"\n{advice}\n", "  | ", lambda _: True))
    print("  The indexes are built, and the queries run again with other values:")
    before = replayed(db, "before")
    for index in advice.create:
        db.orders.create_index(index.key, name=index.name, **index.options)
    return verdict(before, replayed(db, "after"))


def run(uri: str, log: Path, size: int = 100_000) -> bool:
    client: MongoClient[Document]
    with MongoClient(uri) as client:
        db: Database[Document] = client.keywise_demo
        load(db.logs, size, log_line)
        load(db.keys, size, lambda n: {"id": f"idr_{n}"})
        load(
            db.people,
            size,
            lambda n: {"fullName": {"last": f"last{n // 50}", "first": f"first{n % 50}"}},
        )
        load(db.orders, size // 5, order)
        agreed = [by_time(db), by_workers(db), by_model(db), by_advice(db, log)]
        return all(agreed)


if __name__ == "__main__":
    sys.exit(not run(sys.argv[1], Path(sys.argv[2])))
