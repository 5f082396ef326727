"""The fewest indexes for a workload."""

from __future__ import annotations

import gzip
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias
from urllib.parse import unquote

from ._core import Document, core, core_of
from ._errors import KeywiseError
from ._files import naming, read_text
from ._job import AnyDatabase, Live, Session, on_database
from ._model import Model
from ._plan import Indexes, specifications
from ._reports import Finding, Report, report
from ._workload import ReadCounts, Shape, Workload

if TYPE_CHECKING:
    from . import _wire

__all__ = ["Advice", "CreateIndex", "DropIndex", "advise"]

Existing: TypeAlias = "Model | os.PathLike[str] | Indexes | Mapping[str, Any]"
"""A model; a file or a mongodump folder; one list of indexes; or such things by collection."""


@dataclass(frozen=True)
class CreateIndex:
    """An index to build, the shapes that it serves, and what they waste and take now."""

    namespace: str
    key: Document
    name: str
    options: Document
    shapes: list[Shape]
    wasted: int
    millis: int
    command: str


@dataclass(frozen=True)
class DropIndex:
    """An index to hide with `hide`, and later to drop with `command`."""

    namespace: str
    name: str
    code: Literal["redundant_index", "unused_index"]
    reason: str
    bytes: int | None
    hide: str
    command: str


@dataclass(frozen=True)
class Advice(Report):
    """What to build, the most useful first; what can then go; and why other queries get nothing."""

    create: list[CreateIndex]
    drop: list[DropIndex]
    findings: list[Finding]
    read: ReadCounts


def _advice(reply: _wire.Advice) -> Advice:
    def to_create(index: _wire.CreateIndex) -> CreateIndex:
        fields: Document = {**index, "shapes": [Shape(**shape) for shape in index["shapes"]]}
        return CreateIndex(**fields)

    return report(
        Advice,
        reply,
        create=[to_create(index) for index in reply["create"]],
        drop=[DropIndex(**index) for index in reply["drop"]],
        read=ReadCounts(**reply["read"]),
    )


def sources_in(indexes: Any, collection: str | None = None) -> list[_wire.Existing]:
    """Existing indexes as the core takes them. Files are read here, and forms told apart there."""
    if indexes is None:
        return []
    if isinstance(indexes, Model):
        return [{"model": indexes.to_toml()}]
    if isinstance(indexes, os.PathLike) or (isinstance(indexes, str) and os.path.exists(indexes)):
        return _read(Path(indexes), collection)
    if not isinstance(indexes, Mapping):
        return [{"indexes": specifications(indexes), "collection": collection}]
    sources, data = [], {}
    for name, entry in indexes.items():
        if isinstance(entry, Model | os.PathLike) or (
            isinstance(entry, str) and os.path.isfile(entry)
        ):
            sources += sources_in(entry, name)
        else:
            data[name] = specifications(entry)
    return [*sources, {"indexes": data, "collection": collection}] if data else sources


def _read(path: Path, collection: str | None, database: str | None = None) -> list[_wire.Existing]:
    if path.is_dir():
        files = sorted(path.rglob("*.metadata.json*"))
        if not files:
            raise KeywiseError(f"{path}: this folder holds no mongodump metadata", "file")
        return [
            source for file in files for source in _read(file, None, file.resolve().parent.name)
        ]
    if path.suffix == ".toml":
        return sources_in(Model.load(path))
    name, is_dump, _ = path.name.rpartition(".metadata.json")
    if is_dump and not collection:
        collection = f"{database}.{unquote(name)}" if database else unquote(name)
    with naming(path):
        text = (
            gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else read_text(path)
        )
        core("advise.check", indexes=text, collection=collection)
    return [{"indexes": text, "collection": collection}]


def offline(workload: Workload, existing: list[_wire.Existing]) -> Advice:
    return _advice(core_of(workload, Workload)("advise.offline", existing=existing))


def on_server(
    workload: Workload,
    db: AnyDatabase,
    existing: list[_wire.Existing],
    *,
    everywhere: bool = False,
    session: Session | None = None,
) -> Live[Advice]:
    """With `everywhere`, the advice is for each database in the workload."""
    start = on_database(core_of(workload, Workload), db, session)
    return start("advise.on_server", existing=existing, everywhere=everywhere).then(_advice)


def advise(
    workload: Workload,
    db: Any = None,
    indexes: Existing | None = None,
    *,
    session: Session | None = None,
) -> Advice:
    """Chooses one small set of indexes for the whole workload. It never writes.

    With `db`, the advice is for that database, and uses its indexes, sizes, samples and
    `$indexStats`. With neither that nor `indexes`, it knows the indexes that the log shows in use.
    """
    if db is None:
        return offline(workload, sources_in(indexes))
    return on_server(workload, db, sources_in(indexes), session=session).run()


async def advise_async(
    workload: Workload,
    db: Any = None,
    indexes: Existing | None = None,
    *,
    session: Session | None = None,
) -> Advice:
    """`keywise.advise` for an async database."""
    if db is None:
        return advise(workload, None, indexes)
    return await on_server(workload, db, sources_in(indexes), session=session).run_async()
