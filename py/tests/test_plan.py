import json
import subprocess
import sys

import pytest
from checks import ROOT, codes, public, version

import keywise as kw


def release_of(db):
    return ".".join(map(str, version(db)))


def agrees(row, release=None):
    seen, query = (
        row["expect"],
        [row.get(it) for it in ("filter", "sort", "projection", "collation")],
    )
    told = kw.predict(row["indexes"], *query, row.get("arrayPaths", ()), version=release)
    # Under SUBPLAN the server lists only the indexes that won.
    unlisted = (
        set(told.indexes) - set(seen["candidateIndexes"])
        if "SUBPLAN" in seen["winningStages"]
        else set()
    )
    return (
        told.scan == seen["scan"]
        and sorted(set(told.indexes) - unlisted) == seen["candidateIndexes"]
        and told.bounded == seen.get("anyCandidateBounded", told.bounded)
        and told.blocking_sort != seen["anyCandidateAvoidsSort"]
        and told.covered == seen["anyCandidateCovered"]
    )


def disagreeing_lines(path, release=None):
    rows = map(kw.parse, path.read_text().splitlines())
    return [number for number, row in enumerate(rows, 1) if not agrees(row, release)]


def test_predictions_agree_with_the_recorded_plans():
    assert disagreeing_lines(ROOT / "corpus/oracle/plans.jsonl") == [
        21,  # An unanchored pattern reads all of a sparse index, which is not every document.
        33,  # The server joins the branches of an $or into bounds that hold everything.
    ]


@pytest.mark.parametrize("release", ["6.0", "7.0", "8.3"])
def test_predictions_follow_the_version_where_it_differs(release):
    path = ROOT / f"corpus/oracle/plans-{release}.jsonl"
    assert disagreeing_lines(path, release) == []
    assert disagreeing_lines(path, "8.0") != []


def test_predictions_agree_with_this_server(db, uri, tmp_path):
    record = [sys.executable, ROOT / "corpus/oracle/record.py", "--seed", "77", "--out", tmp_path]
    subprocess.run([*record, "--port", uri.rpartition(":")[2]], check=True)
    # The server fetches to test the partial filter above the branches of an $or.
    known = [534] if version(db) >= (7, 0) else []
    if version(db) >= (8, 3):
        # It has a short cut for a covered lookup, and for an $in of one id.
        known = [289, 397, *known]
    assert disagreeing_lines(tmp_path / "plans.jsonl", release_of(db)) == known


@pytest.mark.parametrize(
    "index",
    [
        {"key": {"$**": 1}},
        {"key": {"a.$**": 1}},
        {"key": {"$**": 1}, "wildcardProjection": {"b": 0}},
        {"key": {"$**": 1}, "wildcardProjection": {"b": 1}},
        {"key": {"b": 1}},
        {"key": {"b": 1}, "sparse": True},
        {"key": {"b": "hashed"}},
        {"key": {"b": 1, "t": "text"}},
    ],
    ids=str,
)
def test_what_the_recorder_leaves_out_agrees_too(db, index):
    db.c.insert_many({"a": {"x": n}, "b": n} for n in range(5))
    db.command("createIndexes", "c", indexes=[index | {"name": "it"}])
    tests = [
        1,
        None,
        {"x": 1},
        {"$gt": 1},
        {"$ne": 1},
        {"$ne": None},
        {"$exists": True},
        {"$in": []},
    ]
    tests += [
        {"$type": "string"},
        {"$mod": [2, 0]},
        {"$size": 1},
        {"$not": {"$regex": "a"}},
        {"$nin": []},
    ]
    filters = [{path: test} for path in ("a.x", "b") for test in tests]
    filters += [{"$expr": {op: ["$b", 1]}} for op in ("$eq", "$lt", "$ne")]
    filters += [{"$nor": [{"b": 1}]}, {"$nor": [{"b": 1}, {"c": 1}]}, {"$where": "true"}]
    if version(db) < (8, 0):
        # These servers walk an index for an empty $nin, which keywise takes for no condition.
        filters = [filter for filter in filters if {"$nin": []} not in filter.values()]

    def scan_of(filter):
        ran = kw.read_explain(db.c.find(filter).explain())
        has_empty_bounds = {"$in": []} in filter.values() and ran.scan == "index"
        return "none" if has_empty_bounds else ran.scan

    indexes = list(db.c.list_indexes())
    told = [kw.predict(indexes, filter, version=release_of(db)).scan for filter in filters]
    assert [
        filter for filter, scan in zip(filters, told, strict=True) if scan != scan_of(filter)
    ] == []


def explained(db, command):
    return kw.read_explain(db.command("explain", command, verbosity="executionStats"))


def test_every_kind_of_explain_is_read(either):
    either.c.insert_many({"_id": n, "a": n % 2, "b": n} for n in range(400))
    either.c.create_index("a")
    either.d.insert_one({"k": 1})
    either.create_collection("k", clusteredIndex={"key": {"_id": 1}, "unique": True}).insert_one(
        {"_id": 1}
    )
    group = [{"$match": {"a": 1}}, {"$group": {"_id": "$b"}}]
    join = [
        {"$match": {"_id": 1}},
        {"$lookup": {"from": "d", "localField": "a", "foreignField": "k", "as": "j"}},
    ]
    for command, scan, indexes, found in [
        ({"find": "c", "filter": {"_id": 1}}, "index", ["_id_"], []),
        ({"find": "k", "filter": {"_id": 1}}, "index", ["_id_"], []),
        ({"find": "k", "filter": {"_id": {"$gt": 0}}}, "index", ["_id_"], []),
        ({"find": "none", "filter": {"a": 1}}, "none", [], []),
        ({"find": "c", "filter": {"a": 1, "b": 7}}, "index", ["a_1"], ["unselective"]),
        ({"find": "c", "filter": {"b": 7}, "sort": {"_id": 1}}, "index", ["_id_"], ["index_walk"]),
        ({"count": "c", "query": {"a": 1}}, "index", ["a_1"], []),
        ({"aggregate": "c", "pipeline": group, "cursor": {}}, "index", ["a_1"], []),
        (
            {"aggregate": "c", "pipeline": join, "cursor": {}},
            "index",
            ["_id_"],
            ["collection_scan"],
        ),
        (
            {"update": "c", "updates": [{"q": {"a": 1}, "u": {"$set": {"z": 1}}, "multi": True}]},
            "index",
            ["a_1"],
            [],
        ),
        (
            {"delete": "c", "deletes": [{"q": {"b": 1}, "limit": 0}]},
            "collection",
            [],
            ["collection_scan"],
        ),
    ]:
        plan = explained(either, command)
        assert (plan.scan, plan.indexes, codes(plan.findings)) == (scan, indexes, found), str(plan)
    plan = explained(either, {"find": "c", "filter": {"a": 1, "b": {"$gt": 5}}, "sort": {"z": -1}})
    assert plan.blocking_sort and "{ a: 1, z: -1, b: 1 }" in str(plan)


def test_a_union_that_scans_is_found(db):
    db.c.insert_one({})
    db.d.insert_one({})
    union = {"$unionWith": {"coll": "d", "pipeline": [{"$match": {"k": 1}}]}}
    plan = explained(
        db, {"aggregate": "c", "pipeline": [{"$match": {"_id": 1}}, union], "cursor": {}}
    )
    assert (codes(plan.findings), plan.docs_examined) == (["collection_scan"], 1)


def test_public_explains_are_read_rightly():
    for path in public("explain-plan-model/*.json"):
        plan, raw = kw.read_explain(path.read_text()), json.loads(path.read_text())
        totals = [
            raw.get("executionStats", {}).get(it)
            for it in ("totalKeysExamined", "totalDocsExamined", "nReturned")
        ]
        legacy = [raw.get(it) for it in ("nscanned", "nscannedObjects", "n")]
        assert [plan.keys_examined, plan.docs_examined, plan.returned] in (totals, legacy), (
            path.name
        )
        scans = "collscan" in path.name or "mixed" in path.name
        assert (plan.scan == "collection", bool(plan.indexes)) == (
            scans,
            "collscan" not in path.name,
        ), path.name
