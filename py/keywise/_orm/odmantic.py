"""ODMantic. Its queries are plain filters that name no model, and its engine takes no hint."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from enum import Enum
from functools import partial
from typing import Any

import odmantic
from odmantic.engine import AIOEngine, BaseEngine
from odmantic.field import FieldProxy, KeyNameProxy
from odmantic.query import QueryExpression

import keywise as kw

from . import described
from .adapter import Adapter, Declared, Document, Field, Source, both
from .typed import classes_in, is_mapping


class ModelExpression(QueryExpression):
    """An expression that remembers its model, so that `scope` and `page` can take it again."""

    def __init__(self, filter: Mapping[str, Any], model: type | None) -> None:
        super().__init__(filter)
        self.model = model

    def __and__(self, other: Any) -> ModelExpression:
        return ModelExpression(super().__and__(other), self.model)


class ODMantic(Adapter):
    def has_collection(self, cls: type) -> bool:
        return issubclass(cls, odmantic.Model) and cls is not odmantic.Model

    def declared(self, cls: Any) -> Iterator[Declared]:
        indexes = [
            index.get_pymongo_index() if hasattr(index, "get_pymongo_index") else index
            for index in cls.__indexes__()
        ]
        yield Declared(cls.__collection__, [index.document for index in indexes], cls)

    def declaration(self, cls: Any) -> object:
        # A ClassVar, because `model_config` refuses keys that it does not know.
        return getattr(cls, "keywise", None) if "keywise" in cls.__class_vars__ else None

    def fields(self, cls: Any) -> Mapping[str, Field]:
        def field(name: str, stored: str) -> Field:
            annotation = cls.model_fields[name].annotation
            embedded = classes_in(annotation, odmantic.EmbeddedModel)
            encode = partial(_encoded, cls.__bson_serializers__.get(name))
            return Field(stored, encode, embedded, is_mapping(annotation))

        return {
            name: field(name, declared.key_name) for name, declared in cls.__odm_fields__.items()
        }

    def is_open(self, cls: Any) -> bool:
        return bool(cls.model_config.get("extra") == "allow")

    def stored_path(self, name: object) -> str | None:
        if isinstance(name, FieldProxy):
            return str(+name)
        return str(name) if isinstance(name, KeyNameProxy) else None

    def query(self, subject: Any) -> tuple[Any, type | None]:
        if isinstance(subject, type) and self.has_collection(subject):
            return ModelExpression({}, subject), subject
        if not isinstance(subject, dict):
            raise kw.KeywiseError(f"expected a Model or a query on one, found {described(subject)}")
        model = getattr(subject, "model", None)
        return ModelExpression(subject, model), model

    def narrowed(self, query: Any, filter: Document, part: kw.Part | None) -> Any:
        return ModelExpression(both(query, filter), query.model)

    def source(self, query: Any, engine: Any) -> Source:
        if query.model is None:
            raise kw.KeywiseError(
                "the query names no model; give the model, and the query as `where`"
            )
        if not isinstance(engine, BaseEngine):
            raise kw.KeywiseError("an ODMantic model needs `engine=`, a SyncEngine or an AIOEngine")
        collection = engine.database[query.model.__collection__]
        is_motor = type(collection).__module__.startswith("motor.")
        return Source(
            collection.delegate if is_motor else collection,
            query,
            partial(_parsed, query.model),
            joins=tuple(BaseEngine._cascade_find_pipeline(query.model)),
            is_async=isinstance(engine, AIOEngine),
        )


def _encoded(serializer: Any, value: Any) -> Any:
    if isinstance(value, odmantic.EmbeddedModel):
        return value.model_dump_doc()
    if isinstance(value, odmantic.Model):
        return value.model_dump_doc()["_id"]
    if isinstance(value, Enum):
        return value.value
    return serializer(value) if serializer and not isinstance(value, datetime) else value


def _parsed(model: Any, document: Document) -> Any:
    # As the engine's cursors do, so that `save` writes only what changes afterwards.
    parsed = model.model_validate_doc(document)
    object.__setattr__(parsed, "__fields_modified__", set())
    return parsed


ADAPTER = ODMantic()
