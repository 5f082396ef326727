"""Runs the core's jobs on either of PyMongo's clients."""

from .live import Live, awaitable, blocking, on_collection, on_database
from .target import (
    AioCollection,
    AnyCollection,
    AnyDatabase,
    OnProgress,
    Session,
    SyncCollection,
    documents,
    is_async,
)

__all__ = [
    "AioCollection",
    "AnyCollection",
    "AnyDatabase",
    "Live",
    "OnProgress",
    "Session",
    "SyncCollection",
    "awaitable",
    "blocking",
    "documents",
    "is_async",
    "on_collection",
    "on_database",
]
