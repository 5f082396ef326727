"""Narrows an ORM's query to a part or a filter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, overload

from .._core import Document, Filter
from .._errors import KeywiseError
from .._parts import Part
from . import NAMED, adapter_of, described
from .adapter import Adapter
from .declared import keys_of
from .names import Names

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
    rewritten: Document = keys_of(adapter, cls).rewriting("rewrite", filter=stored)
    return rewritten
