import pickle

import pytest
from checks import cost, ids, in_async, refused

import keywise as kw


@pytest.fixture
def keys(db):
    db.keys.insert_many({"_id": n, "id": f"idr_{n}", "status": n % 20} for n in range(3000))
    db.keys.insert_many([{"_id": -1}, {"_id": -2, "id": None}, {"_id": -3, "id": {"a": 1.5}}])
    return db.keys


def test_ten_workers_examine_each_document_once(keys):
    keys.create_index([("id", "hashed")])
    parts = kw.hash_parts("id", 10)
    assert sum(cost(keys, part.filter, **part.find_options).docs_examined for part in parts) == 3003
    assert sorted(id for part in parts for id in ids(part.find(keys))) == list(range(-3, 3000))
    for number, part in enumerate(parts):
        found = list(part.find(keys))
        assert all(part.contains(it) and kw.part_of(it.get("id"), 10) == number for it in found)
        assert keys.count_documents(part.filter) == len(found)


def test_a_compound_index_serves_an_equality(keys):
    keys.create_index([("status", 1), ("id", "hashed")])
    parts = kw.hash_parts("id", 4, where={"status": 3})
    costs = [kw.read_explain(part.find(keys).explain()) for part in parts]
    assert sum(it.docs_examined for it in costs) == sum(it.returned for it in costs) == 150


def test_a_missing_or_sparse_index_is_refused_with_the_command(keys):
    part = kw.hash_parts("id", 2)[0]
    with refused("missing_index", 'createIndex({ id: "hashed" })'):
        part.find(keys)
    keys.create_index([("id", "hashed")], sparse=True)
    with refused("missing_index", "sparse"):
        part.find(keys)


def test_async_clients_read_the_same_part(keys):
    keys.create_index([("id", "hashed")])
    part = pickle.loads(pickle.dumps(kw.hash_parts("id", 3)[1]))
    found = in_async(keys.database, lambda db: part.find(db.keys).to_list())
    assert ids(found) == ids(part.find(keys)) != []
