"""Holds a rehearsal's totals against a real build and replay of the same reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pymongo.database import Database

import keywise as kw
from tools import servers

from .budgets import LOG_SEED, advised_indexes
from .replay import Testbed
from .timing import Row
from .workloads import ALL_WORKLOADS

READS = {"find", "aggregate", "count", "distinct"}
"""A real write would change what later commands find, and a rehearsal's does not."""
WHOLE_TARGET, TENTH_TARGET = 1.05, 2


def _rows(testbed: Testbed, name: str, scratch: str) -> Iterator[Row]:
    commands = [command for command in testbed.commands(LOG_SEED) if READS & command.keys()]
    workload = kw.Workload(namespace=testbed.db.name)
    workload.add([testbed.log(commands)])
    advice = kw.advise(workload, stats=kw.analyze(testbed.db), max_indexes=8)
    before = testbed.replay({}, commands).reads
    after = testbed.replay(advised_indexes(advice), commands).reads
    testbed.load()
    names = testbed.db.list_collection_names()
    largest = max(testbed.db[each].estimated_document_count() for each in names)
    for part, most, target in (
        ("all", None, WHOLE_TARGET),
        ("a tenth", largest // 10, TENTH_TARGET),
    ):
        found = kw.rehearse(workload, testbed.db, scratch, advice, max_documents=most).reads
        ratios = found.before / before, found.after / after
        yield Row(
            f"A rehearsal of `{name}` on {part} of the data",
            "a real build and replay",
            f"{ratios[0]:.2f} times before, {ratios[1]:.2f} after",
            f"within {target}",
            all(1 / target <= ratio <= target for ratio in ratios),
        )


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    with servers.standalone() as scratch:
        for name, workload in ALL_WORKLOADS.items():
            with Testbed(db.client[f"rehearsals_{name}"], workload) as testbed:
                yield from _rows(testbed, name, scratch.uri)
