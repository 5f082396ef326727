"""One filter down each of PyMongo's routes to a server. Those on `free` must fail."""

import asyncio
import os

import pytest
from pymongo import AsyncMongoClient, DeleteOne, WriteConcern

pytestmark = pytest.mark.parametrize("field", ["a", "free"])


def unacknowledged(db):
    return db.c.with_options(write_concern=WriteConcern(w=0))


ROUTES = {
    "command": lambda db, filter: db.command("find", "c", filter=filter),
    "cursor_command": lambda db, filter: db.cursor_command("find", "c", filter=filter),
    "write_command": lambda db, filter: db.command(
        "delete", "c", deletes=[{"q": filter, "limit": 1}]
    ),
    "raw_find": lambda db, filter: db.c.find_raw_batches(filter).next(),
    "raw_aggregate": lambda db, filter: db.c.aggregate_raw_batches([{"$match": filter}]),
    "cursor_distinct": lambda db, filter: db.c.find(filter).distinct("b"),
    "unacknowledged": lambda db, filter: unacknowledged(db).delete_one(filter),
    "unacknowledged_bulk": lambda db, filter: unacknowledged(db).bulk_write(
        [DeleteOne(filter)], ordered=False
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_blocking(db, route, field):
    ROUTES[route](db, {field: 1})


@pytest.mark.parametrize("route", ROUTES)
def test_async(db, route, field):
    async def main():
        async with AsyncMongoClient(os.environ["MONGODB_URI"]) as client:
            await ROUTES[route](client[db.name], {field: 1})

    asyncio.run(main())


@pytest.mark.parametrize("w", [0, 1])
def test_bulk_write_of_a_client(db, w, field):
    if db.client.server_info()["versionArray"] < [8]:
        pytest.skip("bulkWrite needs MongoDB 8.0")
    deletes = [DeleteOne({field: 1}, namespace=db.c.full_name)]
    db.client.bulk_write(deletes, ordered=False, write_concern=WriteConcern(w=w))
