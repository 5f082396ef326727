"""What a server and one of its collections are."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from .._core import Document, core
from .._reports import Report, report
from .live import Live, blocking, on_collection
from .target import AnyCollection, Session

__all__ = ["Inspection", "inspect"]


@dataclass(frozen=True)
class Inspection(Report):
    """A server's version and topology, and one collection's indexes."""

    version: str
    topology: Literal["standalone", "replica_set", "sharded"]
    indexes: list[Document]
    """The built ones."""
    building: list[Document] = field(default_factory=list)


@blocking
def inspect(collection: AnyCollection, *, session: Session | None = None) -> Live[Inspection]:
    """Reads the collection's indexes and the server's version and topology."""
    return on_collection(core, collection, session)("job.inspect").then(partial(report, Inspection))
