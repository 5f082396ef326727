"""A rehearsal only reads its source, and leaves the scratch server as it found it."""

import json
import os
import signal
import subprocess
import sys

import pytest
import rehearsals
from applications import aggregate, find
from checks import codes, refused, wait_until
from live_calls import Commands
from pymongo import MongoClient
from rehearsals import creating, user_databases, workload_of

import keywise as kw
from tools import servers

ONLY_READ = {"hello", "buildInfo", "find", "aggregate", "count", "listCollections", "listIndexes"}
ONLY_READ |= {"getMore", "killCursors", "explain"}
WRITING = [
    aggregate("messages", {"$match": {"room": 1}}, {"$out": "rooms"}),
    aggregate("messages", {"$match": {"at": 1}}, {"$merge": {"into": {"db": "mine", "coll": "c"}}}),
    {"delete": "messages", "deletes": [{"q": {"author": 4}, "limit": 0}]},
    {"findAndModify": "messages", "query": {"slug": "m1"}, "remove": True},
]


@pytest.fixture(scope="module")
def server():
    with servers.standalone(*servers.FAIL_POINTS) as server:
        yield server


@pytest.fixture
def scratch(server):
    """It holds another's databases, one with a name such as a rehearsal gives, which must stay."""
    with MongoClient(server.uri) as client:
        for name in ("mine", "keywise_rehearsal_0_0"):
            client[name].c.replace_one({"_id": 1}, {}, upsert=True)
        yield client
        assert user_databases(client) == {"mine", "keywise_rehearsal_0_0"}
        assert list(client.mine.c.find()) == [{"_id": 1}]


def state(servers_with_data, name):
    found = []
    for address in servers_with_data:
        with MongoClient(address, directConnection=True) as client:
            db = client[name]
            indexes = {c: list(db[c].list_indexes()) for c in db.list_collection_names()}
            found.append((db.command("dbHash")["md5"], indexes))
    return found


@pytest.mark.parametrize("topology", ["standalone", "replica set", "cluster"])
def test_the_source_is_only_read(topology, scratch, request):
    commands, options = Commands(), {}
    if topology == "replica set":
        replicas = request.getfixturevalue("replicas")
        uri, options = replicas.uri, {"readPreference": "secondary", "w": 3}
    else:
        uri = request.getfixturevalue("uri" if topology == "standalone" else "cluster_uri")
    with MongoClient(uri, event_listeners=[commands], **options) as client:
        db, holders = client.rehearsed_source, [uri]
        if topology == "cluster":
            client.admin.command("shardCollection", db.messages.full_name, key={"room": "hashed"})
            holders = [shard["host"].partition("/")[2] for shard in client.config.shards.find()]
        elif topology == "replica set":
            holders = [member.uri for member in replicas.members]
        rehearsals.fill(db, 1500)
        before = state(holders, db.name)
        workload = workload_of(db, *rehearsals.commands(2), *WRITING)
        commands.sent.clear()
        change = creating(db.messages, {"room": 1, "at": 1})
        whole, part = (
            kw.rehearse(workload, db, scratch, change, max_documents=most) for most in (None, 500)
        )
        assert {event.command_name for event in commands.sent} <= ONLY_READ
        assert not any(stage in str(commands.sent) for stage in ("$out", "$merge"))
        if topology == "replica set":
            asked = {"{}:{}".format(*event.connection_id) for event in commands.sent}
            assert replicas.primary().host not in asked
        assert state(holders, db.name) == before
        client.drop_database(db)
    assert whole.copied[0].copied == 1500 > part.copied[0].copied
    assert whole.reads.after < whole.reads.before
    assert "not_replayed" not in codes(whole.findings), str(whole)


def rehearse_a_scan(db, scratch, **options):
    db.c.replace_one({"_id": 1}, {}, upsert=True)
    change = creating(db.c, {"a": 1})
    return kw.rehearse(workload_of(db, find("c", {"a": 1})), db, scratch, change, **options)


def test_the_source_under_another_name_is_refused(db, uri, replicas, cluster):
    shard = cluster.client.config.shards.find_one()["host"].partition("/")[2]
    secondary = f"{replicas.secondaries()[0].uri}/?directConnection=true"
    with MongoClient(replicas.uri) as in_set:
        for source, alias in (
            (db, uri.replace("127.0.0.1", "localhost")),
            (db, db.client),
            (in_set.refused, secondary),
            (cluster, f"mongodb://{shard}/?directConnection=true"),
        ):
            with refused("scratch_is_source"):
                rehearse_a_scan(source, alias)


def test_a_scratch_server_with_a_login(db):
    with servers.standalone("--auth") as locked:
        locked.command("createUser", "root", pwd="secret", roles=["root"])
        with MongoClient(f"mongodb://root:secret@{locked.host}") as root:
            roles = ["readWriteAnyDatabase", "dbAdminAnyDatabase"]
            root.admin.command("createUser", "writer", pwd="secret", roles=roles)
            root.admin.command("createUser", "reader", pwd="secret", roles=["readAnyDatabase"])
            assert rehearse_a_scan(db, f"mongodb://writer:secret@{locked.host}").reads.before == 1
            assert user_databases(root) == set()
        for login, words in {
            "": "on the scratch server.*dbAdminAnyDatabase",
            "reader:secret@": "on the scratch server.*dbAdminAnyDatabase",
            "root:secret2@": "on the scratch server.*Authentication failed",
            "root:a/secret@": "percent-encoded",
        }.items():
            with pytest.raises(kw.KeywiseError, match=words) as caught:
                rehearse_a_scan(db, f"mongodb://{login}{locked.host}")
            assert "secret" not in str(caught.value)


@pytest.mark.parametrize("command", ["insert", "explain", "createIndexes"])
def test_it_cleans_up_after_a_lost_connection(db, server, scratch, command):
    with (
        server.fail_point("failCommand", failCommands=[command], closeConnection=True),
        pytest.raises(Exception, match=r"connection|unconfirmed|closed"),
    ):
        rehearse_a_scan(db, server.uri)


@pytest.fixture
def command_line(db, uri, tmp_path):
    db.c.insert_many({"a": n} for n in range(100))
    log = rehearsals.log_file(tmp_path / "log", db, find("c", {"a": 1}))
    (advice := tmp_path / "advice.json").write_text(json.dumps(creating(db.c, {"a": 1})))
    return ["rehearse", str(log), "--uri", uri, "--advice", str(advice)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_it_cleans_up_after_a_signal_or_else_the_next_run_does(
    db, server, scratch, command_line, stop
):
    others = user_databases(scratch)
    slow = {"failCommands": ["explain"], "blockConnection": True, "blockTimeMS": 1500}
    command = [sys.executable, "-m", "keywise", *command_line, "--scratch", server.uri]
    with server.fail_point("failCommand", **slow), subprocess.Popen(command) as process:
        wait_until(
            lambda: any(scratch[name].c.find_one() for name in user_databases(scratch) - others)
        )
        process.send_signal(stop)
    if stop == signal.SIGKILL:
        assert user_databases(scratch) > others
        connections = [
            {"$currentOp": {"idleConnections": True}},
            {"$match": {"appName": "keywise"}},
        ]
        wait_until(lambda: not scratch.admin.aggregate(connections).to_list())
        assert "was killed" in str(rehearse_a_scan(db, scratch))
    else:
        assert process.returncode == 128 + stop


def test_a_rehearsal_leaves_one_that_is_running_alone(db, server, scratch):
    others, inner = user_databases(scratch), []

    def meanwhile(*_):
        if not inner and user_databases(scratch) > others:
            inner.append(rehearse_a_scan(db, server.uri))

    outer = rehearse_a_scan(db, scratch, progress=meanwhile)
    assert outer.reads == inner[0].reads == kw.Reads(1, 0)


def test_with_no_scratch_server_it_starts_one_or_says_how(
    db, command_line, cli, monkeypatch, tmp_path
):
    monkeypatch.setattr("tempfile.tempdir", str(temporary := tmp_path / "temporary"))
    temporary.mkdir()
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "[no_scratch]" in cli(*command_line, status=2)
    with refused("no_scratch"):
        kw.rehearse(workload_of(db, find("c", {"a": 1})), db, None, creating(db.c, {"a": 1}))
    monkeypatch.setenv("PATH", f"{servers.binaries()}{os.pathsep}{tmp_path}")
    assert json.loads(cli(*command_line, "--json", "--check"))["reads"] == {
        "before": 100,
        "after": 2,
    }
    assert list(temporary.iterdir()) == []
