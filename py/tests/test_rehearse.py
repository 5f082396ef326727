"""A rehearsal measures what a real build and replay do, and names what goes wrong."""

import json
import random
from datetime import datetime, timedelta

import pytest
import rehearsals
from applications import aggregate, find
from checks import codes, in_async, refused
from live_calls import scratch_uri
from pymongo import MongoClient
from rehearsals import MESSAGES, STARRED, creating, workload_of
from replays import built, logged, record, replay, send

import keywise as kw


@pytest.fixture(scope="module")
def scratch():
    with MongoClient(scratch_uri()) as client:
        yield client


class TestOnTheBoard:
    @pytest.fixture(scope="class")
    @staticmethod
    def board(own_server):
        with MongoClient(own_server.uri) as client:
            rehearsals.fill(client.board)
            yield client.board
            client.drop_database("board")

    @pytest.fixture(scope="class")
    @staticmethod
    def log(tmp_path_factory):
        return tmp_path_factory.mktemp("board") / "mongod.log"

    @pytest.fixture(scope="class")
    @staticmethod
    def truth(board, log):
        """The workload, its advice, and what it really reads before and after."""
        commands = rehearsals.commands()
        workload, before = record(board, log, commands)
        advice = kw.advise(workload, stats=kw.analyze(board))
        with built(board, advice):
            return workload, advice, kw.Reads(before, replay(board, commands))

    def test_the_totals_are_those_of_a_real_build(self, board, scratch, truth):
        workload, advice, real = truth
        ticks = []
        found = kw.rehearse(workload, board, scratch, advice, progress=lambda *t: ticks.append(t))
        assert found.reads.before == pytest.approx(real.before, rel=0.05)
        assert found.reads.after == pytest.approx(real.after, rel=0.05)
        assert real.after / 3 < found.estimated.after < real.after * 3
        assert (found.regressions, found.failures, found.unused) == ([], [], [])
        assert [index.name for index in found.create] == [index.name for index in advice.create]
        assert all(index.bytes > 10_000 and index.estimated_bytes for index in found.create)
        assert ticks == sorted(ticks) and ticks[-1][0] == ticks[-1][1]

    def test_a_tenth_of_the_data_is_within_a_factor_of_two(self, board, scratch, truth):
        workload, advice, real = truth
        found = kw.rehearse(workload, board, scratch, advice, max_documents=MESSAGES // 10)
        assert found.copied[0].copied == pytest.approx(MESSAGES / 10, rel=0.15)
        assert real.before / 2 < found.reads.before < real.before * 2
        assert real.after / 2 < found.reads.after < real.after * 2
        assert "scaled" in codes(found.findings)
        by_slug = next(shape for shape in found.shapes if shape.shape.startswith("find { slug"))
        assert by_slug.after == 2 * by_slug.runs, "each run meets its row"

    def test_a_harmful_and_an_idle_index_are_named(self, board, truth, log, cli, tmp_path):
        source = ["--uri", f"mongodb://{board.client.address[0]}:{board.client.address[1]}/board"]
        advice = json.loads(cli("advise", log, *source, "--json"))
        for_starred = {"starred", "hidden"}
        advice["create"] = [new for new in advice["create"] if not for_starred & set(new["key"])]
        advice["create"] += creating(board.messages, {"hidden": 1}, {"nothing": 1})["create"]
        (path := tmp_path / "advice.json").write_text(json.dumps(advice))
        arguments = ["rehearse", log, *source, "--advice", path, "--scratch", scratch_uri()]
        found = json.loads(cli(*arguments, "--json", "--check", status=1))
        assert [shape["indexes"] for shape in found["regressions"]] == [["hidden_1"]], found
        assert found["unused"] == [{"namespace": "board.messages", "name": "nothing_1"}]
        assert set(found["reads"]) == {"before", "after"} and "html" not in found
        page = tmp_path / "report.html"
        assert "through hidden_1" in cli(*arguments, "--html", page)
        assert "hidden_1" in page.read_text()
        assert "exists" in cli(*arguments, "--html", page, status=2)


JOIN = {"$lookup": {"from": "items", "localField": "item", "foreignField": "sku", "as": "found"}}
BEST = [{"$group": {"_id": "$item", "item": {"$min": "$item"}}}, {"$sort": {"_id": 1}}]


@pytest.mark.parametrize(
    "stages",
    [[JOIN], [JOIN, {"$unwind": "$found"}], [*BEST, {"$limit": 5}, JOIN]],
    ids=["inside the read", "as a stage", "after a limit"],
)
def test_a_join_of_two_parts_is_scaled_by_both(own_db, scratch, stages):
    own_db.sales.insert_many({"shop": n % 10, "item": n % 700} for n in range(2000))
    own_db.items.insert_many({"sku": n % 700} for n in range(2000))
    sent = [aggregate("sales", {"$match": {"shop": 1}}, *stages)]
    change = creating(own_db.items, {"sku": 1})
    found = kw.rehearse(workload_of(own_db, *sent), own_db, scratch, change, max_documents=400)
    assert 0.5 < found.reads.before / replay(own_db, sent) < 2
    own_db.items.create_index("sku")
    assert 0.5 < found.reads.after / replay(own_db, sent) < 2


def test_a_cached_plan_that_suits_only_some_values_is_a_regression(own_db, scratch, tmp_path):
    rng = random.Random(1)
    own_db.offers.insert_many(
        {"kind": "meet" if number % 25 == 0 else "host", "at": [rng.random(), rng.random()]}
        for number in range(4000)
    )
    own_db.offers.create_index([("at", "2d")])
    nearby = {"at": {"$geoWithin": {"$box": [[0.1, 0.1], [0.45, 0.45]]}}}
    sent = [find("offers", nearby | {"kind": kind}) for kind in ("meet", "meet", "host")] * 4
    workload, before = record(own_db, tmp_path / "log", sent)
    found = kw.rehearse(workload, own_db, scratch, creating(own_db.offers, {"kind": 1}))
    own_db.offers.create_index("kind")
    after = replay(own_db, sent)
    assert found.reads.after == pytest.approx(after, rel=0.05)
    assert after > before and len(found.regressions) == 1


def test_a_query_that_needs_a_dropped_index_fails(db, scratch):
    db.c.insert_many({"a": n, "words": f"w{n}"} for n in range(50))
    db.c.create_index("a")
    db.c.create_index([("words", "text")])
    sent = find("c", {"a": 1}, hint="a_1"), find("c", {"$text": {"$search": "secret"}})
    drops = [{"namespace": db.c.full_name, "name": name} for name in ("a_1", "words_text")]
    found = kw.rehearse(workload_of(db, *sent), db, scratch, {"drop": drops})
    assert len(found.failures) == codes(found.findings).count("query_fails") == 2
    assert "createIndex" in found.drop[1].undo
    assert "secret" not in str(found) + found.to_html()


def test_an_index_that_cannot_be_built_is_an_error_that_quotes_no_value(db, scratch):
    db.c.insert_many([{"a": "secret"}, {"a": "secret"}])
    change = creating(db.c, {"a": 1}, unique=True)
    found = kw.rehearse(workload_of(db, find("c", {"a": 1})), db, scratch, change)
    assert (codes(found.findings), found.create) == (["index_refused"], [])
    assert "secret" not in str(found)


def test_a_model_is_rehearsed_as_apply_would_leave_it(db, scratch):
    db.c.insert_many({"a": n, "b": n} for n in range(500))
    db.c.create_index("a")
    model = kw.Model.parse('version = 1\ncollections.c.indexes = [{ fields = ["b"] }]')
    workload = workload_of(db, find("c", {"a": 1}), find("c", {"b": 1}))
    found = in_async(db, lambda source: kw.aio.rehearse(workload, source, scratch_uri(), model))
    assert [index.name for index in found.create + found.drop] == ["b_1", "a_1"]
    assert [(shape.before, shape.after) for shape in found.regressions] == [(2, 500)]


def _at(number):
    return datetime(2020, 1, 1) + timedelta(hours=number)


KINDS = {
    "plain": {},
    "capped": {"capped": True, "size": 10**6},
    "collated": {"collation": {"locale": "en", "strength": 2}},
    "clustered": {"clusteredIndex": {"key": {"_id": 1}, "unique": True}},
    "validated": {"validator": {"never": {"$exists": True}}, "validationAction": "warn"},
    "time series": {"timeseries": {"timeField": "at", "metaField": "tag"}},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_reads_as_its_source_does(own_db, scratch, kind):
    """The ids are of several types and shuffled, and a limit ends a scan in that order."""
    numbers = random.Random(3).sample(range(600), 600)
    own_db.create_collection("c", **KINDS[kind])
    own_db.c.insert_many(
        {"_id": [n, f"K{n}", {"n": n}][n % 3], "at": _at(n), "tag": f"Tag{n % 7}", "n": n}
        for n in numbers
    )
    own_db.c.create_index("tag")
    own_db.create_collection("v", viewOn="c", pipeline=[{"$match": {"n": {"$gt": 5}}}])
    sent = [find("c", {"tag": "tag3"}), find("v", {"tag": "Tag1"})]
    sent += [find("c", {"n": numbers[20]}, limit=1)] * (kind != "time series")
    found = kw.rehearse(workload_of(own_db, *sent), own_db, scratch, {"create": []})
    assert [(copy.copied, copy.documents) for copy in found.copied] == [(600, 600)]
    slack = 0.2 if kind == "time series" else 0  # Its rows may be bucketed in another way.
    assert found.reads.before == pytest.approx(replay(own_db, sent), rel=slack)


def test_an_expiry_deletes_nothing_from_the_copy(own_db, scratch):
    own_db.client.admin.command("setParameter", 1, ttlMonitorEnabled=False)
    scratch.admin.command("setParameter", 1, ttlMonitorSleepSecs=1)
    own_db.c.insert_many({"at": _at(n)} for n in range(100))
    own_db.c.create_index("at", expireAfterSeconds=1)
    seen = []

    def look(*_):
        for name in rehearsals.user_databases(scratch):
            seen.extend(scratch[name].c.list_indexes())

    kw.rehearse(workload_of(own_db, find("c", {})), own_db, scratch, {"create": []}, progress=look)
    assert {index.get("expireAfterSeconds") for index in seen} == {None, 2**31 - 1}


def test_writes_and_geo_pipelines_from_a_servers_log_are_measured(own_db, scratch, tmp_path):
    own_db.c.insert_many({"a": n % 50, "b": n, "at": [n / 100, 0]} for n in range(1000))
    own_db.c.create_index([("at", "2dsphere")])
    near = {"near": [1, 0], "distanceField": "far", "spherical": True, "query": {"a": 1}}
    sent = [
        {"update": "c", "updates": [{"q": {"a": 1}, "u": {"$set": {"x": 1}}, "multi": True}]},
        {"delete": "c", "deletes": [{"q": {"a": -1, "b": 1}, "limit": 0}]},
        {"findAndModify": "c", "query": {"a": 2}, "sort": {"b": -1}, "update": {"$inc": {"x": 1}}},
        aggregate("c", {"$geoNear": near}, {"$limit": 3}),
    ]
    workload, real = record(own_db, tmp_path / "log", sent)
    found = kw.rehearse(workload, own_db, scratch, creating(own_db.c, {"a": 1}))
    assert len(found.shapes) == len(sent), str(found)
    assert found.reads.before == pytest.approx(real, rel=0.01)


def test_what_cannot_be_replayed_is_said(own_db, scratch, tmp_path):
    own_db.c.insert_one({"a": 1})
    with logged(own_db, tmp_path / "log"):
        send(own_db, find("c", {"a": 1}))
        send(own_db, find("c", {"b": {"$in": ["x" * 100] * 2000}}))
        send(own_db, find("gone", {"a": 1}))
    workload = kw.Workload.from_log(tmp_path / "log", namespace=own_db.name)
    found = kw.rehearse(workload, own_db, scratch, {"create": []})
    assert (len(found.shapes), codes(found.findings).count("not_replayed")) == (1, 2), str(found)


def test_bad_input_is_refused_before_anything_is_copied(db, scratch):
    db.c.insert_one({"a": 1})
    db.c.create_index("a")
    workload, nothing = workload_of(db, find("c", {"a": 1})), {"create": []}
    with refused("bad_format", "advise --json"):
        kw.rehearse(workload, db, scratch, {"indexes": []})
    with refused("bad_format", "`drops`"):
        kw.rehearse(workload, db, scratch, {"create": [], "drops": []})
    misplaced = {"namespace": db.c.full_name, "key": {"b": 1}, "unique": True}
    with refused("bad_format", "belongs in its `options`"):
        kw.rehearse(workload, db, scratch, {"create": [misplaced]})
    db.keywise_rehearsal.insert_one({})
    with refused("bad_argument", "a rehearsal's own"):
        kw.rehearse(workload_of(db, find("keywise_rehearsal", {"a": 1})), db, scratch, nothing)
    with refused("unknown_collection", "typo"):
        kw.rehearse(workload, db, scratch, creating(db.typo, {"a": 1}))
    with refused("bad_argument", "a_1"):
        kw.rehearse(workload, db, scratch, {"drop": [{"namespace": db.c.full_name, "name": "a1"}]})
    with refused("bad_argument", "no query"):
        kw.rehearse(kw.Workload(), db, scratch, nothing)
    with refused("unknown_collection", "wrote the log"):
        kw.rehearse(workload_of(db, STARRED), db, scratch, nothing)
    with refused("bad_argument", "at least one"):
        kw.rehearse(workload, db, scratch, nothing, max_documents=0)
    assert rehearsals.user_databases(scratch) == set()
