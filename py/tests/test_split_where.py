"""Parts of a narrow `where` cost about what the `where` does, and a plan can be shared."""

import json
import random

import pytest
from bson import ObjectId
from bson.raw_bson import RawBSONDocument
from checks import codes, cost, ids, refused
from pymongo import MongoClient
from timed import at, make_id

import keywise as kw

SIZE = 20_000


@pytest.fixture(scope="module")
def orders(own_server):
    """A few ids are strays, which a rewritten time window must reach too."""
    rng = random.Random(1)

    def order(n):
        made = at(n * 10)
        return {
            "_id": f"old{n}" if n % 5000 == 7 else make_id(made, n),
            "at": made,
            "cust": min(int(rng.paretovariate(0.2)), 100 + rng.randrange(700)),
            "total": rng.randrange(10_000),
            "tags": rng.sample(range(500), 2),
            "state": rng.choices(["done", "open", "held"], [96, 2, 2])[0],
            "note": {"secret": n, "shown": n},
        }

    with MongoClient(own_server.uri) as client:
        collection = client.narrow.orders
        collection.insert_many(map(order, range(SIZE)))
        for field in ("cust", "total", "tags", "state"):
            collection.create_index(field)
        yield collection
        client.drop_database("narrow")


def reads(collection, filter, **options):
    plan = cost(collection, filter, **options)
    return max(plan.keys_examined, plan.docs_examined)


def reads_of(parts, collection):
    return [
        reads(collection, part.filter, **part.checked_find_options(collection)) for part in parts
    ]


def assert_covers(parts, collection, where):
    wanted = sorted(map(str, ids(collection.find(where))))
    found = [row for part in parts for row in part.find(collection)]
    batched = [row for part in parts for batch in part.batches(collection, 40) for row in batch]
    assert sorted(map(str, ids(found))) == wanted == sorted(map(str, ids(batched)))
    assert max(parts.sizes) - min(parts.sizes) <= 2 and sum(parts.sizes) == len(wanted)


@pytest.mark.parametrize("sample", [False, True])
@pytest.mark.parametrize(
    "where",
    [
        {"cust": 150},
        {"tags": {"$in": [1, 2]}},
        {"state": {"$in": ["open", "held"]}},
        {"$or": [{"cust": 150}, {"total": 5}]},
        {"cust": 150, "_id": {"$gt": ObjectId("0" * 24)}},
    ],
    ids=str,
)
def test_no_part_reads_more_than_the_where_does(orders, where, sample):
    parts = kw.Parts.from_json(kw.split(orders, 4, where=where, sample=sample).to_json())
    assert max(reads_of(parts, orders)) <= 1.5 * reads(orders, where) + 10
    assert_covers(parts, orders, where)


def test_a_range_is_split_along_its_own_index_unless_a_key_is_named(orders):
    where = {"total": {"$lt": 500}}
    parts = kw.split(orders, 8, where=where)
    assert codes(parts.findings) == ["key_chosen"]
    assert sum(reads_of(parts, orders)) <= reads(orders, where) + 16
    assert sum(orders.count_documents(part.filter) for part in parts) == sum(parts.sizes)
    by_id = kw.split(orders, 8, "_id", where)
    assert str(by_id[0]).startswith("{ _id: 1 } from start to ObjectId(") and "Z)" in str(by_id[0])
    assert_covers(by_id, orders, where)


def test_a_wide_where_keeps_the_key_that_never_changes(orders):
    assert str(kw.split(orders, 2, where={"total": {"$gt": 500}})[0]).startswith("{ _id: 1 }")


def test_a_time_window_with_stray_ids_reads_only_the_window(orders):
    where = kw.audit_time(orders, "at").rewrite({"at": {"$gte": at(50_000), "$lt": at(58_000)}})
    parts = kw.split(orders, 4, where=where)
    assert sum(reads_of(parts, orders)) <= 1.1 * reads(orders, where) + 20
    assert_covers(parts, orders, where)


def test_a_sample_that_an_unindexed_where_leaves_little_of_is_not_trusted(orders):
    where = {"note.shown": {"$mod": [200, 0]}}
    assert kw.split(orders, 4, where=where, sample=True).sizes == [25] * 4


def test_parts_by_size(orders, own_server, cli, tmp_path):
    assert kw.split(orders, size=4500).sizes == [4000] * 5
    with refused("bad_argument", "either"):
        kw.split(orders, 2, size=10)
    with refused("bad_argument", "at least 1"):
        kw.split(orders, size=0)
    command = ["split", orders.full_name, "--size", 10_000, "--uri", own_server.uri]
    cli(*command, "-o", saved := tmp_path / "parts.json")
    assert kw.Parts.from_json(saved.read_text()).sizes == [10_000] * 2
    assert "exists" in cli(*command, "-o", saved, status=2)


def test_saved_parts_that_lost_one_are_refused(orders):
    saved = json.loads(kw.split(orders, 3).to_json())
    del saved["parts"][1]
    with refused("bad_format", "3 sizes for 2 parts"):
        kw.Parts.from_json(json.dumps(saved))


def test_a_token_fits_only_its_own_collection(orders):
    (part,), key = kw.split(orders, 1), kw.TimeKey("at", "2s")
    other = orders.database.other
    with refused("bad_token", "collection"):
        next(part.batches(other, 5, next(part.batches(orders, 5)).token))
    with refused("bad_token", "collection"):
        key.tail(other, key.tail(orders, limit=1).token)


def test_a_misspelt_collection_is_named(orders):
    missing = kw.split(orders.database.ordres, 4).findings[0]
    assert (missing.code, missing.severity) == ("unknown_collection", "warning")
    assert "`orders`" in missing.hint


def test_batches_take_a_projection_and_can_stay_undecoded(orders):
    where = {"total": {"$lt": 100}}
    (part,) = kw.split(orders, 1, "total", where)
    batches = list(part.batches(orders, 30, projection={"note.secret": 0, "total": 0, "_id": 0}))
    rows = [row for batch in batches for row in batch]
    assert len(rows) == orders.count_documents(where) == len(set(ids(rows)))
    assert all(list(row["note"]) == ["shown"] for row in rows)
    assert batches[0].keys.startswith("{ total: 1 } from start to ")
    assert batches[-1].keys.endswith(" to end")
    first = next(part.batches(orders, 30, projection=["cust"], raw=True)).documents[0]
    assert isinstance(first, RawBSONDocument) and set(first) == {"_id", "cust", "total"}
