"""The calls that need a server. `keywise` runs them blocking, and `keywise.aio` async."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal

from ._core import Document, core
from ._live import AnyCollection, Live
from ._reports import Report, report


@dataclass(frozen=True)
class Inspection(Report):
    """A server's version and topology, and one collection's indexes."""

    version: str
    topology: Literal["standalone", "replica_set", "sharded"]
    indexes: list[Document]


def inspect(collection: AnyCollection) -> Live[Inspection]:
    """Reads the collection's indexes and the server's version and topology."""
    return Live(core, "value.inspect", collection, {}, partial(report, Inspection))
