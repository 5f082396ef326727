"""The server's side of the accuracy benchmark: what a workload's commands really read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from pymongo.database import Database
from pymongo.errors import OperationFailure

from .workloads import Workload
from .workloads.spelling import Document

BAD_VALUE, NO_QUERY_EXECUTION_PLANS = 2, 291  # How the server refuses a hint.


@dataclass(frozen=True)
class Measured:
    """One command, and the plan that the server ran for it."""

    command: Document
    indexes: frozenset[str]
    keys_examined: int
    docs_examined: int
    blocking_sort: bool
    candidates: frozenset[str]
    """The indexes of the rejected plans too."""

    @property
    def shape(self) -> str:
        return str(self.command["comment"])

    @property
    def reads(self) -> int:
        return self.keys_examined + self.docs_examined


def load(db: Database[Any], workload: Workload, seed: int) -> None:
    """Replaces the whole database with the workload's documents and indexes."""
    db.client.drop_database(db.name)
    for collection, documents in workload.documents(Random(seed)).items():
        db[collection].insert_many(documents)
    for collection, indexes in workload.INDEXES.items():
        db.command("createIndexes", collection, indexes=indexes)


def is_loaded(db: Database[Any], workload: Workload) -> bool:
    """The indexes are built last, so a load that was cut short lacks some."""
    return all(
        {index["name"] for index in indexes} <= set(db[collection].index_information())
        for collection, indexes in workload.INDEXES.items()
    )


def measure_all(db: Database[Any], workload: Workload, seed: int, total: int) -> list[Measured]:
    """The real figures for the commands that read one collection. An explain changes no data."""
    commands = workload.commands(Random(f"commands {seed}"), total)
    return [measure(db, command) for command in commands if _reads_one_collection(command)]


def measure(db: Database[Any], command: Document) -> Measured:
    explain = db.command("explain", command, verbosity="executionStats")
    if "stages" in explain:
        explain = explain["stages"][0]["$cursor"]
    planner, counts = explain["queryPlanner"], explain["executionStats"]
    winner = planner["winningPlan"]
    return Measured(
        command,
        indexes=_indexes(winner),
        keys_examined=counts["totalKeysExamined"],
        docs_examined=counts["totalDocsExamined"],
        blocking_sort=any(stage["stage"] == "SORT" for stage in _stages(winner)),
        candidates=_indexes(winner).union(*map(_indexes, planner["rejectedPlans"])),
    )


def reads_with(db: Database[Any], real: Measured, indexes: frozenset[str]) -> int | None:
    """What the command reads when held to these indexes, or None if no hint can do that."""
    if len(indexes) > 1:
        return None
    # Hinted at an index that lacks some of its rows, a query reads less by giving a wrong answer.
    if any(_is_incomplete(db, real.command, name) for name in indexes - real.candidates):
        return None
    hint = next(iter(indexes), {"$natural": 1})
    try:
        return measure(db, _hinted(real.command, hint)).reads
    except OperationFailure as failure:
        if failure.code not in (BAD_VALUE, NO_QUERY_EXECUTION_PLANS):
            raise
        return None


def _reads_one_collection(command: Document) -> bool:
    joins = any("$lookup" in stage for stage in command.get("pipeline", ()))
    return "insert" not in command and not joins


def _is_incomplete(db: Database[Any], command: Document, name: str) -> bool:
    collection = next(iter(command.values()))
    index = db[collection].index_information().get(name, {})
    return "sparse" in index or "partialFilterExpression" in index


def _hinted(command: Document, hint: object) -> Document:
    if "updates" in command:
        return {**command, "updates": [{**update, "hint": hint} for update in command["updates"]]}
    return {**command, "hint": hint}


def _stages(plan: Document) -> Iterator[Document]:
    stage = plan.get("queryPlan", plan)
    yield stage
    for child in [stage["inputStage"]] if "inputStage" in stage else stage.get("inputStages", ()):
        yield from _stages(child)


def _indexes(plan: Document) -> frozenset[str]:
    return frozenset(
        stage.get("indexName", "_id_")
        for stage in _stages(plan)
        if "indexName" in stage or stage["stage"] == "IDHACK"
    )
