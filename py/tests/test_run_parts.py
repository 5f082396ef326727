"""`run_parts` on real processes and a real server."""

import json
import subprocess
import sys
from functools import partial

import batch_functions as functions
import pytest
from batch_functions import written
from checks import ROOT, refused
from pymongo import MongoClient

import keywise as kw
from keywise._partition.run import schedule
from keywise._partition.run.worker import Finished

ALL = list(range(0, 200, 2))


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "checkpoint"


@pytest.fixture
def run(db, uri, out, folder):
    db.c.insert_many({"_id": n, "k": n % 3} for n in ALL)
    usual = {"workers": 1, "checkpoint": folder, "batch_size": 10, "retries": 0, "job": "copy"}

    def run(function=functions.write, bound=None, uri=uri, name="c", **options):
        function = partial(function, out, **bound or {})
        return kw.run_parts(uri, f"{db.name}.{name}", function, **usual | options)

    return run


def test_a_function_writes_back_through_given_parts(run, db, uri):
    db.c.create_index([("k", "hashed")])
    told = []
    options = {"parts": kw.hash_parts("k", 3, {"_id": {"$lt": 100}}), "projection": ["k"]}
    ran = kw.run_parts(
        uri,
        db.c.full_name,
        functions.mark,
        2,
        progress=lambda *counts: told.append(counts),
        **options,
    )
    assert [row.get("marks") for row in db.c.find().sort("_id")] == [1] * 50 + [None] * 50
    assert (ran.parts, ran.documents, ran.retries, told[-1]) == (3, 50, 0, (50, 50))


@pytest.mark.parametrize("change", ["grows", "shrinks"])
def test_a_batch_that_ends_elsewhere_still_gives_each_document_once(run, db, out, change):
    with pytest.raises(kw.KeywiseError) as caught:
        run(functions.write_then_fail, {"at": 44}, parts=2, retries=1)
    (failure,) = caught.value.failures
    assert (caught.value.code, failure.name) == ("batch_failed", "00000-00000002")
    assert "40" in failure.keys and "60" in failure.keys and str(failure) in str(caught.value)
    assert failure.error == "ValueError: no good" and "write_then_fail" in failure.traceback
    assert written(out) == [n for n in ALL if not 60 <= n < 100]

    if change == "grows":
        db.c.insert_many({"_id": n} for n in range(41, 60, 2))
    else:
        db.c.delete_many({"_id": {"$gt": 40, "$lt": 56}})
    finished = {path: path.stat().st_ino for path in out.iterdir() if path.name != failure.name}
    ran = run(parts=7, batch_size=8)
    assert written(out) == sorted(db.c.distinct("_id"))
    assert (ran.parts, ran.documents) == (2, len(written(out)))
    assert all(path.stat().st_ino == inode for path, inode in finished.items())
    assert run(functions.die, {"at": 0}) == ran


def test_a_batch_that_kills_its_workers_is_named_and_the_other_parts_finish(run, out):
    with refused("batch_failed", "its worker was killed by signal 9"):
        run(functions.die, {"at": 0}, parts=2, retries=1)
    assert written(out) == ALL[50:]


def test_a_slow_part_leaves_the_rest_to_the_other_worker(run, out):
    ran = run(functions.wait_for_the_rest, {"rest": 90}, workers=2)
    assert (written(out), ran.parts) == (ALL, 10)


def test_a_raw_batch_becomes_arrow_with_no_value_changed(db):
    import pyarrow as pa

    db.c.insert_many([{"_id": 1, "n": 2}, {"_id": 2, "n": 1.5}])
    schema, (part,) = pa.schema({"_id": pa.int64(), "n": pa.int64()}), kw.split(db.c, 1)

    def table(raw):
        documents = next(part.batches(db.c, 9, raw=raw)).documents
        return kw.NamedBatch("", "", documents, db.c).to_arrow(schema)

    assert table(raw=True) == kw.read_arrow(db.c, schema=schema).read_all()
    assert "1.5" in table(raw=True)["_overflow"][1].as_py()
    with refused("bad_argument", "raw=True"):
        table(raw=False)


def test_the_rate_holds_for_all_workers_together(monkeypatch):
    now = 100.0
    monkeypatch.setattr(schedule.time, "monotonic", lambda: now)
    paced = schedule.Schedule(kw.hash_parts("k", 3), None, schedule.Limits(100, 0, 0, rate=50))
    first = paced.take()
    assert (paced.take(), paced.seconds_to_next()) == (None, 2)
    paced.settle(first, Finished("token", 25))
    assert paced.seconds_to_next() == 0.5
    now += 0.5
    assert paced.take().task().name == "00000-00000001"


def test_the_folder_of_another_job_is_refused(run, db, out, folder):
    run(where={"k": 1})
    db.other.insert_one({})
    for says, options in {
        "its job": {"job": None},
        "its namespace": {"name": "other"},
        "its where": {"where": {"k": 2}},
        "its key": {"key": "k"},
        "its projection": {"projection": ["k"]},
        "other files": {"checkpoint": out},
    }.items():
        with refused("wrong_checkpoint", says):
            run(**{"where": {"k": 1}} | options)
    db.other.rename("c", dropTarget=True)
    with refused("wrong_checkpoint", "UUID"):
        run(where={"k": 1})


def test_other_parts_and_damaged_files_are_refused(run, db, folder):
    parts = kw.split(db.c, 1)
    run(parts=parts)
    for other in (kw.split(db.c, 2), None):
        with refused("wrong_checkpoint", "its parts"):
            run(parts=other)
    for path in folder.glob("*.json"):
        text = path.read_text()
        saved = json.loads(text)
        changes = [{"version": 2}, {"parts": "[]", "token": None}, {"identity": 1, "done": "no"}]
        for damaged in ["", text[:50], "[]", *(json.dumps(saved | each) for each in changes)]:
            path.write_text(damaged)
            with refused("bad_format", path.name):
                run(parts=parts)
        path.write_text(text)


def test_a_released_checkpoint_goes_on(db, uri, out, folder):
    db.client.drop_database("saved_run")
    db.client.saved_run.c.insert_many({"_id": n} for n in ALL)
    # A view has no UUID, which would differ from the sample's.
    db.client.saved_run.create_collection("v", viewOn="c", pipeline=[])
    for sample in json.loads((ROOT / "corpus/checkpoints.json").read_text()):
        (saved := folder / sample["description"]).mkdir(parents=True)
        for name, fields in sample["files"].items():
            (saved / name).write_text(json.dumps(fields))
        (rest := out / sample["description"]).mkdir()
        kw.run_parts(
            uri, "saved_run.v", partial(functions.write, rest), 1, saved, **sample["options"]
        )
        assert {path.name: json.loads(path.read_text()) for path in rest.iterdir()} == sample[
            "rest"
        ]


def test_the_password_reaches_no_file_or_message(run, db, uri, folder):
    db.command("createUser", "ann", pwd="s3c@ret", roles=["read"])
    login = uri.replace("://", "://ann:s3c%40ret@") + f"/{db.name}"
    attempts = [
        lambda: run(functions.write_then_fail, {"at": 0, "says": f"{login} s3c@ret"}, uri=login),
        lambda: run(uri=login.replace("ann", "bob")),
        lambda: run(uri=login.replace("%40", "@")),
        lambda: kw.run_parts("shop.c", login, print),
    ]
    errors = []
    for attempt in attempts:
        with pytest.raises(kw.KeywiseError) as caught:
            attempt()
        errors.append(caught.value)
    db.command("dropUser", "ann")
    assert [error.code for error in errors[:3]] == ["batch_failed", "connection", "connection"]
    texts = [repr(vars(error)) for error in errors] + [errors[0].failures[0].traceback]
    assert "s3c" not in "".join(texts + [path.read_text() for path in folder.iterdir()])


def test_a_server_that_stays_lost_ends_the_run(own_server, own_db, out):
    own_db.c.insert_one({"_id": 1})
    parts = kw.split(own_db.c, 1)
    # After such an error, the driver leaves a server alone until its next heartbeat.
    uri = f"{own_server.uri.rstrip('/')}/?heartbeatFrequencyMS=500"
    run = partial(kw.run_parts, uri, own_db.c.full_name, partial(functions.write, out))
    lost = {"failCommands": ["find"], "errorCode": 11602}
    with own_server.fail_point("failCommand", **lost), refused("connection", "did not come back"):
        run(parts=parts, patience_seconds=0)
    with own_server.fail_point("failCommand", {"times": 4}, **lost):
        assert run(parts=parts, retries=0).retries > 0
    assert written(out) == [1]


def test_bad_arguments_are_refused_at_once(run, db, uri):
    for options in (
        {"workers": 0},
        {"workers": 257},
        {"batch_size": "9"},
        {"retries": -1},
        {"rate": float("nan")},
        {"patience_seconds": None},
        {"parts": []},
        {"parts": kw.hash_parts("k", 2), "where": {"k": 1}},
        {"parts": kw.hash_parts("k", 1) * 2},
        {"where": {"k": object()}},
        {"checkpoint": ""},
        {"uri": MongoClient(connect=False)},
    ):
        with refused("bad_argument"):
            run(**options)
    with refused("unknown_collection"):
        run(name="misspelt")
    with refused("bad_part_count"):
        run(parts=0)
    with refused("bad_argument", "cannot be sent"):
        kw.run_parts(uri, db.c.full_name, lambda batch: None)
    with refused("batch_failed", "returned before its work"):
        kw.run_parts(uri, db.c.full_name, functions.put_off, 1, retries=0)


@pytest.mark.parametrize("start", ["file", "prompt"])
def test_a_function_that_no_worker_can_load_says_how_to_mend_it(run, db, uri, tmp_path, start):
    program = f"import keywise\ndef f(b): pass\nkeywise.run_parts({uri!r}, '{db.name}.c', f, 1)"
    (tmp_path / "unguarded.py").write_text(program)
    arguments = ["unguarded.py"] if start == "file" else ["-c", program]
    done = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    last = done.stderr.splitlines()[-1]
    assert "a worker cannot start" in last and "top level" in last
