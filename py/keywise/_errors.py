"""The one exception."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._partition.run.results import FailedBatch


class KeywiseError(Exception):
    """Every failure of keywise's own. Match on `code`; the wording may change."""

    def __init__(
        self,
        message: str,
        code: str = "bad_argument",
        hint: str | None = None,
        line: int | None = None,
        column: int | None = None,
        server_code: int | None = None,
        finished: list[str] | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.hint = hint
        self.line = line
        self.column = column
        self.server_code = server_code
        self.finished = finished or []
        """The steps that `apply` had finished when it failed."""
        self.failures: list[FailedBatch] = []
        """The batches that `run_parts` gave up on."""


def also(error: KeywiseError, cause: Exception) -> KeywiseError:
    """The same error, as an instance of the class of its cause too, with that one's attributes."""
    return _joined(type(cause), error.args, vars(cause) | vars(error))


def _joined(cause: Any, args: tuple[Any, ...], fields: dict[str, Any]) -> KeywiseError:
    cls = _subclass(cause)
    error = cls.__new__(cls, *args)
    vars(error).update(fields)
    return error


@functools.cache
def _subclass(cause: Any) -> type[KeywiseError]:
    def reduced(error: KeywiseError) -> tuple[Any, ...]:
        return _joined, (cause, error.args, vars(error))

    return type("KeywiseError", (KeywiseError, cause), {"__reduce__": reduced})
