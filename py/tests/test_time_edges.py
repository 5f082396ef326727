"""Time keys at the edges of their rules: the last moment of a lag, and clocks that are far off."""

import json
from datetime import datetime, timezone

import pytest
from bson import ObjectId
from checks import ids
from mixed import numbers
from pymongo.errors import WriteError
from timed import at, make_id
from walks import Follower

import keywise as kw

PAST = datetime(2024, 1, 1, tzinfo=timezone.utc)
FUTURE = datetime(2090, 1, 1, tzinfo=timezone.utc)
MONTH = 30 * 86400


def row(second, *, late=0, start=PAST):
    return {"_id": make_id(at(second, start), 0), "at": at(second - late, start), "n": second}


def count_at(collection, key, second):
    return collection.count_documents(key.rewrite({"at": at(second, PAST)}))


def test_a_tail_waits_for_the_skew_in_both_directions(db):
    follower = Follower(kw.TimeKey("at", "10s"), db.c)
    for second in (100, 80):
        db.c.insert_one(row(second))
        follower.drain()
    assert numbers(follower.rows) == [100, 80]


def test_an_id_from_the_future_does_not_settle_the_present(db):
    follower = Follower(kw.TimeKey("at", "1s"), db.c)
    for each in (row(1), row(2, start=FUTURE), row(3)):
        db.c.insert_one(each)
        follower.drain()
    assert numbers(follower.rows) == [1, 2, 3]


def test_a_tail_starts_at_since(db):
    db.c.insert_many(map(row, range(6)))
    assert numbers(kw.TimeKey("at", "1s").tail(db.c, since=at(4, PAST))) == [4, 5]


def test_a_hole_in_a_run_of_ids_stays_open(db):
    run = [ObjectId(f"{1700000000:08x}{n:016x}") for n in range(200)]
    follower = Follower(kw.TimeKey("at", "1s"), db.c)
    for arriving in (run[:100] + run[101:], [run[100]]):
        db.c.insert_many({"_id": id} for id in arriving)
        follower.drain()
    assert sorted(ids(follower.rows)) == run


def test_a_long_token_is_kept_for_a_whole_lag(db):
    scattered = [ObjectId(f"{1700000000:08x}{n * 2:016x}") for n in range(1200)]
    follower = Follower(kw.TimeKey("at", "1s"), db.c, lag="1h", limit=2000)
    for arriving in (scattered[1:], scattered[:1]):
        db.c.insert_many({"_id": id} for id in arriving)
        for _ in range(3):
            follower.poll()
    assert sorted(ids(follower.rows)) == scattered


def test_a_refresh_turns_an_estimate_into_a_full_audit(db):
    db.c.insert_many(map(row, range(20)))
    assert not kw.audit_time(db.c, "at", sample=5).refresh(db.c).estimate


def test_a_refresh_reads_the_last_minute_again_and_counts_each_exception_once(db):
    db.c.insert_many([*map(row, range(0, 1000, 10)), row(985, late=MONTH)])
    key = kw.audit_time(db.c, "at")
    db.c.insert_one(row(945, late=MONTH))
    key = key.refresh(db.c)
    assert count_at(db.c, key, 945 - MONTH) == 1
    assert [exception["count"] for exception in key.exceptions] == [1, 1]


def test_an_id_from_the_future_does_not_settle_an_audit(db):
    db.c.insert_many([*map(row, range(20)), row(0, start=FUTURE)])
    key = kw.audit_time(db.c, "at")
    db.c.insert_one({"_id": ObjectId(), "at": at(500, PAST)})
    assert count_at(db.c, key.refresh(db.c), 500) == 1


def test_a_refresh_never_narrows_the_skew(db):
    db.c.insert_many([*map(row, range(20)), row(21, late=4)])
    key = kw.audit_time(db.c, "at")
    db.c.delete_one({"n": 21})
    assert key.refresh(db.c).behind == key.behind


def test_a_known_stray_does_not_make_each_refresh_a_full_audit(db):
    dates = [at(n * 10, PAST) for n in range(100)]
    db.c.insert_many({"_id": make_id(date, 0, "ulid"), "at": date} for date in dates)
    db.c.insert_one({"_id": make_id(dates[5], 0, "ulid")[:-1], "at": PAST})
    key = kw.audit_time(db.c, "at")
    db.command("profile", 2)
    key.refresh(db.c)
    db.command("profile", 0)
    assert db.system.profile.count_documents({"command.pipeline.$sample": {"$exists": True}}) == 0


def test_a_rewrite_allows_for_the_offset(db):
    db.c.insert_many(row(second, late=-7200) for second in range(0, 200, 10))
    assert count_at(db.c, kw.audit_time(db.c, "at"), 7250) == 1


def test_a_run_of_exceptions_that_leaves_the_window_is_read_whole(db):
    db.c.insert_many([row(100), row(500, late=400)])
    first, last = ({"$oid": str(id)} for id in ids(db.c.find()))
    millis = int(at(100, PAST).timestamp() * 1000)
    run = {"first": first, "last": last, "earliest_ms": millis, "latest_ms": millis, "count": 2}
    saved = json.loads(kw.TimeKey("at", "1s").to_json()) | {"exceptions": [run]}
    assert count_at(db.c, kw.TimeKey.from_json(json.dumps(saved)), 100) == 2


def test_merged_exceptions_keep_their_earliest_date(db):
    db.c.insert_many(map(row, range(0, 9000, 3)))
    db.c.insert_many(row(9000 + n, late=MONTH + 2 * n) for n in range(1100))
    key = kw.audit_time(db.c, "at")
    assert len(key.exceptions) < 1100
    for each in key.exceptions:
        if each["count"] > 1:
            assert each["earliest"] < each["latest"]


def test_the_latest_row_can_be_an_exception_with_an_old_id(db):
    db.c.insert_many([*map(row, range(1, 20)), row(0, late=-MONTH)])
    assert numbers(kw.audit_time(db.c, "at").latest(db.c, 2)) == [0, 19]


def test_a_known_exception_cannot_move_to_another_date(db):
    db.c.insert_many([*map(row, range(20)), row(20, late=MONTH)])
    kw.audit_time(db.c, "at").enforce(db.c)
    with pytest.raises(WriteError):
        db.c.update_one({"n": 20}, {"$set": {"at": at(-MONTH / 2, PAST)}})


def test_removing_a_rule_that_is_not_there_writes_nothing(db):
    assert not kw.TimeKey("at", "1s").enforce(db.c, remove=True).applied
    assert db.list_collection_names() == []


def test_a_lax_collection_with_no_rules_of_its_own_is_made_strict(db):
    db.create_collection("c", validationAction="warn")
    kw.TimeKey("at", "1s").enforce(db.c)
    with pytest.raises(WriteError):
        db.c.insert_one(row(0, late=MONTH))


def test_a_filters_own_bound_on_text_is_not_weighed_against_ours():
    window = {"at": {"$gte": PAST}, "_id": {"$gte": "0"}}
    saved = json.loads(kw.TimeKey("at", "1s", kind="ulid").to_json())
    no_rows = {"bins": [], "missing": 0, "string": 0, "other": 0, "array": 0, "date": 0}
    audit = {"follows": True, "estimate": False, "through_ms": 0, "indexes": []}
    audit |= {"settled": no_rows, "unsettled": no_rows}
    saved |= {"version": 2, "audit": audit, "collation_keeps_order": True}
    assert "'$gte': '0'" in str(kw.TimeKey.from_json(json.dumps(saved)).rewrite(window))


def test_the_latest_rows_come_from_a_window_and_not_from_a_scan(db):
    db.c.insert_many(map(row, range(500)))
    db.command("profile", 2)
    assert numbers(kw.TimeKey("at", "1s").latest(db.c, 10)) == list(range(499, 489, -1))
    db.command("profile", 0)
    assert sum(entry.get("docsExamined", 0) for entry in db.system.profile.find()) < 50
