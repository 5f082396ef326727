"""An async cursor over a part."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, cast

from .._core import Document


class PendingCursor:
    """PyMongo's `AsyncCursor`, with the part's index checked before the first read."""

    def __init__(self, cursor: Any, check: Callable[[], Awaitable[Document]]) -> None:
        self._cursor = cursor
        self._check: Callable[[], Awaitable[Document]] | None = check

    async def _ready(self) -> Any:
        if self._check:
            for option, value in (await self._check()).items():
                pairs = list(value.items()) if isinstance(value, dict) else value
                getattr(self._cursor, option)(pairs)
            self._check = None
        return self._cursor

    def __await__(self) -> Any:
        return self._ready().__await__()

    def __aiter__(self) -> PendingCursor:
        return self

    async def __anext__(self) -> Any:
        return await (await self._ready()).next()

    next = __anext__

    async def to_list(self, length: int | None = None) -> list[Any]:
        return cast(list[Any], await (await self._ready()).to_list(length))

    async def explain(self) -> Any:
        return await (await self._ready()).explain()

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._cursor, name)

        def chained(*args: Any, **kwargs: Any) -> Any:
            result = member(*args, **kwargs)
            return self if result is self._cursor else result

        return chained if callable(member) else member
