"""The calls that need a server. `keywise` runs them blocking, and `keywise.aio` async."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal

from ._core import Document, core
from ._ids import Form, Kind
from ._live import AnyCollection, Live, OnProgress
from ._reports import Report, report
from ._time import TimeKey


@dataclass(frozen=True)
class Inspection(Report):
    """A server's version and topology, and one collection's indexes."""

    version: str
    topology: Literal["standalone", "replica_set", "sharded"]
    indexes: list[Document]


def inspect(collection: AnyCollection) -> Live[Inspection]:
    """Reads the collection's indexes and the server's version and topology."""
    return Live(core, "value.inspect", collection, {}, partial(report, Inspection))


def audit_time(
    collection: AnyCollection,
    field: str,
    *,
    sample: int | bool = False,
    kind: Kind | None = None,
    form: Form = None,
    progress: OnProgress | None = None,
) -> Live[TimeKey]:
    """Measures how the date in `field` follows `_id`, over the whole collection.

    `sample` reads only that many random documents (10,000 for True), and gives an estimate.
    """
    arguments = {"field": field, "sample": sample, "kind": kind, "form": form}
    return Live(core, "time_key.audit", collection, arguments, TimeKey.from_json, progress=progress)
