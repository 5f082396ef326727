"""Parts of a collection for workers."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, cast, overload

from ._core import Core, Document, Filter, Keys, core
from ._live import AioCollection, AnyCollection, Live, SyncCollection, is_async

if TYPE_CHECKING:
    from pymongo.cursor import Cursor


class Part:
    """One worker's share of a collection. It pickles, and goes to JSON for any other queue."""

    def __init__(self, _saved: str) -> None:
        self._saved = _saved

    @cached_property
    def _core(self) -> Core:
        return cast(Core, core("partition.open", json=self._saved))

    @property
    def filter(self) -> Document:
        """The filter that selects exactly this part, in any command."""
        return cast(Document, self._core("filter"))

    @property
    def find_options(self) -> Document:
        """`hint`, `min` and `max` as keywords for `find`. They only make the filter fast."""
        return _as_keywords(self._core("find_options"))

    def contains(self, document: Filter) -> bool:
        """Whether the server would find the document in this part."""
        return bool(self._core("contains", document=document))

    @overload
    def find(self, collection: SyncCollection, **options: Any) -> Cursor[Any]: ...
    @overload
    def find(self, collection: AioCollection, **options: Any) -> PendingCursor: ...
    def find(self, collection: AnyCollection, **options: Any) -> Any:
        """A cursor over the part, after checking that its index is there and is whole."""
        check = Live(self._core, "checked_find_options", collection, {}, _as_keywords)
        if is_async(collection):
            return PendingCursor(collection.find(self.filter, **options), check)
        return collection.find(self.filter, **check.run() | options)

    def to_json(self) -> str:
        """The part as JSON, which every later release opens."""
        return str(self._core("to_json"))

    @classmethod
    def from_json(cls, text: str) -> Part:
        """Opens what `to_json` wrote."""
        return cls(cls(text).to_json())

    def __reduce__(self) -> tuple[Any, ...]:
        return Part.from_json, (self._saved,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Part) and self._saved == other._saved

    def __hash__(self) -> int:
        return hash(self._saved)

    def __repr__(self) -> str:
        return f"<Part {self._core('text')}>"


def _as_keywords(options: Document) -> Document:
    """PyMongo takes a hint as a name or as pairs, but `min` and `max` as documents."""
    hint = options.get("hint")
    return options | {"hint": list(hint.items())} if isinstance(hint, dict) else options


class PendingCursor:
    """PyMongo's `AsyncCursor`, with the part's index checked before the first read."""

    def __init__(self, cursor: Any, check: Live[Document]) -> None:
        self._cursor = cursor
        self._check: Live[Document] | None = check

    async def _ready(self) -> Any:
        if self._check:
            for option, value in (await self._check.run_async()).items():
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


def part_of(value: Any, n: int) -> int:
    """Which of `hash_parts(key, n)` holds this key. The mapping never changes."""
    return int(core("partition.part_of", value=value, n=n))


def hash_parts(
    key: str, n: int, where: Filter | None = None, index: Keys | None = None
) -> list[Part]:
    """`n` parts by the server's hash of `key`, read through a hashed index. It needs no server.

    `index` names a compound hashed index whose leading fields `where` fixes.
    """
    planned = core("partition.hash_parts", key=key, n=n, where=where, index=index)
    return [Part(saved) for saved in planned["parts"]]
