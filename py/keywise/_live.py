"""Carries a job's requests to a server, on either of PyMongo's clients."""

from __future__ import annotations

import functools
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeAlias, TypeVar

from bson import CodecOptions, DatetimeConversion
from bson.binary import UuidRepresentation
from bson.raw_bson import RawBSONDocument

from ._core import DECODING, Codec, Core, Document, opened
from ._errors import KeywiseError

if TYPE_CHECKING:
    from pymongo.asynchronous.collection import AsyncCollection
    from pymongo.asynchronous.database import AsyncDatabase
    from pymongo.collection import Collection
    from pymongo.database import Database

SyncCollection: TypeAlias = "Collection[Any]"
AioCollection: TypeAlias = "AsyncCollection[Any]"
AnyCollection: TypeAlias = "Collection[Any] | AsyncCollection[Any]"
AnyDatabase: TypeAlias = "Database[Any] | AsyncDatabase[Any]"
OnProgress: TypeAlias = Callable[[int, int], object]
"""Called with the work done so far and an estimate of the total."""

P = ParamSpec("P")
T = TypeVar("T")

# Requests and replies pass through undecoded, so that no value changes on the way.
_RAW: Codec = CodecOptions(RawBSONDocument, datetime_conversion=DatetimeConversion.DATETIME_MS)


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
        on_database: bool = False,
        returns_documents: bool = False,
        progress: OnProgress | None = None,
        checkpoint: Callable[[str], object] | None = None,
    ) -> None:
        self._client, scope = _scope(target, on_database)
        encoding = target.codec_options
        if encoding.uuid_representation == UuidRepresentation.UNSPECIFIED:
            encoding = encoding.with_options(uuid_representation=UuidRepresentation.STANDARD)
        self._job: Core = subject.call(operation, scope | arguments, encoding)
        self._target, self._finish, self._progress = target, finish, progress
        self._decoding = target.codec_options if returns_documents else DECODING
        self._reply: Document = {}
        self._checkpoint = checkpoint
        self._reached: str | None = None

    def run(self) -> T:
        if is_async(self._target):
            raise KeywiseError("this is an async client; call keywise.aio, and await it")
        while request := self._step():
            if "pause_ms" in request:
                time.sleep(request["pause_ms"] / 1000)
            with self._refusals():
                answer = self._send(request)
                self._reply = (
                    {"documents": list(answer)} if "pipeline" in request else {"reply": answer}
                )
        return self._result()

    async def run_async(self) -> T:
        import asyncio

        if not is_async(self._target):
            raise KeywiseError("keywise.aio needs an AsyncMongoClient; this client blocks")
        while request := self._step():
            if "pause_ms" in request:
                await asyncio.sleep(request["pause_ms"] / 1000)
            with self._refusals():
                answer = await self._send(request)
                self._reply = (
                    {"documents": await answer.to_list()}
                    if "pipeline" in request
                    else {"reply": answer}
                )
        return self._result()

    def run_either(self) -> T | Awaitable[T]:
        """The result on a blocking client, and something to await on an async one."""
        return self.run_async() if is_async(self._target) else self.run()

    def _step(self) -> Any:
        """The next request, or None when the job is done."""
        self._envelope = self._job.send("step", self._reply, _RAW)
        step = opened(self._envelope, _RAW)
        if self._progress and "progress" in step:
            self._progress(*map(int, step["progress"]))
        if self._checkpoint and step.get("checkpoint") != self._reached:
            self._reached = step["checkpoint"]
            self._checkpoint(step["checkpoint"])
        return None if "result" in step else step

    def _result(self) -> T:
        return self._finish(opened(self._envelope, self._decoding)["result"])

    def _send(self, request: Any) -> Any:
        target = self._target
        database = self._client.get_database(
            request["database"], _RAW, target.read_preference, read_concern=target.read_concern
        )
        if "pipeline" in request:
            options = {
                name: dict(value) if isinstance(value, RawBSONDocument) else value
                for name, value in request["options"].items()
            }
            return database[request["collection"]].aggregate(request["pipeline"], **options)
        command = dict(request["command"])
        if not request["writes"]:
            return database.command(
                command, codec_options=_RAW, read_preference=target.read_preference
            )
        if target.write_concern.document and target.write_concern.acknowledged:
            command["writeConcern"] = target.write_concern.document
        return database.command(command, codec_options=_RAW)

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        """A refusal goes back into the job. A network failure stays PyMongo's exception."""
        from pymongo.errors import OperationFailure

        try:
            yield
        except OperationFailure as refusal:
            message = (refusal.details or {}).get("errmsg", str(refusal))
            self._reply = {"code": refusal.code, "message": message}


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
