"""A rehearsal gives no all-clear for what it did not measure."""

import json

import pytest
from applications import find
from live_calls import scratch_uri
from rehearsals import creating, log_file, workload_of
from replays import logged, send

import keywise as kw

SCAN = find("c", {"a": 1})
REFUSED = find("c", {"a": 1}, hint="gone")


@pytest.fixture
def db(db):
    db.c.insert_many({"a": n, "b": n} for n in range(300))
    db.other.insert_one({"a": 1})
    return db


def rehearsed(db, change, *sent, **options):
    return kw.rehearse(workload_of(db, *sent), db, scratch_uri(), change, **options)


def gaps(found, code="not_replayed"):
    return [finding.severity for finding in found.findings if finding.code == code]


def dropping(collection, name):
    return {"drop": [{"namespace": collection.full_name, "name": name}]}


def test_check_fails_if_nothing_was_replayed(db, uri, cli, tmp_path):
    (advice := tmp_path / "advice.json").write_text(json.dumps({"create": []}))
    arguments = [log_file(tmp_path / "log", db, REFUSED), "--advice", advice, "--check"]
    said = cli("rehearse", *arguments, "--uri", uri, "--scratch", scratch_uri(), status=1)
    assert "Not proved: 1." in said


def test_a_shape_that_is_not_replayed_is_an_error_where_the_change_is(db):
    assert gaps(rehearsed(db, creating(db.c, {"a": 1}), SCAN, REFUSED)) == ["error"]
    assert gaps(rehearsed(db, creating(db.other, {"a": 1}), SCAN, REFUSED)) == ["warning"]


def test_runs_that_are_cut_short_are_named_beside_whole_ones(own_db, tmp_path):
    own_db.c.insert_one({"a": 1})
    with logged(own_db, tmp_path / "log"):
        for count in (2, 2000):
            send(own_db, find("c", {"b": {"$in": [f"{n:0100}" for n in range(count)]}}))
    workload = kw.Workload.from_log(tmp_path / "log", namespace=own_db.name)
    found = kw.rehearse(workload, own_db, scratch_uri(), {"create": []})
    assert (len(found.shapes), gaps(found)) == (1, ["warning"])


def test_an_empty_or_tiny_copy_proves_nothing(db):
    change = creating(db.c, {"a": 1})
    assert gaps(rehearsed(db, change, SCAN, max_documents=150)) == []
    assert gaps(rehearsed(db, change, SCAN, max_bytes=1)) == ["error"]
    db.c.delete_many({})
    assert gaps(rehearsed(db, change, SCAN)) == ["error"]


def test_only_a_whole_copy_proves_a_unique_index(db):
    change = creating(db.c, {"a": 1}, unique=True)
    assert gaps(rehearsed(db, change, SCAN)) == []
    assert gaps(rehearsed(db, change, SCAN, max_documents=150)) == ["error"]


def test_a_drop_is_proved_only_by_queries_that_used_the_index(db):
    db.c.create_index("b")
    db.other.create_index("a")
    assert gaps(rehearsed(db, dropping(db.c, "b_1"), find("c", {"b": 1}))) == []
    assert gaps(rehearsed(db, dropping(db.c, "b_1"), SCAN)) == ["warning"]
    assert gaps(rehearsed(db, dropping(db.other, "a_1"), SCAN)) == ["error"]


@pytest.mark.parametrize("duty", [{"unique": True}, {"expireAfterSeconds": 60}], ids=str)
def test_a_drop_that_ends_a_duty_is_named(db, duty):
    db.c.create_index("a", name="old", **duty)
    drop = dropping(db.c, "old")
    assert gaps(rehearsed(db, drop, SCAN), "index_needed") == ["warning"]
    assert gaps(rehearsed(db, drop | creating(db.c, {"a": 1}, **duty), SCAN), "index_needed") == []


def test_the_steps_that_are_left_out_are_named(db):
    elsewhere = creating(db.client.typo.c, {"a": 1})["create"]
    here = creating(db.c, {"a": 1})["create"]
    assert gaps(rehearsed(db, {"create": elsewhere}, SCAN)) == ["error"]
    assert gaps(rehearsed(db, {"create": elsewhere + here}, SCAN)) == ["warning"]
    model = kw.Model.parse('version = 1\ncollections.typo.indexes = [{ fields = ["a"] }]')
    assert gaps(rehearsed(db, model, SCAN)) == ["error"]


def test_an_index_that_is_listed_twice_is_built_once(db):
    found = rehearsed(db, creating(db.c, {"a": 1}, {"a": 1}), SCAN)
    assert [index.name for index in found.create] == ["a_1"]
