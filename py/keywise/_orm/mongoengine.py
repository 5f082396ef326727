"""MongoEngine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import mongoengine
from mongoengine.base import ComplexBaseField
from mongoengine.queryset.base import BaseQuerySet
from mongoengine.queryset.visitor import QCombination
from pymongo import IndexModel

import keywise as kw

from . import described
from .adapter import Adapter, Declared, Document, Field, Source, is_computed, refuse_paging
from .hints import extended, refuse_collation, takes_hint

_NO_HINT = -1


class PartQuerySet(BaseQuerySet):
    """Reads through the part's index. A hint of the application's own comes first."""

    _keywise_part: kw.Part | None = None
    _cursor_obj: Any

    @property
    def _cursor(self) -> Any:
        part, is_new = self._keywise_part, self._cursor_obj is None
        if not (part and is_new and self._hint == _NO_HINT and takes_hint(self._query)):
            return super()._cursor
        options = part.checked_find_options(self._collection)
        cursor = super()._cursor
        for name, value in options.items():
            getattr(cursor, name)(list(value.items()) if isinstance(value, dict) else value)
        return cursor

    def _clone_into(self, new_qs: Any) -> Any:
        new_qs.__class__ = extended(type(new_qs), PartQuerySet)
        new_qs._keywise_part = self._keywise_part
        return super()._clone_into(new_qs)

    def hint(self, index: Any = None) -> Any:
        # An open cursor has `min` and `max`, which would cut another index at the wrong keys.
        queryset = super().hint(index)
        queryset._cursor_obj = None
        return queryset

    def collation(self, collation: Any = None) -> Any:
        if collation:
            raise refuse_collation()
        return super().collation(collation)

    def count(self, *args: Any, **kwargs: Any) -> Any:
        # MongoEngine opens a cursor that it never reads, and a count needs no index.
        plain = self.clone()
        plain._keywise_part = None
        return super(PartQuerySet, plain).count(*args, **kwargs)


class MongoEngine(Adapter):
    def has_collection(self, cls: Any) -> bool:
        return issubclass(cls, mongoengine.Document) and not cls._meta.get("abstract")

    def declared(self, cls: Any) -> Iterator[Declared]:
        # Every class of a hierarchy adds its indexes to the one collection when it is first used.
        root = [base for base in cls.__mro__ if self.has_collection(base)][-1]
        for member in _family(root):
            yield Declared(member._get_collection_name(), _indexes(member._meta), member)

    def declaration(self, cls: Any) -> object:
        declared = cls._meta.get("keywise") or {}
        if cls._meta.get("shard_key") and isinstance(declared, Mapping):
            return {"shard_key": cls._meta["shard_key"], **declared}
        return declared

    def fields(self, cls: Any) -> Mapping[str, Field]:
        fields: dict[str, Field] = {}
        for member in _family(cls):
            fields = {name: _field(field) for name, field in member._fields.items()} | fields
        if cls._meta.get("id_field") in fields:
            fields.setdefault("pk", fields[cls._meta["id_field"]])
        return fields

    def is_open(self, cls: Any) -> bool:
        return bool(cls._dynamic)

    def query(self, subject: Any) -> tuple[Any, type]:
        if isinstance(subject, type) and self.has_collection(subject):
            subject = subject.objects  # type: ignore[attr-defined]
        if not isinstance(subject, BaseQuerySet):
            raise kw.KeywiseError(
                f"expected a QuerySet or its Document, found {described(subject)}"
            )
        return subject, subject._document

    def narrowed(self, query: Any, filter: Document, part: kw.Part | None) -> Any:
        if part and query._collation:
            raise refuse_collation()
        narrowed = query.all()
        if filter:
            # A node that is already compiled. `__raw__` would be merged with the other filters.
            nodes = [node for node in (narrowed._query_obj, filter) if node]
            narrowed._query_obj = QCombination(QCombination.AND, nodes)
        if part:
            narrowed.__class__ = extended(type(narrowed), PartQuerySet)
            narrowed._keywise_part = part
        return narrowed

    def source(self, query: Any, engine: Any) -> Source:
        query = query.clone()
        projection = query._loaded_fields.as_dict() if query._loaded_fields else None
        refuse_paging(
            an_engine=engine,
            a_limit_or_skip=query._limit or query._skip,
            a_collation=query._collation,
            a_where_clause=query._where_clause,
            a_sliced_field=is_computed(projection),
        )
        collection = query._collection.with_options(
            read_preference=query._read_preference, read_concern=query._read_concern
        )
        filter = {"_id": {"$in": []}} if query._none or query._empty else query._query
        return Source(collection, filter, partial(_parsed, query), projection)


def _family(cls: Any) -> Iterator[Any]:
    yield cls
    for child in cls.__subclasses__():
        yield from _family(child)


def _indexes(meta: Document) -> list[Document]:
    """What `ensure_indexes` sends. `list_indexes` has no options, and connects."""
    shared = meta.get("index_opts") or {}
    specs = [shared | spec for spec in meta["index_specs"]]
    leads = any(spec["fields"][0][0] == "_cls" for spec in specs)
    if meta.get("allow_inheritance") and meta.get("index_cls", True) and not leads:
        specs.append(shared | {"fields": "_cls"})
    for spec in specs:
        spec.pop("cls", None)
    return [IndexModel(spec.pop("fields"), **spec).document for spec in specs]


def _field(field: Any) -> Field:
    item = field
    while isinstance(item, ComplexBaseField) and item.field:
        item = item.field
    return Field(
        field.db_field or field.name,
        partial(_encoded, item),
        (item.document_type,) if isinstance(item, mongoengine.EmbeddedDocumentField) else (),
        keyed=isinstance(field, mongoengine.DictField),
    )


def _encoded(field: Any, value: Any) -> Any:
    return field.prepare_query_value(None, value)


def _parsed(query: Any, document: Document) -> Any:
    if query._as_pymongo:
        return document
    parsed = query._document._from_son(document, _auto_dereference=query._auto_dereference)
    return query._get_scalar(parsed) if query._scalar else parsed


ADAPTER = MongoEngine()
