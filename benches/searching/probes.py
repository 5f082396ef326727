"""Cuts a workload into probes: small samples of commands that have the same plans.

A probe reads one collection, so a `$lookup` becomes a probe of its own, on the joined collection.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

from pymongo.database import Database

from ..workloads.spelling import Document, aggregate, collection_of
from .queries import Query, branches_of, filter_of, query_of, skeleton

SAMPLE = 24  # Values are skewed, so a handful of commands would misjudge a plan.


@dataclass(eq=False)
class Probe:
    collection: str
    commands: list[Document]
    weight: float
    """How many commands of the workload it stands for."""
    query: Query
    branches: list[Probe] = field(default_factory=list)


def probes_of(db: Database[Any], commands: list[Document]) -> list[Probe]:
    alike: dict[str, list[Document]] = defaultdict(list)
    for command in commands:
        if "insert" not in command:
            for part in _split_at_joins(db, command):
                form = part["comment"], skeleton(filter_of(part)), query_of(part).sort
                alike[repr(form)].append(part)
    probes = []
    for group in alike.values():
        sample = Random(0).sample(group, min(SAMPLE, len(group)))
        probe = _probe(sample, len(group))
        for branch in zip(*map(branches_of, sample), strict=True):
            probe.branches.append(_probe(list(branch), len(group)))
        probes.append(probe)
    return probes


def _probe(commands: list[Document], weight: float) -> Probe:
    return Probe(collection_of(commands[0]), commands, weight, query_of(commands[0]))


def _split_at_joins(db: Database[Any], command: Document) -> Iterator[Document]:
    """The command without its joins, and what each join asks for each row."""
    if "pipeline" not in command:
        yield command
        return
    stages: list[Document] = []
    for stage in command["pipeline"]:
        if "$lookup" not in stage:
            stages.append(stage)
            continue
        lookup = stage["$lookup"]
        variables = dict(lookup.get("let", {}))
        if "localField" in lookup:
            variables["local"] = f"${lookup['localField']}"
        for row in db[collection_of(command)].aggregate([*stages, {"$replaceWith": variables}]):
            yield _joined(lookup, row) | {"comment": f"{command['comment']}, joined"}
        stages.append({"$set": {lookup["as"]: variables}})
    yield {**command, "pipeline": stages}


def _joined(lookup: Document, row: Document) -> Document:
    stages = _substituted(lookup.get("pipeline", []), row)
    if "localField" in lookup:
        local = row.get("local")
        condition = {"$in": local} if isinstance(local, list) else local
        stages.insert(0, {"$match": {lookup["foreignField"]: condition}})
    return aggregate(lookup["from"], *stages)


def _substituted(value: Any, variables: Document) -> Any:
    if isinstance(value, dict):
        return {name: _substituted(item, variables) for name, item in value.items()}
    if isinstance(value, list):
        return [_substituted(item, variables) for item in value]
    if isinstance(value, str) and value.startswith("$$"):
        return variables.get(value.removeprefix("$$"), value)
    return value
