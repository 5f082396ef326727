"""The same two queries through each ORM. Those on `free` must fail."""

import asyncio
import os

import beanie
import django
import mongoengine
import odmantic
import pytest
from django.conf import settings
from django.db import connections, models
from motor.motor_asyncio import AsyncIOMotorClient
from pymongo import AsyncMongoClient

URI = os.environ["MONGODB_URI"]
settings.configure(
    DATABASES={"default": {"ENGINE": "django_mongodb_backend", "HOST": URI, "NAME": "x"}}
)
django.setup()
pytestmark = pytest.mark.parametrize("field", ["a", "free"])


def test_mongoengine(db, field):
    class C(mongoengine.DynamicDocument):
        meta = {"collection": "c"}  # noqa: RUF012

    mongoengine.connect(db.name, host=URI, uuidRepresentation="standard")
    C.objects(**{field: 9}).first()  # the query
    mongoengine.disconnect()


def test_beanie(db, field):
    class C(beanie.Document):
        class Settings:
            name = "c"

    async def main():
        async with AsyncMongoClient(URI) as client:
            await beanie.init_beanie(client[db.name], document_models=[C])
            await C.find_one({field: 9})  # the query

    asyncio.run(main())


def test_odmantic(db, field):
    class C(odmantic.Model):
        a: int

    async def main():
        engine = odmantic.AIOEngine(AsyncIOMotorClient(URI), db.name)
        await engine.find_one(C, {field: 9})  # the query

    asyncio.run(main())


class Row(models.Model):
    a = models.IntegerField()
    free = models.IntegerField()

    class Meta:
        app_label, db_table = "app", "c"


def test_django(db, field):
    connections["default"].settings_dict["NAME"] = db.name
    try:
        Row.objects.filter(**{field: 9}).count()  # the query
    finally:
        connections["default"].close_pool()
        del connections["default"]
