"""Planning ten parts of a million keys."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import dask_mongo
from pymongo.database import Database

import keywise as kw

from .timing import Row, best, quicker

SIZE = 1_000_000


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    db.keys.insert_many({"_id": f"idr_{n}", "n": n} for n in range(SIZE))
    db.client.admin.command("fsync")
    ours, theirs = best(
        lambda: kw.split(db.keys, 10),
        lambda: dask_mongo.read_mongo(db.name, "keys", SIZE // 10, connection_kwargs={"host": uri}),
        rounds=3,
    )
    yield quicker("`split`, a million keys", "dask-mongo's planning", ours, theirs, 8)
    costs = [kw.read_explain(part.find(db.keys).explain()) for part in kw.split(db.keys, 10)]
    largest = max(cost.returned or 0 for cost in costs) / (SIZE / 10)
    yield Row("The largest of those parts", "the mean", f"{largest:.3f}", "1.05", largest <= 1.05)
    examined = sum(cost.docs_examined or 0 for cost in costs) / SIZE
    yield Row(
        "Documents that all workers examine",
        "the collection",
        f"{examined:.3f}",
        "1",
        examined == 1,
    )
    db.keys.drop()
