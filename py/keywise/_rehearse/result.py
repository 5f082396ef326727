"""What a rehearsal found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._core import Document
from .._reports import Finding, Page, report
from .._workload import Reads

if TYPE_CHECKING:
    from .. import _wire

__all__ = [
    "BuiltIndex",
    "CopiedCollection",
    "DroppedIndex",
    "Rehearsal",
    "RehearsedShape",
    "UnusedIndex",
]


@dataclass(frozen=True)
class RehearsedShape:
    """What one shape read before and after the change, and the indexes that it then used."""

    namespace: str
    shape: str
    runs: int
    before: int
    after: int
    indexes: list[str]
    estimated: Reads | None
    replayed: int


@dataclass(frozen=True)
class UnusedIndex:
    """A new index that no query used, or an old one that none uses any more."""

    namespace: str
    name: str


@dataclass(frozen=True)
class BuiltIndex:
    """An index that was built on the copy. Its size and time are scaled to all the data."""

    namespace: str
    key: Document
    name: str
    options: Document
    bytes: int | None
    estimated_bytes: int | None
    build_millis: int
    estimated_saves: int
    command: str
    undo: str


@dataclass(frozen=True)
class DroppedIndex:
    """An index that was dropped from the copy, with the commands for the source."""

    namespace: str
    name: str
    command: str
    undo: str


@dataclass(frozen=True)
class CopiedCollection:
    """How many of a collection's documents were copied."""

    namespace: str
    documents: int
    copied: int


@dataclass(frozen=True)
class Rehearsal(Page):
    """What a change did on a copy of the data. It holds no value from a query."""

    reads: Reads
    estimated: Reads
    shapes: list[RehearsedShape]
    regressions: list[RehearsedShape]
    failures: list[RehearsedShape]
    unused: list[UnusedIndex]
    create: list[BuiltIndex]
    drop: list[DroppedIndex]
    copied: list[CopiedCollection]
    findings: list[Finding]


def _shape(shape: _wire.RehearsedShape) -> RehearsedShape:
    estimated = shape["estimated"]
    fields: Document = {**shape, "estimated": Reads(**estimated) if estimated else None}
    return RehearsedShape(**fields)


def rehearsal_of(reply: _wire.Rehearsal) -> Rehearsal:
    return report(
        Rehearsal,
        reply,
        reads=Reads(**reply["reads"]),
        estimated=Reads(**reply["estimated"]),
        shapes=[_shape(shape) for shape in reply["shapes"]],
        regressions=[_shape(shape) for shape in reply["regressions"]],
        failures=[_shape(shape) for shape in reply["failures"]],
        unused=[UnusedIndex(**index) for index in reply["unused"]],
        create=[BuiltIndex(**index) for index in reply["create"]],
        drop=[DroppedIndex(**index) for index in reply["drop"]],
        copied=[CopiedCollection(**copy) for copy in reply["copied"]],
    )
