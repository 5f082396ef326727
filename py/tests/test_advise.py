import asyncio
import json
import random
from collections import Counter

import applications
import pytest
from applications import aggregate, find
from bson import DBRef
from checks import codes, in_async, refused
from pymongo import AsyncMongoClient, monitoring
from replays import built, idle, keys, logged, reads_with, record, replay

import keywise as kw
from benches.workloads import chat
from tools import servers


# These tests read a whole server's log and counters, so they share one with no other test.
@pytest.fixture(scope="module")
def uri():
    with servers.standalone() as server:
        yield server.uri


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def ideal_cost(db, runs):
    command, *indexes = runs[0]
    for index in indexes:
        collection, _, fields = index.rpartition(":")
        key = [(it.lstrip("-"), -1 if it[0] == "-" else 1) for it in fields.split()]
        db[collection or next(iter(command.values()))].create_index(
            key, collation=command.get("collation")
        )
    cost = replay(db, [command for command, *_ in runs])
    for name in db.list_collection_names():
        db[name].drop_indexes()
    return cost


@pytest.mark.parametrize("application", [applications.shop, applications.forum, applications.fleet])
def test_advice_is_near_ideal_with_far_fewer_indexes(db, log, application):
    shapes = applications.load(db, application)
    ideal = sum(ideal_cost(db, runs) for runs in shapes)
    commands = [command for runs in shapes for command, *_ in runs]
    workload, _ = record(db, log, commands)
    assert workload.read.queries == len(commands)
    informed = kw.advise(workload, db)
    for advice, most in ((informed, 1.1 * ideal), (kw.advise(workload), 1.2 * ideal)):
        assert reads_with(db, advice, commands) <= most, str(advice)
        assert len(advice.create) <= len(shapes) * 2 / 3, str(advice)
    with built(db, informed):
        replay(db, commands)
        again = kw.advise(workload, db)
        assert (again.create, again.drop) == ([], []), str(again)


def rounds(commands, count=12):
    return [command for _ in range(count) for command in commands()]


@pytest.mark.parametrize("application", [applications.queue, applications.helpdesk])
def test_advice_holds_for_other_values_than_the_logs(db, log, application):
    commands = applications.fill(db, application)
    workload, before = record(db, log, rounds(commands))
    informed = kw.advise(workload, db)
    reads = reads_with(db, informed, rounds(commands))
    assert reads < before / 50 and reads < 2 * informed.reads.after, str(informed)
    assert reads_with(db, kw.advise(workload), rounds(commands)) < before / 20


@pytest.fixture
def helpdesk(db, log):
    """Its commands, and their workload."""
    commands = rounds(applications.fill(db, applications.helpdesk), 5)
    return commands, record(db, log, commands)[0]


def test_each_index_more_reads_less_and_the_savings_add_up(db, helpdesk):
    commands, workload = helpdesk
    stats, reads = kw.analyze(db), []
    for most in range(4):
        advice = kw.advise(workload, stats=stats, max_indexes=most)
        assert len(advice.create) == most and "over_budget" in codes(advice.findings)
        saved = advice.reads.before - advice.reads.after
        assert sum(index.saves for index in advice.create) == pytest.approx(saved, abs=10)
        reads.append(reads_with(db, advice, commands))
        assert advice.reads.after == pytest.approx(reads[-1], rel=0.5), str(advice)
    assert reads == sorted(set(reads), reverse=True)


@pytest.mark.parametrize(("bound", "most"), [(150_000, 150_000), ("300kB", 300_000)])
def test_the_indexes_fit_in_the_bytes_allowed(db, helpdesk, bound, most):
    advice = kw.advise(helpdesk[1], db, max_bytes=bound)
    assert most / 2 < sum(index.bytes for index in advice.create) <= most
    with built(db, advice):
        sizes = db.command("collStats", "tickets")["indexSizes"]
    assert sum(sizes[index.name] for index in advice.create) < 1.5 * most


@pytest.mark.parametrize(
    ("name", "bound"),
    [("max_indexes", bound) for bound in (-1, 1.5, "few")]
    + [("max_bytes", bound) for bound in (-1, "-1MB", "", "5 parsecs", "nan", "1e99GB")],
)
def test_a_budget_that_means_nothing_is_refused(log, name, bound):
    log.write_text(line("orders", {"a": 1}))
    with refused("bad_argument"):
        kw.advise(kw.Workload.from_log(log), **{name: bound})


def test_the_command_line_and_async_take_a_budget_and_statistics(db, log, cli, uri, helpdesk):
    saved = log.with_name("stats.json")
    kw.analyze(db).save(saved)
    budget, flags = {"max_indexes": 1, "max_bytes": "1MB"}, ["--max-indexes=1", "--max-bytes=1MB"]
    advice = kw.advise(helpdesk[1], stats=kw.Stats.load(saved), **budget)
    (index,) = advice.create
    assert index.command in cli("advise", log, "--stats", saved, *flags)
    (shown,) = json.loads(cli("advise", log, "--stats", saved, "--uri", uri, *flags, "--json"))[
        "create"
    ]
    assert (shown["saves"], shown["bytes"]) == (index.saves, index.bytes)
    awaited = in_async(db, lambda db: kw.aio.advise(helpdesk[1], db, **budget))
    assert len(awaited.create) == 1
    assert "parsecs" in cli("advise", log, "--max-bytes", "5 parsecs", status=2)


def test_it_finds_what_the_maintainers_missed_and_harms_nothing_in_silence(db, log):
    for name, documents in chat.documents(random.Random(1)).items():
        db[name].insert_many(documents[-4000:])
        if name in chat.INDEXES:
            db.command("createIndexes", name, indexes=chat.INDEXES[name])
    commands = chat.commands(random.Random(2), 200)
    commands = [command for command in commands if command.keys() & {"find", "aggregate"}]

    def reads_by_shape():
        reads = Counter()
        for command in commands:
            reads[command["comment"]] += replay(db, [command])
        return reads

    advice, before = kw.advise(record(db, log, commands)[0], db), reads_by_shape()
    with built(db, advice):
        after = reads_by_shape()
        assert idle(db, advice) == [], str(advice)
    assert after.total() < 0.8 * before.total(), str(advice)
    worse = [shape for shape in after if after[shape] > 1.1 * before[shape] + 100]
    assert len(worse) <= codes(advice.findings).count("regression"), worse


def test_a_plan_that_suits_only_some_values_is_not_cached_in_silence(db, log):
    rng = random.Random(1)
    db.offers.insert_many(
        {"kind": "meet" if number % 25 == 0 else "host", "at": [rng.random(), rng.random()]}
        for number in range(4000)
    )
    db.offers.create_index([("at", "2d")])
    nearby = {"at": {"$geoWithin": {"$box": [[0.1, 0.1], [0.45, 0.45]]}}}
    on_map = [find("offers", nearby | {"kind": kind}) for kind in ("meet", "meet", "host")] * 4
    workload, _ = record(db, log, on_map + [find("offers", {"kind": "meet"})] * 12)
    before, advice = replay(db, on_map), kw.advise(workload, db)
    assert reads_with(db, advice, on_map) > before
    assert "regression" in codes(advice.findings), str(advice)


def add_events(db):
    db.events.insert_many(
        {
            "user": number % 20,
            "at": number,
            "text": f"word{number}",
            "kind": "hunter2" if number % 100 == 0 else "usual",
            "seen": number % 50 > 0,
            "from": DBRef("users", number % 500),
        }
        for number in range(3000)
    )


LATEST = [find("events", {"user": user}, {"at": -1}, 5) for user in range(20)]


def test_a_longer_form_of_an_index_replaces_it(db, log):
    add_events(db)
    db.events.create_index("user")
    commands = [*LATEST, find("events", {"user": 1})]
    advice = kw.advise(record(db, log, commands)[0], db)
    assert keys(advice) == [["user", "at"]]
    assert [(drop.name, drop.code) for drop in advice.drop] == [("user_1", "redundant_index")]
    db.events.drop_index("user_1")
    assert reads_with(db, advice, commands) == 2 * (5 * 20 + 150)


@pytest.mark.parametrize(
    "key", [[("user", 1), ("at", -1)], [("user", 1), ("at", 1)], ["user", "at", "text"]]
)
def test_a_hidden_index_is_unhidden_and_not_built_again(db, log, key):
    add_events(db)
    db.events.create_index(key, name="mine", hidden=True)
    advice = kw.advise(record(db, log, LATEST)[0], db)
    assert (advice.create, advice.drop) == ([], []), str(advice)
    assert ['unhideIndex("mine")' in finding.hint for finding in advice.findings] == [True]


def test_a_rare_scan_gets_its_index_beside_a_huge_load_that_none_can_help(db, log):
    add_events(db)
    searches = [find("events", {"$expr": {"$eq": [{"$strLenCP": "$text"}, 1]}})] * 100
    record(db, log, [*searches, find("events", {"at": 7})])
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(line * (20 if "strLenCP" in line else 1) for line in lines))
    workload = kw.Workload.from_log(log)
    for advice in (kw.advise(workload), kw.advise(workload, db)):
        assert keys(advice) == [["at"]] and "unindexable" in codes(advice.findings)


def test_a_partial_filter_holds_a_constant_flag_and_never_a_value(db, log):
    add_events(db)
    commands = [
        find("events", {"kind": "hunter2"}, {"at": -1}),
        find("events", {"seen": False}, {"text": 1}),
    ] * 20
    workload, before = record(db, log, commands)
    for advice in (kw.advise(workload), kw.advise(workload, db, max_bytes=60_000)):
        assert "hunter2" not in f"{advice}{advice!r}"
        assert reads_with(db, advice, commands) < before / 20
    assert {"partialFilterExpression": {"seen": False}} in [
        index.options for index in advice.create
    ]


def test_every_write_that_flips_its_flag_slows_a_partial_index(db, log):
    add_events(db)
    flips = [
        {"q": {"_id": event["_id"]}, "u": {"$set": {"seen": False}}}
        for event in db.events.find({"seen": True}).limit(30)
    ]
    commands = [find("events", {"seen": False}, {"at": 1})] * 20
    workload, _ = record(db, log, [{"update": "events", "updates": flips}, *commands])
    (index,) = kw.advise(workload, db).create
    assert index.options == {"partialFilterExpression": {"seen": False}} and index.writes == 30


@pytest.mark.parametrize(
    "filter",
    [{"$or": [{"user": at % 20, "at": at} for at in range(40)]}, {"from.$id": 7}],
    ids=["many branches alike", "part of a DBRef"],
)
def test_an_unusual_filter_gets_one_index(db, log, filter):
    add_events(db)
    commands = [find("events", filter)] * 3
    workload, before = record(db, log, commands)
    for advice in (kw.advise(workload), kw.advise(workload, db)):
        assert len(advice.create) == 1 and reads_with(db, advice, commands) < before / 20


def test_a_shape_that_gets_no_index_is_told_the_true_reason(db, log):
    add_events(db)
    db.create_collection("empty")
    wide = {"$or": [{f"field{number}": 1} for number in range(20)]}
    advice = kw.advise(record(db, log, [find("events", wide), find("empty", {"a": 1})])[0], db)
    assert advice.create == []
    assert "kinds of branch" in str(advice) and "its collection is empty" in str(advice)


def operations(db):
    list(db.c.find({"a": {"$gte": 0}, "secret": {"$ne": "hunter2"}}))
    db.c.update_one({"b": 1}, {"$set": {"z": "hunter2"}})
    db.c.delete_many({"c": "hunter2"})
    db.command("delete", "c", deletes=[{"q": {"c": 1}, "limit": 0}, {"q": {"c": 2}, "limit": 0}])
    db.c.find_one({"a": {"$in": list(range(9000))}})
    db.c.find({"explained": 1}).explain()


def counts(workload):
    return {shape.description: shape.count for shape in workload.shapes}


def test_a_log_and_the_profiler_agree_and_count_a_write_once(db, tmp_path):
    db.c.insert_many({"a": n} for n in range(300))
    with logged(db, tmp_path / "log"):
        db.command("profile", 2)
        operations(db)
        db.command("profile", 0)
    log = kw.Workload.from_log(tmp_path / "log", namespace=f"{db.name}.*")
    read = "find { a: { $gte: ? }, secret: { $ne: ? } }"
    wanted = {read: 1, "update { b: ? }": 1, "delete { c: ? }": 3, "find { a: { $in: [?] } }": 1}
    assert (counts(log), log.shapes[0].returned, log.read.truncated) == (wanted, 300, 1)
    assert "truncated_queries" in codes(kw.advise(log).findings)
    assert "hunter2" not in f"{log}{log.shapes}{kw.advise(log, db)!s}{kw.advise(log)!r}"
    (tmp_path / "pasted").write_text(
        "[\n" + ",\n".join(map(kw.to_shell, db.system.profile.find())) + "\n]"
    )
    for profiled in (
        kw.Workload.from_profiler(db),
        in_async(db, kw.Workload.from_profiler),
        kw.Workload.from_log(tmp_path / "pasted"),
    ):
        # The profiler keeps nothing of a command that it cuts short.
        assert (counts(profiled), profiled.read.truncated) == (dict(list(wanted.items())[:3]), 1)


def test_a_mongos_log_gives_advice_without_costs(cluster, tmp_path):
    cluster.c.insert_many({"a": n} for n in range(300))
    with logged(cluster, tmp_path / "log"):
        cluster.c.find_one({"x": 1})
        cluster.c.update_one({"b": 1}, {"$set": {"z": 1}})
    advice = kw.advise(kw.Workload.from_log(tmp_path / "log", namespace=cluster.name), cluster)
    assert keys(advice) == [["x"]] and "left_out" in codes(advice.findings)


class Sent(monitoring.CommandListener):
    def __init__(self):
        self.commands = []

    def started(self, event):
        self.commands.append(event.command)

    succeeded = failed = lambda self, event: None


READS = {"aggregate", "count", "explain", "find", "hello", "listCollections", "listIndexes"}
HOUSEKEEPING = {"endSessions", "getMore", "killCursors"}


def only_reads(command):
    stages = {name for stage in command.get("pipeline", []) for name in stage}
    return next(iter(command)) in READS | HOUSEKEEPING and not stages & {"$out", "$merge"}


def test_a_server_shows_what_can_go_and_is_never_written_to(db, uri, cli):
    db.c.insert_many({"a": n % 2, "k": n, "tags": [1, 2], "h": 1} for n in range(300))
    for key in ("a", "idle", "k", ["k", "tags"], "h", ["h", "z"]):
        db.c.create_index(key)
    db.c.create_index("never_read", unique=True, sparse=True)
    db.c.create_index("at", expireAfterSeconds=5)
    db.command("profile", 2)
    db.c.find_one({"a": 0, "b": 1})
    db.c.find_one({"k": 5, "tags": 1})
    db.c.update_one({"h": 1}, {"$set": {"z": 1}}, hint="h_1")
    db.command("profile", 0)
    sent = Sent()

    async def advise():
        async with AsyncMongoClient(uri, event_listeners=[sent]) as client:
            workload = await kw.Workload.from_profiler(client[db.name])
            return await kw.aio.advise(workload, client[db.name])

    advice = asyncio.run(advise())
    assert sent.commands and [command for command in sent.commands if not only_reads(command)] == []
    drops = {drop.name: drop for drop in advice.drop}
    assert (drops["a_1"].code, drops["idle_1"].code) == ("redundant_index", "unused_index")
    assert not drops.keys() & {"k_1_tags_1", "h_1", "never_read_1", "at_1"}
    assert "since 2" in drops["idle_1"].reason and drops["idle_1"].bytes > 0
    assert "hideIndex" in cli(
        "advise", "--profiler", "--db", db.name, "--uri", uri, "--check", status=1
    )


PAGED = [{"$match": {"n": {"$gt": 5}}}, {"$sort": {"r": 1}}, {"$skip": 20}, {"$limit": 20}]


@pytest.mark.parametrize(
    ("command", "by_hand"),
    [
        (find("c", {"a": 1, "b": 1}), ["a"]),
        (find("c", {"e": 1, "n": {"$lt": 1000}}, {"r": 1}), ["e", "r", "n"]),
        (find("c", {"e": 1, "n": {"$lt": 9}}, {"r": 1}), ["e", "n"]),
        (aggregate("c", *PAGED), ["r", "n"]),
        (find("c", {"s": {"$regex": "1"}}, {"r": 1}, 5), ["r"]),
        (aggregate("c", {"$match": {"n": {"$gte": 0}}}, {"$count": "all"}), []),
        (find("c", {"_id": {"$in": [1, 2]}, "e": 1}, {"r": 1}), []),
    ],
    ids=["two arrays", "wide range", "narrow range", "paged", "top", "count of all", "few ids"],
)
def test_a_sample_decides_what_is_worth_indexing(db, log, command, by_hand):
    db.c.insert_many(
        {"_id": n, "a": [n], "b": [n], "e": n % 2, "n": n, "r": -n, "s": str(n)}
        for n in range(2000)
    )
    advice = kw.advise(record(db, log, [command] * 5)[0], db)
    assert len(advice.create) == (1 if by_hand else 0), str(advice)
    reads = reads_with(db, advice, [command])
    if by_hand:
        db.c.create_index(by_hand)
    assert reads <= 1.1 * replay(db, [command]), str(advice)


def test_a_collated_collection_gets_an_index_that_its_query_can_use(db):
    db.create_collection("c", collation={"locale": "fr"}).insert_many(
        {"s": f"x{n}"} for n in range(300)
    )
    queries = [
        db.c.find({"s": {"$regex": "^x55"}}),
        db.c.find({"s": "x5"}, collation={"locale": "simple"}),
    ]
    db.command("profile", 2)
    assert all(list(query.clone()) for query in queries)
    db.command("profile", 0)
    (advised,) = kw.advise(kw.Workload.from_profiler(db), db).create
    db.c.create_index(advised.key, **advised.options)
    assert [kw.read_explain(query.explain()).docs_examined for query in queries] == [1, 1]


def line(collection, filter):
    attr = {"ns": f"shop.{collection}", "command": {"find": collection, "filter": filter}}
    attr |= {"planSummary": "COLLSCAN", "docsExamined": 9000, "nreturned": 1}
    return json.dumps({"t": {"$date": "2024-03-10T09:00:00Z"}, "msg": "Slow query", "attr": attr})


def test_existing_indexes_come_from_anywhere(tmp_path, cli):
    log, pasted, dump = tmp_path / "log", tmp_path / "pasted.txt", tmp_path / "dump/shop"
    log.write_text(f"{line('orders', {'a': 1})}\n{line('users', {'b': 1})}")
    specs = [{"v": 2, "key": {"a": 1, "z": 1}, "name": "mine"}]
    pasted.write_text(f"shop> db.orders.getIndexes()\n{kw.to_shell(specs)}\nshop> ")
    dump.mkdir(parents=True)
    (dump / "orders.metadata.json").write_text(json.dumps({"indexes": specs, "uuid": "0"}))
    model = kw.Model.parse('version = 1\ncollections.orders.keys = ["a"]')
    workload = kw.Workload.from_log(log)
    by_name = [{"shop.orders": specs}, {"orders": {"mine": {"key": [("a", 1)]}}}]
    for indexes in (
        model,
        pasted,
        pasted.read_text(),
        dump.parent,
        dump / "orders.metadata.json",
        *by_name,
    ):
        assert keys(kw.advise(workload, indexes=indexes)) == [["b"]]
    with refused("bad_argument", "which of 2 collections"):
        kw.advise(workload, indexes=specs)
    report = json.loads(cli("advise", log, "--indexes", f"shop.orders={pasted}", "--json"))
    assert (report["version"], report["read"]["queries"], report["drop"]) == (1, 2, [])
    assert [(it["namespace"], it["key"]) for it in report["create"]] == [("shop.users", {"b": 1})]
    for narrowing in (["--ns", "*.none"], ["--since", "2024-03-11"], ["--until", "2024-03-10"]):
        assert "No new index" in cli("advise", log, *narrowing, "--check")
