"""What each ORM would do to a filter or a hint if it were left to itself."""

import pickle
import subprocess
import sys
from datetime import datetime
from enum import Enum
from typing import ClassVar

import beanie
import mongoengine as me
import odmantic
import orms
import pytest
from checks import ROOT, ids, refused
from django.db import models
from orms import BeanieOrder, DjangoOrder, EngineOrder, ManticOrder, profiled

import keywise as kw

HASHED = kw.hash_parts("n", 3)[1]


@pytest.fixture
def connect(uri, db):
    db.orders.insert_many(orms.orders())
    db.orders.create_index("n")
    db.orders.create_index([("n", "hashed")])
    return lambda kind: orms.opened(kind, uri, db)


def found(db, part, **more):
    return sorted(ids(db.orders.find(part.filter | more)))


def test_importing_keywise_imports_no_orm():
    code = "import sys, keywise, keywise.cli; print(*{m.split('.')[0] for m in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"mongoengine", "beanie", "odmantic", "django", "pydantic", "motor"} & set(loaded)


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("examples/orm/with_*.py")), ids=lambda it: it.stem
)
def test_the_example_runs(path, uri, db):
    if "django" in path.name:
        orms.needs_a_server_for_django(db)
    printed = subprocess.check_output([sys.executable, path, uri, db.name], text=True)
    assert printed.splitlines() == [
        "The database matches the model.",
        "100 recent orders",
        "[99, 98, 97]",
        "[96, 95, 94]",
        "deleted 25, and 75 are left",
    ]


def test_other_things_are_refused(db):
    with refused("bad_argument", "found Collection"):
        kw.scope(db.orders, HASHED)
    with refused("bad_argument", "QuerySet"):
        kw.scope(EngineOrder(), HASHED)
    with refused("bad_argument", "ODMantic"):
        kw.page(db.orders, "n", engine=object())
    with refused("bad_argument", "projection"):
        kw.page(DjangoOrder, "n", projection=["n"])


class Searchable(me.QuerySet):
    def paid(self):
        return self.filter(status="paid")


class Custom(me.DynamicDocument):
    meta: ClassVar = {"collection": "orders", "queryset_class": Searchable}


def test_mongoengine_keeps_the_part_through_every_copy(connect, db):
    with connect(orms.MongoEngine) as orm:
        scoped, wanted = kw.scope(Custom, HASHED), found(db, HASHED, status="paid")
        for query in (scoped.paid(), scoped.paid().no_cache(), scoped.paid().order_by("-at")):
            with profiled(db) as reads:
                assert orm.ids(query) == wanted
            assert "min" in reads[0]["command"]
        assert orm.ids(pickle.loads(pickle.dumps(scoped)).paid()) == wanted
        assert sorted(scoped.paid().distinct("id")) == wanted
        assert len(scoped[2:5]) == 3
        assert orm.ids(scoped[:100].hint("n_1")) == found(db, HASHED)
        with refused("bad_argument", "collation"):
            scoped.collation({"locale": "en"})
        db.orders.create_index([("status", "text")])
        assert orm.ids(scoped.search_text("paid")) == wanted


def test_mongoengine_pages_keep_the_querys_form(connect):
    with connect(orms.MongoEngine):
        orders = EngineOrder.objects
        assert kw.page(orders.scalar("number"), "pk", limit=2).items == [0, 1]
        assert kw.page(orders.only("number"), "pk").items[0].status is None
        assert kw.page(orders.none(), "pk").items == []
        for query in (orders[:5], orders.where("true"), orders.collation({"locale": "en"})):
            with refused("bad_argument", "`page` cannot"):
                kw.page(query, "pk")


class Colour(Enum):
    RED = "r"


class Item(me.EmbeddedDocument):
    colour = me.EnumField(Colour, db_field="c")


class Basket(me.Document):
    items = me.EmbeddedDocumentListField(Item, db_field="i")
    by_shop = me.MapField(me.EmbeddedDocumentField(Item), db_field="s")
    extra = me.DictField(db_field="x")


def test_names_and_values_inside_lists_and_maps(connect):
    red = Item(colour=Colour.RED)
    with connect(orms.MongoEngine):
        Basket(items=[red], by_shop={"colour": red}, extra={"colour": 1}).save()
        for filter in (
            {"items.colour": Colour.RED},
            {"items.0.colour": {"$in": [Colour.RED]}},
            {"items": {"$elemMatch": {"$or": [{"colour": "r"}]}}},
            {"items": {"$all": [{"$elemMatch": {"colour": {"$not": {"$ne": Colour.RED}}}}]}},
            {"items": [red]},
            {"by_shop.colour.colour": Colour.RED},
            {"extra.colour": 1},
            {"extra": {"colour": 1}},
        ):
            assert kw.scope(Basket, filter).count() == 1, filter


class Shop(beanie.Document):
    pass


class Encoding(beanie.Document):
    shop: beanie.Link[Shop] | None = None
    noted: datetime | None = None

    class Settings:
        name = "orders"
        bson_encoders: ClassVar = {datetime: str}


def test_beanie_neither_encodes_a_part_nor_filters_after_its_links(connect, db):
    db.orders.create_index("at")
    by_date = kw.split(db.orders, 3, key="at")[1]
    with refused("bad_argument", "init_beanie"):
        kw.scope(type("Unready", (beanie.Document,), {"__module__": __name__}), HASHED)
    with connect(orms.Beanie) as orm:
        orm.create(Shop, Encoding)
        for part in (by_date, HASHED):
            for query in (Encoding.find(), Encoding.find(fetch_links=True)):
                scoped = kw.scope(query, part)
                assert orm.ids(scoped) == orm.ids(scoped.clone()) == found(db, part)
                assert orm.count(scoped) == len(found(db, part))
        with profiled(db) as reads:
            orm.rows(kw.scope(Encoding.find(fetch_links=True), by_date))
        assert "$match" in reads[0]["command"]["pipeline"][0]
        # The application's own dates are stored through its encoder, and compared through it.
        db.orders.insert_one({"noted": str(orms.START)})
        assert orm.count(kw.scope(Encoding, {"noted": orms.START})) == 1
        db.orders.delete_one({"noted": str(orms.START)})
        scoped = kw.scope(BeanieOrder, HASHED)
        assert orm.wait(scoped.exists())
        if hasattr(BeanieOrder.find(), "distinct"):  # Beanie 2.0 has none.
            assert sorted(orm.wait(scoped.distinct("_id"))) == found(db, HASHED)
        assert orm.wait(scoped.sum("n")) == sum(it["n"] or 0 for it in HASHED.find(db.orders))
        page = orm.page(BeanieOrder, -BeanieOrder.number, where=BeanieOrder.number < 3)
        assert [row.number for row in page] == [2, 1, 0]
        with refused("bad_argument", "fetched links"):
            orm.page(Encoding.find(fetch_links=True), "id")
        with refused("bad_argument", "FindOne"):
            kw.scope(BeanieOrder.find_one(), HASHED)


class Line(odmantic.Model):
    rank: int
    order: ManticOrder = odmantic.Reference()


@pytest.mark.parametrize("kind", [orms.ODMantic, orms.AioODMantic])
def test_odmantic_takes_expressions_and_follows_references(kind, connect, db):
    db.line.insert_many({"rank": it["n"], "order": it["_id"]} for it in orms.orders(3))
    with connect(kind) as orm:
        for query in (ManticOrder.status == "paid", {"status": "paid"}):
            assert orm.ids(kw.scope(query, HASHED)) == found(db, HASHED, status="paid")
        page = orm.page(Line, Line.rank.desc(), where=Line.rank > 0)
        assert [line.order.number for line in page] == [2, 1]
        assert orm.page(Line, (Line.rank, Line.id)).items[0].rank == 0
        with refused("bad_argument", "names no model"):
            orm.page(Line.rank > 0, "rank")
        with refused("bad_argument", "engine="):
            kw.page(Line, "rank")


class Note(models.Model):
    order = models.ForeignKey(DjangoOrder, models.DO_NOTHING)

    class Meta:
        app_label = "shop"


def test_django_composes_a_scope(connect, db):
    first, second, _ = kw.split(db.orders, 3, key="n")
    db.shop_note.insert_many({"order_id": it["_id"]} for it in orms.orders())
    with connect(orms.Django) as orm:
        one, two = kw.scope(DjangoOrder.objects, first), kw.scope(DjangoOrder, second)
        both = sorted(found(db, first) + found(db, second))
        assert orm.ids(one | two) == orm.ids(one.union(two)) == both
        assert orm.ids(one & two) == []
        assert orm.ids(one.exclude(status="x").order_by("-placed")) == found(db, first)
        assert orm.ids(one.filter(note__isnull=False)) == found(db, first)
        assert orm.ids(pickle.loads(pickle.dumps(one)).all()) == found(db, first)
        assert Note.objects.filter(order__in=one).count() == len(found(db, first))
        assert two.aggregate(n=models.Count("pk")) == {"n": len(found(db, second))}
        assert kw.scope(Note, {"order": one[0]}).count() == 1
        with refused("bad_argument", "^"):
            list(one ^ two)
        with refused("bad_argument", "slice"):
            kw.scope(one.all()[:5], second)


def test_django_pages_only_what_a_filter_can_say(connect):
    with connect(orms.Django):
        orders = DjangoOrder.objects
        assert kw.page(orders.none(), "pk").items == []
        assert kw.page(orders.order_by("-number"), "pk").items[0] == orders.get(number=0)
        assert kw.page(Note.objects.select_related("order"), "pk").items == []
        for query in (
            orders.values("number"),
            orders.annotate(twice=models.F("number") * 2),
            orders.filter(note__isnull=False),
            Note.objects.filter(order__in=orders.filter(number=1)),
        ):
            with refused("bad_argument", "`page` cannot"):
                kw.page(query, "pk")
