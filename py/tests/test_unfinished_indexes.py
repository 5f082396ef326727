"""An index that is still being built is never taken for a built one."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from checks import codes, ids, refused, wait_until
from live_calls import workload_of
from pymongo import IndexModel, MongoClient
from pymongo.errors import OperationFailure
from pymongo.server_api import ServerApi
from walks import batched, paged

import keywise as kw

UNFINISHED = [
    IndexModel(["a", "b"]),
    IndexModel(["k", "_id"]),
    IndexModel("u", unique=True),
    IndexModel([("h", "hashed")]),
]
COUNT = 30


@pytest.fixture(scope="module")
def building(own_server):
    """A collection with `a_1`, and with builds that hang. The unique one is bound to fail."""
    with MongoClient(own_server.uri) as client, ThreadPoolExecutor() as pool:
        c = client[f"test_{uuid.uuid4().hex[:12]}"].c
        c.insert_many(
            {"_id": n, "a": n, "b": 0, "k": -n, "u": n // 4, "h": n} for n in range(COUNT)
        )
        c.create_index("a")
        with own_server.fail_point("hangAfterStartingIndexBuildUnlocked"):
            build = pool.submit(c.create_indexes, UNFINISHED)
            wait_until(lambda: len(c.index_information()) == 2 + len(UNFINISHED))
            yield c
        with pytest.raises(OperationFailure, match="duplicate key"):
            build.result()


@pytest.fixture(params=[None, ServerApi("1", strict=True)], ids=["any API", "strict"])
def c(request, own_server, building):
    with MongoClient(own_server.uri, server_api=request.param) as client:
        yield client[building.database.name].c


def test_inspect_lists_them_apart(c):
    found = kw.inspect(c)
    assert [index["name"] for index in found.indexes] == ["_id_", "a_1"]
    assert [index["name"] for index in found.building] == [
        index.document["name"] for index in UNFINISHED
    ]
    assert "not built yet" in str(found)


def test_a_page_does_not_rest_on_their_order_or_uniqueness(c):
    for field in "ku":
        wanted = ids(c.find().sort([field, "_id"]))
        assert ids(paged(c, field, limit=3)) == wanted
        assert ids(paged(c, field, limit=3, backwards=True)) == wanted


def test_parts_are_refused_until_their_index_is_built(c):
    (hashed,) = kw.hash_parts("h", 1)
    for read in (
        lambda: kw.split(c, 2, "k"),
        lambda: kw.split(c, 2, "k", sample=True),
        lambda: hashed.find(c),
        lambda: next(hashed.batches(c, 5)),
    ):
        with refused("missing_index", "not built"):
            read()


def test_parts_use_a_built_index_beside_an_unfinished_one(c):
    parts = kw.split(c, 3, "a")
    assert [id for part in parts for id in ids(part.find(c))] == list(range(COUNT))
    assert ids(batched(c, parts, 4)) == list(range(COUNT))


def test_an_index_that_is_missing_altogether_is_not_blamed_on_another_build(c):
    with pytest.raises(kw.KeywiseError) as caught:
        kw.split(c, 2, "b")
    assert "createIndex" in caught.value.hint


def test_no_index_is_redundant_beside_an_unfinished_one(c):
    assert kw.redundant(kw.inspect(c).indexes) == []


def test_advice_drops_nothing_in_favour_of_them(c):
    advice = kw.advise(workload_of(c, {"a": 1}), c.database)
    assert (advice.create, advice.drop) == ([], [])
    assert "index_building" in codes(advice.findings)
