"""Every live call on a replica set: in transactions, on secondaries, and while members lag."""

from contextlib import asynccontextmanager

import pytest
from checks import refused
from live_calls import CALLS, LATER, ROWS, Commands, done, each, fill, profile_a_query
from pymongo import MongoClient, WriteConcern

READERS = [call for call in CALLS if not call.writes]
WRITERS = [call for call in CALLS if call.writes]


@pytest.fixture(scope="module")
def db(replicas):
    with MongoClient(replicas.uri, w=3) as client:
        fill(client.live)
        for member in replicas.members:
            with MongoClient(member.uri, directConnection=True) as direct:
                profile_a_query(direct.live)
        yield client.live


@asynccontextmanager
async def in_transaction(caller):
    """Inserts the later rows, and afterwards checks that the transaction still holds them."""
    session = caller.session = caller.db.client.start_session()
    await done(session.start_transaction())
    await done(caller.db.c.insert_many(LATER, session=session))
    try:
        yield
    finally:
        count = await done(caller.db.c.count_documents({}, session=session))
        await done(session.end_session())
        assert count == len(ROWS + LATER)


@each(READERS)
def test_a_reader_sees_its_transactions_writes(replicas, db, call, flavour):
    assert call.on(replicas.uri, db, flavour, around=in_transaction) == call.expected(ROWS + LATER)


@each(WRITERS)
def test_a_writer_refuses_a_transaction_and_leaves_it_usable(replicas, db, call, flavour):
    with refused("in_transaction"):
        call.on(replicas.uri, db, flavour, around=in_transaction)


@pytest.fixture
def in_snapshot(db):
    """Takes a snapshot, and then has another client insert the later rows."""

    @asynccontextmanager
    async def around(caller):
        caller.session = caller.db.client.start_session(snapshot=True)
        await done(caller.db.c.find_one(session=caller.session))
        db.c.insert_many(LATER)
        yield

    yield around
    db.c.delete_many({"n": {"$gte": len(ROWS)}})


@each(READERS)
def test_a_reader_keeps_to_its_snapshot(replicas, db, in_snapshot, call, flavour):
    assert call.on(replicas.uri, db, flavour, around=in_snapshot) == call.expected(ROWS)


@each(WRITERS)
def test_a_writer_refuses_a_snapshot(replicas, db, in_snapshot, call, flavour):
    with refused("in_transaction"):
        call.on(replicas.uri, db, flavour, around=in_snapshot)


@pytest.fixture(scope="module")
def primary(replicas):
    return replicas.primary().host


@each(CALLS)
def test_only_a_writer_overrides_the_read_preference(replicas, db, primary, call, flavour):
    commands = Commands()
    options = {"readPreference": "secondary", "event_listeners": [commands]}
    assert call.on(replicas.uri, db, flavour, **options) == call.expected(ROWS)
    on_primary = {"{}:{}".format(*event.connection_id) == primary for event in commands.sent}
    # A diff is what `apply` acts on, so it too is the primary's view.
    wanted = {call.writes or call.name == "diff"}
    # A tail by date asks the primary what the secondary lacks. Advice asks every member.
    assert on_primary == ({True, False} if call.name in ("tail", "advise") else wanted)


class TestWhileBothSecondariesLag:
    @pytest.fixture(scope="class")
    @staticmethod
    def ahead(replicas, db):
        """The database, in which only the primary has the later rows."""
        ahead = db.with_options(write_concern=WriteConcern(w=1))
        # A write that all three have leaves nothing earlier on its way to a secondary.
        db.c.update_one({}, {"$inc": {"touched": 1}})
        with replicas.lagging(2):
            ahead.c.insert_many(LATER)
            yield ahead
        db.c.delete_many({"n": {"$gte": len(ROWS)}})

    @each(CALLS)
    @pytest.mark.parametrize(
        "option", [{"readConcernLevel": "majority"}, {"readPreference": "secondary"}], ids=str
    )
    def test_only_a_writer_sees_what_can_roll_back(self, replicas, ahead, option, call, flavour):
        visible = ROWS + LATER if call.writes else ROWS
        assert call.on(replicas.uri, ahead, flavour, w=1, **option) == call.expected(visible)
