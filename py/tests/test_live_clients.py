"""Every live call on each kind of client: strict, with a session, and with a failing connection."""

import uuid
from contextlib import asynccontextmanager, contextmanager

import pymongo.common
import pytest
from live_calls import CALLS, ROWS, Commands, done, each, fill, profile_a_query
from pymongo import MongoClient
from pymongo.errors import AutoReconnect
from pymongo.server_api import ServerApi

import keywise as kw

STRICT = ServerApi("1", strict=True)
WRITES = {"collMod", "createIndexes", "update"}


@contextmanager
def filled(uri):
    with MongoClient(uri) as client:
        database = client[f"live_{uuid.uuid4().hex[:12]}"]
        fill(database)
        yield database
        client.drop_database(database)


@pytest.fixture(scope="module")
def db(own_server):
    with filled(own_server.uri) as database:
        profile_a_query(database)
        yield database


@pytest.fixture(scope="module")
def cluster(cluster_uri):
    with filled(cluster_uri) as database:
        yield database


@each(CALLS)
def test_under_the_strict_stable_api(own_server, db, call, flavour):
    assert call.on(own_server.uri, db, flavour, server_api=STRICT) == call.expected(ROWS)


@each([call for call in CALLS if call.name != "Workload.from_profiler"])
def test_under_the_strict_stable_api_through_mongos(cluster_uri, cluster, call, flavour):
    assert call.on(cluster_uri, cluster, flavour, server_api=STRICT) == call.expected(ROWS)


@each(CALLS)
def test_every_command_is_in_the_session(own_server, db, call, flavour):
    commands = Commands()

    @asynccontextmanager
    async def in_session(caller):
        caller.session = caller.db.client.start_session()
        # Once the session has an id, a command without the session would get another.
        session_id = caller.session.session_id
        yield
        assert {event.command["lsid"]["id"] for event in commands.sent} == {session_id["id"]}
        await done(caller.session.end_session())

    found = call.on(own_server.uri, db, flavour, around=in_session, event_listeners=[commands])
    assert found == call.expected(ROWS)


class Dropper(Commands):
    """Has the server close the connection on the command at one position."""

    def __init__(self, admin, position):
        super().__init__()
        self.admin, self.position = admin, position
        self.app = uuid.uuid4().hex

    def started(self, event):
        if len(self.sent) == self.position and event.command_name != "endSessions":
            drop = {"failCommands": [event.command_name], "closeConnection": True}
            data = drop | {"appName": self.app}
            self.admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=data)
        super().started(event)


@pytest.fixture
def dropping_each_read(own_server, db, monkeypatch):
    """Gives the outcomes of a call whose connection is dropped at each of its reads in turn."""
    # PyMongo would wait half a second before it looks for the server again.
    monkeypatch.setattr(pymongo.common, "MIN_HEARTBEAT_INTERVAL", 0.002)

    def outcome(call, flavour, position, options):
        # The drop of a `hello` can hit the client's monitor, and then the call has not met it.
        for _ in range(20):
            dropper = Dropper(db.client.admin, position)
            try:
                found = call.on(
                    own_server.uri,
                    db,
                    flavour,
                    appName=dropper.app,
                    event_listeners=[dropper],
                    serverMonitoringMode="poll",
                    **options,
                )
            except (AutoReconnect, kw.KeywiseError) as error:
                found = error
            if dropper.sent[position:] and dropper.sent[position].command_name in dropper.failures:
                return found
        pytest.fail(f"command {position} was never dropped")

    def run(call, flavour, **options):
        commands = Commands()
        call.on(own_server.uri, db, flavour, event_listeners=[commands])
        for position, event in enumerate(commands.sent):
            if event.command_name not in WRITES:
                yield event.command_name, outcome(call, flavour, position, options)

    yield run
    db.client.admin.command("configureFailPoint", "failCommand", mode="off")


@each(CALLS)
def test_a_dropped_read_is_tried_again(dropping_each_read, call, flavour):
    for command, found in dropping_each_read(call, flavour):
        assert found == call.expected(ROWS), command


@each(CALLS)
def test_with_no_retries_a_dropped_read_is_pymongos_own_error(dropping_each_read, call, flavour):
    for command, found in dropping_each_read(call, flavour, retryReads=False):
        assert type(found) is AutoReconnect, (command, found)
