"""What keywise needs to know of an ORM."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import keywise as kw

Document: TypeAlias = dict[str, Any]
Filter: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Field:
    """One field of a class, or a path that ends in it."""

    stored: str
    encode: Callable[[Any], Any] = lambda value: value
    """Turns a date, or a value that BSON has no type for, into what the ORM would store."""
    embedded: tuple[type, ...] = ()
    """The classes whose documents it holds, directly or in a list."""
    keyed: bool = False
    """Whether it is a mapping, whose keys stand between it and those documents."""


@dataclass(frozen=True)
class Declared:
    """The indexes that one class puts on one collection."""

    collection: str
    indexes: list[Document]
    cls: type | None = None
    """The class whose `keywise` declaration applies there."""


@dataclass(frozen=True)
class Source:
    """A query taken apart, so that `page` can read it and hand back the ORM's objects."""

    collection: Any
    filter: Filter
    parse: Callable[[Document], Any]
    projection: Filter | None = None
    joins: tuple[Document, ...] = ()
    """Stages that a document must pass through before `parse` can read it."""
    is_async: bool = False


class Adapter(ABC):
    @abstractmethod
    def has_collection(self, cls: type) -> bool:
        """False for abstract and embedded classes, and for whatever is no document class."""

    @abstractmethod
    def declared(self, cls: Any) -> Iterable[Declared]:
        """The indexes that the ORM would create for the class. It asks no server."""

    @abstractmethod
    def declaration(self, cls: Any) -> object:
        """The class's `keywise` setting as it was written, or None."""

    @abstractmethod
    def fields(self, cls: Any) -> Mapping[str, Field]:
        """The fields of a document or embedded class, by the ORM's names."""

    def is_open(self, cls: Any) -> bool:
        """Whether the class keeps fields that it does not declare."""
        return False

    def stored_path(self, name: object) -> str | None:
        """The path behind one of the ORM's field expressions, which is already a stored one."""
        return None

    @abstractmethod
    def query(self, subject: Any) -> tuple[Any, type | None]:
        """The query that a class or query stands for, and its class."""

    @abstractmethod
    def narrowed(self, query: Any, filter: Document, part: kw.Part | None) -> Any:
        """A copy of the query that sends `filter` too, exactly as it is."""

    @abstractmethod
    def source(self, query: Any, engine: Any) -> Source:
        """The query for `page`. Whatever a filter cannot say is refused, never dropped."""

    def on_thread(self, call: Callable[[], Any]) -> Awaitable[Any] | None:
        """A blocking call as something to await, if that is how the ORM serves async code."""
        return None


def refuse_paging(**features: object) -> None:
    """Fails on the first feature that the query has."""
    for name, is_used in features.items():
        if is_used:
            raise kw.KeywiseError(f"`page` cannot read a query with {name.replace('_', ' ')}")


def is_computed(projection: Filter | None) -> bool:
    return any(value not in (0, 1) for value in (projection or {}).values())


def both(*filters: Filter) -> Document:
    """The filters side by side. Merged into one dict, an `$or` or `$expr` could replace another."""
    stated = [dict(filter) for filter in filters if filter]
    return {"$and": stated} if len(stated) > 1 else stated[0] if stated else {}
