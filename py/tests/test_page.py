import base64
import hashlib
import random
import re

import bson
import mixed
import pytest
from checks import ids, in_async, refused

import keywise as kw


def walk(collection, sort, *, backwards=False, **options):
    pages = [kw.page(collection, sort, last=backwards, **options)]
    while token := pages[-1].previous if backwards else pages[-1].next:
        assert re.fullmatch(r"[\w-]+", token) and len(pages) < 1000
        pages.append(
            kw.page(collection, sort, **{"before" if backwards else "after": token}, **options)
        )
    return [ids(page) for page in pages]


def test_null_and_missing_are_one_value(db):
    db.c.insert_many([{"_id": 1}, {"_id": 2, "r": None}, {"_id": 3}, {"_id": 4, "r": 5}])
    assert walk(db.c, "r", limit=1) == [[1], [2], [3], [4]]
    assert walk(db.c, "r", limit=1, backwards=True) == [[4], [3], [2], [1]]


def test_ties_are_broken_by_id(db):
    db.c.insert_many({"_id": id, "s": s} for id, s in [(1, 9), (2, 3), (3, 3), (4, 3)])
    assert walk(db.c, {"s": 1}, limit=2) == [[2, 3], [4, 1]]
    assert ids(in_async(db, lambda db: kw.aio.page(db.c, "s", limit=3))) == [2, 3, 4]


@pytest.mark.parametrize("seed", range(6))
def test_pages_joined_are_the_servers_sort(either, seed):
    r = random.Random(seed)
    fields = "abc"[: 1 + seed % 3]
    documents = list(mixed.documents(r, 150, fields))
    for document in documents[:80]:  # long runs of null and missing, which the server misorders
        for field in fields:
            document.pop(field, None)
            document.update(r.choice([{}, {field: None}, {field: 1}]))
    mixed.shard_by_n(either.c).insert_many(documents)
    sort = [(field, r.choice([1, -1])) for field in fields]
    where = {"s": {"$in": [0, 2]}} if seed % 2 else None
    wanted = ids(either.c.find(where).sort([*sort, ("_id", 1)]))
    for _ in ("with no index", "with one"):
        assert [id for page in walk(either.c, sort, where=where, limit=3) for id in page] == wanted
        back = walk(either.c, sort, where=where, limit=4, backwards=True)
        assert [id for page in reversed(back) for id in page] == wanted
        either.c.create_index([*sort, ("_id", 1)])


@pytest.mark.parametrize(
    ("index", "unique"), [(["last", "first"], True), (["last", "first", ("_id", -1)], False)]
)
def test_a_deep_page_costs_what_the_first_does(db, index, unique):
    db.aggregate(
        [
            {"$documents": [{"n": {"$range": [0, 200_000]}}]},
            {"$unwind": "$n"},
            {"$project": {"last": {"$toString": {"$mod": ["$n", 4000]}}, "first": "$n"}},
            {"$out": "c"},
        ]
    )
    db.c.create_index(index, unique=unique)
    db.c.create_index("last")
    for sort in (["last", "first"], ["-last", "-first"]):
        token = kw.page(db.c, sort, limit=15_510, projection=["first"]).next
        db.command("profile", 2)
        page = kw.page(db.c, sort, after=token)
        assert len(kw.page(db.c, sort, before=page.previous).items) == len(page.items) == 20
        db.command("profile", 0)
    costs = list(db.system.profile.find({"command.find": "c"}))
    assert len(costs) == 4
    assert all(cost["keysExamined"] <= 40 and not cost.get("hasSortStage") for cost in costs)


def test_a_token_marks_a_gap_that_outlives_its_documents(db):
    db.c.insert_many({"_id": n, "x": n} for n in range(4))
    first = kw.page(db.c, "_id", limit=2, projection={"x": 0, "_id": 0})
    assert (first.items, first.previous) == ([{"_id": 0}, {"_id": 1}], None)
    db.c.delete_many({"_id": {"$gt": 1}})
    empty = kw.page(db.c, "_id", after=first.next)
    assert (empty.items, empty.next) == ([], None)
    assert ids(kw.page(db.c, "_id", before=empty.previous)) == [0, 1]


def forged(position):
    query = bson.encode({"query": {"sort": {"a": bson.Int64(1)}, "filter": {}}})
    position = bson.encode(position)
    token = b"\1" + hashlib.md5(query + position).digest()[:8] + position
    return base64.urlsafe_b64encode(token).decode().rstrip("=")


def test_a_forged_token_only_moves_the_position(db):
    db.c.insert_many([{"_id": 1, "a": 1}, {"_id": 2, "a": "x"}, {"_id": 3, "a": True}])
    for value, rest in [({"$ne": None}, [3]), ({"$where": "1"}, [3]), (bson.Regex(".*"), [])]:
        token = forged({"tie": 1, "key": [value, {"$gt": 0}], "after": True})
        assert ids(kw.page(db.c, "a", after=token)) == rest
    for key in ([], [[1], 1], [1, 1, 1]):
        with refused("bad_token"):
            kw.page(db.c, "a", after=forged({"tie": 1, "key": key, "after": True}))


def test_what_cannot_be_paged_is_refused(db):
    db.c.insert_many([{"a": 1}, {"a": 2}, {"a": [3]}])
    token = kw.page(db.c, "a", limit=1).next
    for sort, where, after in [
        ("-a", None, token),
        ("a", {"b": 1}, token),
        ("a", None, token[:-2]),
    ]:
        with refused("bad_token"):
            kw.page(db.c, sort, where, after=after)
    with refused("array_key"):
        kw.page(db.c, "a", after=token)
    for options in ({"limit": 0}, {"limit": -1}, {"after": token, "before": token}):
        with refused("bad_argument"):
            kw.page(db.c, "a", **options)


def test_a_list_in_the_filter_does_not_make_deep_pages_dear(db):
    db.c.insert_many({"_id": n, "a": n, "s": n % 3} for n in range(6000))
    db.c.create_index(["s", "a", "_id"])
    where = {"s": {"$in": [1, 2]}}
    token = kw.page(db.c, "a", where, limit=3000).next
    db.command("profile", 2)
    assert ids(kw.page(db.c, "a", where, after=token))[:2] == [4501, 4502]
    db.command("profile", 0)
    assert db.system.profile.find_one({"command.find": "c"})["keysExamined"] <= 40


def test_a_page_takes_what_find_takes_and_ends_at_one_reply(db):
    db.c.insert_many(
        {"_id": n, "o": {"x": n}, "t": [1, 2], "big": "x" * 7_000_000} for n in range(3)
    )
    assert walk(db.c, "o.x", where={"$where": "true"}) == [[0, 1], [2]]
    page = kw.page(db.c, "-o.x", limit=1, projection={"y": "$o.x", "t": {"$slice": 1}})
    assert page.items == [{"_id": 2, "o": {"x": 2}, "t": [1], "y": 2}]
