"""The one exception."""

from __future__ import annotations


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
