import itertools
import random

import pytest
from checks import ROOT, codes, cost, ids, in_async

import keywise as kw

PEOPLE = kw.Model.load(ROOT / "examples/people.toml")
NESTED = """version = 1
[collections.c.primary_key]
path = "k"
fields = ["a", "sub.x", "sub.y", "b"]
partition = {}"""
PARTS = [None, 1, 2.5, "m", True]


def key(r):
    a, x, y, b = r.choices(PARTS, k=4)
    return {"a": a, "sub": {"x": x, "y": y}, "b": b}


def condition(r, depth=0):
    if depth < 2 and r.random() < 0.4:
        return {r.choice(["$and", "$or", "$nor"]): [condition(r, depth + 1) for _ in range(2)]}
    path, value = r.choice([("k", lambda: key(r)), ("k.sub", lambda: key(r)["sub"])])
    one = [{op: value()} for op in ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte")]
    lists = [{op: [value() for _ in range(3)]} for op in ("$in", "$nin")]
    return {path: r.choice([value(), {"$gte": value(), "$lt": value()}, *one, *lists])}


@pytest.mark.parametrize("partition", [["a"], ["a", "sub.x"]])
def test_rewritten_queries_return_the_same_rows_in_the_same_order(db, partition):
    model, r = kw.Model.parse(NESTED.format(partition)), random.Random(1)
    kw.apply(db, model)
    keys = itertools.product(PARTS, repeat=4)
    db.c.insert_many({"k": {"a": a, "sub": {"x": x, "y": y}, "b": b}} for a, x, y, b in keys)
    for _ in range(150):
        filter, sort = condition(r), [("k", r.choice([1, -1]))]
        rewritten = db.c.find(model["c"].rewrite(filter)).sort(model["c"].rewrite_sort(sort))
        assert ids(rewritten) == ids(db.c.find(filter).sort(sort)), filter


def name(last, first):
    return {"last": f"l{last:03}", "first": f"f{first:02}"}


def test_a_narrow_range_is_bounded_on_both_sides(db):
    kw.apply(db, PEOPLE)
    db.people.insert_many({"fullName": name(n // 50, n % 50)} for n in range(5000))
    filter = PEOPLE["people"].rewrite({"fullName": {"$gte": name(40, 48), "$lt": name(41, 2)}})
    plan = cost(db.people, filter, sort=PEOPLE["people"].rewrite_sort("fullName"))
    assert (plan.returned, plan.blocking_sort) == (4, False) and plan.keys_examined <= 12


def test_a_key_reaches_one_shard_and_an_upsert_keeps_its_order(cluster):
    people, admin, namespace = PEOPLE["people"], cluster.client.admin, cluster.people.full_name
    kw.apply(cluster, PEOPLE)
    home = cluster.client.config.databases.find_one({"_id": cluster.name})["primary"]
    admin.command("split", namespace, middle={"fullName.last": "M"})
    admin.command(
        "moveChunk", namespace, find={"fullName.last": "Z"}, to={"s1": "s2", "s2": "s1"}[home]
    )
    for last, first, age in [
        ("Smith", "Jo", 1),
        ("Smith", "Al", 2),
        ("Ito", "Al", 3),
        ("Smith", "Jo", 4),
    ]:
        person = {"fullName": {"first": first, "last": last}, "age": age}
        cluster.people.update_one(*people.upsert(person), upsert=True)
    assert [list(it["fullName"]) for it in cluster.people.find()] == [["last", "first"]] * 3
    for filter in (people.key_filter(person), people.rewrite({"fullName": person["fullName"]})):
        explain = cluster.people.find(filter).explain()
        assert len(explain["queryPlanner"]["winningPlan"]["shards"]) == 1
        assert (kw.read_explain(explain).docs_examined, cluster.people.find_one(filter)["age"]) == (
            1,
            4,
        )


@pytest.mark.parametrize(
    ("make", "found"),
    [
        (lambda n: {"k": n * 7919 % 500}, []),
        (lambda n: {"k": n}, ["monotonic_shard_key"]),
        (lambda n: {"k": -n, "_id": str(n * 7919 % 500)}, ["monotonic_shard_key"]),
        (lambda n: {"k": n % 3}, ["low_cardinality"]),
        (lambda n: {"k": n % 2 * (n * 7919 % 500)}, ["dominant_key"]),
        (lambda n: {"k": n * 7919 % 500 if n else [1]}, ["array_key"]),
        (lambda n: {"k": n * 7919 % 500 if n else "1"}, ["mixed_types"]),
        (lambda n: {"k": n * 7919 % 499, "n": 0}, ["duplicate_keys"]),
    ],
)
def test_lints_read_the_data(db, make, found):
    model = kw.Model.parse(
        'version = 1\ncollections.c.primary_key = { fields = ["k", "n"], partition = ["k"] }'
    )
    db.c.insert_many({"n": n} | make(n) for n in range(500))
    assert codes(model.lint(db)) == found


def test_lints_find_a_key_stored_in_another_order(db):
    db.people.insert_one({"fullName": {"first": "a", "last": "b"}})
    assert codes(in_async(db, PEOPLE.lint)) == ["bad_key_value"]
