"""A `node:test` suite with the JavaScript gate, beside the same suite with none."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

from pymongo.database import Database

from tools import builds

from .timing import Row, best, seconds

TARGET = 1.10


def run_suite(uri: str, tests: int, *, gated: bool) -> None:
    settings = {"MONGODB_URI": uri, "TESTS": str(tests), "GATED": "yes" if gated else ""}
    command = ["node", "--test", "benches/helpdesk.js"]
    env = os.environ | settings
    subprocess.run(command, cwd=builds.WASM, env=env, check=True, stdout=subprocess.DEVNULL)


def rows(uri: str) -> Iterator[Row]:
    for tests in (400, 40):
        sides = (partial(run_suite, uri, tests, gated=gated) for gated in (True, False))
        ours, theirs = best(*sides, rounds=7)
        yield Row(
            f"A `node:test` file of {tests} tests, with the gate",
            "the same with none",
            f"{ours / theirs:.2f} of its time ({seconds(ours)} against {seconds(theirs)})",
            f"{TARGET:.2f}",
            ours / theirs <= TARGET,
        )


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    builds.javascript()
    yield from rows(uri)
