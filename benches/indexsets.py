"""Sets of indexes for a workload: the given ones, the maintainers', and the best known."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

from .workloads import Workload
from .workloads.spelling import Document, collection_of

IndexSet = dict[str, list[Document]]
"""By collection, specifications as `createIndexes` takes them."""

BUDGETS: dict[str, int | None] = {"3": 3, "8": 8, "free": None}
"""By name, the most indexes that a set may have over all collections."""
BEST_FOLDER = Path(__file__).parent / "workloads" / "best"
GEO_KINDS = ("2d", "2dsphere")


@dataclass(frozen=True)
class Recorded:
    """A set, and its figures when it was recorded."""

    reads: int
    bytes: int
    indexes: IndexSet
    by_shape: dict[str, int]


def recorded_sets(name: str) -> dict[str, Recorded]:
    """The best known set for each of `BUDGETS`, with "maintainers" and "none" beside them."""
    sets = json.loads((BEST_FOLDER / f"{name}.json").read_text())["sets"]
    return {label: Recorded(**fields) for label, fields in sets.items()}


def record(name: str, found: str, sets: dict[str, Recorded]) -> None:
    """Writes a workload's file, with one index on a line. `found` says how the sets were found."""
    fields = {"found": found, "sets": {label: asdict(each) for label, each in sets.items()}}
    BEST_FOLDER.mkdir(exist_ok=True)
    (BEST_FOLDER / f"{name}.json").write_text(_laid_out(fields) + "\n")


def _laid_out(value: object, indent: str = "") -> str:
    inner = indent + "  "
    if value and isinstance(value, list):
        lines = [inner + json.dumps(item) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    if value and isinstance(value, dict):
        lines = [f'{inner}"{name}": {_laid_out(item, inner)}' for name, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return json.dumps(value)


def given_indexes(workload: Workload) -> IndexSet:
    """The maintainers' text and geo indexes that a command needs. No budget counts them."""
    commands = workload.commands(Random(0), 900)

    def is_needed(collection: str, index: Document) -> bool:
        names = {
            name
            for command in commands
            if collection_of(command) == collection
            for name in _names_in(command)
        }
        if "text" in index["key"].values():
            return "$text" in names
        return any(kind in GEO_KINDS and path in names for path, kind in index["key"].items())

    return {
        collection: [index for index in indexes if is_needed(collection, index)]
        for collection, indexes in workload.INDEXES.items()
    }


def maintainers_indexes(workload: Workload) -> IndexSet:
    """The application's own indexes, less those that are given."""
    given = given_indexes(workload)
    return {
        collection: [index for index in indexes if index not in given[collection]]
        for collection, indexes in workload.INDEXES.items()
    }


def _names_in(value: object) -> Iterator[str]:
    """The names of its fields and operators, at any depth."""
    if isinstance(value, dict):
        yield from value
        yield from _names_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _names_in(item)
