"""Brings derived fields up to date in stored documents."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .._core import core_of
from .._job import AnyDatabase, Live, OnProgress, Session, blocking, on_database
from .._reports import Finding, Report, report
from .model import Model

__all__ = ["Backfilled", "backfill"]


@dataclass(frozen=True)
class Backfilled(Report):
    """How many documents a backfill read, changed, and had to leave as they were."""

    examined: int
    updated: int
    skipped: int
    findings: list[Finding]


@blocking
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
    job = on_database(core_of(model, Model), database, session)(
        "model.backfill", collection=collection, batch=batch, rate=rate, resume=resume
    )
    return job.watched(progress, checkpoint).then(partial(report, Backfilled))
