"""A page with a projection or a collation, and with arrays under its sort."""

import pytest
from checks import ids, refused
from pymongo.collation import Collation
from walks import paged

import keywise as kw

CASELESS = {"locale": "en", "strength": 2}


@pytest.mark.parametrize("array", [[5], [], [[1]], [{"b": 1}, {"b": 9}], {"b": []}, {"b": [2, 7]}])
@pytest.mark.parametrize("indexed", [False, True])
def test_an_array_under_the_sort_is_never_skipped(db, array, indexed):
    others = [{"b": n} for n in range(4)] + [None, 3, {}, {"b": None}]
    db.c.insert_many({"_id": n * 2, "a": a} for n, a in enumerate(others))
    db.c.insert_one({"_id": 11, "a": array})
    if indexed:
        db.c.create_index(["a.b", "_id"])
    for sort in ("a.b", "-a.b"):
        for backwards in (False, True):
            with refused("array_key"):
                paged(db.c, sort, limit=2, backwards=backwards)
            assert len(paged(db.c, sort, where={"_id": {"$ne": 11}}, limit=2)) == len(others)


@pytest.mark.parametrize(
    ("projection", "fields"),
    [
        ({"u": 0}, lambda n: {"u": {"name": n}, "t": [1, 2], "z": 0}),
        ({"u": {"pw": 0}}, lambda n: {"u": {"name": n, "age": 3}, "t": [1, 2], "z": 0}),
        ({"u.name": 0, "t": 0}, lambda n: {"u": {"name": n, "pw": "x", "age": 3}, "z": 0}),
        ({"u": {"age": 1}}, lambda n: {"u": {"name": n, "age": 3}}),
        ({"z": 1, "_id": 0}, lambda n: {"u": {"name": n}, "z": 0}),
        (["z"], lambda n: {"u": {"name": n}, "z": 0}),
        ({"_id": 1}, lambda n: {"u": {"name": n}}),
        ({"u": False, "t": {"$slice": -1}}, lambda n: {"u": {"name": n}, "t": [2], "z": 0}),
        ({"t": {"$elemMatch": {"$gt": 1}}}, lambda n: {"u": {"name": n}, "t": [2]}),
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_a_projection_gives_what_find_does_and_the_sorts_fields(db, projection, fields):
    db.c.insert_many(
        {"_id": n, "u": {"name": n, "pw": "x", "age": 3}, "t": [1, 2], "z": 0} for n in range(5)
    )
    for backwards in (False, True):
        found = paged(db.c, "u.name", limit=2, projection=projection, backwards=backwards)
        assert found == [{"_id": n, **fields(n)} for n in range(5)]


def test_an_excluded_parent_that_lacks_the_sorts_field_stays_hidden(db):
    db.c.insert_many([{"_id": 1, "u": {"pw": "x"}}, {"_id": 2, "u": "secret"}])
    assert paged(db.c, "u.name", limit=1, projection={"u": 0}) == [{"_id": 1}, {"_id": 2}]


@pytest.mark.parametrize("collation", [CASELESS, Collation("en", numericOrdering=True)], ids=repr)
@pytest.mark.parametrize("index", [None, {}, {"collation": CASELESS}], ids=str)
def test_a_collation_orders_and_filters(db, collation, index):
    names = ["b", "A", "a10", "B", "a", "a2", "é", None, 4, "Z"]
    db.c.insert_many({"_id": n, "k": k, "s": "xX"[n % 2]} for n, k in enumerate(names * 2))
    if index is not None:
        db.c.create_index(["k", "_id"], **index)
    wanted = list(db.c.find({"s": "x"}, collation=collation).sort(["k", "_id"]))
    for backwards in (False, True):
        options = {"where": {"s": "x"}, "collation": collation, "backwards": backwards}
        assert paged(db.c, "k", limit=3, **options) == wanted


def test_keys_that_are_unique_only_by_their_bytes_can_tie_under_a_collation(db):
    names = ["ab", "aB", "Ab", "AB", "c", "C"]
    db.c.insert_many({"_id": name, "k": name} for name in names)
    db.c.create_index("k", unique=True)
    for sort in ("_id", "k"):
        for backwards in (False, True):
            found = paged(db.c, sort, limit=1, collation=CASELESS, backwards=backwards)
            assert sorted(ids(found)) == sorted(names)


def test_the_simple_collation_sets_the_collections_own_aside(db):
    c = db.create_collection("c", collation=CASELESS)
    c.insert_many({"_id": id} for id in "aBcD")
    assert ids(paged(c, "_id", limit=1)) == list("aBcD")
    assert ids(paged(c, "_id", limit=1, collation={"locale": "simple"})) == list("BDac")


def test_a_token_is_good_for_one_collation(db):
    db.c.insert_many({"_id": id} for id in "aBc")
    token = kw.page(db.c, "_id", limit=1, collation=CASELESS).next
    reordered = dict(reversed(CASELESS.items()))
    assert ids(kw.page(db.c, "_id", after=token, collation=reordered)) == ["B", "c"]
    with refused("bad_token"):
        kw.page(db.c, "_id", after=token)
