"""Narrows an ORM's query to a part or a filter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, overload

from ._core import Document, Filter, core
from ._errors import KeywiseError
from ._model import CollectionModel, Model
from ._orm import NAMED, adapter_of, described
from ._orm.adapter import Adapter
from ._orm.declared import declared_keys
from ._orm.names import Names
from ._partition import Part

__all__ = ["scope"]

Query = TypeVar("Query")


@overload
def scope(query: type, part: Part | Filter) -> Any: ...
@overload
def scope(query: Query, part: Part | Filter) -> Query: ...
def scope(query: Any, part: Part | Filter) -> Any:
    """An ORM's query, or all of a document class, narrowed to a part or a filter.

    The result is a new query of the ORM's own type. A filter may use the ORM's field names, and
    is rewritten for the primary key and time key that the class declares.
    """
    adapter = adapter_of(query)
    if not adapter:
        raise KeywiseError(f"expected a query or class of {NAMED}, found {described(query)}")
    query, cls = adapter.query(query)
    if isinstance(part, Part):
        return adapter.narrowed(query, part.filter, part)
    if not isinstance(part, Mapping):
        raise KeywiseError(f"expected a keywise.Part or a filter, found {described(part)}")
    return adapter.narrowed(query, stored_filter(adapter, cls, part), None)


def stored_filter(adapter: Adapter, cls: type | None, filter: Filter) -> Document:
    try:
        stored = Names(adapter, cls).filter(filter)
    except RecursionError:
        raise KeywiseError("the filter nests too deeply, or holds itself", "too_deep") from None
    return keys_of(adapter, cls).rewrite(stored)


def keys_of(adapter: Adapter, cls: type | None) -> CollectionModel:
    """The class's primary key and time key alone, as a collection's model that can rewrite."""
    keys = declared_keys(adapter, cls) if cls else {}
    name = cls.__name__ if cls else "query"
    return Model(core("model.declared", collections=[{"name": name, "indexes": [], **keys}]))[name]
