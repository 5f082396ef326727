"""A whole call, as a person pastes it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._core import Document, Filter, core

__all__ = ["Call", "parse_query"]


@dataclass(frozen=True)
class Call:
    """The command that a call would send, and the parts of it that decide its plan.

    `str()` of it is the call as mongosh takes it.
    """

    database: str | None
    collection: str | None
    """None unless the call names it. A variable's name is not taken for it."""
    operation: str
    """`find`, `aggregate`, `count`, `distinct`, `update`, `delete` or `findAndModify`."""
    filter: Document
    """That of a pipeline is its first stage, if that is a `$match`."""
    sort: Document | None
    projection: Document | None
    limit: int | None
    skip: int
    hint: Any
    collation: Document | None
    pipeline: list[Document] | None
    command: Document

    def __str__(self) -> str:
        return core("workload.print_call", database=self.database, command=self.command)


def parse_query(query: str | Filter | Sequence[Filter]) -> Call:
    """Reads a call that is pasted from mongosh, Python or Node. Nothing in it is run.

    It also takes a bare command, filter or pipeline, as text or as data.
    """
    return Call(**core("workload.parse_query", query=query))
