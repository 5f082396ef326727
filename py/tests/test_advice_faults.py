"""The kinds of workload on which advice goes wrong most easily. All of it is built and replayed."""

import json
import random
from datetime import datetime, timedelta

import pytest
from applications import aggregate, find, update
from checks import codes
from pymongo import MongoClient
from pymongo.errors import OperationFailure
from replays import built, keys, logged, reads_with, record, replay, send

import keywise as kw
from tools import servers

SIZE = 3000
START = datetime(2024, 1, 1)
MINUTE = timedelta(minutes=1)
ROOMS = [f"room{number}" for number in range(10)]


# These tests read a whole server's log and counters, so they share one with no other test.
@pytest.fixture(scope="module")
def uri():
    with servers.standalone() as server:
        yield server.uri


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def with_any_evidence(workload, db):
    """The advice from the server, from its statistics, and from the log alone."""
    return kw.advise(workload, db), kw.advise(workload, stats=kw.analyze(db)), kw.advise(workload)


def add_messages(db):
    rng = random.Random(1)
    extras = {
        "_hidden": (0.02, True),
        "starred": (0.01, [{"_id": "ann"}]),
        "tcount": (0.0125, 3),
        "tmid": (0.15, "thread"),
        "t": (0.15, "joined"),
        "drid": (0.15, "discussion"),
        "tshow": (0.02, True),
    }

    def message(number):
        held = {field: value for field, (share, value) in extras.items() if rng.random() < share}
        return {"rid": rng.choice(ROOMS), "ts": START + number * MINUTE, **held}

    db.messages.insert_many(map(message, range(SIZE)))


@pytest.mark.parametrize("field", ["starred._id", "tcount"])
def test_a_field_that_few_have_gets_an_index_of_only_those(db, log, field):
    add_messages(db)
    commands = [find("messages", {"_hidden": {"$ne": True}, field: {"$exists": True}})] * 10
    workload, before = record(db, log, commands)
    for advice in with_any_evidence(workload, db):
        (index,) = advice.create
        assert index.options.keys() & {"sparse", "partialFilterExpression"}, str(advice)
        assert reads_with(db, advice, commands) < before / 25


def test_a_count_of_a_rare_field_gets_a_partial_index_beside_the_one_that_it_uses(db, log):
    add_messages(db)
    db.messages.create_index(["rid", "ts"])
    threads = {"tcount": {"$exists": True}}
    commands = [{"count": "messages", "query": {"rid": room, **threads}} for room in ROOMS]
    workload, before = record(db, log, commands)
    for advice in with_any_evidence(workload, db):
        assert reads_with(db, advice, commands) < before / 40, str(advice)


def test_an_or_that_passes_most_gets_no_indexes_of_its_own(db, log):
    add_messages(db)

    def history(room, field):
        shown = [{field: {"$exists": False}}, {"tshow": True}]
        filter = {"rid": room, "ts": {"$lt": START + SIZE * MINUTE}, "$or": shown}
        return find("messages", filter, {"ts": -1}, 20)

    commands = [history(room, field) for room in ROOMS for field in ("tmid", "t", "drid")]
    workload, _ = record(db, log, commands)
    for advice in with_any_evidence(workload, db):
        assert keys(advice) == [["rid", "ts"]], str(advice)
        assert reads_with(db, advice, commands) < 3 * 20 * len(commands)


USERS = [f"zed{first}{second}" for first in "abcdefgh" for second in "abcdefghij"]


def add_files(db):
    rng = random.Random(1)
    db.files.insert_many(
        {"folder": rng.randrange(100), "acl": dict.fromkeys(rng.sample(USERS, 2), "read")}
        for _ in range(SIZE)
    )


def assert_names_nobody(cli, log, db, uri):
    for evidence in ([], ["--uri", uri, "--db", db.name]):
        for form in ([], ["--json"]):
            report = cli("advise", log, *evidence, *form)
            assert "zed" not in report, report


@pytest.mark.parametrize("condition", ["read", {"$exists": True}, {"$in": ["read", "write"]}])
def test_keys_that_are_data_get_one_wildcard_index(db, log, cli, uri, condition):
    add_files(db)
    commands = [find("files", {f"acl.{user}": condition}) for user in USERS]
    workload, before = record(db, log, commands)
    for advice in with_any_evidence(workload, db):
        assert keys(advice) == [["acl.$**"]], str(advice)
        assert reads_with(db, advice, commands) < before / 10
    assert_names_nobody(cli, log, db, uri)
    with built(db, advice):
        served, _ = record(db, log, commands)
        assert [keys(advice) for advice in with_any_evidence(served, db)] == [[], [], []]
        assert_names_nobody(cli, log, db, uri)


def test_no_finding_and_no_index_names_a_key_that_is_data(db, log, cli, uri):
    add_files(db)

    def commands_of(user):
        own = f"acl.{user}"
        return [
            find("files", {own: {"$regex": "ea", "$options": "i"}}),
            find("files", {own: {"$ne": "read"}}, limit=5),
            find("files", {own: {"$exists": False}}, {own: 1}, 5),
            find("files", {"$expr": {"$eq": [{"$toUpper": f"${own}"}, "READ"]}}),
            find("files", {"$expr": {"$in": [f"${own}", ["read", "write"]]}}),
            {"distinct": "files", "key": own, "query": {"folder": 1}},
        ]

    commands = [command for user in USERS[:20] for command in commands_of(user)]
    covered = find("files", {"folder": {"$gt": 90}}, projection={"_id": 0, f"acl.{USERS[0]}": 1})
    record(db, log, commands + [covered] * 20)
    assert_names_nobody(cli, log, db, uri)


def add_posts(db, size=SIZE):
    """Both fields together are far more selective than either, which tempts an index on both."""
    rng = random.Random(1)
    db.posts.insert_many(
        {"tags": rng.sample(range(20), 2), "owner": rng.randrange(20)} for _ in range(size)
    )
    return [find("posts", {"tags": number, "owner": number}) for number in range(20)]


TWO_ARRAYS = {"tags": [1, 2], "owner": [1, 2]}


def assert_helps_and_takes_two_arrays(db, advice, commands, before):
    with built(db, advice):
        db.posts.insert_one(dict(TWO_ARRAYS))
        assert replay(db, commands) < before / 3, str(advice)


@pytest.mark.parametrize("rare", [30, 1])
def test_a_rare_second_array_is_never_indexed_beside_the_first(db, log, rare):
    commands = add_posts(db)
    db.posts.insert_many({"tags": 1, "owner": [1, 2]} for _ in range(rare))
    workload, before = record(db, log, commands)
    for advice in (kw.advise(workload, db), kw.advise(workload, stats=kw.analyze(db))):
        assert_helps_and_takes_two_arrays(db, advice, commands, before)


def test_the_server_finds_a_second_array_that_the_sample_missed(db, log):
    commands = add_posts(db)
    stats = kw.analyze(db, sample=1000)
    db.posts.insert_one(dict(TWO_ARRAYS))
    workload, before = record(db, log, commands)
    assert "only a sample shows" in str(kw.advise(workload, stats=stats))
    assert_helps_and_takes_two_arrays(db, kw.advise(workload, db, stats=stats), commands, before)


@pytest.mark.parametrize(
    "sign",
    [
        find("posts", {"owner": {"$size": 2}}),
        find("posts", {"owner": {"$not": {"$size": 2}}}, limit=1),
        {"update": "posts", "updates": [{"q": {"_id": 0}, "u": {"$addToSet": {"owner": 1}}}]},
    ],
    ids=["tested", "negated", "written"],
)
def test_a_log_alone_shows_a_second_array(db, log, sign):
    commands = add_posts(db)
    workload, before = record(db, log, [*commands, sign])
    assert_helps_and_takes_two_arrays(db, kw.advise(workload), commands, before)


def add_orders(db):
    rng = random.Random(1)
    db.orders.insert_many(
        {"_id": number, "shop": rng.randrange(30), "total": number, "paid": number % 20 > 0}
        for number in range(SIZE)
    )
    db.lines.insert_many({"order": rng.randrange(SIZE)} for _ in range(SIZE))


def assert_saves_what_it_says(db, advice, commands, before):
    saved = before - reads_with(db, advice, commands)
    assert advice.reads.before == pytest.approx(before, rel=0.3), str(advice)
    assert sum(index.saves for index in advice.create) == pytest.approx(saved, rel=0.3), str(advice)


def test_rows_that_feed_a_group_are_no_waste(db, log):
    add_orders(db)
    group = {"$group": {"_id": None, "orders": {"$push": "$$ROOT"}}}
    workload, _ = record(db, log, [aggregate("orders", {"$match": {"paid": True}}, group)] * 10)
    assert keys(kw.advise(workload, db)) == []
    commands = [aggregate("orders", {"$match": {"shop": shop}}, group) for shop in range(10)]
    workload, before = record(db, log, commands)
    for advice in with_any_evidence(workload, db):
        assert_saves_what_it_says(db, advice, commands, before)


JOIN = {"from": "lines", "localField": "_id", "foreignField": "order", "as": "lines"}
JOIN_BY_VARIABLE = {
    "from": "lines",
    "let": {"id": "$_id"},
    "pipeline": [{"$match": {"$expr": {"$eq": ["$order", "$$id"]}}}],
    "as": "lines",
}


@pytest.mark.parametrize("join", [JOIN, JOIN_BY_VARIABLE], ids=["by field", "by variable"])
def test_the_reads_of_a_lookup_count_once(db, log, join):
    add_orders(db)
    commands = [
        aggregate("orders", {"$match": {"total": {"$gte": low, "$lt": low + 8}}}, {"$lookup": join})
        for low in range(0, 500, 100)
    ]
    workload, before = record(db, log, commands)
    for advice in with_any_evidence(workload, db)[:2]:
        assert sorted(keys(advice)) == [["order"], ["total"]]
        assert_saves_what_it_says(db, advice, commands, before)
    guessed = kw.advise(workload)
    assert reads_with(db, guessed, commands) < before / 50
    assert guessed.reads.before == pytest.approx(before, rel=0.5), str(guessed)


def busy_log(db, log):
    """More runs of each shape than are kept, with values that match very different numbers."""
    add_orders(db)
    rng = random.Random(2)
    commands = []
    for _ in range(150):
        shop, total = {"shop": rng.randrange(30)}, {"total": {"$lt": 2 ** rng.randrange(9)}}
        commands += [
            find("orders", shop | total, {"_id": -1}, rng.choice([1, 20])),
            find("orders", total | {"paid": rng.random() < 0.5}),
            update("orders", shop),
        ]
    return record(db, log, commands)[0]


def test_the_same_lines_in_any_order_give_the_same_advice(db, log):
    workload = busy_log(db, log)
    stats, lines = kw.analyze(db), log.read_bytes().splitlines(keepends=True)
    for seed in range(3):
        random.Random(seed).shuffle(lines)
        log.write_bytes(b"".join(lines))
        shuffled = kw.Workload.from_log(log, namespace=db.name)
        for options in ({}, {"stats": stats}, {"stats": stats, "max_indexes": 1}):
            assert str(kw.advise(shuffled, **options)) == str(kw.advise(workload, **options))


def test_a_call_that_failed_changes_no_later_advice(db, log):
    workload = busy_log(db, log)
    first = str(kw.advise(workload))
    for failing in ({"indexes": "[{ key: "}, {"max_bytes": "much"}):
        with pytest.raises(kw.KeywiseError):
            kw.advise(workload, **failing)
    assert str(kw.advise(workload)) == first

    def cut_off():
        yield log.read_bytes()[:40]
        raise OSError("the disk went away")

    resumed = kw.Workload(namespace=db.name)
    with pytest.raises(OSError, match="went away"):
        resumed.add(cut_off())
    resumed.add([log.read_bytes()])
    assert kw.advise(resumed).create == kw.advise(workload).create


def test_a_query_that_failed_changes_no_advice(db, log):
    add_orders(db)
    commands = [find("orders", {"shop": shop}, {"total": -1}, 5) for shop in range(10)]
    with logged(db, log):
        for failing in ({"hint": "missing"}, {"projection": {"at": {"$divide": ["$total", 0]}}}):
            with pytest.raises(OperationFailure):
                send(db, commands[0] | failing)
        before = replay(db, commands)
    for advice in with_any_evidence(kw.Workload.from_log(log), db):
        assert keys(advice) == [["shop", "total"]], str(advice)
        assert reads_with(db, advice, commands) < before / 100


def as_a_slow_log(log, days):
    """Keeps only the finds, as though they were slow, and moves the first some days back."""
    entries = map(json.loads, log.read_text().splitlines())
    finds = [entry for entry in entries if "find" in entry.get("attr", {}).get("command", {})]
    for entry in finds:
        entry["attr"]["durationMillis"] = 150
    earlier = datetime.fromisoformat(finds[0]["t"]["$date"]) - timedelta(days=days)
    finds[0]["t"]["$date"] = earlier.isoformat(timespec="milliseconds")
    log.write_text("\n".join(map(json.dumps, finds)))
    return kw.Workload.from_log(log)


def test_the_writes_that_a_slow_log_lacks_come_from_the_server_or_are_owned_up_to(db, log):
    add_orders(db)
    for number in range(200):
        db.orders.update_one({"_id": number}, {"$inc": {"total": 1}})
    record(db, log, [find("orders", {"total": number}) for number in range(2)])
    workload = as_a_slow_log(log, days=1)
    for advice in with_any_evidence(workload, db)[1:]:
        assert keys(advice) == [["total"]] and "writes_unknown" in codes(advice.findings)
    counted = kw.advise(workload, db)
    assert (keys(counted), codes(counted.findings)) == ([], ["write_heavy"]), str(counted)
    record(db, log, [find("orders", {"total": number}) for number in range(200)])
    (index,) = kw.advise(as_a_slow_log(log, days=0), db).create
    assert index.writes > 0


@pytest.mark.parametrize("meta", ["sensor", "sensor.id"])
def test_a_time_series_gets_an_index_that_reads_fewer_buckets(db, log, meta):
    db.create_collection("readings", timeseries={"timeField": "at", "metaField": "sensor"})
    sensor = (lambda id: id) if meta == "sensor" else (lambda id: {"id": id, "site": id % 3})
    db.readings.insert_many(
        {"sensor": sensor(number % 50), "at": START + number * MINUTE / 2, "value": number}
        for number in range(SIZE)
    )
    # From 6.3 a server makes one itself.
    db.readings.drop_indexes()
    commands = [find("readings", {meta: id, "at": {"$gte": START}}) for id in range(10)]
    workload, before = record(db, log, commands)
    for advice in with_any_evidence(workload, db):
        assert [index.namespace for index in advice.create] == [f"{db.name}.readings"], str(advice)
        assert reads_with(db, advice, commands) < before / 10
    with built(db, advice):
        served, _ = record(db, log, commands)
        assert [keys(advice) for advice in with_any_evidence(served, db)] == [[], [], []]


def test_a_view_gets_its_index_on_the_collection_behind_it(db, log):
    add_orders(db)
    db.create_collection("unpaid", viewOn="orders", pipeline=[{"$match": {"paid": False}}])
    db.create_collection("bills", viewOn="unpaid", pipeline=[{"$project": {"shop": 1}}])
    commands = [find(view, {"shop": shop}) for view in ("unpaid", "bills") for shop in range(10)]
    workload, before = record(db, log, commands)
    for advice in with_any_evidence(workload, db):
        assert [index.namespace for index in advice.create] == [f"{db.name}.orders"], str(advice)
        assert reads_with(db, advice, commands) < before / 10


def test_a_shard_log_gives_one_index_under_a_default_collation(cluster, log):
    cluster.create_collection("people", collation={"locale": "fr", "strength": 2})
    cluster.people.insert_many({"name": f"Name{number}"} for number in range(SIZE))
    by_name = [{"name": f"name{number}"} for number in range(10)]
    commands = [find("people", filter) for filter in by_name]
    commands += [aggregate("people", {"$match": filter}) for filter in by_name]
    config = cluster.client.config
    home = config.shards.find_one(config.databases.find_one(cluster.name)["primary"])
    address = home["host"].partition("/")[2]
    with MongoClient(address, directConnection=True) as shard, logged(shard[cluster.name], log):
        for command in commands:
            send(cluster, command)
    workload = kw.Workload.from_log(log, namespace=cluster.name)
    for advice in with_any_evidence(workload, cluster):
        assert keys(advice) == [["name"]], str(advice)
        with built(cluster, advice):
            for command in commands:
                assert kw.read_explain(cluster.command("explain", command)).docs_examined == 1
