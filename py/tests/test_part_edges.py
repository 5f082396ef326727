"""Parts at the edges of their rules: ends, collations, directions, and rows that fill a reply."""

import json

from checks import ids, refused
from walks import bag, batched

import keywise as kw

CASELESS = {"locale": "en", "strength": 2}


def test_a_hash_part_does_not_hold_its_end():
    saved = json.loads(kw.hash_parts("k", 2)[0].to_json())
    saved["hash"]["end"] = {"$numberLong": str(kw.hash_key(1))}
    assert not kw.Part.from_json(json.dumps(saved)).contains({"k": 1})


def test_a_descending_part_knows_its_own_rows(db):
    db.c.insert_many({"_id": n, "k": n} for n in range(9))
    db.c.create_index([("k", -1), ("_id", -1)])
    parts = kw.split(db.c, 3, "k")
    assert [ids(filter(part.contains, db.c.find())) for part in parts] == [
        [6, 7, 8],
        [3, 4, 5],
        [0, 1, 2],
    ]


def test_a_cut_among_equal_keys_moves_to_the_nearer_end(db):
    db.c.insert_many({"k": k} for k in [0, *[1] * 10, *range(2, 11)])
    db.c.create_index("k")
    assert kw.split(db.c, 2, "k").sizes == [11, 9]


def test_an_index_that_omits_or_reorders_keys_is_not_used(db):
    db.c.insert_one({"a": "x", "b": "x"})
    db.c.create_index("a", sparse=True)
    db.c.create_index("b", collation=CASELESS)
    for key in "ab":
        with refused("missing_index"):
            kw.split(db.c, 2, key)


def test_a_hashed_index_is_not_used_for_text_that_a_collation_matches_loosely(db):
    c = db.create_collection("c", collation=CASELESS)
    c.insert_many({"s": s, "k": 1} for s in "xX")
    index = [("s", 1), ("k", "hashed")]
    c.create_index(index, collation={"locale": "simple"})
    with refused("missing_index"):
        kw.hash_parts("k", 1, {"s": "x"}, index)[0].find(c)


def test_a_part_of_a_collated_view_leaves_text_to_the_server(db):
    db.base.insert_many({"k": k} for k in "aBcD")
    view = db.create_collection("c", viewOn="base", pipeline=[], collation=CASELESS)
    with refused("needs_server"):
        kw.split(view, 2, "k")[0].contains({"k": "B"})


def test_rows_of_one_id_that_do_not_fit_in_one_reply(db):
    db.base.insert_one({"_id": 1, "n": list(range(5)), "blob": bytes(6_000_000)})
    view = db.create_collection("c", viewOn="base", pipeline=[{"$unwind": "$n"}])
    assert sorted(row["n"] for row in batched(view, kw.split(view, 1), 100)) == list(range(5))


def test_many_rows_of_one_key_and_one_id_are_read_once(db):
    db.base.insert_many({"_id": k, "k": k, "n": list(range(9))} for k in range(2))
    view = db.create_collection("c", viewOn="base", pipeline=[{"$unwind": "$n"}])
    for parts in (kw.split(view, 1, "k"), kw.hash_parts("k", 1)):
        assert bag(batched(view, parts, 2)) == bag(view.find())
