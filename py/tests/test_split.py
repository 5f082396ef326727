import json
import pickle
import random

import pytest
from bson import ObjectId
from checks import codes, cost, ids, in_async, refused
from mixed import documents, numbers, shard_by_n
from timed import at, steady

import keywise as kw


def assert_each_once(collection, parts, where=None):
    rows = list(collection.find())
    found = [sorted(numbers(collection.find(part.filter))) for part in parts]
    assert sorted(n for part in found for n in part) == sorted(numbers(collection.find(where)))
    for part, held in zip(pickle.loads(pickle.dumps(parts)), found, strict=True):
        assert sorted(numbers(part.find(collection))) == held
        assert sorted(numbers(filter(part.contains, rows))) == held


@pytest.mark.parametrize(
    ("index", "key", "where"),
    [
        ("a", "_id", None),
        ("a", "a", {"s": {"$ne": 1}}),
        ([("a", -1)], "a", None),
        ([("a", 1), ("b", -1)], ["a", "b"], None),
        ([("s", 1), ("a", 1), ("n", 1)], "a", {"s": 1}),
    ],
    ids=str,
)
def test_every_document_is_in_exactly_one_part(either, index, key, where):
    c, r = shard_by_n(either.c), random.Random(str(index))
    c.create_index(index)
    rows = list(documents(r, 500))
    c.insert_many(rows[:300])
    plans = [kw.split(c, n, key, where, sample=n == 5) for n in (1, 5, 7, 23)]
    assert [sum(parts.sizes) for parts in plans] == [c.count_documents(where or {})] * 4
    assert plans[2].sizes == [c.count_documents(part.filter) for part in plans[2]]
    c.insert_many(rows[300:])
    for parts in plans:
        assert_each_once(c, parts, where)


def test_parts_are_even_and_tightly_bounded(either):
    c = shard_by_n(either.c)
    c.create_index([("s", 1), ("a", 1)])
    c.insert_many(
        {"_id": [n, f"k{n}"][n % 2], "n": n, "s": n % 3, "a": n // 7} for n in range(6000)
    )
    for parts, size in ((kw.split(c, 10), 600), (kw.split(c, 5, "a", {"s": 1}), 400)):
        for part in parts:
            spent = cost(c, part.filter)
            assert abs(spent.returned - size) <= 3
            assert spent.keys_examined <= spent.returned + 20


def test_one_string_among_object_ids_is_not_lost(db):
    db.c.insert_many({"_id": ObjectId() if n else "cfg", "n": n} for n in range(100))
    parts = in_async(db, lambda db: kw.aio.split(db.c, 4))
    assert parts.sizes == [25] * 4
    assert db.c.delete_many(parts[0].filter).deleted_count == 25
    assert db.c.find_one("cfg") is None


def test_an_empty_collection_is_covered_for_later(db):
    parts = kw.split(db.c, 8)
    assert codes(parts.findings) == ["unknown_collection", "fewer_parts"]
    db.c.insert_many(documents(random.Random(1), 20))
    assert_each_once(db.c, parts)


def test_uneven_chunks_do_not_matter(cluster):
    admin, name = cluster.client.admin, cluster.c.full_name
    admin.command("shardCollection", name, key={"k": "hashed"})
    cluster.c.insert_many({"k": min(n // 10, 2)} for n in range(10_000))
    assert [cluster.c.count_documents(part.filter) for part in kw.split(cluster.c, 4)] == [2500] * 4


@pytest.mark.parametrize(
    "options",
    [
        {"collation": {"locale": "en", "strength": 1}},
        {"clusteredIndex": {"key": {"_id": 1}, "unique": True}},
    ],
    ids=["collated", "clustered"],
)
def test_special_collections(db, options):
    c, r = db.create_collection("c", **options), random.Random(5)
    c.create_index([("a", 1), ("b", 1)])
    rows = [
        {"_id": f"{r.choice('aBcD')}{n}", "n": n, "a": r.choice("aAáb_B"), "b": r.choice("xXyZ")}
        for n in range(400)
    ]
    c.insert_many(rows)
    for key in ("_id", "a", ["a", "b"]):
        parts = kw.split(c, 6, key)
        assert sorted(n for part in parts for n in numbers(part.find(c))) == list(range(400))
        assert parts.sizes == [c.count_documents(part.filter) for part in parts]
        read = [n for part in parts for batch in part.batches(c, 13) for n in numbers(batch)]
        assert sorted(read) == list(range(400))
    if "collation" in options:
        with refused("needs_server"):
            parts[0].contains({"a": "q"})


def test_a_key_that_cannot_be_split_says_what_to_do(db):
    db.c.insert_many(
        {"k": "same" if n % 10 else n, "tags": [{"x": n}, {"x": -n}]} for n in range(500)
    )
    with refused("missing_index", "createIndex({ k: 1 })"):
        kw.split(db.c, 4, "k")
    db.c.create_index("k")
    db.c.create_index("tags.x")
    with refused("array_key", "`tags`"):
        kw.split(db.c, 4, "tags.x")
    for sample in (False, True):
        assert "dominant_key" in codes(kw.split(db.c, 4, "k", sample=sample).findings)


def test_time_parts_tile_the_range(db):
    db.c.insert_many(steady(3000))
    parts = kw.time_parts(at(10.5), at(200.2), "45s")
    assert_each_once(db.c, parts, {"_id": kw.id_range(at(10.5), at(200.2))})
    assert len(parts) == 5


def test_the_command_draws_sizes(db, uri, cli):
    db.c.insert_many({"_id": n} for n in range(100))
    db.c.create_index([("_id", "hashed")])
    assert cli("split", db.c.full_name, "-n", 4, "--uri", uri).count("25  █") == 4
    for how in ([], ["--hashed"]):
        report = json.loads(cli("split", db.c.full_name, "-n", 3, "--uri", uri, "--json", *how))
        for entry in report["parts"]:
            assert len(ids(kw.Part.from_json(entry["part"]).find(db.c))) == entry["size"] > 0


def test_dask_reads_every_row_on_worker_processes(db, uri):
    from distributed import Client, LocalCluster

    from keywise.contrib.dask import read_mongo

    db.c.insert_many(documents(random.Random(6), 900))
    bag = read_mongo(
        uri, db.name, "c", filter={"s": 0}, projection={"n": 1, "_id": 0}, npartitions=4
    )
    assert uri not in repr(dict(bag.dask))
    workers = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with workers, Client(workers):
        assert sorted(bag.compute(), key=lambda row: row["n"]) == [
            {"n": n} for n in range(0, 900, 3)
        ]
    assert bag.npartitions == 4
