import pytest
from checks import codes, in_async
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
