import bson
import pytest
from bson.raw_bson import RawBSONDocument
from checks import codes, in_async, refused
from mixed import shard_by_n
from pymongo import MongoClient, monitoring

import keywise as kw

TEXT = """version = 1
[collections.c]
derived = [{ field = "bucket", md5_bucket = "id", n = 10 }, { field = "by.email", lower = "email" }]
"""
MODEL = kw.Model.parse(TEXT)


def fill(collection, count=300):
    collection.insert_many(
        {"_id": n, "n": n, "id": f"idr_{n}", "email": f"É{n}@X"} for n in range(count)
    )


def stale(collection):
    return [row for row in collection.find() if row != MODEL["c"].stamp(row)]


def test_backfill_stamps_what_it_can_and_reports_the_rest(either):
    fill(shard_by_n(either.c))
    either.c.insert_many([{"_id": "odd", "email": 5}, {"_id": "left over", "bucket": 3}])
    done = kw.backfill(either, MODEL, batch=70)
    assert (done.examined, done.updated, done.skipped) == (302, 301, 1)
    assert codes(done.findings) == ["not_stamped"]
    either.c.delete_one({"_id": "odd"})
    assert stale(either.c) == []
    assert either.c.find_one(7)["by"] == {"email": "é7@x"}
    assert in_async(either, lambda db: kw.aio.backfill(db, MODEL)).updated == 0


def test_a_concurrent_change_is_never_overwritten(db, uri):
    fill(db.create_collection("c", collation={"locale": "en", "strength": 2}), 10)

    class Meddler(monitoring.CommandListener):
        def started(self, event):
            if event.command_name == "update" and len(event.command["updates"]) == 10:
                db.c.update_many({}, [{"$set": {"id": {"$toUpper": "$id"}}}])

        succeeded = failed = lambda self, event: None

    with MongoClient(uri, event_listeners=[Meddler()]) as client:
        db.c.update_one({"_id": 0}, {"$set": {"id": "IDR_0"}})
        kw.backfill(client[db.name], MODEL)
    assert db.c.find_one(3)["id"] == "IDR_3"
    assert stale(db.c) == []


def test_it_resumes_and_keeps_to_its_rate(db, monkeypatch):
    fill(db.c)
    tokens, pauses = [], []
    monkeypatch.setattr("time.sleep", pauses.append)

    def interrupt(token):
        tokens.append(token)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kw.backfill(db, MODEL, batch=100, checkpoint=interrupt)
    assert kw.backfill(db, MODEL, resume=tokens[0], rate=50).examined == 200
    assert (stale(db.c), pauses.count(1.0)) == ([], 3)


def test_the_command(db, uri, cli, tmp_path):
    fill(db.c)
    (tmp_path / "m.toml").write_text(TEXT)
    assert "updated 300" in cli("backfill", tmp_path / "m.toml", "--uri", f"{uri}/{db.name}")


def test_a_batch_may_pass_the_size_of_one_command(db, uri, cli, tmp_path):
    db.c.insert_many({"_id": n, "email": f"{n:X>1600}"} for n in range(10_000))
    MODEL.save(tmp_path / "m.toml")
    said = cli("backfill", tmp_path / "m.toml", db.name, "--uri", uri, "--batch", 10_000)
    assert (
        "updated 10,000" in said and db.c.count_documents({"by.email": {"$regex": "^x"}}) == 10_000
    )


def test_a_misspelt_database_is_refused(db, uri, cli, tmp_path):
    with refused("unfit_collection", db.name):
        kw.backfill(db, MODEL)
    MODEL.save(tmp_path / "m.toml")
    assert "no such" in cli("backfill", tmp_path / "m.toml", db.name, "--uri", uri, status=2)


def test_one_missing_collection_among_others_is_a_finding(db):
    fill(db.c, 3)
    both = kw.Model.parse(TEXT + '[collections.d]\nderived = [{ field = "l", lower = "email" }]')
    done = kw.backfill(db, both)
    assert (done.updated, codes(done.findings)) == (3, ["unfit_collection"])


@pytest.mark.parametrize(
    ("options", "says"),
    [({"viewOn": "c"}, "a view"), ({"timeseries": {"timeField": "t"}}, "a time series")],
    ids=["view", "time series"],
)
def test_what_cannot_be_updated_is_refused_before_any_write(either, options, says):
    fill(either.c, 3)
    either.create_collection("d", **options)
    both = kw.Model.parse(TEXT + '[collections.d]\nderived = [{ field = "l", lower = "email" }]')
    with refused("unfit_collection", says):
        kw.backfill(either, both)
    assert len(stale(either.c)) == 3


def test_a_clustered_collection_is_stamped_whatever_its_ids(db):
    db.create_collection("c", clusteredIndex={"key": {"_id": 1}, "unique": True})
    fill(db.c, 20)
    ids = [None, 2.5, "a", "b", {"k": 1}, bson.ObjectId(), True]
    db.c.insert_many({"_id": id, "email": "A"} for id in ids)
    done = kw.backfill(db, MODEL, batch=3)
    assert (done.examined, done.updated, stale(db.c)) == (27, 27, [])


def not_utf8(document):
    """The document with each `~~` replaced by bytes that are no text."""
    return RawBSONDocument(bson.encode(document).replace(b"~~", b"\xff\xfe"))


def test_text_that_is_not_utf8_stops_only_its_own_document(db):
    documents = [
        {"_id": 1, "email": "~~"},
        {"_id": 2, "email": "A", "note": "~~"},
        {"_id": 3, "email": "A", "by": {"note": "~~"}},
        {"_id": 4, "email": "A", "by": {"email": "~~"}},
        {"_id": 5, "email": "A"},
    ]
    db.c.insert_many(map(not_utf8, documents))
    done = kw.backfill(db, MODEL, batch=2)
    assert (done.updated, done.skipped, codes(done.findings)) == (4, 1, ["not_stamped"])
    assert "1 document was left" in str(done) and "UTF-8" in str(done)
    assert db.c.distinct("_id", {"by.email": "a"}) == [2, 3, 4, 5]
