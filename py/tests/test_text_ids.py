"""Ids that are stored as text keep to their times under any collation, and beside other text."""

import random
from datetime import datetime, timezone

import pytest
from checks import cost, ids, refused
from timed import at, make_id
from walks import Follower, batched

import keywise as kw

START = datetime(2024, 1, 1, tzinfo=timezone.utc)
KINDS = [{"kind": "ulid"}, {"kind": "uuid7", "form": "text"}]
ALPHABETS = {"ulid": "0123456789ABCDEFGHJKMNPQRSTVWXYZ", "uuid7": "0123456789abcdef"}
ENGLISH = {"locale": "en", "strength": 2}
COLLATIONS = [
    {"locale": "en", "numericOrdering": True},
    {"locale": "en", "alternate": "shifted"},
    {"locale": "cs"},  # CH is one letter, after H
    {"locale": "da"},  # AA is one letter, after Z
    {"locale": "lt"},  # Y comes before J
    {"locale": "et"},  # Z comes before T
    ENGLISH,
]
SPACING = 0.037

each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind["kind"])
each_collation = pytest.mark.parametrize("collation", COLLATIONS, ids=str)


def rows(kind, count=400, spacing=SPACING):
    r = random.Random(1)
    for n in range(count):
        date = at(n * spacing, START)
        random_end = "".join(r.choices(ALPHABETS[kind["kind"]], k=12))
        yield {"_id": kw.min_id(date, **kind)[:-12] + random_end, "at": date}


def windows():
    r = random.Random(2)
    for n in r.sample(range(400), 25):
        yield {"at": at(n * SPACING, START)}
        yield {"at": {"$gte": at(n * SPACING, START), "$lt": at((n + 10) * SPACING, START)}}
    yield {"at": {"$gte": at(5, START)}}
    yield {"at": {"$lt": at(5, START)}}


@each_kind
@each_collation
def test_a_rewrite_is_exact(db, kind, collation):
    c = db.create_collection("c", collation=collation)
    c.insert_many(rows(kind))
    for key in (kw.TimeKey("at", "0s", **kind), kw.audit_time(c, "at")):
        for window in windows():
            assert c.count_documents(key.rewrite(window)) == c.count_documents(window), window
        assert ids(key.latest(c, 5)) == ids(c.find().sort("at", -1).limit(5))


@each_kind
@each_collation
def test_time_parts_hold_their_own_windows(db, kind, collation):
    c = db.create_collection("c", collation=collation)
    c.insert_many(rows(kind))
    for n, part in enumerate(kw.time_parts(at(1, START), at(13, START), "3s", **kind)):
        window = {"at": {"$gte": at(1 + 3 * n, START), "$lt": at(4 + 3 * n, START)}}
        wanted = sorted(ids(c.find(window)))
        assert sorted(ids(c.find(part.filter))) == wanted
        assert sorted(ids(part.find(c))) == wanted
        assert sorted(ids(batched(c, [part], 30))) == wanted
        assert sorted(ids(filter(part.contains, c.find()))) == wanted


@each_kind
@each_collation
def test_a_tail_is_exact_or_refused(db, kind, collation):
    c = db.create_collection("c", collation=collation)
    follower = Follower(kw.TimeKey("at", "0s", **kind), c, lag="1s", limit=25)
    if collation["locale"] != "en" or "numericOrdering" in collation:
        with refused("ids_do_not_follow", "collation"):
            follower.poll()
        return
    written = list(rows(kind))
    for first in range(0, 400, 40):
        c.insert_many(written[first : first + 40])
        follower.poll()
    assert ids(follower.drain()) == ids(written)


@each_kind
def test_with_no_collation_only_the_windows_ids_are_read(db, kind):
    db.c.insert_many(rows(kind, 3000, spacing=1))
    start, end = at(1000, START), at(1010, START)
    rewritten = kw.TimeKey("at", "1s", **kind).rewrite({"at": {"$gte": start, "$lt": end}})
    (part,) = kw.time_parts(start, end, "10s", **kind)
    for found in (cost(db.c, rewritten), cost(db.c, part.filter, **part.find_options)):
        assert (found.returned, found.keys_examined <= 16, found.docs_examined <= 16) == (10, 1, 1)


@each_kind
def test_an_audit_keeps_the_window_tight_under_a_harmless_collation(db, kind):
    c = db.create_collection("c", collation=ENGLISH)
    c.insert_many(rows(kind, 3000, spacing=1))
    key = kw.TimeKey.from_json(kw.audit_time(c, "at").to_json())
    found = cost(c, key.rewrite({"at": {"$gte": at(1000, START), "$lt": at(1010, START)}}))
    assert (found.returned, found.docs_examined <= 16) == (10, True)


@pytest.mark.parametrize(
    ("kind", "stray"),
    [
        (("ulid",), make_id(at(50, START), 1, "uuid7", "text")),
        (("ulid",), make_id(at(50, START), 1, "ulid").lower()),
        (("ulid",), "01"),
        (("ulid",), "zebra"),
        (("uuid7", "text"), "018cc251-0000-4000-8000-000000000000"),
        (("uuid7", "text"), make_id(at(50, START), 1, "ulid")),
        (("uuid7",), kw.parse('UUID("018cc251-0000-4000-8000-000000000000")')),
        (("objectid",), 7),
        (("objectid",), START),
    ],
    ids=str,
)
def test_a_refresh_finds_an_id_of_another_kind(db, kind, stray):
    dates = [at(n * 10, START) for n in range(100)]
    db.c.insert_many({"_id": make_id(date, n, *kind), "at": date} for n, date in enumerate(dates))
    key = kw.audit_time(db.c, "at")
    db.c.insert_one({"_id": stray, "at": at(505, START)})
    key = key.refresh(db.c)
    for known in (key, key.refresh(db.c)):
        assert db.c.count_documents(known.rewrite({"at": at(505, START)})) == 1
        assert sum(exception["count"] for exception in known.exceptions) == 1
