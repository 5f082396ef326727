"""Django, on django-mongodb-backend."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.core.exceptions import EmptyResultSet
from django.db import connections, models, router
from django.db.models.manager import BaseManager
from django.db.models.query import ModelIterable
from django.db.models.sql import Query

import keywise as kw

from . import described
from .adapter import Adapter, Declared, Document, Field, Source, refuse_paging
from .hints import extended, takes_hint


class _Opaque:
    """Keeps a filter from Django, which would prepare, compare and hash its values."""

    def __init__(self, filter: Document) -> None:
        self.filter = filter


class Matches(models.Lookup):
    """A filter in the server's own language, as a condition on the query's first collection."""

    lookup_name = "keywise_matches"
    prepare_rhs = False

    # Backends that compile every condition as an expression pass no `as_expr`. There, and under
    # `^`, a filter such as `{"a": 1}` would be true of every document.
    def as_mql(self, compiler: Any, connection: Any, as_expr: bool = True) -> Document:
        if as_expr:
            raise kw.KeywiseError(
                "a scope cannot stand inside an expression; avoid `^`, "
                "and use django-mongodb-backend 5.2.4 or later"
            )
        return {"$and": [self.rhs.filter]}


class PartQuery(Query):
    """Reads through the part's index. For an update or delete Django swaps this class out."""

    keywise_part: kw.Part

    def get_compiler(self, *args: Any, **kwargs: Any) -> Any:
        compiler = super().get_compiler(*args, **kwargs)
        compiler.collection = _Hinting(compiler, self.keywise_part)
        return compiler


class _Hinting:
    """Stands in for a compiler's collection, since the backend passes no options to it."""

    def __init__(self, compiler: Any, part: kw.Part) -> None:
        self._compiler, self._part = compiler, part

    def aggregate(self, pipeline: list[Document], **options: Any) -> Any:
        connection, name = self._compiler.connection, self._compiler.collection_name
        if pipeline and "$match" in pipeline[0] and takes_hint(pipeline[0]):
            options |= self._part.checked_find_options(connection.database[name])
        return connection.get_collection(name).aggregate(pipeline, **options)


class _Recorder:
    """A database and its collections, which keep the indexes that they are asked to create."""

    def __init__(self) -> None:
        self.indexes: dict[str, list[Document]] = {}

    def create_collection(self, name: str) -> _Recorder:
        self._current = self.indexes.setdefault(name, [])
        return self

    def create_indexes(self, indexes: list[Any]) -> None:
        self._current.extend(index.document for index in indexes)


class Django(Adapter):
    def has_collection(self, cls: Any) -> bool:
        if not (issubclass(cls, models.Model) and hasattr(cls, "_meta")) or cls._meta.abstract:
            return False
        meta = cls._meta.concrete_model._meta
        return bool(meta.managed and not meta.swapped and _connection(cls).vendor == "mongodb")

    def declared(self, cls: Any) -> Iterator[Declared]:
        concrete = cls._meta.concrete_model
        for name, indexes in _created(concrete).items():
            yield Declared(name, indexes, cls if name == cls._meta.db_table else None)
        for parent in concrete._meta.parents:
            if self.has_collection(parent):
                yield from self.declared(parent)

    def declaration(self, cls: Any) -> object:
        # A parent with a collection of its own keeps its keys there.
        owner: Any = next((base for base in cls.__mro__ if "keywise" in vars(base)), None)
        concrete = getattr(getattr(owner, "_meta", None), "concrete_model", None)
        if concrete and not owner._meta.abstract and concrete is not cls._meta.concrete_model:
            return None
        return owner and owner.keywise

    def fields(self, cls: Any) -> Mapping[str, Field]:
        fields: dict[str, Field] = {}
        for field in cls._meta.concrete_model._meta.local_concrete_fields:
            embedded = getattr(field, "embedded_model", None)
            classes = (embedded,) if embedded else getattr(field, "embedded_models", ())
            ours = Field(field.column, partial(_encoded, cls, field), tuple(classes))
            fields |= {field.name: ours, field.attname: ours}
            if field.primary_key:
                fields["pk"] = ours
        return fields

    def query(self, subject: Any) -> tuple[Any, type]:
        query = getattr(subject, "_default_manager", None) if isinstance(subject, type) else subject
        if not isinstance(query, models.QuerySet | BaseManager):
            raise kw.KeywiseError(f"expected a QuerySet or its Model, found {described(subject)}")
        query = query.all()
        if connections[query.db].vendor != "mongodb":
            raise kw.KeywiseError(f"the database `{query.db}` is not MongoDB")
        if query.query.is_sliced or query.query.combinator:
            raise kw.KeywiseError("Django cannot filter a slice or a union; do that afterwards")
        return query, query.model

    def narrowed(self, query: Any, filter: Document, part: kw.Part | None) -> Any:
        narrowed = query.filter(Matches(models.F("pk"), _Opaque(filter))) if filter else query
        # An aggregation takes no `min` or `max`, and without them a hashed index is read whole.
        if part and "min" not in part.find_options:
            narrowed.query.__class__ = extended(type(narrowed.query), PartQuery)
            narrowed.query.keywise_part = part
        return narrowed

    def source(self, query: Any, engine: Any) -> Source:
        connection, meta = connections[query.db], query.model._meta
        refuse_paging(
            an_engine=engine,
            values=query._iterable_class is not ModelIterable,
            annotations=query.query.annotation_select,
            distinct=query.query.distinct,
            a_parent_in_another_collection=meta.concrete_model._meta.parents,
            a_transaction=getattr(connection, "session", None),
        )
        compiler = query.select_related(None).order_by().query.get_compiler(query.db)
        compiler.pre_sql_setup()
        try:
            built = compiler.build_query()
        except EmptyResultSet:
            filter: Document = {"_id": {"$in": []}}
        else:
            stages = [name for stage in built.get_pipeline() for name in stage]
            refuse_paging(a_join_or_subquery=stages not in ([], ["$match"]))
            filter = built.match_mql
        fields = meta.concrete_fields
        converters = compiler.get_converters([field.get_col(meta.db_table) for field in fields])

        def parse(document: Document) -> Any:
            stored = [document.get(field.column) for field in fields]
            [row] = compiler.apply_converters([stored], converters)
            return query.model.from_db(query.db, [field.attname for field in fields], row)

        return Source(connection.database[meta.db_table], filter, parse)

    def on_thread(self, call: Callable[[], Any]) -> Awaitable[Any]:
        return sync_to_async(call)()


def _connection(cls: Any) -> Any:
    """The first MongoDB database that the routers put the model in."""
    allowed = [
        alias
        for alias in connections
        if router.allow_migrate_model(alias, cls._meta.concrete_model)
    ]
    aliases = [router.db_for_write(cls), *allowed]
    found = (connections[alias] for alias in aliases if connections[alias].vendor == "mongodb")
    return next(found, connections[aliases[0]])


def _created(model: Any) -> dict[str, list[Document]]:
    """Runs the backend's own `create_model` on a recorder, since its releases index differently."""
    from django_mongodb_backend.indexes import SearchIndex

    recorder, editor = _Recorder(), _connection(model).schema_editor()
    add_index = editor.add_index

    def add_unless_search(model: Any, index: Any, *args: Any, **kwargs: Any) -> None:
        if not isinstance(index, SearchIndex):
            add_index(model, index, *args, **kwargs)

    editor.add_index = add_unless_search
    editor.get_database = lambda: recorder
    editor.get_collection = recorder.create_collection
    editor._create_collection = lambda model: recorder.create_collection(model._meta.db_table)
    editor.create_model(model)
    return recorder.indexes


def _encoded(cls: Any, field: Any, value: Any) -> Any:
    # A naive one stays UTC, as in every filter of ours. Django would read it as local time.
    if isinstance(value, datetime):
        return value
    if field.is_relation and isinstance(value, models.Model):
        value = getattr(value, field.target_field.attname)
    return getattr(field, "base_field", field).get_db_prep_save(value, _connection(cls))


ADAPTER = Django()
