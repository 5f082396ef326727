"""An application's tests, for the gate to judge. Those named `bad` must fail, and no other."""

import asyncio
import os

import pytest
from pymongo import AsyncMongoClient, DeleteOne, UpdateOne

import keywise as kw


def join(field):
    return {"$lookup": {"from": "d", "localField": "a", "foreignField": field, "as": "j"}}


def piped_join(field):
    match = {"$match": {"$expr": {"$eq": [f"${field}", "$$a"]}}}
    return {"$lookup": {"from": "d", "let": {"a": "$a"}, "pipeline": [match], "as": "j"}}


def touch(filter):
    return UpdateOne(filter, {"$set": {"z": 1}})


def find_async(db, filter):
    async def main():
        async with AsyncMongoClient(os.environ["MONGODB_URI"]) as client:
            await client[db.name].c.find_one(filter)

    asyncio.run(main())


BAD = {
    "scan": lambda db: db.c.find_one({"free": 1}),
    "second_field": lambda db: db.c.find_one({"b": 1}),
    "walk": lambda db: db.c.find_one({"free": 1}, sort=[("_id", 1)]),
    "ne_walk": lambda db: db.c.find_one({"free": 1, "_id": {"$ne": 1}}),
    "regex": lambda db: db.c.find_one({"name": {"$regex": "x"}}),
    "caseless": lambda db: db.c.find_one({"name": {"$regex": "^x", "$options": "i"}}),
    "lookup": lambda db: db.c.aggregate([{"$match": {"a": 1}}, join("free")]),
    "piped_lookup": lambda db: db.c.aggregate([piped_join("free")]),
    "late_match": lambda db: db.c.aggregate([{"$set": {"z": 1}}, {"$match": {"free": 1}}]),
    "only_a_joined_match": lambda db: db.c.aggregate([join("indexed"), {"$match": {"j.free": 1}}]),
    "sort": lambda db: db.c.find_one({"a": 1}, sort=[("free", 1)]),
    "sort_by_id": lambda db: db.c.find_one({"name": "x"}, sort=[("_id", 1)]),
    "bare_sort": lambda db: db.c.find_one(sort=[("free", 1)]),
    "or": lambda db: db.c.find_one({"$or": [{"a": 1}, {"free": 1}]}),
    "update": lambda db: db.c.update_many({"free": 1}, {"$set": {"z": 1}}),
    "delete": lambda db: db.c.delete_one({"free": 1}),
    "modify": lambda db: db.c.find_one_and_delete({"free": 1}),
    "bulk": lambda db: db.c.bulk_write([touch({"a": 1}), touch({"free": 1})]),
    "count": lambda db: db.c.count_documents({"free": 1}),
    "distinct": lambda db: db.c.distinct("a", {"free": 1}),
    "absent": lambda db: db.absent.find_one({"a": 1}),
    "dropped": lambda db: (db.c.find_one({"free": 1}), db.c.drop()),
    "hinted": lambda db: db.c.find_one({"a": 1}, hint="_id_"),
    "async": lambda db: find_async(db, {"free": 1}),
}
GOOD = {
    "id": lambda db: db.c.find_one({"_id": 1}, sort=[("free", 1)]),
    "sorted": lambda db: db.c.find_one({"a": 1}, sort=[("b", -1)]),
    "residual": lambda db: db.c.find_one({"a": {"$gt": 0}, "free": 1}),
    "ne": lambda db: db.c.find_one({"a": {"$ne": None}}),
    "prefix": lambda db: db.c.find_one({"name": {"$regex": "^x"}}),
    "sparse": lambda db: db.c.find_one({"coupon": {"$exists": True}}),
    "text": lambda db: db.c.find_one({"$text": {"$search": "x"}}),
    "or": lambda db: db.c.find_one({"$or": [{"a": 1}, {"name": "x"}]}),
    "lookup": lambda db: db.c.aggregate([join("indexed"), join("_id"), piped_join("indexed")]),
    "grouped": lambda db: db.c.aggregate([{"$group": {"_id": "$a"}}, {"$sort": {"_id": 1}}]),
    "joined_match": lambda db: db.c.aggregate([join("indexed"), {"$match": {"j.free": 1, "a": 1}}]),
    "bulk": lambda db: db.c.bulk_write(
        [touch({"a": 1}), touch({"a": 2}), DeleteOne({"name": "y"})]
    ),
    "everything": lambda db: (list(db.c.find()), db.c.count_documents({}), db.c.delete_many({})),
    "everything_in_order": lambda db: list(db.c.find().sort("a")),
    "absent": lambda db: (db.absent.find_one({"_id": 1}), db.absent.find_one()),
    "dropped": lambda db: (db.c.find_one({"a": 1}), db.c.drop()),
    "part": lambda db: list(kw.hash_parts("h", 2)[0].find(db.c)),
    "page": lambda db: kw.page(db.c, "_id", after=kw.page(db.c, "_id", limit=1).next),
    "async": lambda db: find_async(db, {"a": 1}),
}


@pytest.mark.parametrize("name", BAD)
def test_bad(db, name):
    BAD[name](db)


@pytest.mark.parametrize("name", GOOD)
def test_good(db, name):
    GOOD[name](db)


@pytest.mark.keywise_allow(reason="a report that runs once a year")
def test_allowed(db):
    db.c.find_one({"yearly": 1})


@pytest.mark.keywise_allow("yearly")
def test_bad_beside_an_allowed_one(db):
    db.c.find_one({"yearly": 1})
    db.c.find_one({"free": 1})
