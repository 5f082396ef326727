"""Servers that die, refuse or are not there, and users who interrupt."""

import json
import signal
import subprocess
import sys
import time

import pytest
from checks import codes, ids
from pymongo import MongoClient
from pymongo.errors import ConnectionFailure

import keywise as kw
from tools import servers

KEYWISE = [sys.executable, "-m", "keywise"]
MODEL = """version = 1
[collections.c]
indexes = [{ fields = ["a"] }, { fields = ["b"] }]
derived = [{ field = "low", lower = "name" }]
"""
PASSWORD = "s3cr3t-hunter2"


@pytest.fixture(scope="module")
def server():
    with servers.standalone() as server:
        yield server


@pytest.fixture
def db(server, request):
    hasty = {"serverSelectionTimeoutMS": 300, "heartbeatFrequencyMS": 500}
    with MongoClient(server.uri, journal=True, **hasty) as client:
        database = client[request.node.name[:40]]
        database.c.insert_many({"_id": n, "name": f"N{n}"} for n in range(600))
        yield database


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.toml").write_text(MODEL)
    return tmp_path / "m.toml"


def restart(server, db):
    server.start()
    server.command("ping")
    while not db.client.nodes:
        time.sleep(0.05)


def test_apply_finishes_when_it_is_run_again(server, db, model):
    changes = kw.diff(db, kw.Model.load(model))
    with pytest.raises(ConnectionFailure):
        kw.apply(db, changes, finished=lambda _: server.kill())
    restart(server, db)
    assert len(kw.apply(db, changes).done) == 2 and not kw.diff(db, changes.model)


def test_batches_resume_with_nothing_lost(server, db):
    part, seen, token = kw.split(db.c, 1)[0], [], None
    with pytest.raises(ConnectionFailure):
        for batch in part.batches(db.c, 100):
            seen, token = seen + ids(batch.documents), batch.token
            server.kill()
    restart(server, db)
    seen += [id for batch in part.batches(db.c, 100, resume=token) for id in ids(batch.documents)]
    assert seen == list(range(600))


def test_backfill_says_how_to_resume(server, db, model):
    uri = f"{server.uri}/{db.name}?serverSelectionTimeoutMS=300"
    command = [*KEYWISE, "backfill", model, "--uri", uri, "--batch", "50"]
    with subprocess.Popen(
        [*command, "--rate", "100"], stderr=subprocess.PIPE, text=True
    ) as process:
        while db.c.count_documents({"low": {"$exists": True}}) < 100 and process.poll() is None:
            time.sleep(0.01)
        server.kill()
        resume, error = process.stderr.read().splitlines()
    assert (process.returncode, "[connection]" in error) == (2, True)
    restart(server, db)
    subprocess.run([*command, *resume.split()[-2:]], check=True)
    assert [row["low"] for row in db.c.find()] == [f"n{n}" for n in range(600)]


@pytest.fixture(scope="module")
def guarded():
    """The address of a server with logins, whose user `reader` has only the `read` role."""
    with servers.standalone("--auth") as server:
        with MongoClient(server.uri) as client:
            client.admin.command("createUser", "root", pwd=PASSWORD, roles=["root"])
        with MongoClient(server.uri, username="root", password=PASSWORD) as client:
            client.shop.command("createUser", "reader", pwd=PASSWORD, roles=["read"])
            client.shop.c.insert_many(
                {"at": kw.id_time(kw.min_id("now")), "name": "N"} for _ in range(200)
            )
            client.shop.c.create_index("at")
        yield server.host


def test_a_failure_is_one_line_with_no_password(guarded, server, model, cli):
    for arguments, uri, code in [
        (["diff", model], f"reader:wrong-{PASSWORD}@{guarded}/shop", "connection"),
        (["diff", model], f"reader:{PASSWORD}@x@{guarded}/shop", "connection"),
        (
            ["diff", model],
            f"reader:{PASSWORD}@{guarded}/shop?tls=true&serverSelectionTimeoutMS=200",
            "connection",
        ),
        (["diff", model], f"{guarded}/shop", "server_refused"),
        (["apply", model, "--yes"], f"reader:{PASSWORD}@{guarded}/shop", "server_refused"),
        (["backfill", model], f"reader:{PASSWORD}@{guarded}/shop", "server_refused"),
    ]:
        said = cli(*arguments, "--uri", f"mongodb://{uri}", status=2)
        assert (f"[{code}]" in said, said.count("\n"), PASSWORD in said) == (True, 1, False), said
    with servers.standalone() as gone:
        uri = f"mongodb://reader:{PASSWORD}@{gone.host}/shop?serverSelectionTimeoutMS=200"
    said = cli("pull", "--uri", uri, status=2)
    assert ("cannot reach" in said, said.count("\n"), PASSWORD in said) == (True, 1, False)


def test_a_reader_can_run_what_only_reads(guarded, model, cli, tmp_path):
    uri = f"mongodb://reader:{PASSWORD}@{guarded}/shop"
    for arguments in (
        ["time", "audit", "shop.c", "at"],
        ["split", "shop.c", "-n", "2"],
        ["pull"],
        ["diff", model],
        ["model", model],
    ):
        assert cli(*arguments, "--uri", uri)
    entries = [
        {"op": "query", "ns": f"{name}.c", "command": {"find": "c", "filter": {"a": 1}}}
        for name in ("shop", "other")
    ]
    (tmp_path / "log").write_text("\n".join(map(json.dumps, entries)))
    with MongoClient(uri) as client:
        advice = kw.advise(kw.Workload.from_log(tmp_path / "log"), client.shop)
    assert (len(advice.create), codes(advice.findings)) == (1, ["left_out"])
    everywhere = cli("advise", tmp_path / "log", "--uri", uri.replace("/shop", "/?authSource=shop"))
    assert "$indexStats" in everywhere and "some of the databases" in everywhere


def test_ctrl_c_and_a_closed_pipe_end_quietly():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*KEYWISE, "advise", "-"], **pipes) as process:
        process.stdin.write(b"\n" * 1_000_000)  # more than a pipe holds, so it is reading by now
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"keywise: interrupted\n", 130)
    with subprocess.Popen([*KEYWISE, "split", "--hashed", "-n", "5000"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
