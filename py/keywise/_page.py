"""Keyset paging."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._core import Filter, Keys, core
from ._live import AnyCollection, Live


@dataclass(frozen=True)
class Page:
    """Documents in the order of a sort. Pass `next` as `after`, or `previous` as `before`."""

    items: list[Any]
    next: str | None
    previous: str | None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)


def page(
    collection: AnyCollection,
    sort: Keys,
    where: Filter | None = None,
    limit: int = 20,
    after: str | None = None,
    before: str | None = None,
    *,
    last: bool = False,
    projection: Filter | Sequence[str] | None = None,
) -> Live[Page]:
    """A page of `sort`, which costs the same however deep it lies. Ties are broken by `_id`.

    With no token it is the first page, or with `last` the one at the end. A `projection` always
    keeps the sort's fields and `_id`.
    """
    if projection is not None and not isinstance(projection, Mapping):
        projection = dict.fromkeys(projection, 1)
    arguments = {"sort": sort, "where": where, "limit": limit, "projection": projection}
    arguments |= {"after": after, "before": before, "last": last}
    return Live(
        core, "model.page", collection, arguments, lambda it: Page(**it), returns_documents=True
    )
