"""One worker process. It is given a batch at a time, and keeps nothing that a kill could lose."""

from __future__ import annotations

import inspect
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ..._errors import KeywiseError
from ..._job import SyncCollection
from ..part import Part
from .checkpoint import Checkpoint
from .results import NamedBatch
from .source import Source, in_brief, is_lost

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Setup:
    source: Source
    function: bytes
    """It stays pickled until the worker can report that it does not load."""
    batch_size: int
    projection: Any
    raw: bool
    checkpoint: Checkpoint | None


@dataclass(frozen=True)
class Task:
    name: str
    part: Part
    resume: str | None


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Read:
    """Sent before the function is called, so the keys are known even if it kills the worker."""

    keys: str


@dataclass(frozen=True)
class Finished:
    token: str
    documents: int


@dataclass(frozen=True)
class Exhausted:
    """The part has no further batch."""


@dataclass(frozen=True)
class Failed:
    error: str
    traceback: str = ""
    is_lost: bool = False


Outcome: TypeAlias = Finished | Exhausted | Failed
Message: TypeAlias = Ready | Read | Outcome


def work(setup: Setup, parent: Connection) -> None:
    _die_with_parent()
    # Ctrl-C reaches every process of the terminal's group, and the parent answers for them all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        if setup.checkpoint:
            setup.checkpoint.join_as_worker()
        function = pickle.loads(setup.function)
        collection = setup.source.connect()
    except Exception as error:
        parent.send(_failed(setup, error))
        return
    with collection.database.client, suppress(EOFError, ConnectionError):
        parent.send(Ready())
        while True:
            parent.send(_deliver(setup, parent.recv(), collection, function, parent))


def _deliver(
    setup: Setup,
    task: Task,
    collection: SyncCollection,
    function: Callable[[NamedBatch], object],
    parent: Connection,
) -> Outcome:
    try:
        batches = task.part.batches(
            collection, setup.batch_size, task.resume, setup.projection, raw=setup.raw
        )
        batch = next(batches, None)
        if batch is None:
            return Exhausted()
        keys, count = batch.keys or "", len(batch.documents)
        parent.send(Read(keys))
        result = function(NamedBatch(task.name, keys, batch.documents, collection))
        if inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
            raise KeywiseError("the function returned before its work; it must not await or yield")
        return Finished(batch.token, count)
    except Exception as error:
        return _failed(setup, error)


def _failed(setup: Setup, error: Exception) -> Failed:
    hidden = setup.source.without_secrets
    trace = "".join(traceback.format_exception(error))
    return Failed(hidden(in_brief(error)), hidden(trace), is_lost(error))


def _die_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # That thread cannot run while native code holds the interpreter's lock. Linux needs no thread.
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
