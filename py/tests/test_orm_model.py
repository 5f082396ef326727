"""A model read from classes asks for exactly the indexes that their ORM creates."""

import json
import os
import subprocess
import sys
from datetime import datetime
from typing import Annotated, ClassVar

import beanie
import mongoengine as me
import odmantic
import orms
import pydantic
import pytest
from checks import refused
from django.db import connection, models
from django_mongodb_backend.fields import EmbeddedModelField
from pymongo import IndexModel
from pymongo.collation import Collation

import keywise as kw


def agrees(db, model):
    assert not kw.diff(db, model), str(kw.diff(db, model))
    assert sorted(model) == sorted(db.list_collection_names())
    for name in model:
        created = set(db[name].index_information()) - {"_id_"}
        assert {index["name"] for index in model[name].indexes} == created


def test_mongoengine(uri, db):
    class Address(me.EmbeddedDocument):
        code = me.StringField(db_field="c", unique=True, sparse=True)
        spot = me.PointField()

    class Account(me.Document):
        email = me.StringField(db_field="e", unique=True)
        shop = me.StringField()
        login = me.StringField(unique_with="shop")
        seen = me.DateTimeField()
        bio = me.StringField(db_field="b")
        home = me.EmbeddedDocumentField(Address)
        meta: ClassVar = {
            "indexes": [
                ("shop", "-seen"),
                "#login",
                {"fields": ["seen"], "expireAfterSeconds": 60, "name": "expiry"},
                {"fields": ["$bio"], "weights": {"b": 3}, "default_language": "french"},
                {"fields": ["bio"], "collation": Collation("en", strength=2), "sparse": True},
                {"fields": ["-shop"], "partialFilterExpression": {"seen": {"$gt": orms.START}}},
                {"fields": [("home.$**", 1)]},
            ]
        }

    class Animal(me.Document):
        name = me.StringField()
        meta: ClassVar = {"allow_inheritance": True, "index_opts": {"sparse": True}}

    class Dog(Animal):
        breed = me.StringField()
        meta: ClassVar = {"indexes": ["breed", {"fields": ["name"], "cls": False}]}

    model = kw.Model.from_orm(Account, Animal)
    with orms.opened(orms.MongoEngine, uri, db):
        for cls in (Account, Animal, Dog):
            cls.ensure_indexes()
    agrees(db, model)
    assert kw.Model.from_orm(Dog)["animal"].indexes == model["animal"].indexes


def test_beanie_before_and_after_init(uri, db):
    class Account(beanie.Document):
        email: beanie.Indexed(str, unique=True) = pydantic.Field(alias="e")
        login: Annotated[str, beanie.Indexed(index_type="hashed")]
        seen: Annotated[datetime, beanie.Indexed()]

        class Settings:
            indexes: ClassVar = [
                "shop",
                [("bio", "text"), ("title", "text")],
                IndexModel("seen", expireAfterSeconds=60, name="expiry"),
                IndexModel("nick", collation=Collation("en", strength=2), sparse=True),
                IndexModel([("a", 1), ("b", -1)], partialFilterExpression={"a": {"$gt": 1}}),
            ]

    class Vehicle(beanie.Document):
        class Settings:
            name, is_root, indexes = "vehicles", True, ("colour",)

    class Car(Vehicle):
        class Settings:
            name, indexes = "ignored", ("doors",)

    class Van(Car):
        load: beanie.Indexed(int)

    class Copy(Account):
        class Settings:
            merge_indexes, indexes = True, ("copied",)

    class Mixed(beanie.UnionDoc):
        class Settings:
            name = "mixed"

    class Member(beanie.Document):
        class Settings:
            name, union_doc, indexes = "member", Mixed, ("m",)

    classes = (Account, Van, Copy, Member)
    before = kw.Model.from_orm(*classes)
    with orms.opened(orms.Beanie, uri, db) as orm:
        orm.create(Mixed, *classes)
    agrees(db, before)
    assert kw.Model.from_orm(*classes).to_toml() == before.to_toml()


def test_two_classes_on_one_collection_keep_both_indexes(uri, db):
    class Reader(beanie.Document):
        class Settings:
            name, indexes = "shared", ("a", "both")

    class Writer(odmantic.Model):
        b: int = odmantic.Field(index=True)
        both: int = odmantic.Field(index=True)
        model_config = {"collection": "shared"}  # noqa: RUF012

    for field in ("a", "b", "both"):
        db.shared.create_index(field)
    agrees(db, kw.Model.from_orm(Reader, Writer))


def test_odmantic(uri, db):
    class AccountModel(odmantic.Model):
        email: str = odmantic.Field(key_name="e", unique=True)
        shop: str = odmantic.Field(index=True)
        owner: orms.ManticName = odmantic.Field(key_name="o")
        model_config = {  # noqa: RUF012
            "indexes": lambda: [
                odmantic.Index(AccountModel.shop, AccountModel.owner.last.desc(), name="by_shop"),
                odmantic.Index(AccountModel.owner.first, unique=True),
                IndexModel([("bio", "text")]),
                IndexModel("seen", expireAfterSeconds=5),
            ]
        }

    with orms.opened(orms.ODMantic, uri, db) as orm:
        orm.engine.configure_database([AccountModel])
    agrees(db, kw.Model.from_orm(AccountModel))


try:
    from django_mongodb_backend.constraints import EmbeddedFieldUniqueConstraint
    from django_mongodb_backend.indexes import EmbeddedFieldIndex
except ImportError:  # The 5.2 backend has neither.
    EMBEDDED_INDEXES = EMBEDDED_CONSTRAINTS = ()
else:
    EMBEDDED_INDEXES = (EmbeddedFieldIndex(fields=["owner.last"], name="by_owner"),)
    EMBEDDED_CONSTRAINTS = (EmbeddedFieldUniqueConstraint(fields=["owner.first"], name="b"),)


class Tag(models.Model):
    class Meta:
        app_label = "shop"


class Account(models.Model):
    email = models.EmailField(db_column="e", unique=True)
    serial = models.BigIntegerField(unique=True)
    born = models.DateTimeField(unique=True)
    price = models.DecimalField(unique=True, max_digits=5, decimal_places=2)
    weight = models.FloatField(unique=True)
    shop = models.CharField(db_index=True)
    owner = EmbeddedModelField(orms.DjangoName, db_column="o")
    tags = models.ManyToManyField(Tag)
    keywise: ClassVar = {"time": {"field": "born", "skew": "1m"}}

    class Meta:
        app_label = "shop"
        unique_together = (("shop", "serial"),)
        indexes = (
            models.Index(fields=["shop", "-born"]),
            models.Index(fields=["-serial"], condition=models.Q(serial__gt=5), name="late"),
            *EMBEDDED_INDEXES,
        )
        constraints = (
            models.UniqueConstraint(fields=["weight", "email"], name="a", nulls_distinct=False),
            *EMBEDDED_CONSTRAINTS,
        )


class Premium(Account):
    level = models.IntegerField(db_index=True)

    class Meta:
        app_label = "shop"


class Proxy(Account):
    class Meta:
        app_label, proxy = "shop", True


def test_django(uri, db):
    model = kw.Model.from_orm(Premium, Proxy, Tag)
    with orms.opened(orms.Django, uri, db), connection.schema_editor() as editor:
        for cls in (Tag, Account, Premium):
            editor.create_model(cls)
    agrees(db, model)
    assert (model["shop_account"].time.field, model["shop_premium"].time) == ("born", None)


@pytest.mark.parametrize("kind", orms.ALL)
def test_declared_keys_are_in_stored_names(kind):
    orders = kw.Model.from_orm(kind.Order)["orders"]
    assert (orders.components, orders.shard_key) == (["b.l", "b.f"], {"b.l": 1})
    assert orders.time == kw.TimeKey("at", "5s")


def document(**meta):
    fields = {"tenant": me.StringField(db_field="t"), "meta": {"collection": "c", **meta}}
    return type("Tenanted", (me.Document,), fields)


def test_shard_keys():
    ranged = document(shard_key=("tenant", "id"))
    assert kw.Model.from_orm(ranged)["c"].shard_key == {"t": 1, "_id": 1}
    hashed = document(shard_key=("tenant",), keywise={"shard_key": ["tenant:hashed"]})
    assert kw.Model.from_orm(hashed)["c"].shard_key == {"t": "hashed"}
    with refused("bad_model", "two classes"):
        kw.Model.from_orm(ranged, hashed)


@pytest.mark.parametrize(
    ("declared", "code"),
    [
        ({"tyme": {}}, "unknown_field"),
        ({"time": {"field": "missing", "skew": "5s"}}, "unknown_field"),
        ({"time": "tenant"}, "bad_model"),
        ({"primary_key": {"fields": "tenant"}}, "bad_model"),
    ],
)
def test_a_bad_declaration_names_its_class(declared, code):
    with refused(code, "Tenanted"):
        kw.Model.from_orm(document(keywise=declared))


@pytest.mark.parametrize(
    "classes",
    [(), (int,), ("app",), (me.Document,), (orms.EngineName,), (orms.DjangoName,), (models.Model,)],
)
def test_only_classes_with_a_collection_are_read(classes):
    with refused("bad_argument"):
        kw.Model.from_orm(*classes)


MODULES = {
    "shopapp/__init__.py": "",
    "shopapp/engine.py": """
from mongoengine import Document, StringField
print("noise")
class Base(Document):
    meta = {"abstract": True}
class Person(Base):
    email = StringField(unique=True)
class Pet(Base):
    pass
""",
    "shopapp/broken.py": "import a_missing_dependency",
    "shopapp/settings.py": """
INSTALLED_APPS = ["shopapp"]
DATABASES = {"default": {"ENGINE": "django_mongodb_backend", "NAME": "x", "HOST": "127.0.0.1:1"}}
DEFAULT_AUTO_FIELD = "django_mongodb_backend.fields.ObjectIdAutoField"
""",
    "shopapp/models.py": """
from django.conf import settings
from django.db.models import CharField, Model
from django_mongodb_backend.indexes import SearchIndex
class Person(Model):
    email = CharField(db_index=True)
    class Meta:
        indexes = [SearchIndex(fields=["email"])]
""",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "shopapp").mkdir()
    for name, text in MODULES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
    yield
    for name in [name for name in sys.modules if name.startswith("shopapp")]:
        del sys.modules[name]


def test_commands_take_a_module(project, cli, uri, db):
    assert json.loads(cli("model", "shopapp.engine", "--json"))
    assert "person" not in cli("model", "shopapp.engine:Pet")
    cli("diff", "shopapp.engine", db.name, "--uri", uri, "--check", status=1)
    cli("apply", "shopapp.engine", db.name, "--uri", uri, "--yes")
    cli("diff", "shopapp.engine", db.name, "--uri", uri, "--check")
    assert "email_1" in db.person.index_information()


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("missing.toml", "[file] missing.toml"),
        ("shopapp.missing", "[file] shopapp.missing"),
        ("shopapp.broken", "[bad_model] shopapp.broken: cannot import it"),
        ("shopapp", "no document class"),
        ("shopapp.engine:Cat", "no class `Cat`"),
        ("shopapp/engine.py", "such as shopapp.engine"),
    ],
)
def test_a_bad_module_is_one_line(project, cli, name, says):
    line = cli("model", name, status=2).removeprefix("noise\n")
    assert (says in line, line.count("\n")) == (True, 1), line


def test_django_is_set_up_from_its_variable(project):
    command = [sys.executable, "-m", "keywise", "model", "shopapp.models"]
    unset = subprocess.run(command, capture_output=True, text=True)
    assert (unset.returncode, "DJANGO_SETTINGS_MODULE" in unset.stderr) == (2, True)
    variables = os.environ | {"DJANGO_SETTINGS_MODULE": "shopapp.settings"}
    assert "shopapp_person" in subprocess.check_output(command, env=variables, text=True)
