"""Jobs that write rest on the primary's view, and say so when a write's outcome is unknown."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from checks import refused
from disruptions import (
    builds_held,
    fail_point,
    indexes,
    lagging,
    model,
    names,
    primary,
    scratch,
    wait_until,
)
from pymongo import MongoClient, WriteConcern
from pymongo.errors import ConnectionFailure

import keywise as kw
from tools import servers

DERIVED = model('derived = [{ field = "lower", lower = "email" }]')
NO_INDEXES = model("")
KEY = kw.TimeKey("at", timedelta(seconds=5))
IMPATIENT = "&w=3&wTimeoutMS=100"

WRITES = {
    "dropIndexes": lambda db: kw.apply(db, NO_INDEXES, drop=True),
    "collMod": lambda db: KEY.enforce(db.c),
    "update": lambda db: kw.backfill(db, DERIVED),
}
"""Each job, under the name of the command that it writes with."""


@pytest.fixture(scope="module")
def replicas():
    with servers.replica_set() as replicas:
        yield replicas


@pytest.fixture
def db(replicas):
    with scratch(replicas) as database:
        database.c.create_index("old")
        database.c.insert_many({"_id": n, "email": f"A{n}"} for n in range(10))
        yield database


@pytest.fixture
def connect(replicas, db):
    """The test's database on another client, whose commands `failing` can single out."""

    @contextmanager
    def connected(options=""):
        with MongoClient(replicas.uri + options, appname=db.name) as client:
            yield client[db.name]

    return connected


def failing(db, command, mode="alwaysOn", application=None, **how):
    data = {"failCommands": [command], "appName": application or db.name}
    return fail_point(primary(db), "failCommand", mode, **data, **how)


def unconfirmed(write, *arguments, **options):
    with pytest.raises(kw.KeywiseError) as caught:
        write(*arguments, **options)
    error = caught.value
    assert error.code == "unconfirmed" and "nothing was changed" not in str(error).lower(), error
    return error


def validator(db):
    return db.c.options().get("validator", {})


def test_writes_that_too_few_members_have_are_unconfirmed(db, connect):
    with lagging(db), connect(IMPATIENT) as impatient:
        for command, write in WRITES.items():
            error = unconfirmed(write, impatient)
            assert (command in str(error), error.server_code, error.finished) == (True, 64, [])
    assert names(db.c) == [] and validator(db)
    assert db.c.count_documents({"lower": None}) == 0


def test_the_steps_before_an_unconfirmed_one_are_listed(db, connect):
    unmet = {"code": 64, "errmsg": "waiting for replication timed out"}
    with failing(db, "dropIndexes", writeConcernError=unmet), connect() as other:
        error = unconfirmed(kw.apply, other, indexes('{ fields = ["new"] }'), drop=True)
    assert error.finished == ["c: create new_1 on { new: 1 }"]
    assert error.finished[0] in str(error) and "drop old_1" in str(error)


def test_a_broken_connection_is_pymongos_failure_too(db, connect):
    for command, write in WRITES.items():
        with connect() as other:
            with failing(db, command, closeConnection=True):
                error = unconfirmed(write, other)
            write(other)
        copy = pickle.loads(pickle.dumps(error))
        assert isinstance(error, ConnectionFailure) and isinstance(copy, ConnectionFailure)
        assert (copy.code, copy.finished, str(copy)) == (error.code, error.finished, str(error))
    assert names(db.c) == [] and validator(db)


def test_a_backfill_goes_on_from_before_an_unconfirmed_batch(db, connect):
    tokens = []
    with failing(db, "update", {"skip": 1}, errorCode=189), connect() as other:
        error = unconfirmed(kw.backfill, other, DERIVED, batch=4, checkpoint=tokens.append)
    assert "4 documents done" in str(error)
    assert kw.backfill(db, DERIVED, resume=tokens[-1]).updated == 6


def test_a_conversion_that_cannot_be_undone_is_not_called_no_change(db, connect):
    wanted = indexes('{ fields = ["old"], unique = true }')
    with connect() as other:
        with failing(db, "collMod", errorCode=13), refused("server_refused", "nothing was changed"):
            kw.apply(other, wanted)
        with refused("duplicate_keys", "nothing was changed"):
            kw.apply(other, wanted)
        assert not db.c.index_information()["old_1"].get("prepareUnique")
        says = "old_1 may still refuse new duplicates"
        with failing(db, "collMod", {"skip": 1}, errorCode=13), refused("server_refused", says):
            kw.apply(other, wanted)
    assert db.c.index_information()["old_1"]["prepareUnique"]


def test_the_commands_say_what_is_unconfirmed(replicas, db, cli, tmp_path):
    NO_INDEXES.save(tmp_path / "none.toml")
    DERIVED.save(tmp_path / "derived.toml")
    commands = {
        "dropIndexes": ("apply", tmp_path / "none.toml", db.name, "--drop", "--yes"),
        "update": ("backfill", tmp_path / "derived.toml", db.name),
    }
    said = []
    for command, words in commands.items():
        with failing(db, command, application="keywise", closeConnection=True):
            said.append(cli(*words, "--uri", replicas.uri, status=2))
    with lagging(db):
        for words in commands.values():
            said.append(cli(*words, "--uri", replicas.uri + IMPATIENT, status=2))
            assert "[unconfirmed]" in said[-1]
    for text in said:
        assert "is unconfirmed" in text and "nothing was changed" not in text.lower()


def test_jobs_that_write_read_from_the_primary(db, connect):
    rule = {"email": {"$type": "string"}}
    ahead = db.with_options(write_concern=WriteConcern(w=1))
    with lagging(db), connect("&w=1&readPreference=secondaryPreferred") as reader:
        ahead.command("collMod", "c", validator=rule, writeConcern={"w": 1})
        ahead.c.insert_many({"_id": n, "email": f"A{n}"} for n in range(10, 25))
        ahead.c.drop_index("old_1")
        wait_until(lambda: reader.c.count_documents({}) == 10)
        KEY.enforce(reader.c)
        assert kw.backfill(reader, DERIVED, batch=10).updated == 25
        assert kw.diff(reader, NO_INDEXES).steps == []
    assert json.dumps(rule)[1:-1] in json.dumps(validator(db), default=str)


def test_a_step_down_leaves_a_build_unconfirmed_and_the_old_index_in_place(db, connect):
    wanted, first = indexes('{ fields = ["old", "new"] }'), primary(db)
    with connect() as other, ThreadPoolExecutor() as pool:
        with builds_held(db) as wait_until_held:
            applying = pool.submit(kw.apply, other, wanted, drop=True)
            wait_until_held()
            db.client.admin.command("replSetStepDown", 120, secondaryCatchUpPeriodSecs=100)
            error = unconfirmed(applying.result)
        assert error.finished == [] and isinstance(error, ConnectionFailure)
        wait_until(lambda: primary(db) != first)
        assert "old_1" in names(db.c)
        kw.apply(other, wanted, drop=True)
    assert names(db.c) == ["old_1_new_1"]
