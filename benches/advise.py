"""Reading a log that a real server wrote, and choosing indexes for its shapes."""

from __future__ import annotations

import itertools
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pymongo.database import Database

import keywise as kw

from .budgets import gather
from .replay import Testbed
from .timing import Row, best, quicker, seconds
from .workloads import ALL_WORKLOADS

LOG_BYTES = 200_000_000
ADVISE = [sys.executable, "-m", "keywise", "advise"]
ONLY_READS = "import keywise, sys\nkeywise.Workload.from_log(sys.argv[1])"
ONLY_PARSES = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
# A child's peak starts at its parent's, so a small process stands between.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def logged(db: Database[Any]) -> bytes:
    """What the server logs for 6,000 operations of 200 shapes. Every line is a slow query."""
    r, admin = random.Random(1), db.client.admin
    db.events.insert_many({f"f{k}": r.randrange(50) for k in range(8)} for _ in range(200))
    with open(admin.command("getCmdLineOpts")["parsed"]["systemLog"]["path"], "rb") as log:
        log.seek(0, 2)
        admin.command("profile", 0, slowms=-1)
        for _ in range(1500):
            a, b = (f"f{k}" for k in r.sample(range(8), 2))
            n = r.randrange(50)
            db.events.find_one({a: n, "at": {"$lt": datetime.now()}}, sort=[(b, -1)])
            list(db.events.find({a: {"$in": r.sample(range(50), 5)}, b: f"user{n}"}))
            db.events.update_one({a: n}, {"$set": {"note": "x" * n}})
            db.events.aggregate([{"$match": {a: n, b: {"$gt": n}}}, {"$group": {"_id": f"${b}"}}])
        admin.command("profile", 0, slowms=100)
        return b"".join(line for line in log if b'"Slow query"' in line and line.endswith(b"\n"))


def of_shapes(count: int) -> kw.Workload:
    """That many different shapes, over ten collections."""
    r, workload = random.Random(1), kw.Workload()
    fields = list(itertools.permutations([f"f{n}" for n in range(14)], 4))
    r.shuffle(fields)
    shapes = dict.fromkeys(
        (at % 10, *sorted(names[:2]), *names[2:]) for at, names in enumerate(fields)
    )
    lines = []
    for collection, a, b, sort, ranged in itertools.islice(shapes, count):
        find = {"find": "c", "filter": {a: 1, b: 1, ranged: {"$gt": 1}}, "sort": {sort: 1}}
        cost = {"planSummary": "COLLSCAN", "docsExamined": r.randrange(1000, 9000), "nreturned": 9}
        lines.append(
            json.dumps({"op": "query", "ns": f"shop.c{collection}", "command": find} | cost)
        )
    workload.add(["\n".join(lines).encode()])
    assert len(workload.shapes) == count
    return workload


def memory_rows(log: Path) -> Iterator[Row]:
    for size, logs in (("200 MB", [log]), ("2 GB", [log] * 10)):
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *ADVISE, *logs])) / 1000
        yield Row(f"Its peak memory at {size}", "", f"{peak:.0f} MB", "100 MB", peak < 100)


def choosing_rows(db: Database[Any], reading: float) -> Iterator[Row]:
    """Choosing for the chat workload, beside the seconds that reading the large log took."""
    with Testbed(db.client.advise_chat, ALL_WORKLOADS["chat"]) as testbed:
        chat = gather(testbed)
    times = best(
        lambda: kw.advise(chat.log), lambda: kw.advise(chat.log, stats=chat.stats), rounds=3
    )
    sources = "from a log alone", "with samples of 10,000"
    for source, choosing in zip(sources, times, strict=True):
        compared = f"{seconds(choosing)} against {seconds(reading)}"
        yield Row(
            f"Choosing for {len(chat.log.shapes)} shapes, {source}",
            "reading the 200 MB log",
            f"{choosing / reading:.2f} of its time ({compared})",
            "1",
            choosing < reading,
        )


def growth_row() -> Row:
    few, many = of_shapes(1000), of_shapes(10_000)
    small, large = best(lambda: kw.advise(few), lambda: kw.advise(many), rounds=3)
    measured = f"{large / small:.1f} times the time ({seconds(large)} against {seconds(small)})"
    return Row("`advise` on 10,000 shapes", "itself on 1,000", measured, "12", large <= 12 * small)


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    lines = logged(db)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "mongod.log"
        log.write_bytes(lines * -(-LOG_BYTES // len(lines)))
        reading, advising, parsing = best(
            lambda: subprocess.run([sys.executable, "-c", ONLY_READS, log], check=True),
            lambda: subprocess.run([*ADVISE, log], check=True, stdout=subprocess.DEVNULL),
            lambda: subprocess.run([sys.executable, "-c", ONLY_PARSES, log], check=True),
        )
        yield quicker("Reading a 200 MB log", "`json.loads` on each line", reading, parsing, 5)
        yield quicker("The whole `keywise advise` on it", "the same", advising, parsing, None)
        yield from memory_rows(log)
    yield from choosing_rows(db, reading)
    yield growth_row()
