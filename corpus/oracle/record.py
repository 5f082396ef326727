#!/usr/bin/env python3
"""Record oracle data from a local standalone mongod as canonical Extended JSON Lines.

Writes hash.jsonl, order.jsonl and plans.jsonl. Uses, then drops, the database oracle_<seed>.
"""

import argparse
import random
import struct
from collections import namedtuple
from datetime import datetime, timedelta
from pathlib import Path

import bson
from bson import (
    Binary,
    Code,
    DatetimeMS,
    Decimal128,
    Int64,
    MaxKey,
    MinKey,
    ObjectId,
    Regex,
    Timestamp,
    json_util,
)
from bson.raw_bson import RawBSONDocument
from pymongo import MongoClient

# ---- values: hash.jsonl and order.jsonl ----

Legacy = namedtuple("Legacy", "tag payload json")  # deprecated types that PyMongo cannot encode
INF, NAN = float("inf"), float("nan")
NUMBERS = [
    0,
    1,
    -1,
    2,
    2**31 - 1,
    -(2**31),
    *map(Int64, [0, 1, 2**31, 2**53, 2**53 + 1, 2**63 - 1, -(2**63), 1 - 2**63]),
    0.0,
    -0.0,
    0.1,
    0.5,
    -0.5,
    1.0,
    1.5,
    -1.5,
    2.5,
    2.999,
    5e-324,
    2.0**53,
    2.0**63 - 1024,
    2.0**63,
    -(2.0**63),
    2.0**64,
    -(2.0**64),
    1e300,
    -1e300,
    INF,
    -INF,
    NAN,
    *map(
        Decimal128,
        [
            "0",
            "-0",
            "0.1",
            "0.5",
            "1",
            "1.00",
            "1.5",
            "-1.5",
            "2.5",
            "2.999",
            "9007199254740993",
            "9223372036854775807",
            "9223372036854775808",
            "-9223372036854775809",
            "1E+400",
            "-1E+400",
            "1E-400",
            "Infinity",
            "-Infinity",
            "NaN",
        ],
    ),
]
OTHERS = [
    [
        "",
        " ",
        "a",
        "A",
        "ab",
        "b",
        "a\0",
        "a\0b",
        "10",
        "9",
        "$a",
        "\u00e9",
        "e\u0301",
        "\uffff",
        "\U0001f600",
        "\u65e5\u672c",
        "idr_12345",
        "x" * 600,
        Legacy(0x0E, b"\2\0\0\0a\0", {"$symbol": "a"}),
    ],
    [
        {},
        {"a": 1},
        {"a": 1.0},
        {"a": 1.5},
        {"a": None},
        {"a": NAN},
        {"a": "x"},
        {"b": 0},
        {"a": 1, "b": 2},
        {"b": 2, "a": 1},
        {"a": {}},
        {"a": []},
        {"": 1},
        {"a": {"b": {"c": 1}}},
        {"a": [1, {"b": 2}]},
        {"last": "Smith", "first": "John"},
        {"first": "John", "last": "Smith"},
        {"last": "Smith"},
    ],
    [[], [1], [1.0], [1, 2], [2], [None], [[]], ["a"], [{}]],
    [
        b"",
        b"\0",
        b"\xff",
        b"\0\0",
        Binary(b"\0", 128),
        Binary(bytes(16), 4),
        Binary(bytes(range(16)), 3),
        Binary(bytes(range(16)), 4),
    ],
    [
        ObjectId(h.ljust(24, "0"))
        for h in ("", "51c4ab6d4d6906d494460728", "7fffffff", "80", "f" * 24)
    ],
    [DatetimeMS(ms) for ms in (0, 1, -1, 1371843437992, 2**31 * 1000, 2**63 - 1, -(2**63))],
    [
        Timestamp(0, 0),
        Timestamp(1, 2),
        Timestamp(2, 1),
        Timestamp(1, 2**32 - 1),
        Timestamp(2**32 - 1, 0),
    ],
    [
        Regex("a"),
        Regex("a", "i"),
        Regex("ab"),
        Regex(""),
        Code("a"),
        Code("b"),
        Code("a", {"x": 1}),
        Code("a", {"x": 2}),
    ],
    [
        None,
        False,
        True,
        MinKey(),
        MaxKey(),
        Legacy(0x06, b"", {"$undefined": True}),
        Legacy(
            0x0C,
            b"\2\0\0\0c\0" + bytes(12),
            {"$dbPointer": {"$ref": "c", "$id": ObjectId(bytes(12))}},
        ),
    ],
]
EDGES = [v for family in [NUMBERS, *OTHERS] for v in family]


def random_value(r, kind, depth=0):
    def child():
        return random_value(r, r.randrange(10 if depth < 2 else 8), depth + 1)

    return [
        lambda: r.randint(-1000, 1000),
        lambda: Int64(r.getrandbits(64) - 2**63),
        lambda: r.uniform(-1, 1) * 10 ** r.randint(0, 21),
        lambda: Decimal128(f"{r.randint(-(10**9), 10**9)}E{r.randint(-10, 12)}"),
        lambda: "".join(r.choices("abAB_09\u00e9\u4e2d\U0001f600", k=r.randint(1, 12))),
        lambda: Binary(r.randbytes(16), 4),
        lambda: ObjectId(r.randbytes(12)),
        lambda: DatetimeMS(r.randint(-(10**12), 5 * 10**12)),
        lambda: {k: child() for k in r.sample("abc", r.randint(1, 3))},
        lambda: [child() for _ in range(r.randint(1, 3))],
    ][kind]()


def evaluate(db, rows, name, expression):
    """Store each row with its values boxed as {v: value}; add the server's answer under `name`."""

    def box(v):
        if not isinstance(v, Legacy):
            return RawBSONDocument(bson.encode({"v": v}))
        return RawBSONDocument(
            struct.pack("<iB", 8 + len(v.payload), v.tag) + b"v\0" + v.payload + b"\0"
        )

    db[name].insert_many(
        {"_id": i, **{k: box(v) for k, v in row.items()}} for i, row in enumerate(rows)
    )
    answers = db[name].aggregate([{"$sort": {"_id": 1}}, {"$project": {name: expression}}])
    return [
        {**{k: v.json if isinstance(v, Legacy) else v for k, v in row.items()}, name: answer[name]}
        for row, answer in zip(rows, answers, strict=True)
    ]


def hashes(db, r):
    values = EDGES + [random_value(r, i % 10) for i in range(300 - len(EDGES))]
    return evaluate(db, [{"value": v} for v in values], "hash", {"$toHashedIndexKey": "$value.v"})


def orders(db, r):
    pairs = [
        (0.1, Decimal128("0.1")),
        (NAN, Decimal128("NaN")),
        (NAN, -INF),
        (-0.0, 0),
        ("\uffff", "\U0001f600"),
        (Int64(2**53 + 1), 2.0**53),
        (Int64(2**63 - 1), 2.0**63),
        (Decimal128("1E+400"), INF),
        (Decimal128("1E-400"), 0.0),
        ({"a": "x"}, {"b": 0}),
    ]
    pairs += [r.sample(NUMBERS, 2) for _ in range(140)]
    pairs += [r.choices(OTHERS[i % len(OTHERS)], k=2) for i in range(200)]
    pairs += [(v, r.choice(EDGES)) for v in EDGES]
    pairs += [(random_value(r, i % 10), random_value(r, i % 10)) for i in range(600 - len(pairs))]
    return evaluate(db, [{"a": a, "b": b} for a, b in pairs], "cmp", {"$cmp": ["$a.v", "$b.v"]})


# ---- plans.jsonl ----

WORDS = ["ada", "bell", "chen", "diaz", "eve", "fox", "gray", "hill", "ito", "jones", "kim", "lee"]
DOMAIN = {
    "tenant": list(range(8)),
    "status": ["active", "closed", "new", "paid"],
    "age": list(range(18, 70)),
    "email": [f"{w}{i}@example.org" for w in WORDS for i in range(20)],
    "score": [i / 4 for i in range(40)],
    "created": [datetime(2024, 1, 1) + timedelta(days=i) for i in range(100)],
    "name.last": WORDS,
    "name.first": WORDS,
    "coupon": WORDS,
    "_id": list(range(300)),
    "tags": WORDS,
    "items.sku": WORDS,
    "items.qty": list(range(10)),
}
ARRAYS = ["tags", "items.sku", "items.qty"]
SCALARS = [f for f in DOMAIN if f not in ARRAYS and f != "_id"]
CASELESS = {"locale": "en", "strength": 2}
PARTIALS = [  # (partial filter, predicates that may or may not imply it)
    ({"status": "active"}, ["active", "active", {"$in": ["active", "new"]}]),
    ({"age": {"$gte": 40}}, [{"$gte": 40}, {"$gt": 50}, 45, {"$gte": 30}]),
    ({"coupon": {"$exists": True}}, [{"$exists": True}, "fox", {"$ne": None}, None]),
    ({"tenant": {"$in": [1, 2, 3]}}, [2, {"$in": [1, 3]}, {"$in": [3, 4]}]),
]


def document(r, i, multikey):
    def pick(f):
        return r.choice(DOMAIN[f])

    d = {
        "_id": i,
        **{f: pick(f) for f in ("tenant", "status", "age", "score", "created")},
        "email": f"{WORDS[i % 12]}{i // 12}@example.org",
        "name": {"last": pick("name.last"), "first": pick("name.first")},
    }
    if i % 3:
        d["coupon"] = pick("coupon") if i % 5 else None
    if multikey:
        d["tags"] = r.sample(WORDS, 3)
        d["items"] = [{"sku": pick("items.sku"), "qty": pick("items.qty")} for _ in range(2)]
    return d


def index_set(r, multikey):
    specs = {}
    for n in range(r.randint(1, 4)):
        fields = r.sample(SCALARS, r.choice([1, 1, 2, 2, 2, 3]))
        if multikey and n == 0:
            at = r.randint(0, 1)
            fields[at : at + 1] = r.choice([["tags"], ["items.sku"], ["items.sku", "items.qty"]])
        elif r.random() < 0.15:
            fields = ["name.last", "name.first"]
        elif specs and r.random() < 0.25:  # share a leading field with an earlier index
            fields = list(
                dict.fromkeys([next(iter(r.choice(list(specs.values()))["key"])), *fields[1:]])
            )
        spec = {"name": f"ix{n}", "key": {f: r.choice([1, 1, 1, -1]) for f in fields}}
        kind = r.choices(
            ["plain", "sparse", "partial", "collation", "hashed", "hidden"], [58, 9, 12, 9, 9, 3]
        )[0]
        if kind == "hashed" and not set(fields) & set(ARRAYS):
            spec["key"][r.choice(fields)] = "hashed"
        elif kind == "partial":
            spec["partialFilterExpression"] = r.choice(PARTIALS)[0]
        elif kind in ("sparse", "hidden", "collation"):
            spec[kind] = CASELESS if kind == "collation" else True
        elif "email" in fields and not multikey:
            spec["unique"] = True
        specs.setdefault(tuple(spec["key"].items()), spec)
    return list(specs.values())


def predicate(r, field, equality):
    values = DOMAIN[field]
    lo, hi = sorted(r.sample(values, 2))
    if r.random() < equality:
        return lo
    options = [
        {r.choice(["$gt", "$gte"]): lo},
        {r.choice(["$lt", "$lte"]): hi},
        {"$gte": lo, "$lt": hi},
        {"$in": r.sample(values, r.randint(1, 4))},
    ] * 3
    options += [{"$ne": lo}, {"$nin": [lo, hi]}, {"$not": {"$gt": lo}}]
    if field != "_id":
        options += [None, {"$ne": None}, {"$in": [lo, None]}, {"$exists": True}, {"$exists": False}]
    if isinstance(lo, str):
        options += [Regex("^" + lo[:2]), Regex("^" + lo[:2]), Regex(lo[1:3], r.choice(["", "i"]))]
    if field == "tags":
        options += [{"$all": [lo, hi]}, {"$size": 3}, {"$elemMatch": {"$gte": lo, "$lt": hi}}] * 3
    return r.choice(options)


def query(r, indexes, multikey):
    """A query aimed at one index, then perturbed the way real queries miss their index."""
    target = indexes[0] if multikey else r.choice(indexes)
    keys, anywhere = list(target["key"]), [*SCALARS, "_id"]
    used = r.choice([0, *range(1, len(keys) + 1), *range(1, len(keys) + 1), 1])
    where = {f: predicate(r, f, 0.75 if i < used - 1 else 0.4) for i, f in enumerate(keys[:used])}
    sort_fields = keys[r.randint(max(used - 1, 0), used) :][: r.randint(1, 3)]
    shape = r.random()
    if shape < 0.08 and len(keys) > 1:  # keyset page
        op, at = r.choice(["$gt", "$lt"]), [r.choice(DOMAIN[f]) for f in keys]
        where = {
            "$or": [
                {**dict(zip(keys[:i], at, strict=False)), f: {op: at[i]}}
                for i, f in enumerate(keys)
            ]
        }
        sort_fields = keys
    elif shape < 0.16:
        heads = [
            keys[0],
            r.choice([next(iter(ix["key"])) for ix in indexes] + [r.choice(anywhere)]),
        ]
        where = {"$or": [{f: predicate(r, f, 0.6)} for f in heads]}
    elif shape < 0.24 and used > 1:
        del where[keys[0]]
    elif shape < 0.29:
        f = r.choice(["_id", r.choice(SCALARS)])
        where = {f: predicate(r, f, 0.5)}
    elif shape < 0.6 and {"items.sku", "items.qty"} <= set(where):
        where["items"] = {"$elemMatch": {k: where.pop("items." + k) for k in ("sku", "qty")}}
    if r.random() < 0.25:
        f = r.choice(SCALARS)
        where.setdefault(f, predicate(r, f, 0.5))
    for partial, predicates in PARTIALS:
        if target.get("partialFilterExpression") == partial and r.random() < 0.8:
            where[next(iter(partial))] = r.choice(predicates)
    flip = r.choice([1, -1])
    sort = {
        f: flip * (-1 if target["key"][f] == -1 else 1) * (-1 if r.random() < 0.1 else 1)
        for f in sort_fields
    }
    if r.random() < 0.2:
        sort.setdefault(r.choice(anywhere), flip)
    projection = {}
    if r.random() < 0.35:
        projection = dict.fromkeys(r.sample(keys, r.randint(1, len(keys))), 1)
        projection.update(r.choice([{"_id": 0}] * 5 + [{}, {"_id": 0, r.choice(SCALARS): 1}]))
    case = {"filter": where, "sort": sort if r.random() < 0.7 else {}, "projection": projection}
    if r.random() < (0.6 if "collation" in target else 0.04):
        case["collation"] = CASELESS
    return case


def stages(plan):
    plan = plan.get("queryPlan", plan)
    children = [plan["inputStage"]] if "inputStage" in plan else plan.get("inputStages", [])
    return [plan] + [s for child in children for s in stages(child)]


WHOLE_INDEX = {"[MinKey, MaxKey]", "[MaxKey, MinKey]", '["", {})', '({}, ""]'}
"""The bounds that hold every key, or every string as those of an unanchored pattern do."""


def reads_everything(stage):
    """Whether it passes over every document. A sparse or partial index leaves some out."""
    if stage["stage"] != "IXSCAN":
        return stage["stage"] == "COLLSCAN"
    first_field = next(iter(stage["indexBounds"].values()))
    is_selective = stage["isSparse"] or stage["isPartial"]
    return not is_selective and not WHOLE_INDEX.isdisjoint(first_field)


def expectation(planner):
    candidates = [stages(p) for p in [planner["winningPlan"], *planner["rejectedPlans"]]]
    winner = candidates[0]

    def has(plan, *prefixes):
        return any(s["stage"].startswith(prefixes) for s in plan)

    def blocks(plan):
        return any(s["stage"] == "SORT" for s in plan)

    def covered(plan):
        return not has(plan, "FETCH", "COLLSCAN", "EXPRESS", "IDHACK")

    def names(plan):
        return sorted(
            {s.get("indexName", "_id_") for s in plan if "indexName" in s or s["stage"] == "IDHACK"}
        )

    if has(winner, "EOF"):  # a contradictory filter scans nothing
        return None
    return {
        "scan": "collection" if has(winner, "COLLSCAN") else "index",
        "candidateIndexes": names([stage for plan in candidates for stage in plan]),
        "winningIndexes": names(winner),
        "blockingSort": blocks(winner),
        "anyCandidateAvoidsSort": not all(map(blocks, candidates)),
        "covered": covered(winner),
        "anyCandidateCovered": any(map(covered, candidates)),
        "anyCandidateBounded": not all(any(map(reads_everything, plan)) for plan in candidates),
        "winningStages": [s["stage"] for s in winner],
    }


def plans(db, r, count, multikey):
    rows, collection = [], db[f"plans_{multikey}"]
    collection.insert_many(document(r, i, multikey) for i in range(300))
    while len(rows) < count:
        indexes = index_set(r, multikey)
        collection.drop_indexes()
        db.command("createIndexes", collection.name, indexes=indexes)
        for _ in range(4):
            case = query(r, indexes, multikey)
            explain = db.command(
                "explain", {"find": collection.name, **case}, verbosity="queryPlanner"
            )
            if expect := expectation(explain["queryPlanner"]):
                flags = {"multikey": True, "arrayPaths": ["tags", "items"]} if multikey else {}
                rows.append({"indexes": indexes, **case, **flags, "expect": expect})
    return rows[:count]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    client = MongoClient("127.0.0.1", args.port, directConnection=True)
    db, r = client[f"oracle_{args.seed}"], random.Random(args.seed)
    client.drop_database(db)
    try:
        files = {
            "hash": hashes(db, r),
            "order": orders(db, r),
            "plans": plans(db, r, 600, False) + plans(db, r, 60, True),
        }
    finally:
        client.drop_database(db)
    args.out.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        lines = (
            json_util.dumps(row, json_options=json_util.CANONICAL_JSON_OPTIONS) + "\n"
            for row in rows
        )
        (args.out / f"{name}.jsonl").write_text("".join(lines))
        print(f"{name}.jsonl: {len(rows)} rows from MongoDB {client.server_info()['version']}")


if __name__ == "__main__":
    main()
