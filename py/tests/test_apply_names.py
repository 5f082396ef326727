"""`apply` ends with the names that the model asks for, however often it is interrupted."""

import contextlib
import itertools
import random

import beanie
import pytest
from checks import codes, in_async
from disruptions import indexes, names
from pymongo import IndexModel
from pymongo.errors import DuplicateKeyError

import keywise as kw

HAS_HANDLE = {"handle": {"$type": "string"}}
PARTIAL = {"unique": True, "partialFilterExpression": HAS_HANDLE}


class User(beanie.Document):
    handle: str | None = None

    class Settings:
        name = "c"
        indexes = (IndexModel("handle", **PARTIAL),)


@pytest.mark.parametrize(
    "live",
    [
        {"handle_1": {"unique": True}},
        {"handle_1_2": PARTIAL},
        {"handle_1": {"unique": True}, "handle_1_2": PARTIAL},
    ],
    ids=" and ".join,
)
def test_beanie_starts_after_an_index_became_partial(db, live):
    for name, options in live.items():
        db.c.create_index("handle", name=name, **options)
    kw.apply(db, kw.Model.from_orm(User), drop=True)
    assert names(db.c) == ["handle_1"]
    in_async(db, lambda database: beanie.init_beanie(database, document_models=[User]))
    db.c.insert_many([{}, {}])


def test_a_stated_name_is_taken_only_when_drops_are_allowed(db):
    db.c.create_index("a", name="mine")
    wanted = indexes('{ fields = ["a"], name = "stated" }')
    changes = kw.diff(db, wanted)
    assert not changes and codes(changes.findings) == ["index_kept"]
    assert kw.apply(db, changes).done == [] and names(db.c) == ["mine"]
    kw.apply(db, changes, drop=True)
    assert names(db.c) == ["stated"]


def test_two_indexes_swap_names(either):
    either.c.create_index("a", name="y", unique=True)
    either.c.create_index("b", name="x")
    wanted = indexes(
        '{ fields = ["a"], name = "x", unique = true }', '{ fields = ["b"], name = "y" }'
    )
    kw.apply(either, wanted, drop=True)
    keys = {index["name"]: dict(index["key"]) for index in either.c.list_indexes()}
    assert keys == {"_id_": {"_id": 1}, "x": {"a": 1}, "y": {"b": 1}}


def test_a_stand_in_from_an_earlier_model_is_used(db):
    db.c.create_index("a")
    kw.apply(db, indexes('{ fields = ["a"], sparse = true, hidden = true }'))
    kw.apply(db, indexes('{ fields = ["a"], sparse = true }'), drop=True)
    assert names(db.c) == ["a_1"]


def random_model(chance):
    """Few keys and few names, so that two models often want the same ones."""
    while True:
        declared = []
        for _ in range(chance.randint(1, 3)):
            fields = chance.choice([["a"], ["a"], ["b"], ["a", "b"]])
            options = [
                f"fields = {fields}",
                chance.choice(["", "unique = true"]),
                chance.choice(["", "", "", "sparse = true", "partial = { p = 1 }"]),
                chance.choice(["", "", "", "hidden = true"]),
                chance.choice(["", "", "ttl = 5", "ttl = 9"]) if len(fields) == 1 else "",
                chance.choice(["", f"name = '{chance.choice(['x', 'y', 'a_1', 'b_1', 'a_1_2'])}'"]),
            ]
            declared.append(f"{{ {', '.join(filter(None, options))} }}")
        model = indexes(*declared)
        if all(finding.severity != "error" for finding in model.lint()):
            return model


STORED = {"a": 0, "b": 0, "p": 1}


def refused_twins(collection):
    """Which of the documents that repeat a part of the stored one are refused."""
    refused = set()
    for twin in itertools.product([0, 1], repeat=len(STORED)):
        try:
            inserted = collection.insert_one(dict(zip(STORED, twin, strict=True)))
            collection.delete_one({"_id": inserted.inserted_id})
        except DuplicateKeyError:
            refused.add(twin)
    return refused


def default_name(index):
    return "_".join(f"{path}_1" for path in index["key"])


def without_name(index):
    return {option: value for option, value in index.items() if option not in ("name", "v")}


class Interrupted(Exception):
    pass


@pytest.mark.parametrize("seed", range(24))
def test_any_indexes_become_any_others(db, seed):
    chance = random.Random(seed)
    live, wanted = random_model(chance), random_model(chance)
    db.command("createIndexes", "c", indexes=live["c"].indexes)
    db.c.insert_one(dict(STORED))
    changes = kw.diff(db, wanted)
    story = f"{live.to_toml()}\n{wanted.to_toml()}\n{changes}"
    refusals = [refused_twins(db.c)]
    stop_after = chance.randint(1, max(len(changes), 1))

    def after_step(_):
        refusals.append(refused_twins(db.c))
        if len(refusals) - 1 == stop_after:
            raise Interrupted

    with contextlib.suppress(Interrupted):
        kw.apply(db, changes, drop=True, finished=after_step)
    kw.apply(db, changes, drop=True, finished=after_step)

    assert kw.diff(db, wanted).steps == [], story
    assert all(refusals[0] & refusals[-1] <= refused for refused in refusals), story
    built = [index.to_dict() for index in db.c.list_indexes()][1:]
    assert len(built) == len(wanted["c"].indexes), story
    for index in wanted["c"].indexes:
        (found,) = [other for other in built if without_name(other) == without_name(index)]
        # Where the model states no name, an index keeps one that a person gave it.
        allowed = {index["name"]}
        if index["name"] == default_name(index):
            allowed |= {old["name"] for old in live["c"].indexes} - {f"{index['name']}_2"}
        assert found["name"] in allowed, story
