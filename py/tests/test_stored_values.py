"""Stored values pass through unchanged, even those that look like something else or are damaged."""

from datetime import datetime, timezone

import bson
import pytest
from bson import CodecOptions
from bson.raw_bson import RawBSONDocument
from checks import ids, refused
from mixed import numbers
from timed import steady
from walks import Follower, batched, paged

import keywise as kw

PAST = datetime(2024, 1, 1, tzinfo=timezone.utc)


@pytest.fixture
def damaged(db):
    """A collection whose `bio` is not UTF-8, on a client that tolerates it."""
    rows = [row | {"k": row["n"] % 3, "bio": "<~>"} for row in steady(20, start=PAST)]
    db.c.insert_many(RawBSONDocument(bson.encode(row).replace(b"<~>", b"<\xff>")) for row in rows)
    db.c.create_index("k")
    db.c.create_index([("k", "hashed")])
    return db.c.with_options(CodecOptions(unicode_decode_error_handler="replace"))


def test_text_that_is_not_utf8_is_decoded_as_the_driver_would(damaged):
    wanted = list(damaged.find().sort("n"))
    assert wanted[0]["bio"] == "<\ufffd>"
    key = kw.audit_time(damaged, "at")
    for found in (
        paged(damaged, "k", limit=3),
        batched(damaged, kw.split(damaged, 2, "k"), 3),
        batched(damaged, kw.hash_parts("k", 2), 3),
        Follower(key, damaged, limit=6).drain(),
        key.latest(damaged, 20),
    ):
        assert sorted(found, key=lambda row: row["n"]) == wanted


def test_a_strict_client_fails_on_such_text_as_find_does(db, damaged):
    with pytest.raises(bson.InvalidBSON):
        kw.page(db.c, "k")


def test_such_text_cannot_be_a_key(damaged):
    with refused("bad_key_value", "bio"):
        kw.page(damaged, "bio", limit=3)


LOOKALIKES = {
    "date": lambda n: {"$date": f"2024-01-{n + 1:02d}T00:00:00Z"},
    "long": lambda n: {"$numberLong": f"{n:02d}"},
    "oid": lambda n: {"$oid": f"{n:024x}"},
    "nested": lambda n: {"x": [{"$date": n}]},
    "regex": lambda n: {"$regex": f"a{n:02d}", "$options": ""},
    "ref": lambda n: {"$ref": "c", "$id": n},
}


@pytest.mark.parametrize("shape", LOOKALIKES)
def test_a_subdocument_is_never_read_as_extended_json(db, shape):
    db.c.insert_many({"_id": n, "n": n, "k": LOOKALIKES[shape](n)} for n in range(12))
    db.c.insert_many({"_id": n, "n": n, "k": k} for n, k in ((12, PAST), (13, 5), (14, "a")))
    db.c.create_index("k")
    parts = [kw.Part.from_json(part.to_json()) for part in kw.split(db.c, 5, "k")]
    found = [sorted(numbers(part.find(db.c))) for part in parts]
    assert [len(rows) for rows in found] == [3] * 5
    assert sorted(n for rows in found for n in rows) == list(range(15))
    assert [[n for n in range(15) if part.contains(db.c.find_one(n))] for part in parts] == found
    assert sorted(numbers(batched(db.c, parts, 2))) == list(range(15))
    assert ids(paged(db.c, "k", limit=2)) == ids(db.c.find().sort("k"))
