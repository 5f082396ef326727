"""The documented export holds every document once, whatever is killed in mid-run."""

import fcntl
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pyarrow.parquet as pq
from bson import ObjectId
from checks import ROOT, refused, wait_until
from pymongo import MongoClient

import keywise as kw
from keywise._partition.run import checkpoint

# A worker stops at the worst moment: its file is written, and the checkpoint does not know.
HELD = """
import os, time
from pathlib import Path
import export, keywise

def write(batch):
    export.write(batch)
    while len(list(export.OUT.glob("*.parquet"))) > int(os.readlink("allowed")):
        Path("held", str(os.getpid())).touch()
        time.sleep(0.02)

if __name__ == "__main__":
    uri = os.environ["MONGODB_URI"]
    options = {"parts": 4, "batch_size": 50, "raw": True}
    print(keywise.run_parts(uri, "shop.orders", write, 2, "checkpoint", **options))
"""


def order(n):
    return {"_id": ObjectId(f"{n:024x}"), "customer": "c", "total": n}


def allow(files):
    os.symlink(str(files), "next")
    os.replace("next", "allowed")


def held_workers(known):
    """The two workers that are held now, which are not among those that were."""
    wait_until(lambda: len(set(os.listdir("held")) - known) == 2)
    return set(os.listdir("held")) - known


def no_worker_lives():
    with open("checkpoint/.keywise-workers.lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@contextmanager
def exporting():
    with subprocess.Popen([sys.executable, "held.py"], stdout=subprocess.PIPE, text=True) as parent:
        try:
            yield parent
        finally:
            parent.kill()


def test_workers_the_parent_and_the_primary_are_killed(replicas, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "MONGODB_URI", f"{replicas.uri}&readConcernLevel=majority&heartbeatFrequencyMS=500"
    )
    page = (ROOT / "docs/run-parts.md").read_text()
    (tmp_path / "export.py").write_text(re.search(r"# export.py\n(.*?)```", page, re.S)[1])
    (tmp_path / "held.py").write_text(HELD)
    os.mkdir("orders")
    os.mkdir("held")
    with MongoClient(replicas.uri, w=3) as client:
        orders = client.shop.orders
        orders.insert_many(order(n) for n in range(0, 20_000, 10))
        lasting = {str(order(n)["_id"]) for n in range(0, 20_000, 10) if n % 70}

        allow(5)
        with exporting() as parent:
            first = held_workers(set())
            with refused("already_running", "another run"):
                kw.run_parts(replicas.uri, "shop.orders", print, checkpoint="checkpoint")
            # The batches that come again now end sooner.
            orders.insert_many(order(n) for n in range(1, 20_000, 40))
            for pid in first:
                os.kill(int(pid), signal.SIGKILL)
            allow(15)
            second = held_workers(first)
            assert not no_worker_lives()
            parent.kill()
            wait_until(no_worker_lives)
        # And these end later.
        orders.delete_many({"$or": [{"total": {"$mod": [70, 0]}}, {"total": {"$mod": [10, 1]}}]})

    allow(25)
    with exporting() as parent:
        held_workers(first | second)
        replicas.primary().kill()
        allow(1000)
        printed = parent.communicate(timeout=180)[0]
    ids = pq.read_table("orders")["_id"].to_pylist()
    assert len(ids) == len(set(ids)) and lasting <= set(ids)
    assert parent.returncode == 0 and f"Documents: {len(ids):,}." in printed


def test_a_worker_that_outlives_its_run_keeps_the_next_out(uri, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_SECONDS_FOR_ORPHANS", 0)
    with open(tmp_path / ".keywise-workers.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        with refused("already_running", "still alive"):
            kw.run_parts(uri, "shop.orders", print, checkpoint=tmp_path)
