"""Parts of a collection for workers."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast, overload

from ._core import Core, Document, Filter, Keys, core
from ._ids import Form, Kind, Length, When, Zone, length, times
from ._live import AioCollection, AnyCollection, Live, Session, SyncCollection, is_async
from ._reports import Finding, findings
from ._time import Batch, batch_of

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
        check = self._checked_options(collection, options.get("session"))
        if is_async(collection):
            return PendingCursor(collection.find(self.filter, **options), check)
        return collection.find(self.filter, **check.run() | options)

    def _checked_options(
        self, collection: AnyCollection, session: Session | None = None
    ) -> Live[Document]:
        return Live(
            self._core, "checked_find_options", collection, {}, _as_keywords, session=session
        )

    @overload
    def batches(
        self,
        collection: SyncCollection,
        size: int,
        resume: str | None = None,
        *,
        session: Session | None = None,
    ) -> Iterator[Batch]: ...
    @overload
    def batches(
        self,
        collection: AioCollection,
        size: int,
        resume: str | None = None,
        *,
        session: Session | None = None,
    ) -> AsyncIterator[Batch]: ...
    def batches(
        self,
        collection: AnyCollection,
        size: int,
        resume: str | None = None,
        *,
        session: Session | None = None,
    ) -> Any:
        """The part in batches of at most `size`, with no cursor held between them.

        Pass a batch's token as `resume` to go on after it, with nothing missed or repeated.
        """

        def after(token: str | None) -> Live[Batch | None]:
            arguments = {"size": size, "resume": token}
            return Live(
                self._core,
                "next_batch",
                collection,
                arguments,
                lambda reply: reply and batch_of(collection, reply),
                session=session,
            )

        def blocking(token: str | None) -> Iterator[Batch]:
            while batch := after(token).run():
                token = batch.token
                yield batch

        async def awaiting(token: str | None) -> AsyncIterator[Batch]:
            while batch := await after(token).run_async():
                token = batch.token
                yield batch

        return awaiting(resume) if is_async(collection) else blocking(resume)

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


class Parts(list[Part]):
    """A list of parts that prints as a table. `sizes` is empty unless a server was asked."""

    sizes: list[int]
    findings: list[Finding]
    _text: str

    def __str__(self) -> str:
        return self._text


def listed(planned: Document) -> Parts:
    parts = Parts(map(Part, planned["parts"]))
    parts.sizes, parts.findings = planned["sizes"], findings(planned["findings"])
    parts._text = planned["text"]
    return parts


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


def hash_parts(key: str, n: int, where: Filter | None = None, index: Keys | None = None) -> Parts:
    """`n` parts by the server's hash of `key`, read through a hashed index. It needs no server.

    `index` names a compound hashed index whose leading fields `where` fixes.
    """
    return listed(core("partition.hash_parts", key=key, n=n, where=where, index=index))


def time_parts(
    start: When,
    end: When,
    every: Length,
    *,
    kind: Kind = "objectid",
    form: Form = None,
    tz: Zone = None,
) -> Parts:
    """Windows of `_id`, each `every` long, from `start` up to `end`. Their ends are closed."""
    span = times(tz, start=start, end=end)
    return listed(core("partition.time_parts", every=length(every), kind=kind, form=form, **span))


def md5_int32(text: str) -> int:
    """Postgres's `('x' || substr(md5(text), 1, 8))::bit(32)::int`, which is signed."""
    return int(core("partition.md5_int32", text=text))


def md5_bucket(text: str, n: int) -> int:
    """`md5_int32` modulo `n`, from 0 to `n - 1`."""
    return int(core("partition.md5_bucket", text=text, n=n))
