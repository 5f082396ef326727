"""What a job runs on: a collection or a database of either client, and perhaps a session."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import bson
from bson.binary import UuidRepresentation

from .._core import Codec
from .._errors import KeywiseError

if TYPE_CHECKING:
    from pymongo.asynchronous.client_session import AsyncClientSession
    from pymongo.asynchronous.collection import AsyncCollection
    from pymongo.asynchronous.database import AsyncDatabase
    from pymongo.client_session import ClientSession
    from pymongo.collection import Collection
    from pymongo.database import Database

SyncCollection: TypeAlias = "Collection[Any]"
AioCollection: TypeAlias = "AsyncCollection[Any]"
AnyCollection: TypeAlias = "Collection[Any] | AsyncCollection[Any]"
AnyDatabase: TypeAlias = "Database[Any] | AsyncDatabase[Any]"
Session: TypeAlias = "ClientSession | AsyncClientSession"
OnProgress: TypeAlias = Callable[[int, int], object]
"""Called with the work done so far and an estimate of the total."""


def is_async(target: object) -> bool:
    return any(cls.__module__.startswith("pymongo.asynchronous") for cls in type(target).__mro__)


def is_target(target: object, wanted: Literal["Collection", "Database"]) -> bool:
    """By name, so that a call with no server never has to import PyMongo."""
    return any(cls.__name__ in (wanted, f"Async{wanted}") for cls in type(target).__mro__)


def check_target(target: object, wanted: Literal["Collection", "Database"]) -> None:
    if not is_target(target, wanted):
        raise KeywiseError(f"expected a PyMongo {wanted}, found {type(target).__name__}")


def check_session(session: Any, client: object) -> None:
    if session is None:
        return
    if not hasattr(type(session), "in_transaction"):
        raise KeywiseError(f"expected a PyMongo session, found {type(session).__name__}")
    if session.client is not client:
        raise KeywiseError("the session belongs to another client")


def encoding_of(target: AnyCollection | AnyDatabase) -> Codec:
    """The target's own options, which must say how a UUID is stored."""
    options: Codec = target.codec_options
    if options.uuid_representation != UuidRepresentation.UNSPECIFIED:
        return options
    return options.with_options(uuid_representation=UuidRepresentation.STANDARD)


def documents(collection: AnyCollection, rows: bytes) -> list[Any]:
    """The rows of a job's result, as the collection's own `find` would decode them."""
    return bson.decode_all(rows, collection.codec_options)
