"""The fewest indexes for a workload."""

from __future__ import annotations

import gzip
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias
from urllib.parse import unquote

from ._core import Core, Document, core_of
from ._errors import KeywiseError
from ._files import naming, read_text
from ._live import AnyDatabase, Live, OnProgress, Session
from ._model import Model
from ._plan import Indexes, specifications
from ._reports import Finding, Report, report
from ._workload import ReadCounts, Shape, Workload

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


def _advice(data: Document) -> Advice:
    create = [
        CreateIndex(**it | {"shapes": [Shape(**shape) for shape in it["shapes"]]})
        for it in data["create"]
    ]
    drop = [DropIndex(**it) for it in data["drop"]]
    return report(
        Advice, data | {"create": create, "drop": drop, "read": ReadCounts(**data["read"])}
    )


def hand_over(workload: Core, indexes: Any, collection: str | None = None) -> None:
    """Tells the core of existing indexes, for its next advice."""
    if isinstance(indexes, Model):
        workload("existing", model=indexes.to_toml())
    elif isinstance(indexes, os.PathLike) or (isinstance(indexes, str) and os.path.exists(indexes)):
        _read(workload, Path(indexes), collection)
    elif isinstance(indexes, Mapping) and not _is_one_list(indexes):
        for name, listed in indexes.items():
            hand_over(workload, listed, name)
    elif indexes is not None:
        workload("existing", indexes=specifications(indexes), collection=collection)


def _is_one_list(indexes: Mapping[str, Any]) -> bool:
    """Whether this is mongodump's metadata or `index_information()`, and not lists by name."""
    return "indexes" in indexes or any(
        isinstance(it, Mapping) and "key" in it for it in indexes.values()
    )


def _read(workload: Core, path: Path, collection: str | None, database: str | None = None) -> None:
    if path.is_dir():
        files = sorted(path.rglob("*.metadata.json*"))
        if not files:
            raise KeywiseError(f"{path}: this folder holds no mongodump metadata", "file")
        for file in files:
            _read(workload, file, None, file.resolve().parent.name)
        return
    if path.suffix == ".toml":
        return hand_over(workload, Model.load(path))
    name, is_dump, _ = path.name.rpartition(".metadata.json")
    if is_dump and not collection:
        collection = f"{database}.{unquote(name)}" if database else unquote(name)
    with naming(path):
        text = (
            gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else read_text(path)
        )
        workload("existing", indexes=text, collection=collection)


def on_server(
    workload: Workload,
    db: AnyDatabase,
    indexes: Existing | None = None,
    *,
    everywhere: bool = False,
    progress: OnProgress | None = None,
    session: Session | None = None,
) -> Live[Advice]:
    """`keywise.advise` with a server. With `everywhere`, for each database in the workload."""
    subject = core_of(workload, Workload)
    hand_over(subject, indexes)
    arguments = {"everywhere": everywhere}
    return Live(
        subject,
        "advise_on",
        db,
        arguments,
        _advice,
        on_database=True,
        progress=progress,
        session=session,
    )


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
    if db is not None:
        return on_server(workload, db, indexes, session=session).run()
    subject = core_of(workload, Workload)
    hand_over(subject, indexes)
    return _advice(subject("advise"))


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
    return await on_server(workload, db, indexes, session=session).run_async()
