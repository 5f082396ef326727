"""Values of every type that a key can hold, with many that compare as equal."""

from datetime import datetime

from bson import Binary, Code, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp

MISSING = object()
NAN, INF = float("nan"), float("inf")
VALUES = [
    *(MISSING, MISSING, None, None, MinKey(), MaxKey(), True, False, Code("f"), Timestamp(1, 2)),
    *(NAN, Decimal128("NaN"), -INF, INF, 0, -0.0, 1, 1.0, 1.5, Int64(2**62), Decimal128("1.5")),
    *("", "a", "A", "b", "é", "$gt", {}, {"x": 1}, {"x": "a", "y": [1]}, {"$gt": ""}),
    *(b"", Binary(bytes(16), 4), ObjectId("0" * 24), ObjectId("f" * 24)),
    *(datetime(1960, 1, 1), datetime(2024, 1, 1), Regex("a"), Regex("b", "i")),
]


def documents(r, count, fields="ab"):
    for n in range(count):
        values = {
            field: r.choice(VALUES) if r.random() < 0.8 else r.randrange(500) for field in fields
        }
        present = {field: value for field, value in values.items() if value is not MISSING}
        id = r.choice([n, f"k{n}", ObjectId(f"{n:024x}"), {"n": n}])
        yield {"_id": id, "n": n, "s": n % 3, **present}


def shard_by_n(collection):
    """Spreads a collection over both shards, on a key that no test splits or sorts by."""
    client = collection.database.client
    if client.admin.command("hello").get("msg") == "isdbgrid":
        client.admin.command("shardCollection", collection.full_name, key={"n": "hashed"})
    return collection


def numbers(documents):
    return [document["n"] for document in documents]
