import json
import pickle
import random
from datetime import datetime, timedelta, timezone

import pytest
from bson import ObjectId
from checks import codes, cost, ids, in_async, refused, version
from pymongo.errors import WriteError
from timed import KINDS, at, make_id, steady, untidy

import keywise as kw

PAST = datetime(2024, 5, 1, tzinfo=timezone.utc)


def random_filter(r, seconds, depth=0):
    def date():
        return at(r.choice([r.randrange(seconds * 10) / 10, r.uniform(-50, seconds + 50)]))

    def window():
        start = date()
        end = start + timedelta(seconds=r.uniform(-5, 60))
        return {r.choice(["$gt", "$gte"]): start, r.choice(["$lt", "$lte"]): end}

    if depth < 2 and r.random() < 0.4:
        clauses = [random_filter(r, seconds, depth + 1) for _ in range(r.randint(1, 3))]
        return {r.choice(["$and", "$or", "$or", "$nor"]): clauses}
    return r.choice(
        [{"at": window()}] * 6
        + [
            {"at": date()},
            {"at": {r.choice(["$gt", "$lte", "$ne"]): date()}},
            {"at": {"$in": [date() for _ in range(5)] + r.choice([[], [], [None]])}},
            {"at": {"$not": window()}},
            {"at": None},
            {"n": {"$lt": 20}},
            {"at": window(), "_id": {"$gte": kw.min_id(date())}},
            {"at": {"$gt": at(seconds - 10), "$lt": at(10)}},
        ]
    )


def same_rows(collection, key, filter):
    rewritten = key.rewrite(filter)
    differing = {
        "$or": [{"$and": [filter], "$nor": [rewritten]}, {"$and": [rewritten], "$nor": [filter]}]
    }
    return collection.count_documents(differing) == 0 and (
        collection.count_documents(rewritten) == collection.count_documents(filter)
    )


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_random_rewrites_return_the_same_rows(db, kind):
    db.c.insert_many(untidy(6000, *kind, backfill=1100))
    key, r = kw.audit_time(db.c, "at"), random.Random(2)
    assert (key.kind, key.follows, key.skew <= timedelta(seconds=3)) == (kind[0], True, True)
    key = pickle.loads(pickle.dumps(key))
    for _ in range(12):
        filter = random_filter(r, 600)
        assert same_rows(db.c, key, filter), filter
    newest = db.c.find({"at": {"$type": "date"}}).sort([("at", -1), ("_id", -1)]).limit(30)
    assert ids(key.latest(db.c, 30)) == ids(newest)


def test_a_window_and_the_latest_examine_little(either):
    c = either.c
    c.insert_many(untidy(120_000))
    steps = []
    key = kw.audit_time(c, "at", progress=lambda done, total: steps.append(done))
    assert (len(set(steps)) > 2, steps[-1]) == (True, c.count_documents({}))
    assert set(codes(key.findings)) == {
        "time_exceptions",
        "stray_ids",
        "field_missing",
        "field_not_date",
        "field_is_array",
    }
    for start in (100, 700, 5000, 11_600):
        window = {"at": {"$gte": at(start + 0.05), "$lt": at(start + 300)}}
        spent = cost(c, key.rewrite(window))
        assert spent.returned == c.count_documents(window)
        assert spent.docs_examined <= 1.05 * spent.returned
    if not either.client.is_mongos:
        either.command("profile", 2)
        assert [row["n"] for row in key.latest(c, 20)] == list(range(119_999, 119_979, -1))
        either.command("profile", 0)
        assert sum(entry.get("docsExamined", 0) for entry in either.system.profile.find()) <= 150


def test_a_large_backfill_is_reached_in_runs(db):
    db.c.insert_many(untidy(30_000, backfill=8000))
    key = kw.audit_time(db.c, "at")
    assert len(key.exceptions) <= 1000
    assert all(same_rows(db.c, key, {"at": {"$gte": at(s), "$lt": at(s + 99)}}) for s in (0, 900))
    assert cost(db.c, key.rewrite({"at": {"$gte": at(2000), "$lt": at(2300)}})).docs_examined < 3150


def test_random_ids_do_not_follow_and_the_index_stays(db):
    r = random.Random(3)
    db.c.insert_many({"_id": ObjectId(r.randbytes(12)), "at": at(n, PAST)} for n in range(500))
    db.c.create_index("at")
    key = kw.audit_time(db.c, "at")
    assert codes(key.findings) == ["ids_do_not_follow", "time_index_needed"]
    assert key.rewrite({"at": PAST}) == {"at": PAST}
    assert key.latest(db.c, 1)[0]["at"] == at(499, PAST).replace(tzinfo=None)
    with refused("ids_do_not_follow"):
        key.enforce(db.c)


@pytest.mark.parametrize("hours", [[-5], [1, 2]])
def test_local_time_stored_as_utc_is_recognised(db, hours):
    shift = [timedelta(hours=hours[n * len(hours) // 3000]) for n in range(3000)]
    db.c.insert_many(row | {"at": row["at"] + shift[row["n"]]} for row in steady(3000))
    key = kw.audit_time(db.c, "at")
    assert key.offset in shift or not key.follows
    assert "time_zone_offset" in codes(key.findings) or len(hours) > 1
    assert all(
        same_rows(db.c, key, {"at": {"$gte": at(9) + it, "$lt": at(200) + it}}) for it in set(shift)
    )


def test_an_empty_collection_or_a_misspelt_field_narrows_nothing(db):
    assert not kw.audit_time(db.c, "at").follows
    db.c.insert_many(steady(10))
    assert codes(kw.audit_time(db.c, "ta").findings) == ["ids_do_not_follow", "field_missing"]


def test_a_sample_is_labelled_and_frees_no_index(db):
    db.c.insert_many(steady(2000))
    db.c.create_index("at")
    key = in_async(db, lambda db: kw.aio.audit_time(db.c, "at", sample=100))
    assert (key.estimate, codes(key.findings)) == (True, ["estimate", "time_index_needed"])


def test_a_refresh_reads_only_newer_ids(db):
    db.c.insert_many(steady(20_000, start=PAST))
    db.c.insert_one({"_id": make_id(at(900, PAST), 10**6), "at": at(-500, PAST)})
    saved = kw.audit_time(db.c, "at").to_json()
    db.c.insert_many(steady(1000, start=PAST, first=20_000))
    db.c.insert_many(
        [{"_id": make_id(at(2100, PAST), 10**6), "at": at(-400, PAST)}, {"_id": "x", "at": PAST}]
    )
    db.command("profile", 2)
    key = kw.TimeKey.from_json(saved).refresh(db.c)
    db.command("profile", 0)
    assert sum(entry.get("docsExamined", 0) for entry in db.system.profile.find()) < 4000
    assert db.c.count_documents(key.rewrite({"at": {"$lte": PAST}})) == 4
    assert key == kw.audit_time(db.c, "at")


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_enforce_refuses_what_a_rewrite_would_lose(db, kind):
    theirs = {"n": {"$ne": "no"}}
    db.create_collection("c", validator=theirs).insert_many(untidy(1000, *kind))
    key = kw.audit_time(db.c, "at")
    if kind in (("uuid7", None), ("ulid", "binary")) and version(db) != (8, 0):
        with refused("cannot_enforce", "8.0"):
            key.enforce(db.c)
        return
    assert "collMod" in str(key.enforce(db.c, dry_run=True))
    assert db.c.options()["validator"] == theirs
    assert key.enforce(db.c).validator == key.enforce(db.c).validator
    db.c.update_many({}, {"$set": {"touched": True}})
    db.c.insert_many(steady(8, *kind, first=20_000))
    late = {"_id": make_id(at(5000), 1, *kind), "at": at(4990)}
    for bad in (late, late | {"at": [at(5000)]}, {"_id": "new", "at": at(1)}, {"n": "no"}):
        with pytest.raises(WriteError):
            db.c.insert_one(bad)
    key.enforce(db.c, remove=True)
    assert db.c.options()["validator"] == theirs
    db.c.insert_one(late)


def test_enforce_does_not_pretend_under_a_lax_validator(db):
    key = kw.TimeKey("at", "5s")
    db.create_collection("lax", validator={"n": 1}, validationAction="warn")
    with refused("cannot_enforce", "warn"):
        key.enforce(db.lax)
    key.enforce(db.new, required=True)
    with pytest.raises(WriteError):
        db.new.insert_one({})


@pytest.mark.parametrize("kind", KINDS[:4:3], ids=str)
@pytest.mark.parametrize(
    "start", [PAST, datetime.now(timezone.utc) + timedelta(days=1)], ids=["past", "future"]
)
def test_tail_misses_and_repeats_nothing(db, kind, start):
    key, r = kw.TimeKey("at", "3s", kind=kind[0]), random.Random(4)
    rows, seen, token = list(steady(1500, *kind, start=start)), [], None
    while len(seen) < 1500:
        size = r.randint(1, 60)
        arriving, rows = rows[:size], rows[size:]
        if arriving:
            db.c.insert_many(arriving)
        batch = key.tail(db.c, after=token, limit=r.choice([7, 100]))
        assert batch.documents or rows
        seen, token = seen + [row["n"] for row in batch.documents], batch.token
    assert sorted(seen) == list(range(1500))
    assert key.tail(db.c, after=token).documents == []
    assert len(token) < 5000 or start != PAST
    with refused("bad_token"):
        key.tail(db.c, after=token, where={"n": 1})


def test_naive_datetimes_in_a_filter_are_utc_and_stay_naive():
    naive = datetime(2024, 3, 10, 0, 0, 5)
    rewritten = kw.TimeKey("at", timedelta(seconds=5)).rewrite({"at": {"$gte": naive}})
    assert rewritten == {"at": {"$gte": naive}, "_id": {"$gte": ObjectId("65ecf800" + "0" * 16)}}


def test_the_audit_command_judges_each_index(db, uri, cli, tmp_path):
    db.c.insert_many(steady(2000, start=PAST))
    db.c.create_index("at")
    audit = ("time", "audit", db.c.full_name, "at", "--uri", uri)
    printed = cli(*audit, "--save", tmp_path / "key.json")
    assert all(words in printed for words in ("█", "at_1 can go", "kB", "covered counts", "TTL"))
    assert "exists" in cli(*audit, "--save", tmp_path / "key.json", status=2)
    db.c.create_index([("at", -1)], expireAfterSeconds=2**30)
    report = json.loads(cli(*audit, "--json", "--refresh", tmp_path / "key.json"))
    verdicts = {finding["index"]: finding["code"] for finding in report["findings"]}
    assert verdicts == {"at_1": "time_index_replaceable", "at_-1": "time_index_needed"}
