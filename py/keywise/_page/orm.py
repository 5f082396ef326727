"""Reads a page of an ORM's query as the ORM's objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bson

from .._core import Document, Filter
from .._errors import KeywiseError
from .._job import Live, is_async
from .._orm.adapter import Adapter, both
from .._orm.names import Names
from .._scope import keys_of, stored_filter

if TYPE_CHECKING:
    from .read import Page


class Paging:
    """`start` makes the job from a collection, and a sort, filter and projection as stored."""

    def __init__(
        self,
        adapter: Adapter,
        subject: Any,
        engine: Any,
        sort: Any,
        where: Filter | None,
        session: Any,
        start: Callable[[Any, Any, Filter, Filter | None, Any], Live[Page]],
    ) -> None:
        query, cls = adapter.query(subject)
        self._source = source = adapter.source(query, engine)
        order = keys_of(adapter, cls).rewrite_sort(Names(adapter, cls).sort(sort))
        filter = both(source.filter, {} if where is None else stored_filter(adapter, cls, where))
        # Motor wraps PyMongo's session, as it does its collection.
        self._session = getattr(session, "delegate", session)
        self._job = start(source.collection, order, filter, source.projection, self._session)

    def run_either(self) -> Any:
        return self.run_async() if self._source.is_async else self._run()

    async def run_async(self) -> Page:
        import asyncio

        if not self._source.is_async:
            raise KeywiseError("this ORM blocks; call keywise.page, and do not await it")
        collection = self._source.collection
        if not is_async(collection):
            # Motor is a blocking client on threads, and this is how it reads too.
            return await asyncio.to_thread(self._run)
        page = await self._job.run_async()
        if not self._source.joins:
            return self._parsed(page, page.items)
        cursor = await collection.aggregate(self._joining(page), session=self._session)
        return self._parsed(page, self._in_order(page, await cursor.to_list()))

    def _run(self) -> Page:
        page = self._job.run()
        if not self._source.joins:
            return self._parsed(page, page.items)
        joined = self._source.collection.aggregate(self._joining(page), session=self._session)
        return self._parsed(page, self._in_order(page, list(joined)))

    def _joining(self, page: Page) -> list[Document]:
        ids = [document["_id"] for document in page.items]
        return [{"$match": {"_id": {"$in": ids}}}, *self._source.joins]

    def _in_order(self, page: Page, joined: list[Document]) -> list[Document]:
        def key(document: Document) -> bytes:
            options = self._source.collection.codec_options
            return bson.encode({"_id": document["_id"]}, codec_options=options)

        found = {key(document): document for document in joined}
        return [found[wanted] for wanted in map(key, page.items) if wanted in found]

    def _parsed(self, page: Page, documents: list[Document]) -> Page:
        return replace(page, items=[self._source.parse(document) for document in documents])
