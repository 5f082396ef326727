"""A model on a live database."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from .._core import Document, core, core_of
from .._job import AnyDatabase, Live, Session, blocking, on_database
from .._reports import Finding, Report, report
from .model import Model

if TYPE_CHECKING:
    from .. import _wire

__all__ = ["Applied", "Change", "Changes", "apply", "diff", "pull"]


@dataclass(frozen=True)
class Change:
    """One step. With `needs_drop`, it runs only when drops are allowed."""

    action: Literal["create", "modify", "shard", "drop"]
    collection: str
    index: str | None
    key: Document
    needs_drop: bool
    description: str
    shell: str = field(repr=False)

    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True)
class Changes(Report):
    """The steps that bring a database to its model.

    It is falsy when there is nothing to do, or when only the names of indexes differ.
    """

    steps: list[Change]
    findings: list[Finding]
    is_empty: bool
    script: str = field(repr=False)
    """The steps for mongosh. Those that need a drop are comments."""
    model: Model = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return not self.is_empty

    def __iter__(self) -> Iterator[Change]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)


@dataclass(frozen=True)
class Applied(Report):
    """The steps that ran, and those that were left because they need a drop."""

    done: list[Change]
    skipped: list[Change]


def _steps(replies: list[_wire.Change]) -> list[Change]:
    return [Change(**reply) for reply in replies]


@blocking
def diff(database: AnyDatabase, model: Model, *, session: Session | None = None) -> Live[Changes]:
    """Compares a database with its model, and changes nothing."""

    def finish(reply: _wire.Changes) -> Changes:
        return report(Changes, reply, steps=_steps(reply["steps"]), model=model)

    return on_database(core_of(model, Model), database, session)("model.diff").then(finish)


@blocking
def apply(
    database: AnyDatabase,
    changes: Changes | Model,
    drop: bool = False,
    *,
    finished: Callable[[str], object] | None = None,
    session: Session | None = None,
) -> Live[Applied]:
    """Runs the steps that are still needed, so it is safe to run again.

    Nothing is dropped without `drop`. Given a model in place of a diff, it runs whatever that
    needs. `finished` is called with each step as it ends.
    """

    def finish(reply: _wire.Applied) -> Applied:
        return report(Applied, reply, done=_steps(reply["done"]), skipped=_steps(reply["skipped"]))

    model, reviewed = changes, None
    if isinstance(changes, Changes):
        model, reviewed = changes.model, [step.description for step in changes]
    job = on_database(core_of(model, Model), database, session)(
        "model.apply", reviewed=reviewed, drop=drop
    )
    return job.watched(None, finished).then(finish)


@blocking
def pull(database: AnyDatabase, *, session: Session | None = None) -> Live[Model]:
    """The model of a live database: each collection's indexes and shard key."""
    return on_database(core, database, session)("model.pull").then(Model.parse)
