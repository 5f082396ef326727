"""A collection as a Dask bag, with every document in exactly one partition."""

from __future__ import annotations

import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dask.bag.core import Bag
from pymongo import MongoClient

import keywise

_DOCUMENTS_PER_PARTITION = 100_000


@dataclass
class _Read:
    """One task. Dask shows tasks in logs and dashboards, so its text leaves the login out."""

    uri: str = field(repr=False)
    options: dict[str, Any] = field(repr=False)
    database: str
    collection: str
    part: keywise.Part
    projection: Any

    def __call__(self) -> list[Any]:
        client: MongoClient[Any]
        with MongoClient(self.uri, **self.options) as client:
            collection = client[self.database][self.collection]
            return list(self.part.find(collection, projection=self.projection))


def read_mongo(
    uri: str,
    database: str,
    collection: str,
    *,
    filter: Mapping[str, Any] | None = None,
    projection: Mapping[str, Any] | Sequence[str] | None = None,
    npartitions: int | None = None,
    key: str | Sequence[str] = "_id",
    sample: bool = False,
    parts: Sequence[keywise.Part] | None = None,
    client_options: Mapping[str, Any] | None = None,
) -> Bag:
    """A bag with one partition for each part of `keywise.split`, or for each of `parts`.

    By default there is a partition for every 100,000 documents. Each task opens its own client
    with `client_options`.
    """
    options = dict(client_options or {})
    if parts is None:
        client: MongoClient[Any]
        with MongoClient(uri, **options) as client:
            source = client[database][collection]
            if npartitions is None:
                npartitions = (
                    math.ceil(source.estimated_document_count() / _DOCUMENTS_PER_PARTITION) or 1
                )
            parts = keywise.split(source, npartitions, key, filter, sample=sample)
    elif filter is not None:
        raise keywise.KeywiseError("`parts` carry their own filter; give it to them as `where`")
    name = f"read-mongo-{uuid.uuid4().hex}"
    reads = (_Read(uri, options, database, collection, part, projection) for part in parts)
    graph: Any = {(name, number): (read,) for number, read in enumerate(reads)}
    return Bag(graph, name, len(parts))
