"""Fills the database `shop` on a server on this machine, queries it, and saves the server's log.

Run it as `python -m examples.slow_shop`, with MONGODB_URI set. It refuses a `shop` that exists.
"""

from __future__ import annotations

import os
import random
import sys
from pathlib import Path
from typing import Any

from pymongo import MongoClient
from pymongo.database import Database

ORDERS = 10_000


def fill(db: Database[Any], rng: random.Random) -> None:
    db.orders.insert_many(
        {
            "_id": number,
            "customer": rng.randrange(1000),
            "status": rng.choices(["done", "open"], [49, 1])[0],
            "placed": number,
        }
        for number in range(ORDERS)
    )


def query(db: Database[Any], rng: random.Random) -> None:
    for _ in range(30):
        db.orders.find({"customer": rng.randrange(1000)}).sort("placed", -1).limit(5).to_list()
    for _ in range(10):
        db.orders.count_documents({"status": "open"})


def main() -> None:
    client: MongoClient[Any] = MongoClient(os.environ["MONGODB_URI"])
    db, rng = client.shop, random.Random(1)
    if db.list_collection_names():
        sys.exit("this server already has a database `shop`")
    fill(db, rng)
    with open(client.admin.command("getCmdLineOpts")["parsed"]["systemLog"]["path"], "rb") as log:
        log.seek(0, os.SEEK_END)
        # So little data is never slow, and this logs each of the database's operations.
        db.command("profile", 0, filter={"millis": {"$gte": 0}})
        query(db, rng)
        db.command("profile", 0, filter="unset")
        Path("mongod.log").write_bytes(b"".join(line for line in log if b'"shop.orders"' in line))


if __name__ == "__main__":
    main()
