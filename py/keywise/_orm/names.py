"""Restates paths, filters and sorts in the names that the server stores.

A name is first looked up among the ORM's, and then among the stored ones. One that is neither is
refused, because a misspelt `{"field": None}` would match every document.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

import keywise as kw

from .adapter import Adapter, Document, Field, Filter

_LOGICAL = ("$and", "$or", "$nor")
_COMPARISONS = ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin")
_NATIVE = (type(None), int, float, str, bytes, re.Pattern)


class Names:
    """The names of one class. With no class, every name is a stored one."""

    def __init__(self, adapter: Adapter, cls: type | None) -> None:
        self._adapter = adapter
        self._root = Field("", embedded=(cls,) if cls else ())

    def field(self, path: object, within: Field | None = None) -> Field:
        """The field at a dotted path. Its `stored` is the whole path, from `within`."""
        stored = self._adapter.stored_path(path)
        if stored is None and not isinstance(path, str):
            raise kw.KeywiseError(f"expected a field's name, found {type(path).__name__}")
        field, steps = within or self._root, []
        for name in str(path if stored is None else stored).split("."):
            field = self._step(field, name, is_stored=stored is not None)
            steps.append(field.stored)
        return replace(field, stored=".".join(steps))

    def _step(self, parent: Field, name: str, is_stored: bool) -> Field:
        if parent.keyed or (name.isdigit() and parent is not self._root):
            return replace(parent, stored=name, keyed=False)
        tables = [self._adapter.fields(cls) for cls in parent.embedded]
        found = [] if is_stored else [table[name] for table in tables if name in table]
        found += [field for table in tables for field in table.values() if field.stored == name]
        if found:
            return found[0]
        is_open = not tables or any(map(self._adapter.is_open, parent.embedded))
        if is_open or is_stored or name == "_id":
            return Field(name)
        raise kw.KeywiseError(
            f"{parent.embedded[0].__name__} has no field `{name}`; it has {', '.join(tables[0])}",
            "unknown_field",
        )

    def filter(self, filter: Filter, within: Field | None = None) -> Document:
        if not isinstance(filter, Mapping):
            raise kw.KeywiseError(f"expected a filter, found {type(filter).__name__}")
        restated: Document = {}
        repeated = []
        for key, value in filter.items():
            name = key if type(key) is str and key.startswith("$") else None
            if name in _LOGICAL and isinstance(value, list | tuple):
                value = [self.filter(branch, within) for branch in value]
            elif name == "$expr":
                value = self._expression(value)
            elif name is None:
                field = self.field(key, within)
                name, value = field.stored, self._condition(value, field)
            if name in restated:
                repeated.append({name: value})
            else:
                restated[name] = value
        return {"$and": [restated, *repeated]} if repeated else restated

    def _condition(self, condition: Any, field: Field) -> Any:
        if not _is_operators(condition):
            return self._value(condition, field)
        return {name: self._operand(name, value, field) for name, value in condition.items()}

    def _operand(self, operator: str, operand: Any, field: Field) -> Any:
        if operator in _COMPARISONS:
            return self._value(operand, field)
        if operator == "$all" and isinstance(operand, list | tuple):
            return [self._condition(item, field) for item in operand]
        if operator == "$elemMatch" and isinstance(operand, Mapping):
            on_values = _is_operators(operand) and not any(name in operand for name in _LOGICAL)
            return self._condition(operand, field) if on_values else self.filter(operand, field)
        return self._condition(operand, field) if operator == "$not" else operand

    def _value(self, value: Any, field: Field) -> Any:
        if isinstance(value, Mapping):
            inner = [(self._step(field, str(name), False), item) for name, item in value.items()]
            return {step.stored: self._value(item, step) for step, item in inner}
        if isinstance(value, list | tuple | set | frozenset):
            return [self._value(item, field) for item in value]
        is_native = isinstance(value, _NATIVE) or type(value).__module__.startswith("bson.")
        if is_native and not isinstance(value, Enum):
            return value
        try:
            return field.encode(value)
        except Exception as cause:  # Each ORM has its own exceptions for a value that is unfit.
            raise kw.KeywiseError(f"`{field.stored}` cannot hold {value!r}: {cause}") from cause

    def _expression(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {
                name: item if name == "$literal" else self._expression(item)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._expression(item) for item in value]
        if isinstance(value, str) and (path := re.fullmatch(r"(\$(?:\$ROOT\.)?)([^$].*)", value)):
            return path[1] + self.field(path[2]).stored
        return value

    def sort(self, sort: Any) -> list[tuple[str, Any]]:
        """The pairs of a sort, which may hold the ORM's own sort expressions."""
        if isinstance(sort, Mapping):
            return [(self.field(name).stored, way) for name, way in sort.items()]
        if isinstance(sort, list | tuple):
            if len(sort) == 2 and isinstance(sort[1], int):
                return [(self.field(sort[0]).stored, int(sort[1]))]
            return [pair for item in sort for pair in self.sort(item)]
        if type(sort) is str and sort.startswith(("-", "+")):
            return [(self.field(sort[1:]).stored, -1 if sort[0] == "-" else 1)]
        return [(self.field(sort).stored, 1)]


def _is_operators(value: object) -> bool:
    return isinstance(value, Mapping) and any(str(name).startswith("$") for name in value)
