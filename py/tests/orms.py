"""One collection of orders in each ORM, behind the same few verbs.

Every class stores `number` as `n`, `placed` as `at`, and `buyer.last` as `b.l`.
"""

import asyncio
import inspect
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import ClassVar

import beanie
import django
import mongoengine as me
import odmantic
import pydantic
import pytest
from asgiref.sync import sync_to_async
from bson import ObjectId
from checks import version
from django.apps import AppConfig
from django.conf import settings
from django.db import connections, models
from motor.motor_asyncio import AsyncIOMotorClient
from pymongo import AsyncMongoClient

import keywise as kw


class Shop(AppConfig):
    name, label, path = __name__, "shop", "."


settings.configure(
    INSTALLED_APPS=[f"{__name__}.Shop"],
    DATABASES={"default": {"ENGINE": "django_mongodb_backend", "NAME": "unset"}},
    DEFAULT_AUTO_FIELD="django_mongodb_backend.fields.ObjectIdAutoField",
    USE_TZ=True,
)
django.setup()

from django_mongodb_backend.fields import EmbeddedModelField  # noqa: E402
from django_mongodb_backend.models import EmbeddedModel  # noqa: E402

START = datetime(2024, 1, 1)
KEYS = {
    "primary_key": {"path": "buyer", "fields": ["last", "first"], "partition": ["last"]},
    "time": {"field": "placed", "skew": timedelta(seconds=5)},
}


def orders(count=120):
    for n in range(count):
        at = START + timedelta(hours=n)
        yield {
            "_id": ObjectId(kw.min_id(at, tz="UTC").binary[:4] + n.to_bytes(8, "big")),
            "n": None if n % 17 == 3 else n,
            "at": at,
            "status": ("open", "paid", "sent")[n % 3],
            "b": {"l": f"L{n % 10}", "f": f"F{n}"},
        }


class EngineName(me.EmbeddedDocument):
    last = me.StringField(db_field="l")
    first = me.StringField(db_field="f")


class EngineOrder(me.Document):
    number = me.IntField(db_field="n")
    placed = me.DateTimeField(db_field="at")
    status = me.StringField()
    buyer = me.EmbeddedDocumentField(EngineName, db_field="b")
    meta: ClassVar = {"collection": "orders", "keywise": KEYS}


class BeanieName(pydantic.BaseModel):
    last: str = pydantic.Field(alias="l")
    first: str = pydantic.Field(alias="f")


class BeanieOrder(beanie.Document):
    number: int | None = pydantic.Field(alias="n")
    placed: datetime = pydantic.Field(alias="at")
    status: str
    buyer: BeanieName = pydantic.Field(alias="b")

    class Settings:
        name = "orders"
        keywise = KEYS


class ManticName(odmantic.EmbeddedModel):
    last: str = odmantic.Field(key_name="l")
    first: str = odmantic.Field(key_name="f")


class ManticOrder(odmantic.Model):
    number: int | None = odmantic.Field(key_name="n")
    placed: datetime = odmantic.Field(key_name="at")
    status: str
    buyer: ManticName = odmantic.Field(key_name="b")
    model_config = {"collection": "orders"}  # noqa: RUF012
    keywise: ClassVar[dict] = KEYS


class DjangoName(EmbeddedModel):
    last = models.CharField(db_column="l")
    first = models.CharField(db_column="f")

    class Meta:
        app_label = "shop"


class DjangoOrder(models.Model):
    number = models.IntegerField(db_column="n", null=True)
    placed = models.DateTimeField(db_column="at")
    status = models.CharField()
    buyer = EmbeddedModelField(DjangoName, db_column="b")
    keywise = KEYS

    class Meta:
        app_label = "shop"
        db_table = "orders"


class Orm:
    def wait(self, result):
        return self.loop.run_until_complete(_awaited(result))

    def rows(self, query):
        return list(query)

    def ids(self, query):
        return sorted(row.id for row in self.rows(query))

    def count(self, query):
        return self.wait(query.count())

    def delete(self, query):
        self.wait(query.delete())

    def page(self, *args, **options):
        return self.wait(kw.page(*args, **options))


async def _awaited(result):
    return await result if inspect.isawaitable(result) else result


class MongoEngine(Orm):
    Order, smith = EngineOrder, EngineName(first="F12", last="L2")

    def open(self, uri, name):
        me.connect(name, host=uri, uuidRepresentation="standard")

    def close(self):
        me.disconnect()

    def unsent(self):
        return self.Order.objects(me.Q(status="open") | me.Q(status="paid"))

    def also(self, query, raw):
        return query.filter(__raw__=raw)

    def mark(self, query):
        query.update(status="marked")


class Beanie(Orm):
    Order, smith = BeanieOrder, BeanieName(f="F12", l="L2")

    def open(self, uri, name):
        self.client = AsyncMongoClient(uri)
        self.database = self.client[name]
        self.create(self.Order)

    def create(self, *classes):
        self.wait(beanie.init_beanie(self.database, document_models=classes))

    def close(self):
        self.wait(self.client.close())

    def unsent(self):
        return self.Order.find({"$or": [self.Order.status == "open", self.Order.status == "paid"]})

    def also(self, query, raw):
        return query.find(raw)

    def rows(self, query):
        return self.wait(query.to_list())

    def mark(self, query):
        self.wait(query.set({"status": "marked"}))


class ODMantic(Orm):
    Order, smith = ManticOrder, ManticName(first="F12", last="L2")

    def open(self, uri, name):
        self.engine = odmantic.SyncEngine(odmantic.engine.MongoClient(uri), name)

    def close(self):
        self.engine.client.close()

    def unsent(self):
        return kw.scope(self.Order, (self.Order.status == "open") | (self.Order.status == "paid"))

    def also(self, query, raw):
        return query & raw

    def _call(self, verb, query):
        async def call():
            return await _awaited(getattr(self.engine, verb)(self.Order, query))

        return self.wait(call())

    def rows(self, query):
        return list(self._call("find", query))

    def count(self, query):
        return self._call("count", query)

    def delete(self, query):
        self._call("remove", query)

    def mark(self, query):
        collection = self.engine.get_collection(self.Order)
        getattr(collection, "__dict__", {}).get("delegate", collection).update_many(
            query, {"$set": {"status": "marked"}}
        )

    def page(self, *args, **options):
        return super().page(*args, engine=self.engine, **options)


class AioODMantic(ODMantic):
    def open(self, uri, name):
        self.engine = odmantic.AIOEngine(AsyncIOMotorClient(uri, io_loop=self.loop), name)


class Django(Orm):
    Order, smith = DjangoOrder, DjangoName(first="F12", last="L2")

    def open(self, uri, name):
        connections["default"].settings_dict.update(HOST=uri, NAME=name)

    def close(self):
        def forget():
            connections["default"].close_pool()
            del connections["default"]

        # Async calls use another thread, which has a connection of its own.
        self.wait(sync_to_async(forget)())
        forget()

    def unsent(self):
        return self.Order.objects.filter(models.Q(status="open") | models.Q(status="paid"))

    def also(self, query, raw):
        return kw.scope(query.filter(placed__isnull=False), raw)

    def mark(self, query):
        query.update(status="marked")


ALL = [MongoEngine, Beanie, ODMantic, AioODMantic, Django]


def needs_a_server_for_django(db):
    if version(db) < (7, 0):
        pytest.skip("django-mongodb-backend needs MongoDB 7.0")


@contextmanager
def opened(kind, uri, db):
    if kind is Django:
        needs_a_server_for_django(db)
    orm = kind()
    orm.loop = asyncio.new_event_loop()
    orm.open(uri, db.name)
    try:
        yield orm
    finally:
        orm.close()
        orm.loop.close()


@contextmanager
def profiled(db):
    """The reads of `orders` inside the block, as the server's profiler saw them."""
    reads = []
    db.command("profile", 2)
    yield reads
    db.command("profile", 0)
    reads += db.system.profile.find({"ns": f"{db.name}.orders", "planSummary": {"$exists": True}})
    db.system.profile.drop()
