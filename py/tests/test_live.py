"""The job loop on both of PyMongo's clients."""

from checks import in_async, refused

import keywise as kw


def test_inspect_reads_indexes_version_and_topology(db, cluster):
    for database, topology in ((db, "standalone"), (cluster, "sharded")):
        database.c.create_index([("b", 1), ("_id", -1)], sparse=True)
        found = kw.inspect(database.c)
        assert (found.topology, found.version) == (topology, db.client.server_info()["version"])
        assert list(found.indexes[1]["key"].items()) == [("b", 1), ("_id", -1)]
        assert in_async(database, lambda db: kw.aio.inspect(db.c)) == found
        assert kw.inspect(database.absent).indexes == []


def test_the_wrong_kind_of_target_is_named(db):
    with refused("bad_argument", "Collection"):
        kw.inspect(db)
    with refused("bad_argument", "AsyncMongoClient"):
        in_async(db, lambda _: kw.aio.inspect(db.c))


def test_a_refusal_keeps_the_servers_words(db):
    with refused("server_refused", "listIndexes"):
        kw.inspect(db.client["x" * 100].c)
