"""Pages, batches and tails give each committed row once, through elections and under lag."""

import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime, timezone

import mixed
import pytest
from checks import wait_until
from live_calls import Commands
from mixed import numbers
from pymongo import MongoClient, ReadPreference, WriteConcern
from pymongo.errors import ConnectionFailure, WriteConcernError
from pymongo.read_concern import ReadConcern
from timed import at, make_id
from walks import Follower, batched, paged

import keywise as kw

PAST = datetime(2024, 1, 1, tzinfo=timezone.utc)
KEY = kw.TimeKey("at", "1s")
MAJORITY = {"read_concern": ReadConcern("majority")}
ANY_SECONDARY = {"read_preference": ReadPreference.SECONDARY_PREFERRED}


@pytest.fixture
def c(replicas):
    """A collection whose writes wait for all three members."""
    # So wide a window has reads go to either secondary, however slowly one has answered.
    options = {"w": 3, "localThresholdMS": 60_000, "heartbeatFrequencyMS": 500}
    with MongoClient(replicas.uri, **options) as client:
        yield client[f"test_{uuid.uuid4().hex[:12]}"].create_collection("c")


def row(n, made):
    return {"_id": make_id(made, n), "at": made, "n": n}


def every_second(numbers):
    return [row(n, at(n, PAST)) for n in numbers]


def clock(collection):
    return collection.database.command("hello")["localTime"].replace(tzinfo=timezone.utc)


def poll_until_seen(follower, n):
    wait_until(lambda: n in numbers(follower.drain()))


class Elector(Commands):
    """Replaces the primary just as a chosen `find` leaves for it."""

    def __init__(self, replicas, position):
        super().__init__()
        self.replicas, self.finds_left = replicas, position

    def started(self, event):
        if event.command_name == "find":
            self.finds_left -= 1
            if self.finds_left == 0:
                self.replicas.elect_another()


@pytest.mark.parametrize("reader", ["page", "batches"])
def test_a_read_goes_on_after_the_primary_steps_down(replicas, c, reader):
    c.create_index("a")
    c.insert_many(mixed.documents(random.Random(1), 120))
    parts, elector = kw.split(c, 2, "a"), Elector(replicas, position=6)
    with MongoClient(replicas.uri, event_listeners=[elector]) as client:
        committed = client[c.database.name].c.with_options(**MAJORITY)
        rows = paged(committed, "a", limit=9) if reader == "page" else batched(committed, parts, 9)
    assert elector.finds_left < 0
    assert sorted(numbers(rows)) == list(range(120))


@contextmanager
def writing(collection):
    """Inserts rows from another thread, and gives the list of those that are committed."""
    written, stop = [], threading.Event()
    collection = collection.with_options(write_concern=WriteConcern("majority"))

    def commits(document):
        # PyMongo tries a write only twice, and an election can fail both.
        with suppress(ConnectionFailure, WriteConcernError):
            return collection.replace_one({"_id": document["_id"]}, document, upsert=True)

    def write():
        while not stop.is_set():
            # Ids a second apart move the floor at each poll, however fast the machine is.
            wait_until(lambda: commits(*every_second([len(written)])))
            written.append(len(written))

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            yield written
        finally:
            stop.set()
        writer.result()


def test_tails_follow_a_writer_through_elections(replicas, c):
    followers = [
        Follower(KEY, c.with_options(**options), limit=200)
        for options in (MAJORITY, MAJORITY | ANY_SECONDARY)
    ]

    def poll_until(holds):
        def after_a_poll():
            for follower in followers:
                follower.poll()
            return holds()

        wait_until(after_a_poll)

    def poll_for(count):
        poll_until(lambda: all(len(follower.rows) >= count for follower in followers))

    with writing(c) as written, ThreadPoolExecutor() as pool:
        for _ in range(2):
            poll_for(len(written) + 15)
            election = pool.submit(replicas.elect_another)
            poll_until(election.done)
            election.result()
        poll_for(len(written) + 15)
    poll_for(len(written))
    for follower in followers:
        assert sorted(numbers(follower.drain())) == written


def test_an_id_that_waited_out_an_election_is_not_lost(replicas, c):
    follower = Follower(KEY, c.with_options(**MAJORITY), lag="1s")
    follower.poll()

    def insert_at(n, made):
        wait_until(lambda: clock(c) >= at(1, made))
        c.insert_one(row(n, made))
        poll_until_seen(follower, n)

    # A new tail is as careful as one that has seen an election, until a few seconds have passed.
    start = at(3, clock(c))
    insert_at(0, start)
    stalled = row(1, start)
    wait_until(lambda: clock(c) >= at(4, start))
    replicas.elect_another()
    insert_at(2, at(4, start))
    follower.drain()
    c.insert_one(stalled)
    wait_until(lambda: follower.collection.find_one({"n": 1}))
    assert numbers(follower.drain()) == [0, 2, 1]


@pytest.mark.parametrize("lagging", [1, 2])
def test_a_tail_waits_for_members_that_lag(replicas, c, lagging):
    readers = (MAJORITY, ANY_SECONDARY, {"read_preference": ReadPreference.NEAREST})
    followers = [Follower(KEY, c.with_options(**options)) for options in readers]
    c.insert_many(every_second(range(10)))
    with replicas.lagging(lagging):
        # Each read of a poll picks its own member, so many polls meet every order of them.
        for first in range(10, 250, 10):
            rows = every_second(range(first, first + 10))
            c.with_options(write_concern=WriteConcern(w=3 - lagging)).insert_many(rows)
            for follower in followers:
                follower.poll()
        if lagging == 2:
            assert [numbers(follower.rows) for follower in followers[:2]] == [[*range(10)]] * 2
    c.insert_many(every_second([250]))
    for follower in followers:
        poll_until_seen(follower, 250)
        assert sorted(numbers(follower.drain())) == list(range(251))


def test_a_transactions_own_write_does_not_settle_what_its_snapshot_lacks(c):
    c.insert_many(every_second(range(10)))
    follower = Follower(KEY, c)
    with c.database.client.start_session() as session, session.start_transaction():
        c.insert_many(every_second([100]), session=session)
        c.insert_many(every_second(range(10, 20)))
        follower.options["session"] = session
        assert numbers(follower.drain()) == [*range(10), 100]
    del follower.options["session"]
    assert sorted(numbers(follower.drain())) == [*range(20), 100]


@pytest.mark.parametrize("options", [{}, MAJORITY, ANY_SECONDARY], ids=["local", "majority", "any"])
def test_a_tail_through_mongos_allows_for_an_election_on_a_shard(cluster, options):
    c, r = mixed.shard_by_n(cluster.c), random.Random(1)
    follower = Follower(KEY, c.with_options(**options), limit=16)
    arrivals = sorted(range(300), key=lambda n: n + r.uniform(0, 29))
    for first in range(0, 300, 15):
        c.insert_many(every_second(arrivals[first : first + 15]))
        follower.poll()
    assert sorted(numbers(follower.drain())) == list(range(300))
    assert len(follower.token) < 1000
