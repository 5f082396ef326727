"""Carries a job's requests to a server, on either of PyMongo's clients."""

from __future__ import annotations

import functools
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeAlias, TypeVar

import bson
from bson.binary import UuidRepresentation

from ._core import DECODING, Core, Document, opened
from ._errors import KeywiseError, also
from ._send import RAW, Rows, Sender

if TYPE_CHECKING:
    from pymongo.asynchronous.client_session import AsyncClientSession
    from pymongo.asynchronous.collection import AsyncCollection
    from pymongo.asynchronous.database import AsyncDatabase
    from pymongo.client_session import ClientSession
    from pymongo.collection import Collection
    from pymongo.database import Database
    from pymongo.errors import PyMongoError

SyncCollection: TypeAlias = "Collection[Any]"
AioCollection: TypeAlias = "AsyncCollection[Any]"
AnyCollection: TypeAlias = "Collection[Any] | AsyncCollection[Any]"
AnyDatabase: TypeAlias = "Database[Any] | AsyncDatabase[Any]"
Session: TypeAlias = "ClientSession | AsyncClientSession"
OnProgress: TypeAlias = Callable[[int, int], object]
"""Called with the work done so far and an estimate of the total."""

P = ParamSpec("P")
T = TypeVar("T")

_CONNECTION_LOST = 9001
"""The server's own code for a broken connection, under which we tell a job of one."""


def is_async(target: object) -> bool:
    return any(cls.__module__.startswith("pymongo.asynchronous") for cls in type(target).__mro__)


def _scope(target: Any, is_database: bool) -> tuple[Any, Document]:
    """The client behind a collection or database, and the argument that names it."""
    wanted = "Database" if is_database else "Collection"
    if not any(cls.__name__ in (wanted, f"Async{wanted}") for cls in type(target).__mro__):
        raise KeywiseError(f"expected a PyMongo {wanted}, found {type(target).__name__}")
    if is_database:
        return target.client, {"database": target.name}
    return target.database.client, {"namespace": target.full_name}


class Live(Generic[T]):
    """A job that is ready to run on the collection or database that it was made for."""

    def __init__(
        self,
        subject: Core,
        operation: str,
        target: Any,
        arguments: Document,
        finish: Callable[[Any], T],
        *,
        session: Session | None = None,
        on_database: bool = False,
        progress: OnProgress | None = None,
        checkpoint: Callable[[str], object] | None = None,
    ) -> None:
        client, scope = _scope(target, on_database)
        _check_session(session, client)
        encoding = target.codec_options
        if encoding.uuid_representation == UuidRepresentation.UNSPECIFIED:
            encoding = encoding.with_options(uuid_representation=UuidRepresentation.STANDARD)
        self._job: Core = subject.call(operation, scope | arguments, encoding)
        self._sender = Sender(target, client, session)
        self._finish = finish
        self._progress = progress
        self._checkpoint = checkpoint
        self._reached: str | None = None
        self._reply: Document = {"settings": self._sender.settings()}
        self._failure: PyMongoError | None = None

    def run(self) -> T:
        sender = self._sender
        if is_async(sender.target):
            raise KeywiseError("this is an async client; call keywise.aio, and await it")
        while request := self._step():
            if "pause_ms" in request:
                time.sleep(request["pause_ms"] / 1000)
            if not _opens_cursor(request):
                with self._failures(None):
                    self._reply = {"reply": sender.command(request)}
                continue
            rows = Rows(request)
            with self._failures(rows):
                open_cursor = sender.aggregate if "pipeline" in request else sender.find
                with open_cursor(request) as cursor:
                    all(map(rows.add, cursor))
                self._reply = rows.to_reply()
        return self._result()

    async def run_async(self) -> T:
        import asyncio

        sender = self._sender
        if not is_async(sender.target):
            raise KeywiseError("keywise.aio needs an AsyncMongoClient; this client blocks")
        while request := self._step():
            if "pause_ms" in request:
                await asyncio.sleep(request["pause_ms"] / 1000)
            if not _opens_cursor(request):
                with self._failures(None):
                    self._reply = {"reply": await sender.command(request)}
                continue
            rows = Rows(request)
            with self._failures(rows):
                is_pipeline = "pipeline" in request
                cursor = await sender.aggregate(request) if is_pipeline else sender.find(request)
                async with cursor:
                    async for document in cursor:
                        if not rows.add(document):
                            break
                self._reply = rows.to_reply()
        return self._result()

    def run_either(self) -> T | Awaitable[T]:
        """The result on a blocking client, and something to await on an async one."""
        return self.run_async() if is_async(self._sender.target) else self.run()

    def _step(self) -> Any:
        """The next request, or None when the job is done."""
        self._envelope = self._job.send("step", self._reply, RAW)
        try:
            step = opened(self._envelope, RAW)
        except KeywiseError as error:
            raise _blamed(error, self._failure) from None
        if self._progress and "progress" in step:
            self._progress(*map(int, step["progress"]))
        if self._checkpoint and step.get("checkpoint") != self._reached:
            self._reached = step["checkpoint"]
            self._checkpoint(step["checkpoint"])
        return None if "result" in step else step

    def _result(self) -> T:
        return self._finish(opened(self._envelope, DECODING)["result"])

    @contextmanager
    def _failures(self, rows: Rows | None) -> Iterator[None]:
        """A refusal goes back into the job, as does a broken connection that PyMongo has not
        retried: it retries only a helper's first batch."""
        from pymongo.errors import AutoReconnect, OperationFailure, ServerSelectionTimeoutError

        self._failure = None
        try:
            yield
        except OperationFailure as refusal:
            message = (refusal.details or {}).get("errmsg", str(refusal))
            self._reply = {"code": refusal.code, "message": message}
            self._failure = refusal
        except AutoReconnect as broken:
            was_retried = rows is not None and not rows.raw
            if was_retried or isinstance(broken, ServerSelectionTimeoutError):
                raise
            reason = str(broken).partition(" (configured timeouts")[0].partition(", full error")[0]
            self._reply = {"code": _CONNECTION_LOST, "message": reason}
            self._failure = broken


def _opens_cursor(request: Any) -> bool:
    return "pipeline" in request or "find" in request["command"]


def _check_session(session: Any, client: Any) -> None:
    if session is None:
        return
    if not hasattr(session, "in_transaction"):
        raise KeywiseError(f"expected a PyMongo session, found {type(session).__name__}")
    if session.client is not client:
        raise KeywiseError("the session belongs to another client")


def _blamed(error: KeywiseError, failure: PyMongoError | None) -> Exception:
    """The exception for a job that failed just after PyMongo did.

    A lost read is PyMongo's own exception. An unconfirmed write, a timeout and a transaction that
    can be tried again are both ours and PyMongo's, so that a handler of either catches them.
    """
    if failure is None or error.server_code is None:
        return error
    is_lost = error.server_code == _CONNECTION_LOST
    if is_lost and error.code != "unconfirmed":
        return failure
    if is_lost or failure.timeout or failure.has_error_label("TransientTransactionError"):
        return also(error, failure)
    return error


def documents(collection: Any, rows: bytes) -> list[Any]:
    """The rows of a job's result, as the collection's own `find` would decode them."""
    return bson.decode_all(rows, collection.codec_options)


def blocking(start: Callable[P, Live[T]]) -> Callable[P, T]:
    @functools.wraps(start)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return start(*args, **kwargs).run()

    return call


def awaitable(start: Callable[P, Live[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(start)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return await start(*args, **kwargs).run_async()

    return call
