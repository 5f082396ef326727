"""The gates judge from three documents as the server's own explain does on many."""

import re

import helpdesk
import pytest
from pymongo import MongoClient
from replays import logged
from test_gate import run

import keywise as kw

QUERIES = helpdesk.load()["queries"]
BAD = {query["name"] for query in QUERIES if query["is_bad"]}
NEED_STATISTICS = {query["name"] for query in QUERIES if query.get("needs_statistics")}


@pytest.fixture(scope="module")
def production(own_server):
    with MongoClient(own_server.uri) as client:
        helpdesk.fill(client.production, 20_000)
        yield client.production
        client.drop_database("production")


@pytest.fixture(scope="module")
def stats(production):
    return kw.analyze(production, sample=2000)


def examined(explain):
    if isinstance(explain, dict) and "totalDocsExamined" in explain:
        return max(explain["totalKeysExamined"], explain["totalDocsExamined"])
    parts = explain.values() if isinstance(explain, dict) else explain
    return sum(examined(part) for part in parts if isinstance(part, dict | list))


def rows_needed(db, command):
    """Those that its filter matches, up to its limit."""
    stages = command.get("pipeline", [{}])
    statement = (command.get("updates") or command.get("deletes") or [command])[0]
    filters = [statement.get(name) for name in ("filter", "query", "q")]
    filter = next((each for each in filters if each), stages[0].get("$match", {}))
    is_single = "findAndModify" in command or statement.get("multi") is False
    limit = stages[1].get("$limit") if "$sort" in stages[0] else statement.get("limit")
    options = {"limit": limit or 1} if limit or is_single else {}
    options |= {"collation": command["collation"]} if "collation" in command else {}
    return db[next(iter(command.values()))].count_documents(filter, **options)


def test_the_labels_are_the_servers(production):
    wasteful = set()
    for query in QUERIES:
        explain = production.command("explain", query["command"], verbosity="executionStats")
        reads = examined(explain)
        if reads >= 1000 and reads > 10 * rows_needed(production, query["command"]):
            wasteful.add(query["name"])
    assert wasteful == BAD
    assert len(BAD) >= 30 and len(QUERIES) - len(BAD) >= 30
    assert len(NEED_STATISTICS) <= 0.1 * len(BAD)


@pytest.fixture(scope="module")
def logs(own_server, tmp_path_factory):
    """For each query, the logs of a test that builds indexes, sends it and drops the database."""
    folder = tmp_path_factory.mktemp("logs")
    with MongoClient(own_server.uri) as client:
        with logged(client.test, folder / "before"):
            helpdesk.fill(client.test)
        for number, query in enumerate(QUERIES):
            with logged(client.test, folder / str(number)):
                client.test.command(query["command"])
        with logged(client.test, folder / "after"):
            client.drop_database("test")
    return {
        query["name"]: [folder / "before", folder / str(number), folder / "after"]
        for number, query in enumerate(QUERIES)
    }


def test_check_catches_the_bad_and_fails_none_of_the_good(logs):
    failed = {name for name, files in logs.items() if kw.check(files).unserved}
    assert failed == BAD - NEED_STATISTICS


def test_with_productions_statistics_it_catches_them_all(logs, stats):
    assert {name for name, files in logs.items() if kw.check(files, stats=stats).unserved} == BAD


def test_each_index_that_it_names_cures_its_query(logs, production):
    for query in (query for query in QUERIES if query["name"] in BAD - NEED_STATISTICS):
        (unserved,) = kw.check(logs[query["name"]]).unserved
        assert unserved.hint, query["name"]
        if not unserved.indexes or "hint" in query["command"] or "hidden" in unserved.hint:
            continue
        collection = production[unserved.collection]
        production.command("createIndexes", collection.name, indexes=unserved.indexes)
        explain = production.command("explain", query["command"], verbosity="executionStats")
        for index in unserved.indexes:
            collection.drop_index(index["name"])
        assert examined(explain) < 1000, (query["name"], unserved)


def failed_in_pytest(uri, *arguments):
    numbers = re.findall(r"^FAILED \S*::test\[(\d+)\]", run(uri, "labelled.py", *arguments), re.M)
    return {QUERIES[int(number)]["name"] for number in numbers}


def test_the_pytest_gate_agrees(uri, stats, tmp_path):
    assert failed_in_pytest(uri, "--keywise") == BAD - NEED_STATISTICS
    stats.save(path := tmp_path / "stats.json")
    assert failed_in_pytest(uri, f"--keywise-stats={path}", "-n2") == BAD
