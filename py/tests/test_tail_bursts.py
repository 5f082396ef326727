"""A tail through very many ids of one moment: its reads are linear, and its token shrinks again."""

import random
from datetime import datetime, timezone

import pytest
from bson import ObjectId
from checks import ids, wait_until
from walks import Follower

import keywise as kw

BURST = 100_000
SECOND = int(datetime(2024, 1, 1, tzinfo=timezone.utc).timestamp())
KEY = kw.TimeKey("at", "1s")
SHORT_TOKEN = 300


def object_id(second, rest):
    return ObjectId(f"{second:08x}{rest:016x}")


def keys_read(db):
    return db.command("serverStatus")["metrics"]["queryExecutor"]["scanned"]


def test_consecutive_ids_never_make_the_token_long(own_db):
    written = [object_id(SECOND, n) for n in range(BURST)]
    own_db.c.insert_many({"_id": id} for id in written)
    follower, before = Follower(KEY, own_db.c, limit=5000), keys_read(own_db)
    while follower.poll():
        assert len(follower.token) < SHORT_TOKEN
    assert ids(follower.rows) == written
    assert keys_read(own_db) - before < 2 * BURST


def test_random_ids_are_read_in_linear_time_and_then_forgotten(own_db):
    r = random.Random(1)
    written = sorted(object_id(SECOND, r.getrandbits(64)) for _ in range(BURST))
    late = written.pop(10)
    own_db.c.insert_many({"_id": id} for id in written)
    follower, before = Follower(KEY, own_db.c, limit=10_000, lag="1h"), keys_read(own_db)
    follower.poll()
    own_db.c.insert_one({"_id": late})
    assert sorted(ids(follower.drain())) == sorted([*written, late])
    assert keys_read(own_db) - before < 4 * BURST

    follower.options["lag"] = "1s"
    wait_until(lambda: follower.poll() or len(follower.token) < SHORT_TOKEN)
    own_db.c.insert_one({"_id": object_id(SECOND + 1, 0)})
    assert len(follower.drain()) == BURST + 1


@pytest.mark.parametrize("seed", range(3))
def test_writers_that_count_and_take_turns_lose_nothing(db, seed):
    r = random.Random(seed)
    counters = [writer << 24 for writer in range(4)]
    follower, written = Follower(KEY, db.c, limit=r.choice([150, 400])), []
    for turn in range(40):
        writer, length = r.randrange(4), r.choice([1, 30, 63, 64, 65, 300])
        second = SECOND + turn // 3 - r.randrange(4)
        burst = [object_id(second, counters[writer] + n) for n in range(length)]
        counters[writer] += length + r.randrange(2)
        db.c.insert_many({"_id": id} for id in burst)
        written += burst
        follower.poll()
    assert sorted(ids(follower.drain())) == sorted(written)
