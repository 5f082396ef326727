"""Reads the paths that a command names, which is all that is needed to think of indexes for it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from bson import Regex

from ..workloads.spelling import Document


class Key(NamedTuple):
    path: str
    direction: int = 1


class Flag(NamedTuple):
    """A condition that may be a partial index's, because it holds no user's value."""

    path: str
    operator: str
    value: bool


@dataclass(frozen=True)
class Query:
    equalities: list[str]
    lists: list[str]
    """Paths under `$in`."""
    ranges: list[str]
    """Paths under any other operator, or inside an `$or`."""
    sort: list[Key]
    """Reversed if need be, so that the first key ascends."""
    outputs: list[str]
    """What an index must also hold to cover the command."""
    flags: list[Flag]

    @property
    def filtered(self) -> list[str]:
        return [*self.equalities, *self.lists, *self.ranges]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([*self.filtered, *(key.path for key in self.sort)]))


def query_of(command: Document) -> Query:
    equalities, lists, ranges, flags = [], [], [], []
    for path, condition in _conditions(filter_of(command)):
        if isinstance(condition, bool):
            flags.append(Flag(path, "$eq", condition))
        if not isinstance(condition, dict | Regex) or _has(condition, "$eq"):
            equalities.append(path)
        elif _has(condition, "$in"):
            lists.append(path)
        else:
            ranges.append(path)
        if isinstance(condition, dict) and condition.get("$exists") is True:
            flags.append(Flag(path, "$exists", True))
    ranges = [path for path in dict.fromkeys(ranges) if path not in equalities + lists]
    return Query(equalities, lists, ranges, _sort(command), _outputs(command), flags)


def filter_of(command: Document) -> Document:
    if "pipeline" in command:
        matches = [stage["$match"] for stage in _leading_matches(command)]
        if len(matches) > 1:
            return {"$and": matches}
        return dict(*matches)
    statements = command.get("updates") or command.get("deletes")
    return dict(statements[0]["q"] if statements else command[_filter_field(command)])


def branches_of(command: Document) -> list[Document]:
    """The command once for each branch of its `$or`, as each may have an index of its own."""
    rest = filter_of(command)
    branches = rest.pop("$or", [])
    return [_with_filter(command, {"$and": [rest, branch]}) for branch in branches]


def skeleton(value: object) -> object:
    """A filter less the values that seldom decide which plans it has."""
    if isinstance(value, dict):
        return {
            name: len(item) > 1 if name in ("$in", "$nin") else skeleton(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [skeleton(item) for item in value]
    return value if value is None or isinstance(value, bool) else "?"


def _has(condition: object, operator: str) -> bool:
    return isinstance(condition, dict) and operator in condition


def _filter_field(command: Document) -> str:
    return "filter" if "find" in command else "query"


def _with_filter(command: Document, filter: Document) -> Document:
    if "pipeline" in command:
        return {**command, "pipeline": [{"$match": filter}, *_later_stages(command)]}
    for field in ("updates", "deletes"):
        if field in command:
            return {**command, field: [{**command[field][0], "q": filter}]}
    return {**command, _filter_field(command): filter}


def _leading_matches(command: Document) -> list[Document]:
    return list(takewhile(lambda stage: "$match" in stage, command.get("pipeline", ())))


def _later_stages(command: Document) -> list[Document]:
    return list(command.get("pipeline", [])[len(_leading_matches(command)) :])


def _conditions(filter: Document) -> Iterator[tuple[str, object]]:
    for path, condition in filter.items():
        if path == "$and":
            for part in condition:
                yield from _conditions(part)
        elif path == "$or":
            for branch in condition:
                yield from ((inner, {}) for inner, _ in _conditions(branch))
        elif path == "$expr" and "$eq" in condition:
            field, value = condition["$eq"]
            yield field.removeprefix("$"), value
        elif isinstance(condition, dict) and "$elemMatch" in condition:
            for inner, part in _conditions(condition["$elemMatch"]):
                yield f"{path}.{inner}", part
        elif not path.startswith("$"):
            yield path, condition


def _sort(command: Document) -> list[Key]:
    later = _later_stages(command)
    sort = later[0].get("$sort", {}) if later else command.get("sort", {})
    keys = [Key(path, way) for path, way in sort.items() if isinstance(way, int)]
    return [Key(key.path, key.direction * keys[0].direction) for key in keys]


def _outputs(command: Document) -> list[str]:
    if "distinct" in command:
        return [command["key"]]
    projection = command.get("projection", {})
    for stage in _later_stages(command):
        if "$group" in stage:
            return list(dict.fromkeys(_references(stage)))
        if "$project" in stage:
            projection = stage["$project"]
            break
    if 1 not in projection.values():
        return []
    return [
        path for path, shown in {**projection, "_id": projection.get("_id", 1)}.items() if shown
    ]


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _references(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _references(item)
    elif isinstance(value, str) and value.startswith("$") and not value.startswith("$$"):
        yield value.removeprefix("$")
