"""`keywise advise` as a whole process, on logs that a real server wrote."""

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

from .timing import Row, best, quicker, seconds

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


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    lines = logged(db)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "mongod.log"
        log.write_bytes(lines * -(-200_000_000 // len(lines)))
        advise = [sys.executable, "-m", "keywise", "advise"]
        ours, theirs = best(
            lambda: subprocess.run([*advise, log], check=True, stdout=subprocess.DEVNULL),
            lambda: subprocess.run([sys.executable, "-c", ONLY_PARSES, log], check=True),
        )
        yield quicker(
            "`keywise advise`, a 200 MB log", "`json.loads` on each line", ours, theirs, 5
        )
        for size, logs in (("200 MB", [log]), ("2 GB", [log] * 10)):
            peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *advise, *logs])) / 1000
            yield Row(f"Its peak memory at {size}", "", f"{peak:.0f} MB", "100 MB", peak < 100)
    few, many = of_shapes(1000), of_shapes(10_000)
    small, large = best(lambda: kw.advise(few), lambda: kw.advise(many), rounds=3)
    measured = f"{large / small:.1f} times the time ({seconds(large)} against {seconds(small)})"
    yield Row("`advise` on 10,000 shapes", "itself on 1,000", measured, "12", large <= 12 * small)
