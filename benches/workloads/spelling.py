"""Commands and index specifications, as a driver sends them."""

from __future__ import annotations

from typing import Any

Document = dict[str, Any]


def find(
    collection: str,
    filter: Document,
    sort: Document | None = None,
    limit: int | None = None,
    **options: Any,
) -> Document:
    command: Document = {"find": collection, "filter": filter}
    if sort:
        command["sort"] = sort
    if limit:
        command["limit"] = limit
    return command | options


def aggregate(collection: str, *stages: Document) -> Document:
    return {"aggregate": collection, "pipeline": list(stages), "cursor": {}}


def count_documents(collection: str, filter: Document, limit: int | None = None) -> Document:
    stages: list[Document] = [{"$match": filter}]
    if limit:
        stages.append({"$limit": limit})
    return aggregate(collection, *stages, {"$group": {"_id": 1, "n": {"$sum": 1}}})


def count(collection: str, filter: Document) -> Document:
    return {"count": collection, "query": filter}


def distinct(collection: str, path: str, filter: Document) -> Document:
    return {"distinct": collection, "key": path, "query": filter}


def update(collection: str, filter: Document, change: Document, multi: bool = False) -> Document:
    return {"update": collection, "updates": [{"q": filter, "u": change, "multi": multi}]}


def collection_of(command: Document) -> str:
    return str(next(iter(command.values())))


def index(*fields: str, **options: Any) -> Document:
    """A field is `path`, `-path` to descend, or `path:kind`. The name defaults to a driver's."""
    key: Document = {}
    for field in fields:
        path, _, kind = field.removeprefix("-").partition(":")
        key[path] = kind or (-1 if field.startswith("-") else 1)
    name = "_".join(f"{path}_{kind}" for path, kind in key.items())
    return {"key": key, "name": name, **options}
