"""Reads the keys that classes declare, for the core to merge into a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import keywise as kw

from . import NAMED, adapter_of, described
from .adapter import Adapter, Document
from .names import Names


def declarations(classes: Iterable[object]) -> list[Document]:
    """The indexes and keys that each class puts on each collection."""
    collections = []
    for cls in classes:
        adapter = adapter_of(cls)
        if not (adapter and isinstance(cls, type)):
            raise kw.KeywiseError(f"expected a document class of {NAMED}, found {described(cls)}")
        if not adapter.has_collection(cls):
            raise kw.KeywiseError(
                f"{cls.__name__} has no MongoDB collection that its ORM manages; "
                "give the classes that inherit or embed it"
            )
        for declared in adapter.declared(cls):
            keys = declared_keys(adapter, declared.cls) if declared.cls else {}
            collections.append({"name": declared.collection, "indexes": declared.indexes, **keys})
    if not collections:
        raise kw.KeywiseError("give at least one document class")
    return collections


def declared_keys(adapter: Adapter, cls: type) -> Document:
    """The tables of a model file that the class's `keywise` setting stands for."""
    names = Names(adapter, cls)
    readers = {"primary_key": _primary_key, "time": _time, "shard_key": _shard_key}
    try:
        settings = _table("keywise", adapter.declaration(cls) or {})
        for name in settings:
            if name not in readers:
                known = ", ".join(readers)
                raise kw.KeywiseError(
                    f"`keywise` has no setting `{name}`; it has {known}", "unknown_field"
                )
        given = {name: setting for name, setting in settings.items() if setting is not None}
        return {name: readers[name](setting, names) for name, setting in given.items()}
    except kw.KeywiseError as error:
        raise kw.KeywiseError(f"{cls.__name__}: {error}", error.code, error.hint) from None


def _primary_key(declared: object, names: Names) -> Document:
    table = _table("primary_key", declared)
    holder = names.field(table["path"]) if "path" in table else None
    if holder:
        table["path"] = holder.stored
    for setting in ("fields", "partition"):
        if setting in table:
            paths = _list(setting, table[setting])
            table[setting] = [names.field(path, holder).stored for path in paths]
    return table


def _time(declared: object, names: Names) -> Document:
    table = _table("time", declared)
    if "field" in table:
        table["field"] = names.field(table["field"]).stored
    if isinstance(table.get("skew"), timedelta):
        table["skew"] = f"{-(-table['skew'] // timedelta(milliseconds=1))}ms"
    return table


def _shard_key(declared: object, names: Names) -> Document:
    fields = [str(field).partition(":") for field in _list("shard_key", declared)]
    return {names.field(path).stored: kind or 1 for path, _, kind in fields}


def _table(name: str, value: object) -> Document:
    if not isinstance(value, Mapping):
        raise kw.KeywiseError(f"`{name}` must be a dict, not {type(value).__name__}", "bad_model")
    return dict(value)


def _list(name: str, value: object) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise kw.KeywiseError(f"`{name}` must be a list, not {type(value).__name__}", "bad_model")
    return list(value)
