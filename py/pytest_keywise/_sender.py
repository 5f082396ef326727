"""Finds the application's line that sent a query."""

from __future__ import annotations

import asyncio
import linecache
import os
import sys
import threading
from collections.abc import Iterator
from itertools import chain
from types import FrameType
from typing import Any

_LIBRARIES = sys.stdlib_module_names | {
    *("pymongo", "bson", "gridfs", "motor", "keywise", "pytest_keywise", "asgiref"),
    *("mongoengine", "beanie", "odmantic", "django", "django_mongodb_backend"),
    *("_pytest", "pluggy", "pytest_asyncio", "anyio"),
}


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _awaiting(coroutine: Any) -> Iterator[FrameType]:
    """The frames of a suspended coroutine, innermost first."""
    if frame := getattr(coroutine, "cr_frame", None):
        yield from _awaiting(coroutine.cr_await)
        yield frame


def _waiting() -> Iterator[FrameType]:
    """Where the test waits, while Motor or Django sends its query from another thread."""
    main = list(stack(sys._current_frames().get(threading.main_thread().ident or 0)))
    owners = (frame.f_locals.get("self") for frame in main if frame.f_code.co_name == "run_forever")
    for loop in (owner for owner in owners if isinstance(owner, asyncio.AbstractEventLoop)):
        for task in asyncio.all_tasks(loop):
            yield from _awaiting(task.get_coro())
    yield from main


def sender() -> str:
    """The innermost line that belongs to no driver or ORM."""
    for frame in chain(stack(sys._getframe()), _waiting()):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES:
            path, line = frame.f_code.co_filename, frame.f_lineno
            return f"{os.path.relpath(path)}:{line}: {linecache.getline(path, line).strip()}"
    return "a thread of the driver"
