"""`apply` never takes an unfinished index for a built one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from checks import codes, refused
from disruptions import builds_held, indexes, is_running, model, names, scratch, wait_until
from pymongo import MongoClient
from pymongo.errors import DuplicateKeyError
from pymongo.server_api import ServerApi

import keywise as kw
from tools import servers

STRICT = ServerApi("1", strict=True)


@pytest.fixture(scope="module")
def replicas():
    with servers.replica_set() as replicas:
        yield replicas


@pytest.fixture
def db(replicas):
    with scratch(replicas) as database:
        database.c.create_index("a", unique=True)
        database.c.insert_one({"a": 1, "b": 1})
        yield database


@pytest.fixture
def killed_apply(replicas, db, tmp_path):
    """Kills `apply --drop` during its first build, which stays unfinished inside the block."""

    @contextmanager
    def run(wanted):
        wanted.save(tmp_path / "m.toml")
        command = [sys.executable, "-m", "keywise", "apply", tmp_path / "m.toml", db.name]
        with builds_held(db) as wait_until_held:
            with subprocess.Popen([*command, "--uri", replicas.uri, "--drop", "--yes"]) as process:
                try:
                    wait_until_held()
                finally:
                    process.kill()
            yield

    return run


@pytest.fixture
def again(replicas, db):
    """Starts a second `apply`, and gives its future once it waits for a build or has ended."""

    def apply(wanted, api):
        with MongoClient(replicas.uri, appname=db.name, server_api=api) as client:
            return kw.apply(client[db.name], wanted, drop=True)

    def start(wanted, api=None):
        future = pool.submit(apply, wanted, api)
        wait_until(lambda: future.done() or is_running(db, db.name, "createIndexes"))
        return future

    with ThreadPoolExecutor() as pool:
        yield start


def assert_unique(collection):
    with pytest.raises(DuplicateKeyError):
        collection.insert_one({"a": 1, "b": 1})


def unique(fields, option=""):
    return indexes(f"{{ fields = {list(fields)}, unique = true{option} }}")


@pytest.mark.parametrize(
    ("wanted", "api"),
    [
        pytest.param(unique("ab"), None, id="plain"),
        pytest.param(unique("ab"), STRICT, id="strict"),
        pytest.param(unique("ab", ", hidden = true"), None, id="hidden"),
        pytest.param(unique("ab", ", hidden = true"), STRICT, id="hidden, strict"),
        pytest.param(unique("ab", ", sparse = true"), None, id="sparse"),
        pytest.param(unique("ab", ", sparse = true"), STRICT, id="sparse, strict"),
        pytest.param(unique("a", ", partial = { b = 1 }"), None, id="stand-in"),
        pytest.param(
            unique("a", ", partial = { b = 1 }, hidden = true"),
            STRICT,
            id="hidden stand-in, strict",
        ),
    ],
)
def test_a_second_run_waits_for_the_build(replicas, db, killed_apply, again, wanted, api):
    with killed_apply(wanted):
        with MongoClient(replicas.uri, server_api=api) as client:
            changes = kw.diff(client[db.name], wanted)
        second = again(changes, api)
        assert not second.done() and "a_1" in names(db.c)
        assert_unique(db.c)
        assert changes and codes(changes.findings) == ["index_building"]
    second.result()
    assert names(db.c) == [wanted["c"].indexes[0]["name"]] and not kw.diff(db, wanted)
    assert_unique(db.c)


def test_steps_that_were_reviewed_before_the_kill_still_hold(db, killed_apply, again):
    wanted = unique("ab", ', collation = { strength = 2, locale = "fr" }, partial = { b = 1 }')
    changes = kw.diff(db, wanted)
    with killed_apply(wanted):
        second = again(changes)
    second.result()
    assert names(db.c) == ["a_1_b_1"]


def test_a_strict_client_drops_nothing_when_a_sparse_build_fails(db, killed_apply, again):
    db.c.insert_one({"a": 2, "b": 1})
    wanted = unique("b", ", sparse = true")
    with killed_apply(wanted):
        second = again(wanted, STRICT)
    with pytest.raises(kw.KeywiseError, match="nothing was changed"):
        second.result()
    assert names(db.c) == ["a_1"]


@pytest.mark.parametrize("api", [None, STRICT], ids=["plain", "strict"])
def test_the_old_index_stays_when_the_build_fails(db, killed_apply, again, api):
    db.c.insert_one({"a": 2, "b": 1})
    wanted = unique("b", ", hidden = true")
    with killed_apply(wanted):
        second = again(wanted, api)
    with refused("duplicate_keys", "b_1 cannot be unique"):
        second.result()
    assert names(db.c) == ["a_1"]


def test_duplicates_are_told_of_the_index_and_not_of_its_stand_in(db):
    db.c.create_index("b", name="mine")
    db.c.insert_one({"a": 2, "b": 1})
    wanted = unique("b", ', sparse = true, name = "mine"')
    said = "mine cannot be unique: 1 of its keys have duplicates, such as { b: 1 }"
    assert [finding.message for finding in kw.diff(db, wanted).findings] == [said]
    with refused("duplicate_keys", said):
        kw.apply(db, wanted, drop=True)


def on_two_shards(cluster):
    """Shards `c` by `a`, with the negative values on s1 and the rest on s2."""
    admin, name = cluster.client.admin, cluster.c.full_name
    admin.command("enableSharding", cluster.name, primaryShard="s1")
    cluster.c.create_index("a")
    admin.command("shardCollection", name, key={"a": 1})
    admin.command("split", name, middle={"a": 0})
    admin.command("moveChunk", name, find={"a": 0}, to="s2")


def shard(cluster, name):
    host = cluster.client.config.shards.find_one(name)["host"].partition("/")[2]
    return MongoClient(host, directConnection=True)


@pytest.mark.parametrize(
    ("lacking", "stored", "api"),
    [("s1", [-1, 1], None), ("s2", [-1, 1], None), ("s2", [-1, 1], STRICT), ("s2", [-1], None)],
    ids=["first", "second", "strict", "empty"],
)
def test_an_index_on_one_shard_is_finished_first(cluster, cluster_uri, lacking, stored, api):
    on_two_shards(cluster)
    cluster.c.insert_many({"a": a} for a in stored)
    cluster.c.create_index(["a", "b"], unique=True)
    cluster.c.create_index(["a", "b", "c"], unique=True)
    wanted = model('shard_key = ["a"]\nindexes = [{ fields = ["a"] }]\nkeys = [["a", "b", "c"]]')
    with shard(cluster, lacking) as member, MongoClient(cluster_uri, server_api=api) as client:
        member[cluster.name].c.drop_index("a_1_b_1_c_1")
        changes = kw.diff(client[cluster.name], wanted)
        kw.apply(client[cluster.name], changes, drop=True)
        assert names(member[cluster.name].c) == ["a_1", "a_1_b_1_c_1"]
    if len(stored) == 2:
        assert [step.action for step in changes] == ["create", "drop"]


def test_a_build_that_fails_on_one_shard_is_not_called_no_change(cluster):
    on_two_shards(cluster)
    cluster.c.insert_many({"a": a} for a in [-1, 1, 1])
    wanted = model('shard_key = ["a"]\nkeys = [["a", "b"]]')
    for _ in range(2):
        with refused("duplicate_keys", "some shards"):
            kw.apply(cluster, wanted, drop=True)
        assert "a_1" in names(cluster.c)
