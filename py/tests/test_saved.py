"""The tokens that earlier releases gave out still lead to the same rows."""

import json

import pytest
from bson import ObjectId
from checks import ROOT

import keywise as kw

SAMPLES = json.loads((ROOT / "corpus/tokens.json").read_text())


def backfilled(c, token, model):
    kw.backfill(c.database, kw.Model.parse(model), resume=token)
    return c.find({"low": {"$exists": True}})


def batched(c, token, part):
    batches = kw.Part.from_json(part).batches(c, 99, resume=token)
    return sorted((row for batch in batches for row in batch.documents), key=lambda row: row["n"])


READERS = {
    "page": lambda c, token, sort, where: kw.page(c, sort, where, after=token),
    "tail": lambda c, token, key: kw.TimeKey.from_json(key).tail(c, token).documents,
    "batch": batched,
    "backfill": backfilled,
}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["kind"])
def test_a_saved_token_goes_on(db, sample):
    db.client.drop_database("saved")
    c, ids = db.client.saved.c, [ObjectId(f"{1700000000 + n:08x}{0:016x}") for n in range(10)]
    c.insert_many(
        {"_id": id, "at": id.generation_time, "n": n, "k": f"K{n // 2}"} for n, id in enumerate(ids)
    )
    c.create_index("k")
    c.create_index([("k", "hashed")])
    c.database.create_collection("same_id", viewOn="c", pipeline=[{"$set": {"_id": 0}}])
    burst = (ObjectId(f"{1700000000:08x}{n:016x}") for n in range(73))
    c.database.burst.insert_many({"_id": id, "n": n} for n, id in enumerate(burst))
    arguments = {name: sample[name] for name in sample.keys() - {"kind", "on", "rest"}}
    rows = READERS[sample["kind"]](c.database[sample.get("on", "c")], **arguments)
    assert [row["n"] for row in rows] == sample["rest"]
