"""What the command line never prints, and what it says when it is stopped."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from pymongo import MongoClient

from keywise.cli import main
from tools import servers

KEYWISE = [sys.executable, "-m", "keywise"]
MODEL = """version = 1
[collections.c]
indexes = [{ fields = ["a"] }, { fields = ["b"] }]
derived = [{ field = "low", lower = "name" }]
"""
STOPPING = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
ODD_NAME = "x\x1b[2J\x9b\x07\r\x7f\u202ey"

URIS = [
    "mongodb://me:hunter2@127.0.0.1",
    "mongodb://me:hunter2 @:/?#'\"\\=,.\n\x1b\udcffhunter2@127.0.0.1/shop",
    "MongoDB+srv://me:hunter2@127.0.0.1",
    "mongodb://127.0.0.1/?authMechanismProperties=AWS_SESSION_TOKEN:hunter2",
    "mongodb://127.0.0.1/?tlsCertificateKeyFilePassword=hunter2",
    "mongodb://me:hunter2",
    "mongodb:/me:hunter2@127.0.0.1",
    "postgres://me:hunter2@127.0.0.1",
    "me:hunter2@127.0.0.1",
]
MISTAKES = [
    "{}",
    "pull shop {}",
    "pull {} --json",
    "pull --db={}",
    "pull shop -o{}",
    "pull shop --uri{}",
    "pull shop --url={}",
    "model {} --json",
    "explain {}",
    "advise {}",
    "advise log --indexes shop.c={}",
    "split {} -n 2 --json",
    "split -n {}",
    "split --hashed -n 2 --key {}",
    "split --hashed -n 2 --where {}",
    "time {}",
    "playground --uri {}",
    "time --kind {}",
    "time audit shop.c {}",
]


@pytest.fixture
def printed(capsys, monkeypatch):
    """Runs the command line, and gives its exit status, standard output and standard error."""
    monkeypatch.delenv("MONGODB_URI", raising=False)

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as refusal:
            status = refusal.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.toml").write_text(MODEL)
    return tmp_path / "m.toml"


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_misplaced_uri_is_refused_without_its_password(printed, mistake):
    for uri in URIS:
        status, out, err = printed(*(word.format(uri) for word in mistake.split()))
        assert (status, "hunter2" in out + err, "after --uri" in err) == (2, False, True), err
        if "--json" in mistake:
            assert json.loads(out)["error"]["code"] == "bad_argument"


def test_a_filter_and_an_existing_file_may_look_like_a_uri(cli, tmp_path, monkeypatch):
    where = '{ source: "mongodb://127.0.0.1/shop" }'
    assert where[2:-2] in cli("split", "--hashed", "-n", 2, "--where", where)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "at12:00@eu.toml").write_text(MODEL)
    assert cli("model", "at12:00@eu.toml")


def test_a_uri_quoted_from_elsewhere_loses_its_password(printed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    uri = "mongodb://me:hunter2@127.0.0.1/?proxyPassword=hunter2"
    (tmp_path / "broken_settings.py").write_text(f"raise ValueError('bad {uri}')")
    (tmp_path / "uri.txt").write_text(uri)
    (tmp_path / "uri.toml").write_text(f'version = "{uri}"')
    for arguments in (
        ["model", "broken_settings"],
        ["model", "uri.txt"],
        ["model", "uri.toml"],
        ["explain", "uri.txt"],
        ["split", "--hashed", "-n", 2, "--where", f"{{ a: {uri} }}"],
    ):
        status, out, err = printed(*arguments, "--json")
        assert (status, "hunter2" in out + err) == (2, False), err


@pytest.mark.parametrize(
    "ending", ["/empty?connectTimeoutMS=hunter2", "/empty?hunter2=1", "/empty&password=hunter2"]
)
def test_a_mistyped_option_is_not_quoted(uri, ending):
    done = subprocess.run([*KEYWISE, "pull", "--uri", uri + ending], capture_output=True, text=True)
    assert (done.returncode, "hunter2" in done.stdout + done.stderr) == (2, False), done.stderr


def test_a_malformed_uri_is_answered_with_an_example(cli):
    said = cli("pull", "--uri", "mongodb://me:hunter2@x@127.0.0.1", status=2)
    assert "mongodb://user:password@host:port/database, with any @" in said


def test_control_characters_from_a_server_are_escaped(printed, db, uri, model, tmp_path):
    db.c.create_index("z", name=ODD_NAME)
    db[ODD_NAME].create_index(ODD_NAME)
    for command in (["diff", model], ["diff", model, "--script"], ["pull"], ["apply", model, "-y"]):
        for form in ([], ["--json"]):
            status, out, err = printed(*command, *form, "--db", db.name, "--uri", uri)
            assert (status, CONTROL.findall(out + err)) == (0, []), err
    # The escapes still name the same index, in TOML and in JSON.
    pulled = tmp_path / "pulled.toml"
    pulled.write_text(printed("pull", db.name, "--uri", uri)[1])
    assert printed("diff", pulled, db.name, "--uri", uri, "--check")[0] == 0
    steps = json.loads(printed("diff", model, db.name, "--uri", uri, "--json")[1])["steps"]
    assert ODD_NAME in [step["index"] for step in steps]


def test_control_characters_in_a_failure_are_escaped(printed, db, uri, model):
    db.c.insert_many([{"a": 1}, {"a": 1}])
    name = json.dumps(f"{ODD_NAME}\nkeywise: forged")
    index = f'{{ fields = ["a"], unique = true, name = {name} }}'
    model.write_text(f"version = 1\n[collections.c]\nindexes = [{index}]")
    for arguments in (
        ["apply", model, db.name, "--uri", uri, "--yes"],
        ["explain", f"{ODD_NAME}\n\udcff"],
        ["time", ODD_NAME],
    ):
        status, out, err = printed(*arguments)
        assert (status, CONTROL.findall(out + err), err.count("\n")) == (2, [], 1), err
        out = printed(*arguments, "--json")[1]
        assert json.loads(out)["error"]["message"] and not CONTROL.search(out)
    assert "x\\u001b[2J" in printed("playground", ODD_NAME)[2]


@contextmanager
def started(*arguments, ignoring=(), stderr=subprocess.PIPE):
    def set_signals():
        # A test run in the background, or under nohup, would pass on what it ignores.
        for number in STOPPING:
            signal.signal(number, signal.SIG_IGN if number in ignoring else signal.SIG_DFL)

    pipes = {"stdout": subprocess.DEVNULL, "stderr": stderr, "text": True}
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with subprocess.Popen(
        [*KEYWISE, *arguments], preexec_fn=set_signals, env=buffered, **pipes
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def backfill(db, uri, model):
    db.c.insert_many({"_id": n, "name": f"N{n}"} for n in range(600))
    return ["backfill", model, db.name, "--uri", uri, "--batch", "20"]


def wait_for_two_batches(db, process):
    while db.c.count_documents({"low": {"$exists": True}}) < 40 and process.poll() is None:
        time.sleep(0.01)


@pytest.mark.parametrize("number", STOPPING, ids=lambda number: number.name)
def test_a_stopped_backfill_says_how_to_resume(db, backfill, cli, number):
    with started(*backfill, "--rate", "100") as process:
        wait_for_two_batches(db, process)
        process.send_signal(number)
        resume, last = process.communicate()[1].splitlines()
    assert (process.returncode, last) == (128 + number, "keywise: interrupted")
    cli(*backfill, *resume.split()[-2:])
    assert [row["low"] for row in db.c.find()] == [f"n{n}" for n in range(600)]


def test_a_backfill_under_nohup_goes_on(db, backfill):
    with started(*backfill, "--rate", "500", ignoring=[signal.SIGHUP]) as process:
        wait_for_two_batches(db, process)
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 0


def test_a_terminal_that_hangs_up_still_gives_the_status(db, backfill):
    terminal, stderr = pty.openpty()
    with started(*backfill, "--rate", "100", stderr=stderr) as process:
        os.close(stderr)
        wait_for_two_batches(db, process)
        os.close(terminal)
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 128 + signal.SIGHUP


@pytest.fixture(scope="module")
def private_uri():
    with servers.standalone("--setParameter", "enableTestCommands=1") as server:
        yield server.uri


@pytest.mark.parametrize("number", STOPPING, ids=lambda number: number.name)
def test_a_stopped_apply_says_what_finished(private_uri, model, number):
    with MongoClient(private_uri) as client:
        stall = {"failCommands": ["createIndexes"], "blockConnection": True, "blockTimeMS": 2000}
        entered = client.admin.command(
            "configureFailPoint", "failCommand", mode={"skip": 1}, data=stall
        )["count"]
        with started("apply", model, number.name, "--uri", private_uri, "--yes") as process:
            client.admin.command(
                "waitForFailPoint", "failCommand", timesEntered=entered + 1, maxTimeMS=30_000
            )
            process.send_signal(number)
            said = process.communicate()[1]
    assert process.returncode == 128 + number
    assert re.match(r"keywise: finished .*\ba: 1", said) and "b: 1" not in said, said
