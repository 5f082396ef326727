import asyncio
import json
import time
from contextlib import contextmanager

import applications
import pytest
from checks import codes, in_async, refused
from pymongo import AsyncMongoClient, monitoring

import keywise as kw
from tools import servers


# These tests read a whole server's log and counters, so they share one with no other test.
@pytest.fixture(scope="module")
def uri():
    with servers.standalone() as server:
        yield server.uri


@contextmanager
def logged(db, path):
    """Writes to `path` what the server logs meanwhile, which is every operation."""
    admin = db.client.admin
    with open(admin.command("getCmdLineOpts")["parsed"]["systemLog"]["path"], "rb") as log:
        log.seek(0, 2)
        admin.command("profile", 0, slowms=-1)
        try:
            yield
        finally:
            admin.command("profile", 0, slowms=100)
        time.sleep(0.05)
        path.write_bytes(log.read())


def send(db, command):
    return (
        list(db.cursor_command(command))
        if command.keys() & {"find", "aggregate"}
        else db.command(command)
    )


def replay(db, runs):
    """The keys and documents that the server examines."""

    def examined():
        executor = db.command("serverStatus")["metrics"]["queryExecutor"]
        return executor["scanned"] + executor["scannedObjects"]

    before = examined()
    for command, *_ in runs:
        send(db, command)
    return examined() - before


def ideal_cost(db, runs):
    command, *indexes = runs[0]
    for index in indexes:
        collection, _, fields = index.rpartition(":")
        key = [(it.lstrip("-"), -1 if it[0] == "-" else 1) for it in fields.split()]
        db[collection or next(iter(command.values()))].create_index(
            key, collation=command.get("collation")
        )
    cost = replay(db, runs)
    for name in db.list_collection_names():
        db[name].drop_indexes()
    return cost


def keys(advice):
    return [list(it.key.items()) for it in advice.create]


@pytest.mark.parametrize("application", [applications.shop, applications.forum, applications.fleet])
def test_advice_is_near_ideal_with_half_the_indexes(db, tmp_path, application):
    shapes = applications.load(db, application)
    ideal = sum(ideal_cost(db, runs) for runs in shapes)
    everything = [run for runs in shapes for run in runs]
    with logged(db, tmp_path / "log"):
        replay(db, everything)
    workload = kw.Workload.from_log(tmp_path / "log", namespace=db.name)
    assert workload.read.queries == len(everything)
    for advice in (kw.advise(workload), kw.advise(workload, db)):
        for it in advice.create:
            db[it.namespace.partition(".")[2]].create_index(it.key, name=it.name, **it.options)
        cost = replay(db, everything)
        print(
            f"{len(advice.create)} indexes for {len(shapes)} shapes, at {cost / ideal:.2f} of ideal"
        )
        assert cost <= 1.2 * ideal and len(advice.create) <= len(shapes) / 2, str(advice)
        again = kw.advise(workload, db)
        assert (again.create, again.drop) == ([], []), str(again)
        for name in db.list_collection_names():
            db[name].drop_indexes()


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
    assert keys(advice) == [[("x", 1)]] and "left_out" in codes(advice.findings)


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
    assert [(it.name, it.code) for it in advice.drop] == [
        ("a_1", "redundant_index"),
        ("idle_1", "unused_index"),
    ]
    assert "since 2" in advice.drop[1].reason and advice.drop[1].bytes > 0
    assert "hideIndex" in cli(
        "advise", "--profiler", "--db", db.name, "--uri", uri, "--check", status=1
    )


PAGED = [{"$match": {"n": {"$gt": 5}}}, {"$sort": {"r": 1}}, {"$skip": 20}, {"$limit": 20}]


@pytest.mark.parametrize(
    ("query", "fields"),
    [
        (lambda c: list(c.find({"a": 1, "b": 1})), ["a"]),
        (lambda c: list(c.find({"e": 1, "n": {"$lt": 1000}}).sort("r")), ["e", "r", "n"]),
        (lambda c: list(c.find({"e": 1, "n": {"$lt": 9}}).sort("r")), ["e", "n"]),
        (lambda c: list(c.aggregate(PAGED)), ["r", "n"]),
        (lambda c: list(c.find({"s": {"$regex": "1"}}).sort("r").limit(5)), ["r"]),
        (lambda c: c.count_documents({"n": {"$gte": 0}}), []),
        (lambda c: list(c.find({"_id": {"$in": [1, 2]}, "e": 1}).sort("r")), []),
    ],
    ids=["two arrays", "wide range", "narrow range", "paged", "top", "count of all", "few ids"],
)
def test_a_sample_decides_what_is_worth_indexing(db, query, fields):
    row = lambda n: {"_id": n, "a": [n], "b": [n], "e": n % 2, "n": n, "r": -n, "s": str(n)}  # noqa: E731
    db.c.insert_many(map(row, range(2000)))
    db.command("profile", 2)
    query(db.c)
    db.command("profile", 0)
    advice = kw.advise(kw.Workload.from_profiler(db), db)
    assert [path for it in advice.create for path in it.key] == fields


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
        assert keys(kw.advise(workload, indexes=indexes)) == [[("b", 1)]]
    with refused("bad_argument", "which of 2 collections"):
        kw.advise(workload, indexes=specs)
    report = json.loads(cli("advise", log, "--indexes", f"shop.orders={pasted}", "--json"))
    assert (report["version"], report["read"]["queries"], report["drop"]) == (1, 2, [])
    assert [(it["namespace"], it["key"]) for it in report["create"]] == [("shop.users", {"b": 1})]
    for narrowing in (["--ns", "*.none"], ["--since", "2024-03-11"], ["--until", "2024-03-10"]):
        assert "No new index" in cli("advise", log, *narrowing, "--check")
