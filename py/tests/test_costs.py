"""Costs, verdicts and fixes, held to what a server does on data that is skewed and correlated."""

import json
import random
import uuid
from datetime import datetime, timedelta

import pytest
from bson import json_util
from checks import codes, refused, version
from pymongo import MongoClient

import keywise as kw
from keywise.cli import main

SIZE = 3000
START = datetime(2024, 1, 1)
WORDS = ["amber", "birch", "cedar", "delta", "ember"]


def order(n, r):
    is_open = n >= SIZE * 0.95 or r.random() < 0.002
    row = {
        "_id": n,
        "placed": START + timedelta(hours=n),
        "status": "open" if is_open else r.choices(["done", "lost"], [9, 1])[0],
        "shop": int(r.paretovariate(1)) % 40,
        "email": f"User{n}@example.org",
        "tags": r.sample(WORDS, r.randint(1, 3)),
        "note": " ".join(r.choices(WORDS, [20, 10, 5, 2, 1], k=2)),
        "at": {"type": "Point", "coordinates": [r.gauss(0, 1), r.gauss(50, 1)]},
    }
    return row | ({"replies": n % 7} if n % 50 == 0 else {})


@pytest.fixture(scope="module")
def shop(uri):
    with MongoClient(uri) as client:
        db = client[f"test_{uuid.uuid4().hex[:12]}"]
        r = random.Random(1)
        db.orders.insert_many(order(n, r) for n in range(SIZE))
        db.shops.insert_many({"_id": n, "code": n} for n in range(40))
        for keys in (["status"], [("placed", -1)], ["shop", "placed"], ["tags"]):
            db.orders.create_index(keys)
        db.orders.create_index([("note", "text")])
        db.orders.create_index([("at", "2dsphere")])
        yield db
        client.drop_database(db)


@pytest.fixture(scope="module")
def stats(shop):
    """The sample is the whole collection, so any error is the model's own."""
    return kw.analyze(shop)


def ran(db, call):
    command = kw.parse_query(call).command
    return kw.read_explain(db.command("explain", command, verbosity="executionStats"))


def reads(plan):
    return plan.keys_examined + plan.docs_examined


@pytest.mark.parametrize(
    "call",
    [
        'find({status: "open"}).sort({placed: -1}).limit(20)',
        'find({status: "open"}).sort({placed: 1}).limit(20)',
        'find({status: "lost", shop: 1})',
        "find({shop: {$in: [2, 3, 5]}}).sort({placed: -1}).limit(30)",
        'find({shop: {$gt: 3}, placed: {$gt: ISODate("2024-04-20")}}).hint("shop_1_placed_1")',
        'find({$or: [{status: "open"}, {shop: 4}]})',
        'find({status: "done"}).skip(2000).limit(10)',
        "find({status: /^lo/}, {status: 1, _id: 0})",
        "find({shop: 1}, {placed: 1, _id: 0}).sort({placed: 1})",
        'find({tags: {$in: ["amber", "birch"]}})',
        "find({replies: {$exists: true}}).limit(10)",
        'find({email: {$regex: "7@"}}).sort({_id: -1}).limit(15)',
        'countDocuments({status: "lost"})',
        'distinct("shop")',
        'distinct("status", {shop: 2})',
        "aggregate([{$match: {shop: 2}}, {$sort: {placed: -1}}, {$limit: 40}])",
        'aggregate([{$match: {shop: 1}}, {$group: {_id: "$placed", n: {$sum: 1}}}])',
        'updateMany({status: "lost"}, {$set: {seen: true}})',
        'find({$text: {$search: "ember delta"}})',
    ],
)
def test_with_the_whole_collection_the_winner_and_its_reads_are_the_servers(shop, stats, call):
    call = f"db.orders.{call}"
    real, winner = ran(shop, call), kw.predict(None, call, stats=stats).winner
    assert sorted(winner.indexes) == sorted(real.indexes)
    assert winner.blocking_sort == real.blocking_sort
    assert reads(winner) == pytest.approx(reads(real), rel=0.15, abs=10)


def test_a_geo_query_is_priced_roughly_and_says_so(shop, stats):
    call = "db.orders.find({at: {$geoWithin: {$centerSphere: [[0, 50], 0.01]}}})"
    real, winner = ran(shop, call), kw.predict(None, call, stats=stats).winner
    assert (winner.indexes, winner.confidence) == (real.indexes, "low")
    assert winner.returned == real.returned
    assert reads(winner) == pytest.approx(reads(real), rel=0.5)


def test_what_cannot_be_tried_on_the_sample_is_a_guess(shop, stats):
    assert kw.predict(None, {"$where": "true"}, stats=stats["orders"]).winner.confidence == "low"
    few_paths = kw.analyze(shop.orders, paths=["shop"])
    assert kw.predict(None, {"status": "open"}, stats=few_paths).winner.confidence == "low"
    assert kw.predict(None, {"shop": 1}, stats=few_paths).winner.confidence == "high"


@pytest.mark.parametrize(
    ("call", "key", "options"),
    [
        ('find({status: "done"}).sort({email: 1}).limit(5)', {"status": 1, "email": 1}, {}),
        (
            "countDocuments({shop: 1, replies: {$exists: true}})",
            {"shop": 1},
            {"partialFilterExpression": {"replies": {"$exists": True}}},
        ),
        (
            'find({email: "user7@example.org"}).collation({locale: "en", strength: 2})',
            {"email": 1},
            {"collation": {"locale": "en", "strength": 2}},
        ),
    ],
)
def test_a_fix_is_the_same_from_an_explain_and_it_works(shop, stats, call, key, options):
    call = f"db.orders.{call}"
    wanted = kw.to_shell(key) + (f" with {kw.to_shell(options)}" if options else "")
    before = ran(shop, call)
    for report in (before, kw.predict(None, call, stats=stats)):
        assert f"an index on {wanted} would serve it" in str(report)
    spec = {"key": key, "name": "fix", **options}
    foreseen = kw.predict(None, call, stats=stats, with_indexes=[spec])
    shop.command("createIndexes", "orders", indexes=[spec])
    try:
        after = ran(shop, call)
    finally:
        shop.orders.drop_index("fix")
    assert foreseen.winner.indexes == after.indexes == ["fix"]
    assert reads(after) * 10 < reads(before)
    assert reads(foreseen.before.winner) == pytest.approx(reads(before), rel=0.1)


LOOKUP = '{$lookup: {from: "shops", localField: "shop", foreignField: "code", as: "s"}}'


@pytest.mark.parametrize(
    ("call", "found", "words"),
    [
        (
            'aggregate([{$match: {status: "done", email: "x"}}, {$count: "n"}])',
            ["unselective"],
            "an index on { email: 1, status: 1 }",
        ),
        (
            'aggregate([{$match: {status: "done", replies: 3}}, {$group: {_id: "$shop"}}])',
            ["unselective"],
            "← costly",
        ),
        ('find({status: "done"}).skip(2000).limit(10)', ["deep_skip"], "`page`"),
        (
            f"aggregate([{{$match: {{shop: 9}}}}, {{$facet: {{a: [{LOOKUP}]}}}}])",
            ["collection_scan"],
            "an index on { code: 1 } in shops",
        ),
        (
            'aggregate([{$match: {shop: 9}}, {$set: {n: {$size: "$tags"}}}, {$sort: {n: 1}}])',
            ["blocking_sort"],
            "no index can help",
        ),
        (
            "aggregate([{$match: {replies: 3}}, {$sort: {email: -1}}, {$limit: 3}])",
            ["collection_scan", "blocking_sort"],
            "an index on { replies: 1, email: -1 }",
        ),
        (
            "find({}).sort({email: 1}).limit(5)",
            ["collection_scan", "blocking_sort"],
            "{ email: 1 }",
        ),
        (
            "find({replies: {$gt: 5}}).sort({placed: 1}).limit(50)",
            ["index_walk"],
            "an index on { replies: 1 }",
        ),
        (
            'find({status: "open"}).hint({$natural: 1})',
            ["collection_scan"],
            "without its hint, an index on { status: 1 }",
        ),
        (
            'aggregate([{$match: {status: "done"}}, {$lookup: {from: "shops", localField: "shop",'
            'foreignField: "_id", as: "s"}}, {$unwind: "$s"}, {$match: {"s.code": 30}}])',
            ["unselective"],
            "start from the collection that holds it",
        ),
        ('find({tags: "amber", "at.type": "x"})', ["unselective"], "unless two of its fields"),
        ('find({note: {$ne: ""}}).sort({placed: -1}).limit(10)', [], "Nothing is wrong"),
    ],
)
def test_an_explain_is_judged_in_every_stage(shop, call, found, words):
    plan = ran(shop, f"db.orders.{call}")
    assert (codes(plan.findings), words in str(plan)) == (found, True), str(plan)


def test_an_explain_with_no_counts_gives_no_all_clear(shop):
    command = {"find": "orders", "filter": {"status": "done", "email": "x"}}
    text = str(kw.read_explain(shop.command("explain", command, verbosity="queryPlanner")))
    assert "Nothing is wrong" not in text and 'explain("executionStats")' in text


@pytest.mark.parametrize(
    "path",
    [
        "queryPlanner",
        "queryPlanner.winningPlan",
        "executionStats",
        "executionStats.executionStages",
    ],
)
def test_a_piece_of_an_explain_is_read_with_or_without_its_name(shop, path):
    piece = shop.orders.find({"status": "done", "email": "x"}).sort("shop", -1).hint("status_1")
    piece = piece.explain()
    for name in path.split("."):
        piece = piece[name]
    text = json_util.dumps(piece)
    for pasted in (piece, {name: piece}, text, f'"{name}": {text},'):
        plan = kw.read_explain(pasted)
        assert (plan.indexes, plan.blocking_sort) == (["status_1"], True)
        assert "an index on { email: 1, status: 1, shop: -1 }" in str(plan)


def test_a_join_is_judged_with_the_databases_statistics(stats):
    call = f"db.orders.aggregate([{{$match: {{_id: 1}}}}, {LOOKUP}])"
    assert "an index on { code: 1 }" in str(kw.predict(None, call, stats=stats))
    assert "not_modelled" in codes(kw.predict(None, call, stats=stats["orders"]).findings)


def test_the_version_is_the_samples(shop, stats):
    plan = kw.predict(None, {"$expr": {"$in": ["$_id", [1, 2]]}}, stats=stats["orders"])
    assert plan.scan == ("index" if version(shop) >= (8, 3) else "collection")


def test_an_empty_collection_costs_nothing(db):
    db.c.create_index("a")
    plan = kw.predict(None, {"a": 1, "b": 2}, sort="c", limit=3, stats=kw.analyze(db.c))
    assert reads(plan.winner) == 0


def test_a_match_beyond_what_the_sample_kept_is_not_ruled_out(db):
    db.c.insert_many({"m": list(range(300)), "text": "x" * 200 + " end"} for _ in range(20))
    db.c.create_index("m")
    stats = kw.analyze(db.c)
    for query in ({"m": 250}, {"text": {"$regex": "end"}}):
        plan = kw.predict(None, query, stats=stats)
        assert plan.winner.returned > 0 and "estimate" in codes(plan.findings)
    assert kw.predict(None, {"m": 7}, stats=stats).winner.confidence == "high"


def test_listed_ids_of_a_clustered_collection_are_read_from_end_to_end(db):
    db.create_collection("c", clusteredIndex={"key": {"_id": 1}, "unique": True})
    db.c.insert_many({"_id": n} for n in range(500))
    call = "db.c.find({_id: {$in: [1, 400]}})"
    plan = kw.predict(None, call, stats=kw.analyze(db.c))
    assert reads(plan.winner) == pytest.approx(reads(ran(db, call)), abs=2)


def test_a_view_is_unknown_and_its_explain_is_judged(db):
    db.c.insert_many({"a": n} for n in range(300))
    db.create_collection("v", viewOn="c", pipeline=[{"$project": {"who": "$a"}}])
    stats = kw.analyze(db.v)
    assert kw.predict(None, {"who": 3}, stats=stats).scan == "unknown"
    assert "{ a: 1 }" in str(kw.read_explain(db.v.find({"who": 3}).explain(), stats=stats))


def test_a_skip_after_the_merge_of_shards_is_found(cluster):
    cluster.client.admin.command("shardCollection", cluster.c.full_name, key={"_id": "hashed"})
    cluster.c.insert_many({"_id": n} for n in range(1500))
    call = "db.c.aggregate([{$sort: {_id: 1}}, {$skip: 1200}, {$limit: 5}])"
    assert codes(ran(cluster, call).findings) == ["deep_skip"]


def test_a_call_takes_no_second_sort():
    with refused("bad_argument", "its own sort"):
        kw.predict([], "db.c.find({})", sort="a")


def test_the_command_line_shows_a_change_before_and_after(shop, uri, stats, tmp_path, capsys):
    stats.save(tmp_path / "stats.json")
    query = 'db.orders.find({status: "lost"}).sort({placed: -1}).limit(20)'
    change = ["--with", "{status: 1, placed: -1}", "--without", "status_1", "--json"]
    for source in (["--stats", str(tmp_path / "stats.json")], ["--uri", f"{uri}/{shop.name}"]):
        assert main(["predict", query, *source, *change]) == 0
        told = json.loads(capsys.readouterr().out)
        assert told["winner"]["indexes"] == ["status_1_placed_-1"]
        assert (told["winner"]["keys_examined"], told["winner"]["docs_examined"]) == (20, 20)
        assert told["before"]["winner"]["keys_examined"] > 200
    assert main(["predict", query, "--indexes", "[{status: 1}]", "--check"]) == 1


@pytest.mark.parametrize("path", ["a", "a{}"])
def test_thousands_of_exclusions_are_planned(stats, path):
    many = {"$and": [{path.format(n): {"$ne": n}} for n in range(5000)]}
    assert kw.predict([{"a": 1}, {"a0": 1}], many).scan == "index"
    assert kw.predict(None, many, sort="placed", stats=stats["orders"]).winner.docs_examined == SIZE
