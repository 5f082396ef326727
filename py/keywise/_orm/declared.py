"""Reads the keys that classes declare, for the core to merge into a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from .._core import Core, Document, core
from .._errors import KeywiseError
from .._files import naming
from . import NAMED, adapter_of, described
from .adapter import Adapter
from .names import Names

_SETTINGS = ("primary_key", "time", "shard_key")


def model_of(classes: Iterable[object]) -> Core:
    collections = []
    for cls in classes:
        adapter = adapter_of(cls)
        if not (adapter and isinstance(cls, type)):
            raise KeywiseError(f"expected a document class of {NAMED}, found {described(cls)}")
        if not adapter.has_collection(cls):
            raise KeywiseError(
                f"{cls.__name__} has no MongoDB collection that its ORM manages; "
                "give the classes that inherit or embed it"
            )
        for it in adapter.declared(cls):
            keys = _keys(adapter, it.cls) if it.cls else {}
            collections.append({"name": it.collection, "indexes": it.indexes, **keys})
    if not collections:
        raise KeywiseError("give at least one document class")
    model: Core = core("model.declared", collections=collections)
    return model


def keys_of(adapter: Adapter, cls: type | None) -> Core:
    """The class's primary key and time key alone, as a collection's model that can rewrite."""
    keys = _keys(adapter, cls) if cls else {}
    name = cls.__name__ if cls else "query"
    model = core("model.declared", collections=[{"name": name, "indexes": [], **keys}])
    collection: Core = model("collection", name=name)
    return collection


def _keys(adapter: Adapter, cls: type) -> Document:
    names = Names(adapter, cls)
    with naming(cls.__name__):
        keys = _table("keywise", adapter.declaration(cls) or {})
        for name in keys:
            if name not in _SETTINGS:
                raise KeywiseError(
                    f"`keywise` has no setting `{name}`; it has {', '.join(_SETTINGS)}",
                    "unknown_field",
                )
        readers = {"primary_key": _primary_key, "time": _time, "shard_key": _shard_key}
        return {name: readers[name](it, names) for name, it in keys.items() if it is not None}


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
        raise KeywiseError(f"`{name}` must be a dict, not {type(value).__name__}", "bad_model")
    return dict(value)


def _list(name: str, value: object) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise KeywiseError(f"`{name}` must be a list, not {type(value).__name__}", "bad_model")
    return list(value)
