"""Beanie. Classes are read as `init_beanie` would read them, whether or not it has run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from functools import partial
from typing import Any

import beanie
from beanie.exceptions import CollectionWasNotInitialized
from beanie.odm.fields import ExpressionField, IndexModelField
from beanie.odm.queries.find import FindMany
from beanie.odm.settings.document import DocumentSettings
from beanie.odm.utils.encoder import Encoder
from beanie.odm.utils.parsing import parse_obj
from beanie.odm.utils.projection import get_projection
from beanie.odm.utils.typing import get_index_attributes
from pydantic import BaseModel, RootModel
from pymongo import IndexModel

import keywise as kw

from . import described
from .adapter import Adapter, Declared, Document, Field, Source, both, is_computed, refuse_paging
from .hints import extended, refuse_collation, takes_hint
from .typed import classes_in, is_mapping


class ScopedFindMany(FindMany[Any]):
    """Adds its filter after Beanie's encoders have run, which could change a bound's type.

    The hint stays out of `pymongo_kwargs`: `count` passes those on, and takes no `min` or `max`.
    """

    _keywise_filter: Mapping[str, Any] = {}
    _keywise_part: kw.Part | None = None

    def get_filter_query(self) -> Document:
        if self._keywise_part and self.pymongo_kwargs.get("collation"):
            raise refuse_collation()
        return both(super().get_filter_query(), self._keywise_filter)

    def build_aggregation_pipeline(self, *extra_stages: Document) -> list[Document]:
        # Beanie filters after its lookups, where a link no longer has its stored value.
        plain = copy(self)
        plain._keywise_filter = {}
        stages: list[Document] = super(ScopedFindMany, plain).build_aggregation_pipeline(
            *extra_stages
        )
        first = stages.pop(0)["$match"] if stages and "$match" in stages[0] else {}
        return [{"$match": both(first, self._keywise_filter)}, *stages]

    async def get_cursor(self) -> Any:
        part, hinted = self._keywise_part, copy(self)
        # Links are fetched by an aggregation, which takes no `min` or `max`.
        can_carry = part and not (self.fetch_links and "min" in part.find_options)
        is_free = not self.pymongo_kwargs.keys() & {"hint", "min", "max"}
        if part and can_carry and is_free and takes_hint(self.get_filter_query()):
            collection = self.document_model.get_pymongo_collection()
            options = await part.checked_find_options(collection, session=self.session)
            hinted.pymongo_kwargs = self.pymongo_kwargs | options
        return await super(ScopedFindMany, hinted).get_cursor()


class Beanie(Adapter):
    def has_collection(self, cls: type) -> bool:
        return issubclass(cls, beanie.Document) and not cls.__module__.startswith("beanie.")

    def declared(self, cls: Any) -> Iterator[Declared]:
        name = _collection_name(cls)
        # `init_beanie` sets up a class's ancestors too.
        for member in reversed(_lineage(cls)):
            if _collection_name(member) == name:
                yield Declared(name, _indexes(member), member)

    def declaration(self, cls: Any) -> object:
        return getattr(getattr(cls, "Settings", None), "keywise", None)

    def fields(self, cls: Any) -> Mapping[str, Field]:
        settings = getattr(cls, "Settings", None)
        encode = Encoder(custom_encoders=getattr(settings, "bson_encoders", {}), to_db=True).encode
        fields: dict[str, Field] = {}
        children = getattr(cls, "_children", None) or {}
        for member in (*children.values(), cls):
            for name, field in getattr(member, "model_fields", {}).items():
                embedded = classes_in(field.annotation, BaseModel, (beanie.Link, beanie.BackLink))
                keyed = is_mapping(field.annotation)
                fields[name] = Field(field.alias or name, encode, embedded, keyed)
        if issubclass(cls, beanie.Document):
            class_id = getattr(settings, "class_id", "_class_id")
            fields.setdefault(class_id, Field(class_id))
        return fields

    def is_open(self, cls: Any) -> bool:
        is_declared = issubclass(cls, BaseModel) and not issubclass(cls, RootModel)
        return not is_declared or cls.model_config.get("extra") == "allow"

    def stored_path(self, name: object) -> str | None:
        if not isinstance(name, ExpressionField):
            return None
        is_link = getattr(getattr(name, "_field_resolution", None), "is_link", False)
        return str(name).replace("._id", ".$id") if is_link else str(name)

    def query(self, subject: Any) -> tuple[Any, type]:
        if isinstance(subject, type) and hasattr(subject, "find_many"):
            try:
                subject = subject.find_many()
            except CollectionWasNotInitialized:
                raise kw.KeywiseError(f"call init_beanie with {described(subject)} first") from None
        if not isinstance(subject, FindMany):
            raise kw.KeywiseError(f"expected a Document or its find(), found {described(subject)}")
        return subject, subject.document_model

    def narrowed(self, query: Any, filter: Document, part: kw.Part | None) -> Any:
        if part and query.pymongo_kwargs.get("collation"):
            raise refuse_collation()
        # Beanie's queries change in place, and its `clone` would copy the session too.
        narrowed = copy(query)
        for name in ("find_expressions", "sort_expressions", "pymongo_kwargs"):
            setattr(narrowed, name, copy(getattr(query, name)))
        narrowed.__class__ = extended(type(query), ScopedFindMany)
        narrowed.cursor = None
        narrowed._keywise_filter = both(narrowed._keywise_filter, filter)
        narrowed._keywise_part = part or narrowed._keywise_part
        return narrowed

    def source(self, query: Any, engine: Any) -> Source:
        model = query.get_projection_model()
        projection = get_projection(model)
        refuse_paging(
            an_engine=engine,
            a_limit_or_skip=query.limit_number or query.skip_number,
            a_collation=query.pymongo_kwargs.get("collation"),
            min_or_max=query.pymongo_kwargs.keys() & {"min", "max"},
            a_transaction=query.session and query.session.in_transaction,
            fetched_links=query.fetch_links,
            a_computed_projection=is_computed(projection),
        )
        return Source(
            query.document_model.get_pymongo_collection(),
            self.narrowed(query, {}, None).get_filter_query(),
            partial(parse_obj, model, lazy_parse=query.lazy_parse),
            projection,
            is_async=True,
        )


def _lineage(cls: Any) -> list[Any]:
    return [base for base in cls.__mro__ if ADAPTER.has_collection(base)]


def _settings(cls: Any) -> DocumentSettings:
    initialised: DocumentSettings | None = vars(cls).get("_document_settings")
    written = getattr(cls, "Settings", None)
    names = [name for name in dir(written) if not name.startswith("__")]
    return initialised or DocumentSettings(**{name: getattr(written, name) for name in names})


def _collection_name(cls: Any) -> str:
    settings, ancestors = _settings(cls), _lineage(cls)[1:]
    if union := settings.union_doc:
        return getattr(getattr(union, "Settings", None), "name", None) or union.__name__
    is_root = settings.is_root and not (ancestors and _settings(ancestors[0]).is_root)
    if not is_root and any(_settings(ancestor).is_root for ancestor in ancestors):
        return _collection_name(ancestors[0])
    return settings.name or str(cls.__name__)


def _indexes(cls: Any) -> list[Document]:
    """What `init_beanie` sends. Of two indexes on the same fields, it keeps the later."""
    found = [
        IndexModelField(IndexModel([(field.alias or name, indexed[0])], **indexed[1]))
        for name, field in cls.model_fields.items()
        if (indexed := get_index_attributes(field))
    ]
    for member in reversed(_lineage(cls)) if _settings(cls).merge_indexes else [cls]:
        found = IndexModelField.merge_indexes(found, _settings(member).indexes)
    return [index.index.document for index in found]


ADAPTER = Beanie()
