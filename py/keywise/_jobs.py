"""The calls that need a server. `keywise` runs them blocking, and `keywise.aio` async."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ._core import Document, Filter, Keys, core, core_of
from ._ids import Form, Kind
from ._live import AnyCollection, AnyDatabase, Live, OnProgress, Session
from ._model import Model
from ._parts import Parts, listed
from ._reports import Finding, Report, report
from ._time import TimeKey


@dataclass(frozen=True)
class Inspection(Report):
    """A server's version and topology, and one collection's indexes."""

    version: str
    topology: Literal["standalone", "replica_set", "sharded"]
    indexes: list[Document]
    """The built ones."""
    building: list[Document]


def inspect(collection: AnyCollection, *, session: Session | None = None) -> Live[Inspection]:
    """Reads the collection's indexes and the server's version and topology."""
    return Live(core, "value.inspect", collection, {}, partial(report, Inspection), session=session)


def audit_time(
    collection: AnyCollection,
    field: str,
    *,
    sample: int | bool = False,
    kind: Kind | None = None,
    form: Form = None,
    progress: OnProgress | None = None,
    session: Session | None = None,
) -> Live[TimeKey]:
    """Measures how the date in `field` follows `_id`, over the whole collection.

    `sample` reads only that many random documents (10,000 for True), and gives an estimate.
    """
    arguments = {"field": field, "sample": sample, "kind": kind, "form": form}
    return Live(
        core,
        "time_key.audit",
        collection,
        arguments,
        TimeKey.from_json,
        progress=progress,
        session=session,
    )


def split(
    collection: AnyCollection,
    n: int,
    key: Keys = "_id",
    where: Filter | None = None,
    *,
    sample: bool = False,
    progress: OnProgress | None = None,
    session: Session | None = None,
) -> Live[Parts]:
    """`n` even ranges of an existing index, or fewer if there are too few distinct keys.

    It walks the index. `sample` cuts at random keys instead, which is quick and can be 20% off.
    """
    arguments = {"n": n, "key": key, "where": where, "sample": sample}
    return Live(
        core, "partition.split", collection, arguments, listed, progress=progress, session=session
    )


@dataclass(frozen=True)
class Backfilled(Report):
    """How many documents a backfill read, changed, and had to leave as they were."""

    examined: int
    updated: int
    skipped: int
    findings: list[Finding]


def backfill(
    database: AnyDatabase,
    model: Model,
    *,
    collection: str | None = None,
    batch: int | None = None,
    rate: int | None = None,
    resume: str | None = None,
    checkpoint: Callable[[str], object] | None = None,
    progress: OnProgress | None = None,
    session: Session | None = None,
) -> Live[Backfilled]:
    """Writes the model's derived fields wherever they are missing or stale.

    `rate` is the most documents to read a second. After each batch, `checkpoint` is called with a
    token for `resume`. Without one it is still safe to run again.
    """
    arguments = {"collection": collection, "batch": batch, "rate": rate, "resume": resume}
    return Live(
        core_of(model, Model),
        "backfill",
        database,
        arguments,
        partial(report, Backfilled),
        on_database=True,
        progress=progress,
        session=session,
        checkpoint=checkpoint,
    )
