"""Pricing a query on a sample, beside running it over a million documents."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from pymongo.database import Database

import keywise as kw
from examples.demo import START, log_line

from .timing import Row, best, quicker

SIZE, SAMPLE = 1_000_000, 10_000


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    db.events.insert_many(map(log_line, range(SIZE)))
    db.client.admin.command("fsync")
    start = START + timedelta(hours=10)
    filter = {"created_at": {"$gte": start, "$lt": start + timedelta(hours=1)}}
    sort = {"created_at": -1}
    find = {"find": "events", "filter": filter, "sort": sort, "limit": 20}

    def explain() -> Any:
        return db.command("explain", find, verbosity="executionStats")

    assert explain()["executionStats"]["totalDocsExamined"] == SIZE
    stats = kw.analyze(db.events, sample=SAMPLE)
    ours, theirs = best(lambda: kw.predict(None, filter, sort=sort, limit=20, stats=stats), explain)
    yield quicker(
        f"`predict` with a sample of {SAMPLE:,}",
        "an `executionStats` explain that scans a million documents",
        ours,
        theirs,
        20,
    )
    db.events.drop()
