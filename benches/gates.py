"""How often the gate agrees with a real server, and what it adds to a pytest suite's time."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any

from bson import json_util
from pymongo.database import Database

import keywise as kw

from .indexsets import IndexSet, given_indexes, recorded_sets
from .replay import Testbed
from .timing import Row
from .workloads import ALL_WORKLOADS
from .workloads.spelling import Document

TIME_TARGET, ROUNDS = 1.10, 5
BAD_READS, BAD_RATIO, GOOD_RATIO = 1000, 10, 3
"""A shape is bad if a run reads this much, and so many times as much as with the best indexes."""

SUITE = """
import os, pymongo, pytest

db = pymongo.MongoClient(os.environ["MONGODB_URI"]).keywise_gated

@pytest.fixture(scope="session", autouse=True)
def indexes():
    db.orders.create_index([("customer", 1), ("placed", -1)])
    db.orders.create_index("number", unique=True)
    yield
    db.client.drop_database(db)

@pytest.fixture(autouse=True)
def orders():
    db.orders.delete_many({})
    db.orders.insert_many({"number": n, "customer": n % 2, "placed": n} for n in range(3))

@pytest.mark.parametrize("number", range(1500))
def test_an_order(number):
    assert db.orders.find_one({"number": 1})
    assert db.orders.update_one({"number": 1}, {"$set": {"paid": number}}).matched_count
    assert db.orders.find({"customer": 1}).sort("placed", -1).limit(5).to_list()
    assert db.orders.count_documents({"customer": 0}) == 2
"""


def _time_row(uri: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_orders.py").write_text(SUITE)

        def seconds(*flags: str) -> float:
            command = [sys.executable, "-m", "pytest", "-q", *flags]
            started, env = time.perf_counter(), os.environ | {"MONGODB_URI": uri}
            subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
            return time.perf_counter() - started

        seconds()
        ratio = median(seconds("--keywise") / seconds() for _ in range(ROUNDS))
    work = "A pytest suite of 1,500 tests, with the gate"
    return Row(work, "without it", f"{ratio:.2f} times", f"{TIME_TARGET:.2f}", ratio <= TIME_TARGET)


def _reads_by_shape(testbed: Testbed, runs: dict[str, list[Document]]) -> dict[str, float]:
    return {shape: mean(map(testbed.explain, commands)) for shape, commands in runs.items()}


def _fails(indexes: IndexSet, commands: list[Document], stats: kw.Stats | None) -> bool:
    builds: list[Document] = [
        {"createIndexes": name, "indexes": own} for name, own in indexes.items()
    ]
    with tempfile.NamedTemporaryFile("w") as log:
        for command in builds + commands:
            entry = {"op": "command", "ns": f"tests.{next(iter(command.values()))}"}
            print(json_util.dumps(entry | {"command": command}), file=log, flush=True)
        return bool(kw.check(log.name, stats=stats).unserved)


def _verdicts(db: Database[Any], name: str) -> Iterator[tuple[bool, bool, bool]]:
    """For each clearly bad or good shape: whether it is bad, and fails without and with statistics.

    The indexes are every second one of the application's own, so that there are some of each.
    """
    workload = ALL_WORKLOADS[name]
    with Testbed(db, workload) as testbed:
        runs: dict[str, list[Document]] = defaultdict(list)
        for command in testbed.commands():
            if "insert" not in command and len(runs[command["comment"]]) < 5:
                runs[command["comment"]].append(command)
        testbed.load()
        stats = kw.analyze(db)
        testbed.build(recorded_sets(name)["free"].indexes)
        best = _reads_by_shape(testbed, runs)
        testbed.load()
        given = given_indexes(workload)
        indexes = {each: own[::2] + given.get(each, []) for each, own in workload.INDEXES.items()}
        testbed.build({each: own[::2] for each, own in workload.INDEXES.items()})
        for shape, reads in _reads_by_shape(testbed, runs).items():
            is_bad = reads >= BAD_READS and reads > BAD_RATIO * best[shape]
            if is_bad or reads <= GOOD_RATIO * best[shape] < BAD_READS:
                yield (
                    is_bad,
                    _fails(indexes, runs[shape], None),
                    _fails(indexes, runs[shape], stats),
                )


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    verdicts = [each for name in ALL_WORKLOADS for each in _verdicts(db.client.keywise_gates, name)]
    for position, how in ((1, "from index definitions"), (2, "with statistics")):
        bad = [verdict[position] for verdict in verdicts if verdict[0]]
        good = [verdict[position] for verdict in verdicts if not verdict[0]]
        measured = (
            f"{sum(bad)} of {len(bad)} bad shapes caught, {sum(good)} of {len(good)} good failed"
        )
        yield Row(f"The gate on five applications, {how}", "`explain`", measured, "", True)
    yield _time_row(uri)
