"""`scope` and `page` do the same in every ORM."""

from datetime import timedelta, timezone

import orms
import pytest
from checks import ids, refused
from orms import START, profiled

import keywise as kw

UNSENT = {"status": {"$ne": "sent"}}


@pytest.fixture(params=orms.ALL, ids=lambda kind: kind.__name__)
def orm(request, uri, db):
    db.orders.insert_many(orms.orders())
    db.orders.create_index("n")
    db.orders.create_index([("n", "hashed")])
    with orms.opened(request.param, uri, db) as opened:
        yield opened


@pytest.fixture(params=["range", "hash"])
def parts(request, orm, db):
    return kw.split(db.orders, 3, key="n") if request.param == "range" else kw.hash_parts("n", 3)


def matching(db, *filters):
    return sorted(ids(db.orders.find({"$and": [{}, *filters]})))


def test_reads_and_counts_give_the_part(orm, db, parts):
    query = orm.unsent()
    for part in parts:
        assert orm.ids(kw.scope(orm.Order, part)) == matching(db, part.filter)
        scoped, wanted = kw.scope(query, part), matching(db, UNSENT, part.filter)
        assert isinstance(scoped, type(query))
        assert (orm.ids(scoped), orm.count(scoped)) == (wanted, len(wanted))
        for raw in (
            {"$or": [{"n": {"$lt": 20}}, {"n": {"$gt": 50}}]},
            {"$expr": {"$gt": ["$n", 20]}},
            {"$and": [{"n": {"$ne": 1}}]},
        ):
            wanted = matching(db, UNSENT, part.filter, raw)
            assert orm.ids(orm.also(kw.scope(query, part), raw)) == wanted
            assert orm.ids(kw.scope(orm.also(orm.unsent(), raw), part)) == wanted
    assert orm.ids(query) == matching(db, UNSENT)


def test_a_delete_removes_exactly_the_part(orm, db, parts):
    for part in parts:
        left = set(matching(db)) - set(matching(db, part.filter))
        assert len(left) < len(matching(db))
        orm.delete(kw.scope(orm.Order, part))
        assert set(matching(db)) == left
    assert not left


def test_an_update_changes_exactly_the_part(orm, db, parts):
    wanted = matching(db, UNSENT, parts[0].filter)
    orm.mark(kw.scope(orm.unsent(), parts[0]))
    assert matching(db, {"status": "marked"}) == wanted


def test_two_scopes_intersect(orm, db, parts):
    other = kw.hash_parts("n", 2)[0]
    twice = kw.scope(kw.scope(orm.Order, parts[1]), other)
    assert orm.ids(twice) == matching(db, parts[1].filter, other.filter)


def test_a_read_carries_the_hint_where_the_orm_can(orm, db, parts):
    with profiled(db) as reads:
        rows = orm.rows(kw.scope(orm.Order, parts[1]))
    is_hashed = "min" in parts[1].find_options
    cannot = isinstance(orm, orms.ODMantic) or (is_hashed and isinstance(orm, orms.Django))
    assert ("hint" in reads[0]["command"]) != cannot
    assert reads[0]["docsExamined"] == (120 if cannot and is_hashed else len(rows))


def test_a_sparse_index_never_hides_rows(orm, db):
    first = kw.split(db.orders, 3, key="n")[0]
    db.orders.drop_index("n_1")
    db.orders.create_index("n", partialFilterExpression={"status": "open"})
    scoped = kw.scope(orm.Order, first)
    if not isinstance(orm, orms.Django):
        assert orm.count(scoped) == len(matching(db, first.filter))
    if not isinstance(orm, orms.ODMantic):
        with refused("missing_index"):
            orm.rows(scoped)


def test_a_time_range_goes_through_id(orm, db):
    hours = {"$gte": START + timedelta(hours=10), "$lt": START + timedelta(hours=15)}
    wanted = matching(db, {"at": hours})
    for filter in (
        {"placed": hours},
        kw.TimeKey("at", "5s").rewrite({"at": hours}),
        {"_id": kw.id_range(*hours.values(), tz=timezone.utc)},
        {"id": kw.id_range(*hours.values(), tz=timezone.utc)},
    ):
        with profiled(db) as reads:
            assert orm.ids(kw.scope(orm.Order, filter)) == wanted
        assert reads[0]["docsExamined"] <= 6


def test_a_key_is_taken_apart(orm, db):
    kw.apply(db, kw.diff(db, kw.Model.from_orm(orm.Order)))
    for key in ({"first": "F12", "last": "L2"}, {"$in": [orm.smith]}, orm.smith):
        with profiled(db) as reads:
            [row] = orm.rows(kw.scope(orm.Order, {"buyer": key}))
        assert (row.number, reads[0]["docsExamined"]) == (12, 1)


def test_names_are_translated_at_any_depth(orm, db):
    ours = {"$nor": [{"buyer.last": "L1"}], "$expr": {"$lt": ["$number", 30]}}
    stored = {"b.l": {"$ne": "L1"}, "$expr": {"$lt": ["$n", 30]}}
    assert orm.ids(kw.scope(orm.Order, ours)) == matching(db, stored)
    twice = kw.scope(orm.Order, {"number": {"$gt": 5}, "n": {"$lt": 8}})
    assert orm.count(twice) == 2
    assert orm.count(kw.scope(orm.Order, {})) == 120


def test_a_misspelt_field_is_refused(orm):
    for filter in ({"numbr": None}, {"buyer.lst": None}, {"$or": [{"buyer": {"lst": 1}}]}):
        with refused("unknown_field", "has no field"):
            kw.scope(orm.Order, filter)
    with refused("unknown_field"):
        orm.page(orm.Order, "-numbr")
    with refused("bad_argument", "Part or a filter"):
        kw.scope(orm.Order, kw.hash_parts("n", 2))


def test_pages_hold_the_orms_objects(orm, db):
    wanted = db.orders.find({"at": {"$gt": START}} | UNSENT).sort([("n", -1), ("_id", 1)])
    options = {"where": {"placed": {"$gt": START}}, "limit": 25}
    pages = [orm.page(orm.unsent(), ["-number", "id"], **options)]
    while pages[-1].next:
        pages.append(orm.page(orm.unsent(), ["-number", "id"], after=pages[-1].next, **options))
    rows = [row for page in pages for row in page]
    assert [row.id for row in rows] == ids(wanted)
    assert {type(row) for row in rows} == {orm.Order}
    assert (rows[0].number, rows[0].buyer.first, rows[0].placed.hour) == (118, "F118", 22)
    back = orm.page(orm.unsent(), ["-number", "id"], before=pages[1].previous, **options)
    assert back.items == pages[0].items


def test_a_page_of_a_part_sorts_by_the_key(orm, db, parts):
    page = orm.page(kw.scope(orm.Order, parts[0]), {"buyer": 1}, limit=200)
    wanted = db.orders.find(parts[0].filter).sort([("b.l", 1), ("b.f", 1)])
    assert [row.id for row in page] == ids(wanted)


def test_aio_page_is_for_async_orms(orm):
    engine = getattr(orm, "engine", None)
    pending = kw.aio.page(orm.Order, "placed", limit=2, engine=engine)
    if isinstance(orm, orms.Beanie | orms.AioODMantic | orms.Django):
        assert [row.number for row in orm.wait(pending)] == [0, 1]
    else:
        with refused("bad_argument", "blocks"):
            orm.wait(pending)
