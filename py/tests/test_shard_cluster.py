"""A ranking of shard keys, with a cluster of three shards as the oracle."""

import subprocess
import time
from functools import cache

import pymongo
import pytest
from bson import MaxKey, MinKey, Regex
from pymongo.errors import OperationFailure

import keywise as kw
from benches import shard_keys, sharding
from benches.workloads.spelling import aggregate, count, distinct, find, index

SHARDS, SIZE = 3, 600
CASELESS = {"locale": "en", "strength": 2}
HERE = {"type": "Point", "coordinates": [0, 0]}


@pytest.fixture(scope="module")
def site():
    with sharding.site(SHARDS) as site:
        yield site


@pytest.mark.parametrize("name", ["chat", "notifier"])
def test_an_application_is_routed_and_spread_as_on_a_cluster(site, name):
    # The sample then holds every document, so the figures never vary. The benchmark draws one.
    keys = list(shard_keys.compare(site, name, commands=300, thinned=4))
    misrouted = [(key.ours.key, command) for key in keys for command in key.misrouted]
    assert shard_keys.routed_alike(keys) >= shard_keys.ROUTING_TARGET, misrouted
    for key in keys:
        assert key.data_error <= shard_keys.SHARE_TARGET, key.ours.key
        assert key.inserts_error <= shard_keys.SHARE_TARGET, key.ours.key
        if key.analysis:
            assert key.cardinality_ratio <= 1.25, key.ours.key
            assert key.frequency_error <= 0.02, key.ours.key
            assert key.is_monotonic in (None, key.ours.is_monotonic), key.ours.key


def document(n):
    """Under a ranged key, the shards hold the documents from 0, from 200 and from 400."""
    made = {"_id": n, "k": n, "other": n, "g": n // 150, "s": f"s{n:03}", "sub": {"a": n, "b": 1}}
    return made | {"text": "word", "at": HERE} | ({"opt": n} if n >= 50 else {})


def pattern(key):
    return index(*key.split())["key"]


class Twins:
    """The same documents on the replica set, and on the cluster under any key."""

    def __init__(self, site, name, **options):
        self.site = site
        self.source = self._filled(site.origin.create_collection(name, **options))
        self.stats = kw.analyze(self.source)
        self.sharded = cache(self._sharded)

    def _filled(self, collection):
        collection.insert_many(map(document, range(SIZE)), ordered=False)
        if "collation" not in collection.options():
            searches = [index("text:text"), index("at:2dsphere")]
            collection.database.command("createIndexes", collection.name, indexes=searches)
        return collection

    def _sharded(self, key):
        name = f"{self.source.name} {key}".replace(".", "_")
        return self._filled(self.site.shard_like(self.source, name, pattern(key)))

    def judged(self, work, keys):
        """What keywise says of each key, from the log of this work on the replica set."""
        workload = kw.Workload()
        workload.add([self.site.logged(work)])
        patterns = list(map(pattern, keys))
        ranking = kw.rank_shard_keys(workload, self.source.full_name, SHARDS, patterns, self.stats)
        by_pattern = {str(candidate.key): candidate for candidate in ranking.candidates}
        return {key: by_pattern[str(pattern(key))] for key in keys}


@pytest.fixture(scope="module")
def plain(site):
    return Twins(site, "plain")


@pytest.fixture(scope="module")
def collated(site):
    return Twins(site, "collated", collation=CASELESS)


def reach_of(candidate):
    shares = candidate.single_shard, candidate.multi_shard, candidate.all_shards
    return 1 + shares.index(1)


def assert_routed_alike(twins, command, keys):
    site = twins.site
    own = sharding.on_collection(command, twins.source.name)
    ours = twins.judged(lambda: site.origin.command(own), keys)
    theirs = {
        key: len(site.reached(sharding.on_collection(command, twins.sharded(key).name)))
        for key in keys
    }
    for key in keys:
        assert reach_of(ours[key]) == theirs[key], key


KEYS = ["k", "k:hashed", "g k", "g k:hashed", "g:hashed k", "s", "sub.a", "sub", "opt"]
FILTERS = [
    {},
    {"k": 50},
    {"k": 50.0},
    {"k": "50"},
    {"k": [50, 450]},
    {"_id": 50},
    {"g": 0},
    {"g": 1},
    {"g": 1, "k": 160},
    {"g": 1, "k": {"$lt": 190}},
    {"g": 1, "k": {"$in": [160, 290]}},
    {"g": {"$in": [0, 3]}},
    {"g": {"$in": [1, 2]}, "k": 250},
    {"g": {"$gte": 1, "$lte": 2}, "k": 250},
    {"g": {"$gt": 2}},
    {"k": {"$in": []}},
    {"other": {"$in": []}},
    {"other": {"$in": []}, "k": 50},
    {"g": 1, "k": {"$gt": 60, "$lt": 50}},
    {"g": {"$ne": 1}, "k": 450},
    {"k": {"$lt": 200}},
    {"k": {"$not": {"$mod": [7, 0]}}},
    {"sub": {"a": 50, "b": 1}, "g": 0},
    {"k": {"$in": [50]}},
    {"k": {"$in": [50, 60, 70]}},
    {"k": {"$in": [50, 450]}},
    {"k": {"$gte": 50, "$lte": 50}},
    {"k": {"$gte": 50, "$lt": 60}},
    {"k": {"$gt": 60, "$lt": 50}},
    {"k": {"$in": [50, 450], "$lt": 100}},
    {"k": {"$gt": 250}},
    {"k": {"$gt": MinKey()}},
    {"k": {"$lt": MaxKey()}},
    {"k": {"$ne": 50}},
    {"k": {"$nin": [50, 450]}},
    {"k": {"$not": {"$gt": 50}}},
    {"k": {"$all": [50]}},
    {"k": {"$elemMatch": {"$eq": 50}}},
    {"k": {"$mod": [7, 0]}},
    {"k": {"$type": "string"}},
    {"$nor": [{"k": {"$gt": 50}}]},
    {"$and": [{"k": 50}, {"k": 450}]},
    {"$or": [{"k": 50}, {"k": 60}]},
    {"$or": [{"k": 50}, {"k": {"$gt": 450}}]},
    {"$or": [{"k": 50}, {"other": 60}]},
    {"$or": [{"k": 50, "other": 1}, {"k": 60, "other": 2}]},
    {"$or": [{"g": 1, "k": 160}, {"g": 2, "k": 440}]},
    {"$or": [{"g": {"$gt": 2}}, {"g": 2, "k": {"$gt": 440}}]},
    {"$or": [{"g": {"$gt": 2}}, {"g": 2, "k": {"$gt": 440}}], "other": {"$gt": 0}},
    {"$or": [{"k": 50}, {"other": 60}], "g": 0},
    {"$or": [{"k": 50, "other": 1}, {"k": 60, "other": 2}], "k": {"$gt": 0}},
    {"$or": [{"k": 160, "other": 1}, {"k": 170, "other": 2}], "g": 1},
    {"opt": None},
    {"opt": {"$in": [None, 450]}},
    {"opt": {"$ne": None}},
    {"opt": {"$exists": False}},
    {"opt": {"$exists": True}},
    {"k": None},
    {"k": {"$exists": False}},
    {"s": Regex("^s05")},
    {"s": Regex("^s45")},
    {"s": Regex("^s[01]")},
    {"s": Regex("^s05", "i")},
    {"s": Regex("s05")},
    {"s": {"$in": [Regex("^s45"), "s460"]}},
    {"s": {"$not": Regex("^s05")}},
    {"s": {"$regex": "^s05", "$lt": "s100"}},
    {"$expr": {"$eq": ["$k", 50]}},
    {"$expr": {"$eq": [50, "$k"]}},
    {"$expr": {"$lt": ["$k", 50]}},
    {"$expr": {"$gt": ["$k", 450]}},
    {"$expr": {"$gt": ["$s", 450]}},
    {"$expr": {"$in": ["$k", [50, 60]]}},
    {"$expr": {"$and": [{"$eq": ["$g", 1]}, {"$eq": ["$k", 160]}]}},
    {"$expr": {"$eq": ["$k", "$other"]}},
    {"sub": {"a": 50, "b": 1}},
    {"sub": {"b": 1}},
    {"sub": {"$in": [{"a": 50, "b": 1}]}},
    {"sub": {"$in": [{"a": 50, "b": 1}, {"a": 60, "b": 1}]}},
    {"$or": [{"sub": {"a": 50, "b": 1}, "other": 1}, {"sub": {"a": 60, "b": 1}}]},
    {"sub": {"$lt": {"a": 50}}},
    {"sub.a": 50},
    {"sub.a": 50, "sub.b": 1},
    {"$text": {"$search": "word"}},
    {"$text": {"$search": "word"}, "k": 50},
    {"$text": {"$search": "word"}, "g": 0},
    {"$text": {"$search": "word"}, "k": {"$lt": 50}},
    {"at": {"$near": {"$geometry": HERE}}, "k": 50},
    {"at": {"$near": {"$geometry": HERE}}, "k": {"$lt": 50}},
    {"at": {"$geoWithin": {"$centerSphere": [[0, 0], 1]}}, "k": {"$lt": 50}},
]
NEAREST = {"near": HERE, "distanceField": "distance"}
PIPELINES = [
    [{"$match": {"g": 1}}, {"$match": {"k": 160}}],
    [{"$sort": {"other": 1}}, {"$match": {"k": 50}}],
    [{"$limit": 500}, {"$match": {"k": 50}}],
    [{"$set": {"x": 1}}, {"$match": {"k": 50}}],
    [{"$set": {"k": {"$add": ["$k", 1]}}}, {"$match": {"k": 50}}],
    [{"$project": {"k": 1}}, {"$match": {"k": 50}}],
    [{"$unwind": "$text"}, {"$match": {"k": 50}}],
    [{"$group": {"_id": "$other", "k": {"$max": "$k"}}}, {"$match": {"k": 50}}],
    [{"$match": {"k": 50}}, {"$group": {"_id": "$g"}}],
    [{"$geoNear": NEAREST}],
    [{"$geoNear": {**NEAREST, "query": {"k": 50}}}],
    [{"$geoNear": {**NEAREST, "query": {"k": {"$lt": 50}}}}],
]
COMMANDS = [
    *(find("", filter) for filter in FILTERS),
    *(aggregate("", *pipeline) for pipeline in PIPELINES),
    aggregate("", {"$project": {"x": "$k"}}, {"$match": {"x": 50}}),
    count("", {"k": 50}),
    distinct("", "g", {"k": {"$lt": 50}}),
]


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_a_read_goes_where_a_mongos_sends_it(plain, command):
    assert_routed_alike(plain, command, KEYS)


@pytest.mark.parametrize("collation", [None, sharding.SIMPLE, CASELESS, {"locale": "fr"}], ids=str)
@pytest.mark.parametrize(
    "filter",
    [
        {"s": "s050"},
        {"s": {"$lt": "s050"}},
        {"s": {"$in": [1, 2]}},
        {"s": Regex("^s05")},
        {"k": 50, "s": "s050"},
        {"g": 0, "s": "s050"},
        {"g": 1, "s": "s160"},
    ],
    ids=str,
)
def test_a_collation_keeps_only_strings_from_being_routed(plain, collated, filter, collation):
    command = find("", filter) | ({"collation": collation} if collation else {})
    assert_routed_alike(plain, command, ["s", "k", "k:hashed"])
    assert_routed_alike(collated, command, ["s", "g s"])


@pytest.mark.parametrize(
    ("stages", "filter"),
    [
        ([{"$match": {"g": 1}}], {"k": 160}),
        ([{"$match": {"k": {"$lt": 50}}}], {}),
        ([{"$limit": 500}], {"k": 50}),
    ],
    ids=str,
)
def test_a_read_of_a_view_is_routed_with_its_stages(site, plain, stages, filter):
    for key in ("k", "g k"):
        for collection in (plain.source, plain.sharded(key)):
            collection.database.view.drop()
            collection.database.create_collection("view", viewOn=collection.name, pipeline=stages)
        ours = plain.judged(lambda: list(site.origin.view.find(filter)), [key])[key]
        assert reach_of(ours) == len(site.reached(find("view", filter))), key


def fails(work, *arguments):
    try:
        work(*arguments)
    except OperationFailure:
        return True
    return False


def errors(candidate):
    return [finding.code for finding in candidate.findings if finding.severity == "error"]


def says(candidate, words):
    return any(words in finding.message for finding in candidate.findings)


TOUCH, MOVE = {"$set": {"touched": True}}, {"$set": {"k": 450}}
WHOLE = document(50)
NEW = {name: value for name, value in document(1000).items() if name != "_id"}
WRITES = [
    *(
        (method, filter, *rest)
        for filter in (
            {"k": 50},
            {"g": 0, "k": 50},
            {"g": 0, "other": 50},
            {"k": {"$in": [50]}},
            {"k": {"$gt": 49, "$lt": 51}},
            {"_id": 50},
            {"other": 50},
        )
        for method, *rest in (
            ("update_one", TOUCH),
            ("update_many", TOUCH),
            ("delete_one",),
            ("find_one_and_update", TOUCH),
            ("replace_one", WHOLE),
            ("update_one", MOVE),
        )
    ),
    ("delete_many", {"other": 50}),
    ("find_one_and_delete", {"other": 50}),
    ("find_one_and_replace", {"other": 50}, WHOLE),
    ("update_many", {"g": 0, "k": 50}, MOVE),
    ("update_many", {"g": 0, "k": 50}, {"$set": {"k": 50}}),
    ("find_one_and_update", {"g": 0, "k": 50}, MOVE),
    ("update_one", {"g": 0, "k": 50}, {"$inc": {"k": 1}}),
    ("update_one", {"g": 0, "k": 50}, {"$unset": {"k": 1}}),
    ("update_one", {"g": 0, "k": 50}, {"$rename": {"k": "was"}}),
    ("update_one", {"g": 0, "k": 50}, [MOVE]),
    ("update_one", {"g": 0, "k": 50}, [{"$unset": "k"}]),
    ("update_one", {"g": 0, "k": 50}, [{"$project": {"g": 1}}]),
    ("update_one", {"g": 0, "k": 50}, [{"$project": {"text": 0}}]),
    ("update_one", {"g": 0, "k": 50}, [{"$replaceWith": {"$mergeObjects": [{"x": 1}, "$$ROOT"]}}]),
    ("update_one", {"g": 0, "k": 50}, [{"$replaceRoot": {"newRoot": {"_id": "$_id", "k": "$k"}}}]),
    ("update_one", {"g": 0, "k": 50}, [{"$replaceWith": {"_id": "$_id", "g": 0, "k": 450}}]),
    ("replace_one", {"g": 0, "k": 50}, WHOLE | {"k": 450}),
    ("replace_one", {"g": 0, "k": 50}, {"other": 50}),
    ("replace_one", {"_id": 50}, {"other": 50}),
    ("replace_one", {"other": 50}, {"g": 0, "k": 50}),
]
UPSERTS = [
    ("update_one", {"g": 6, "k": 1000}, TOUCH),
    ("update_one", {"k": 1000}, TOUCH),
    ("update_one", {"k": {"$in": [1000]}}, TOUCH),
    ("update_one", {"_id": 1000}, TOUCH),
    ("update_one", {"other": 1000}, TOUCH),
    ("update_one", {"other": 1000}, {"$setOnInsert": {"g": 6, "k": 1000}}),
    ("update_many", {"g": 6, "k": 1000}, TOUCH),
    ("update_many", {"other": 1000}, TOUCH),
    ("find_one_and_update", {"g": 6, "k": 1000}, TOUCH),
    ("find_one_and_update", {"other": 1000}, TOUCH),
    ("replace_one", {"g": 6, "k": 1000}, NEW),
    ("replace_one", {"_id": 1000}, NEW),
    ("replace_one", {"other": 1000}, NEW),
]


def assert_written_alike(twins, write, **options):
    """Each write meets only document 50, or inserts one."""
    method, *arguments = write
    keys, ours, theirs = ["k", "k:hashed", "g k", "_id:hashed"], {}, {}
    inserted = {"_id": {"$not": {"$lt": SIZE}}}

    def run(collection):
        getattr(collection, method)(*arguments, **options)

    def restore(collection):
        collection.delete_many({"$or": [{"_id": 50}, inserted]})
        collection.insert_one(WHOLE)

    judged = twins.judged(lambda: run(twins.source), keys)
    restore(twins.source)
    for key, candidate in judged.items():
        sharded, paths = twins.sharded(key), pattern(key)
        if fails(run, sharded):
            theirs[key] = "fails"
        elif any(path not in new for new in sharded.find(inserted) for path in paths):
            theirs[key] = "lacks the key"
        elif any(
            now.get(path) != WHOLE[path] for now in sharded.find({"_id": 50}) for path in paths
        ):
            theirs[key] = "changes the key"
        restore(sharded)
        if errors(candidate):
            ours[key] = "fails"
        elif warned := [w for w in ("lacks the key", "changes the key") if says(candidate, w)]:
            ours[key] = warned[0]
    assert ours == theirs


@pytest.mark.parametrize("write", WRITES, ids=str)
def test_a_write_fails_or_changes_the_key_as_on_a_cluster(plain, write):
    assert_written_alike(plain, write)


@pytest.mark.parametrize("write", UPSERTS, ids=str)
def test_an_upsert_fails_or_lacks_the_key_as_on_a_cluster(plain, write):
    assert_written_alike(plain, write, upsert=True)


def test_a_change_of_the_key_needs_a_retryable_write(site, plain):
    move = {"q": {"k": 60}, "u": MOVE}
    reply = site.cluster.command("update", plain.sharded("k").name, updates=[move])
    assert "retryWrites" in reply["writeErrors"][0]["errmsg"]


def test_an_update_that_makes_the_key_an_array_is_an_error(plain):
    def run(collection):
        collection.update_one({"k": -1}, {"$set": {"k": [1, 2]}}, upsert=True)

    assert errors(plain.judged(lambda: run(plain.source), ["k"])["k"]) == ["array_key"]
    plain.source.delete_many({"k": [1, 2]})
    assert fails(run, plain.sharded("k"))


def joining(stage):
    """Runs a stage that names a collection, from another that holds document 50."""

    def run(collection, session=None):
        outside = collection.database.outside
        list(outside.aggregate([stage(collection.name)], session=session))

    return run


def lookup(path):
    return joining(
        lambda name: {"$lookup": {"from": name, "localField": "k", "foreignField": path, "as": "x"}}
    )


def in_transaction(collection):
    with collection.database.client.start_session() as session:
        session.with_transaction(lambda _: lookup("k")(collection, session))


JOINS = {
    "lookup": lookup("k"),
    "lookup in a transaction": in_transaction,
    "out": joining(lambda name: {"$out": name}),
    "merge": joining(lambda name: {"$merge": name}),
    "merge on _id": joining(lambda name: {"$merge": {"into": name, "on": "_id"}}),
    "merge on both": joining(lambda name: {"$merge": {"into": name, "on": ["_id", "k"]}}),
}


@pytest.fixture(scope="module")
def joined(site):
    twins = Twins(site, "joined")
    for collection in (twins.source, twins.sharded("k")):
        collection.create_index(["k", "_id"], unique=True)
        collection.database.outside.insert_one(WHOLE)
    return twins


@pytest.mark.parametrize("name", JOINS)
def test_a_pipeline_of_another_collection_fails_as_on_a_cluster(joined, name):
    def work():
        JOINS[name](joined.source)
        joined.source.find_one({"k": 50})

    ours = joined.judged(work, ["k"])["k"]
    assert errors(ours) == ["join_limit"] * fails(JOINS[name], joined.sharded("k"))


@pytest.mark.parametrize("path", ["k", "other"])
def test_a_join_by_another_field_asks_every_shard(site, joined, path):
    def reads():
        stats = joined.sharded("k").aggregate([{"$collStats": {"latencyStats": {}}}])
        return {each["shard"]: each["latencyStats"]["reads"]["ops"] for each in stats}

    ours = joined.judged(lambda: (lookup(path)(joined.source), joined.source.find_one()), ["k"])
    # To ask is a read too.
    first, second = reads(), reads()
    lookup(path)(joined.sharded("k"))
    third = reads()
    asks_last = third["s3"] - second["s3"] > second["s3"] - first["s3"]
    assert says(ours["k"], "a join asks every shard") == asks_last == (path == "other")


@pytest.fixture
def fresh(site):
    site.cluster.fresh.drop()
    return site.cluster.fresh


def ranked(site, collection, keys, stats=None):
    """A ranking of the cluster's own collection, live or from statistics."""
    workload = kw.Workload()
    workload.add([site.logged(lambda: site.origin[collection.name].find_one({"k": 1}))])
    target = collection.full_name if stats else collection
    return kw.rank_shard_keys(workload, target, SHARDS, list(map(pattern, keys)), stats)


@pytest.mark.parametrize(
    ("key", "unique", "extra"),
    [
        ("k", index("k", "g"), {}),
        ("k:hashed", index("-k"), {}),
        ("k g", index("k"), {}),
        ("k", index("g", "k"), {}),
        ("k", index("g", partialFilterExpression={"g": {"$gt": 5}}), {}),
        ("k", index("k", "s", collation=CASELESS), {}),
        ("k", index("_id", "g"), {}),
        ("sub", index("sub.a"), {}),
        ("tags", None, {"tags": [1, 2]}),
        ("items.a", None, {"items": [{"a": 1}]}),
        ("sub", None, {"sub": {"a": [1, 2]}}),
        ("absent", None, {}),
    ],
    ids=str,
)
def test_a_key_is_refused_as_on_a_cluster(site, fresh, key, unique, extra):
    fresh.insert_one(WHOLE | extra)
    if unique:
        site.cluster.command("createIndexes", fresh.name, indexes=[unique | {"unique": True}])
    [ours] = ranked(site, fresh, [key]).candidates

    def shard():
        fresh.create_index(list(pattern(key).items()))
        site.cluster.client.admin.command("shardCollection", fresh.full_name, key=pattern(key))

    assert bool(errors(ours)) == fails(shard)


def key_of(collection):
    return collection.database.client.config.collections.find_one({"_id": collection.full_name})[
        "key"
    ]


def pasted(site, collection, key):
    """A mongosh that runs the commands for this key."""
    [ours] = [each for each in ranked(site, collection, [key]).candidates if not each.is_current]
    host = "{}:{}".format(*site.cluster.client.address)
    return subprocess.Popen(["mongosh", "--quiet", host, "--eval", ";\n".join(ours.commands)])


@pytest.mark.parametrize(
    ("options", "last_key"), [({}, "g"), ({"collation": CASELESS}, "k:hashed")], ids=str
)
def test_the_commands_shard_refine_and_reshard(site, fresh, options, last_key):
    site.cluster.create_collection(fresh.name, **options).insert_many(map(document, range(SIZE)))
    for key in ("s", "s k"):
        assert pasted(site, fresh, key).wait(60) == 0
        assert key_of(fresh) == pattern(key)
        saved = kw.Stats.from_json(kw.analyze(fresh).to_json())
        for ranking in (ranked(site, fresh, ["_id"]), ranked(site, fresh, ["_id"], saved)):
            current = [(each.key, each.commands) for each in ranking.candidates if each.is_current]
            assert current == [(pattern(key), [])]
    # Resharding lasts five minutes. By the time it copies, the key is taken and its chunks are cut.
    client, copying = site.cluster.client, {"state": {"$in": ["cloning", "applying"]}}
    with pasted(site, fresh, last_key) as shell:
        while not (operation := client.config.reshardingOperations.find_one(copying)):
            assert shell.poll() is None
            time.sleep(0.1)
        shell.kill()
    with pymongo.timeout(60):
        client.admin.command("abortReshardCollection", fresh.full_name)
    assert operation["reshardingKey"] == pattern(last_key)


@pytest.mark.parametrize(
    ("key", "options"), [("g k:hashed", {}), ("sub.a", {}), ("s", {"collation": CASELESS})], ids=str
)
def test_the_lines_for_a_model_shard_the_collection(site, fresh, key, options):
    site.cluster.create_collection(fresh.name, **options).insert_one(WHOLE)
    [ours] = ranked(site, fresh, [key]).candidates
    kw.apply(site.cluster, kw.Model.parse(f"version = 1\n{ours.model}"))
    assert key_of(fresh) == pattern(key)
