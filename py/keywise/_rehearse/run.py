"""Runs a rehearsal, and cleans up after one that is cut off."""

from __future__ import annotations

import os
import warnings
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .._advise import Advice, change_in
from .._core import Document, core, core_of
from .._errors import KeywiseError
from .._files import naming, read_text
from .._job import AnyDatabase, Live, OnProgress, Session, on_database
from .._job.target import is_async, is_target
from .._model import Model
from .._uri import client_for
from .._workload import Workload
from .result import Rehearsal, rehearsal_of

__all__ = ["rehearse"]

Change: TypeAlias = "Advice | Model | Mapping[str, Any] | str | os.PathLike[str]"
"""Advice; its JSON, as data, as text or in a file; or a model."""


def change_of(change: Change) -> Document:
    """The change as the core takes it."""
    if isinstance(change, Model):
        return {"model": change.to_toml()}
    if isinstance(change, Advice):
        return {"advice": change_in(change)}
    if isinstance(change, os.PathLike) or (isinstance(change, str) and "{" not in change):
        with naming(change):
            text = read_text(change)
            core("rehearse.check", advice=text)
        return {"advice": text}
    return {"advice": change}


@dataclass
class Request:
    """What a rehearsal is asked, apart from its two servers."""

    workload: Workload
    change: Document
    max_documents: int | None = None
    max_bytes: int | str | None = None
    progress: OnProgress | None = None
    everywhere: bool = False
    session: Session | None = None
    _checkpoints: list[str] = field(default_factory=list)

    def run(self, db: AnyDatabase, scratch: Any) -> Rehearsal:
        from pymongo.errors import PyMongoError

        with _scratch_client(scratch) as client:
            try:
                return self._job(db, client).run()
            except BaseException:
                # What cannot be removed now, the next rehearsal on that server removes.
                with suppress(KeywiseError, PyMongoError):
                    if self._checkpoints:
                        self._cleaning(client).run()
                raise

    async def run_async(self, db: AnyDatabase, scratch: Any) -> Rehearsal:
        from pymongo.errors import PyMongoError

        async with _async_scratch_client(scratch) as client:
            try:
                return await self._job(db, client).run_async()
            except BaseException:
                with suppress(KeywiseError, PyMongoError):
                    if self._checkpoints:
                        await self._cleaning(client).run_async()
                raise

    def _job(self, db: AnyDatabase, scratch: Any) -> Live[Rehearsal]:
        start = on_database(core_of(self.workload, Workload), db, self.session)
        if is_async(scratch) != is_async(db):
            raise KeywiseError("the scratch client must be async if the source's is, and only then")
        limits: Any = {"max_documents": self.max_documents, "max_bytes": self.max_bytes}
        job = start("rehearse.run", everywhere=self.everywhere, **limits, **self.change)
        watched = job.with_scratch(scratch).watched(self.progress, self._checkpoints.append)
        return watched.then(rehearsal_of)

    def _cleaning(self, scratch: Any) -> Live[None]:
        start = on_database(core, scratch.admin, None)
        return start("rehearse.clean_up", checkpoint=self._checkpoints[-1])


def _client_of(scratch: Any) -> Any:
    if is_target(scratch, "Database"):
        return scratch.client
    if not any(cls.__name__.endswith("MongoClient") for cls in type(scratch).__mro__):
        found = type(scratch).__name__
        raise KeywiseError(f"expected a client or a URI as the scratch server, found {found}")
    return scratch


def _uri_of(scratch: str | None, stack: ExitStack | AsyncExitStack) -> str:
    from .mongod import private_mongod

    return stack.enter_context(private_mongod()) if scratch is None else scratch


@contextmanager
def _scratch_client(scratch: Any) -> Iterator[Any]:
    from pymongo import MongoClient

    with ExitStack() as stack:
        if scratch is None or isinstance(scratch, str):
            client = client_for(_uri_of(scratch, stack), MongoClient, warnings.warn)
            scratch = stack.enter_context(client)
        yield _client_of(scratch)


@asynccontextmanager
async def _async_scratch_client(scratch: Any) -> AsyncIterator[Any]:
    import asyncio

    from pymongo import AsyncMongoClient

    async with AsyncExitStack() as stack:
        if scratch is None or isinstance(scratch, str):
            uri = await asyncio.to_thread(_uri_of, scratch, stack)
            client = client_for(uri, AsyncMongoClient, warnings.warn)
            scratch = await stack.enter_async_context(client)
        yield _client_of(scratch)


def rehearse(
    workload: Workload,
    db: AnyDatabase,
    scratch: Any,
    advice: Change,
    *,
    max_documents: int | None = None,
    max_bytes: int | str | None = None,
    progress: OnProgress | None = None,
    session: Session | None = None,
) -> Rehearsal:
    """Measures the workload on a copy of `db`, makes the change there, and measures it again.

    `db` is only read, with its own read preference. `scratch` is another server's client or URI, or
    None for a private mongod from PATH. `advice` may also be its JSON, perhaps edited, or a model.
    Of a collection past `max_documents` (a million) or `max_bytes` (2 GB), a part is copied.
    """
    limits = max_documents, max_bytes
    request = Request(workload, change_of(advice), *limits, progress, session=session)
    return request.run(db, scratch)


async def rehearse_async(
    workload: Workload,
    db: AnyDatabase,
    scratch: Any,
    advice: Change,
    *,
    max_documents: int | None = None,
    max_bytes: int | str | None = None,
    progress: OnProgress | None = None,
    session: Session | None = None,
) -> Rehearsal:
    """`keywise.rehearse` for an async database."""
    limits = max_documents, max_bytes
    request = Request(workload, change_of(advice), *limits, progress, session=session)
    return await request.run_async(db, scratch)
