"""Statistics from real servers: what they hold, what they cost, and what they keep private."""

import json
import pickle
import stat
from datetime import datetime, timedelta

import bson
import pytest
from bson import Binary, Decimal128, Int64, MinKey, ObjectId, Regex, Timestamp, json_util
from checks import codes, in_async, refused
from pymongo import MongoClient
from pymongo.server_api import ServerApi

import keywise as kw


def saved(stats):
    (collection,) = json_util.loads(stats.to_json())["collections"]
    return collection


def sampled_ids(stats):
    return [row["_id"] for row in saved(stats)["rows"]]


def fill(collection, count, **fields):
    collection.insert_many(({"_id": n, **fields} for n in range(count)), ordered=False)
    return collection


def log_of(db, **filters):
    entries = [
        {"op": "query", "ns": f"{db.name}.{name}", "command": {"find": name, **command}}
        for name, command in filters.items()
    ]
    return "\n".join(map(json.dumps, entries))


def examined(db, call):
    db.command("profile", 2)
    call()
    db.command("profile", 0)
    total = sum(entry.get("docsExamined", 0) for entry in db.system.profile.find())
    db.system.profile.drop()
    return total


@pytest.mark.parametrize(("count", "sample"), [(1, 1), (300, 300), (301, 300), (6000, 100)])
def test_the_sample_has_each_document_once(either, count, sample):
    stats = kw.analyze(fill(either.c, count), sample)
    assert (stats.count, stats.sample_size) == (count, sample)
    assert len(set(sampled_ids(stats))) == sample
    assert codes(stats.findings) == ["holds_values"]


def test_an_empty_collection_has_an_empty_sample(db):
    stats = kw.analyze(db.create_collection("c"))
    assert (stats.count, stats.sample_size, stats.findings) == (0, 0, [])


def test_a_twentieth_is_drawn_evenly(db):
    ids = sampled_ids(kw.analyze(fill(db.c, 20_000), 1000))
    quarters = [sum(id // 5000 == quarter for id in ids) for quarter in range(4)]
    assert all(180 < quarter < 320 for quarter in quarters), quarters


@pytest.mark.parametrize("options", [{}, {"clusteredIndex": {"key": {"_id": 1}, "unique": True}}])
def test_the_reads_do_not_grow_with_the_collection(db, options):
    for count in (200, 5000, 40_000):
        collection = fill(db.create_collection(f"c{count}", **options), count)
        assert kw.analyze(collection, 200).sample_size == 200
        assert examined(db, lambda collection=collection: kw.analyze(collection, 200)) <= 900


def test_documents_larger_than_a_sort_may_hold_are_cut(db):
    fill(db.c, 120, text="x" * 1_000_000, list=list(range(1000)))
    db.c.insert_many({"_id": -n, "blob": bytes(15_000_000)} for n in range(1, 4))
    stats = kw.analyze(db.c)
    assert (stats.count, stats.sample_size, codes(stats.findings)) == (123, 123, ["holds_values"])
    row = saved(stats)["rows"][-1]
    assert (len(row["text"]), len(row["list"])) == (128, 200)
    assert saved(stats)["mean_document_bytes"] > 1_000_000


def test_a_sample_that_runs_out_of_bytes_says_so_and_is_still_random(db):
    fill(db.c, 1600, words=["w" * 120] * 200)
    stats = kw.analyze(db.c)
    assert stats.count == 1600 and 1000 < stats.sample_size < 1400
    assert max(sampled_ids(stats)) > 1580
    assert "partial_sample" in codes(kw.Stats.from_json(stats.to_json()).findings)
    assert kw.analyze(db.c, paths=["other"]).sample_size == 1600


@pytest.mark.parametrize("sample", [50, 1000, 4000])
def test_each_shard_gives_its_share(cluster, sample):
    cluster.client.admin.command("shardCollection", cluster.c.full_name, key={"_id": "hashed"})
    stats = kw.analyze(fill(cluster.c, 4000), sample)
    ids = sampled_ids(stats)
    assert (stats.count, len(set(ids))) == (4000, sample)
    assert 0.2 < sum(kw.hash_key(id) < 0 for id in ids) / sample < 0.8


def test_an_index_tells_of_an_array_that_the_sample_missed(either):
    fill(either.c, 50, tags="a", items=[{"sizes": [1]}]).create_index("tags")
    either.c.create_index([("$**", 1)])
    either.c.create_index([("title", "text")])
    either.c.insert_one({"_id": "gone", "tags": ["a", "b"]})
    either.c.delete_one({"_id": "gone"})
    assert saved(kw.analyze(either.c))["array_paths"] == ["items", "items.sizes", "tags"]


def test_views_and_time_series_are_read_only_so_far(either):
    fill(either.c, 500, pair=[1, 2])
    either.create_collection("view", viewOn="c", pipeline=[{"$unwind": "$pair"}])
    either.create_collection("series", timeseries={"timeField": "at"})
    start = datetime(2024, 1, 1)
    either.series.insert_many({"at": start + timedelta(minutes=n)} for n in range(1000))
    for collection in (either.view, either.series):
        whole, first = kw.analyze(collection), kw.analyze(collection, 10, paths=["at"])
        assert (whole.count, whole.sample_size) == (1000, 1000)
        assert (first.count, first.sample_size) == (200, 10)
        assert codes(first.findings) == ["holds_values", "partial_sample"]
    stats = kw.analyze(either)
    assert list(stats) == ["c", "series"] and "view" not in stats
    assert [(found.code, found.namespace) for found in stats.findings[1:]] == [
        ("left_out", either.view.full_name)
    ]


def test_a_workload_keeps_only_what_it_and_the_indexes_use(db):
    to = {"city": "Oslo", "street": "secret"}
    fill(db.orders, 20, to=to, at=1, shop=2, note="secret").create_index("shop")
    fill(db.users, 5, name="secret")
    workload = kw.Workload()
    query = {"filter": {"to.city": "Oslo"}, "sort": {"at": 1}}
    workload.add([log_of(db, orders=query, dropped={}).encode()])
    stats = kw.analyze(db, workload=workload)
    assert "secret" not in stats.to_json() and codes(stats.findings) == ["holds_values", "left_out"]
    assert saved(stats)["rows"][0] == {"_id": 0, "to": {"city": "Oslo"}, "at": 1, "shop": 2}
    assert saved(stats)["mean_document_bytes"] == len(bson.encode(db.orders.find_one()))
    assert saved(kw.analyze(db.orders, paths=["at"]))["rows"][0] == {"_id": 0, "at": 1}
    with refused("bad_argument", "no query on"):
        kw.analyze(db.users, workload=workload)


def test_values_keep_their_types_and_are_never_printed(db):
    values = [Int64(1), 1.0, Decimal128("1.0"), Binary(b"a", 128), Regex("a", "i"), MinKey()]
    row = {"_id": ObjectId(), "values": [*values, Timestamp(1, 2)], "name": "secret"}
    db.c.insert_one(row)
    db.odd.insert_one({"a": {"$oid": "no id"}})
    stats = pickle.loads(pickle.dumps(kw.analyze(db)))
    assert bson.encode(saved(stats["c"])["rows"][0]) == bson.encode(row)
    assert kw.Stats.from_json(stats.to_json()).to_json() == stats.to_json()
    assert "secret" not in f"{stats} {stats!r} {stats.findings}"


def test_what_cannot_be_sampled_is_named(db):
    fill(db.orders, 1)
    for code, says, call in [
        ("unknown_collection", "did you mean `orders`", lambda: kw.analyze(db.order)),
        ("unknown_collection", "did you mean `orders`", lambda: kw.analyze(db)["order"]),
        ("unknown_collection", "no collections", lambda: kw.analyze(db.client[db.name + "x"])),
        ("bad_argument", "at least 1", lambda: kw.analyze(db, 0)),
        ("too_large", "100,000", lambda: kw.analyze(db, 10**9)),
        ("bad_key", "a..b", lambda: kw.analyze(db, paths=["a..b"])),
        ("bad_argument", "a list", lambda: kw.analyze(db, paths="status")),
        ("bad_argument", "Workload", lambda: kw.analyze(db, workload="mongod.log")),
    ]:
        with refused(code, says):
            call()


def test_it_runs_async_and_under_the_strict_stable_api(db, uri):
    fill(db.c, 500, tags=[1]).create_index("tags")
    assert in_async(db, lambda db: kw.aio.analyze(db, 10)).sample_size == 10
    with MongoClient(uri, server_api=ServerApi("1", strict=True)) as client:
        for sample in (10, 500):
            assert kw.analyze(client[db.name], sample, paths=["tags"]).sample_size == sample


def test_it_sees_its_transaction(cluster):
    fill(cluster.c, 500)
    with cluster.client.start_session() as session, session.start_transaction():
        cluster.c.insert_one({"_id": "new"}, session=session)
        assert "new" in sampled_ids(kw.analyze(cluster.c, session=session))
        assert kw.analyze(cluster, 10, session=session).sample_size == 10


def test_the_command_writes_a_private_file_once(db, uri, cli, tmp_path):
    fill(db.orders, 50, status="open", note="secret")
    file, log = tmp_path / "stats.json", tmp_path / "log.json"
    command = ["analyze", db.name, "--uri", uri, "-o", file]
    assert "holds_values" in cli(*command, "--sample", 10)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and list(tmp_path.iterdir()) == [file]
    assert "exists" in cli(*command, status=2) and kw.Stats.load(file).sample_size == 10
    log.write_text(log_of(db, orders={"filter": {"status": "open"}}))
    printed = json.loads(cli(*command, "--force", "--json", "--workload", log))
    assert printed["collections"] == [{"name": "orders", "count": 50, "sample_size": 50}]
    assert "open" in file.read_text() and "secret" not in file.read_text()
    assert "Nothing was saved" in cli("analyze", db.orders.full_name, "--uri", uri)
    assert "regular file" in cli(*command[:-1], tmp_path, "--force", status=2)
    with refused("bad_format", "log.json"):
        kw.Stats.load(log)
