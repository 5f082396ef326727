"""Hears each query as it is sent, and has the core judge it against the indexes of that moment."""

from __future__ import annotations

import functools
import sys
import threading
from dataclasses import dataclass
from typing import Any

from pymongo import AsyncMongoClient, MongoClient, monitoring
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.errors import PyMongoError

from keywise import Finding, KeywiseError
from keywise._core import core
from keywise._job import on_database

from ._sender import sender, stack

_QUERIES = {
    "find",
    "aggregate",
    "count",
    "distinct",
    "update",
    "delete",
    "findAndModify",
    "bulkWrite",
}


@dataclass(frozen=True)
class Unserved:
    """A query that no index serves, or that could not be judged."""

    text: str
    entry: str | None


def _sending_client() -> MongoClient[Any] | AsyncMongoClient[Any]:
    """The client of the innermost PyMongo object that has a method running.

    A call need not pass through a method of the client: before PyMongo 4.17, `Database.command`
    borrows a connection and sends the command itself.
    """
    for frame in stack(sys._getframe()):
        owner = frame.f_locals.get("self")
        if isinstance(owner, Collection | AsyncCollection):
            return owner.database.client
        if isinstance(owner, Database | AsyncDatabase):
            return owner.client
        if isinstance(owner, MongoClient | AsyncMongoClient):
            return owner
    raise KeywiseError("its client is not on the stack")


class Listener(monitoring.CommandListener):
    def __init__(self) -> None:
        self.heard: list[Unserved] | None = None
        """What the running test has sent. Between tests it is None, and nothing is judged."""
        self._twins: dict[str, MongoClient[Any]] = {}
        self._busy = threading.local()

    def started(self, event: monitoring.CommandStartedEvent) -> None:
        heard = self.heard
        if heard is None or event.command_name not in _QUERIES or vars(self._busy):
            return
        self._busy.judging = True
        try:
            database = self._twin()[event.database_name]
            judge = on_database(core, database, None)("gate.unserved", command=event.command)
            for query in judge.run():
                heard.append(Unserved(_described(Finding(**query["finding"])), query["entry"]))
        except (KeywiseError, PyMongoError) as cause:
            # PyMongo swallows what a listener raises, and the gate must not pass in silence.
            heard.append(Unserved(f"cannot judge the query sent by {sender()}\n    {cause}", None))
        finally:
            del self._busy.judging

    def succeeded(self, event: monitoring.CommandSucceededEvent) -> None: ...

    def failed(self, event: monitoring.CommandFailedEvent) -> None: ...

    def _twin(self) -> MongoClient[Any]:
        """A blocking client with the sender's address and login. An event names no client."""
        options: dict[str, Any] = {**_sending_client()._init_kwargs, "event_listeners": ()}
        name = repr(sorted(options.items()))
        if name not in self._twins:
            self._twins[name] = MongoClient(**options)
        return self._twins[name]

    def close(self) -> None:
        while self._twins:
            self._twins.popitem()[1].close()


def _described(finding: Finding) -> str:
    lines = [f"{finding.namespace}: {finding.message} [{finding.code}]", f"sent by {sender()}"]
    return "\n    ".join([*lines, finding.hint] if finding.hint else lines)


@functools.cache
def listener() -> Listener:
    """The one listener. PyMongo has no way to take a registered one back."""
    heard = Listener()
    monitoring.register(heard)
    return heard
