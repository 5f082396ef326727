"""Logs, explains and lists of indexes, in the forms in which people have them."""

import json

import pytest
from bson import Timestamp
from checks import codes, refused

import keywise as kw

COMMANDS = [
    {"find": "c", "filter": {"t": 1}, "sort": {"at": -1}, "$db": "shop"},
    {"find": "c", "filter": {"long": "}{" * 20_000}, "batchSize": 5},
    {"findAndModify": "c", "query": {"a": 1}, "update": {"$set": {"b": 1}}, "$db": "shop"},
    {"aggregate": "c", "pipeline": [{"$match": {"b": 1}}], "$db": "shop"},
    {"q": {"d": 1}, "u": {"$set": {"b": 1}}, "multi": True},
]
STARTED = {"t": {"$date": "2024-03-10T09:00:00Z"}, "s": "I", "msg": "Waiting for connections"}


def slow(command):
    attr = {"type": "command", "ns": "shop.c", "command": command, "planSummary": "COLLSCAN"}
    attr |= {"docsExamined": 9000, "nreturned": 1, "durationMillis": 7}
    return STARTED | {"msg": "Slow query", "attr": attr}


ENTRIES = [slow(command) for command in COMMANDS * 2]


def lines(entries, **options):
    return "".join(json.dumps(entry, separators=(",", ":"), **options) + "\n" for entry in entries)


def through_docker(log, size=16384):
    whole = log.splitlines(keepends=True)
    pieces = [line[at : at + size] for line in whole for at in range(0, len(line), size)]
    return lines({"log": piece, "stream": "stdout"} for piece in pieces)


def read(*files, size=1 << 20):
    workload = kw.Workload()
    for data in map(str.encode, files):
        workload.add(data[at : at + size] for at in range(0, len(data), size))
    return workload


def finding(code, workload, **options):
    (found,) = [each for each in kw.advise(workload, **options).findings if each.code == code]
    return found.message


PLAIN = lines([STARTED, *ENTRIES])
FORMS = {
    "attr alone": lines(entry["attr"] for entry in ENTRIES),
    "attr alone, indented": lines((entry["attr"] for entry in ENTRIES), indent=2),
    "attr with its name": "".join(f'"attr": {json.dumps(e["attr"], indent=2)}\n' for e in ENTRIES),
    "jq -cS": lines([STARTED, *ENTRIES], sort_keys=True),
    "jq -S": lines([STARTED, *ENTRIES], sort_keys=True, indent=2),
    "no indents": lines(ENTRIES, indent=0),
    "a list": json.dumps(ENTRIES),
    "an indented list": json.dumps(ENTRIES, indent=2),
    "Compass": "[" + ",".join(json.dumps(entry, indent=2) for entry in ENTRIES) + "]",
    "Docker": through_docker(PLAIN),
    "a session": f"test> use shop\nswitched to db shop\nshop> db.x.find({{}})\n{PLAIN}shop>",
}


@pytest.mark.parametrize("size", [7, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_log_reads_as_the_plain_one(form, size):
    workload = read(FORMS[form], size=size)
    assert workload.shapes == read(PLAIN).shapes
    assert (workload.read.queries, workload.read.unreadable) == (len(ENTRIES), 0)
    assert "left_out" not in codes(kw.advise(workload).findings)


def test_sorted_keys_are_reported_where_they_lose_an_order():
    entries = [slow({"find": "c", "filter": {}, "sort": {"z": 1, "a": 1}})] * 3
    assert "lost for 3 queries" in finding("left_out", read(lines(entries, sort_keys=True)))


def test_unreadable_records_are_named_by_their_lines():
    damaged = f"{lines(ENTRIES[:1])}\noops\n{lines(ENTRIES[:1])}{{"
    assert finding("unreadable_lines", read(damaged)).endswith(": line 3, line 5")
    assert "line 3 of file 2" in finding("unreadable_lines", read(PLAIN, damaged))
    assert "line 3" in str(read(damaged))


def test_a_damaged_entry_of_the_profiler_costs_no_other():
    def entry(filter):
        command = f"{{\n      find: 'c',\n      filter: {filter}\n    }}"
        return f"  {{\n    op: 'query',\n    ns: 'shop.c',\n    command: {command}\n  }},\n"

    where = "{ $where: function () {\n return /'/.test(this.a) && this.b != '}';\n } }"
    filters = ["{ a: [Object] }", "{ b: {", where, "{ c: 1 }"]
    workload = read("[\n" + "".join(map(entry, filters)) + "]\n")
    assert (workload.read.queries, workload.read.unreadable) == (2, 2)
    assert finding("unreadable_lines", workload).endswith(": line 2, line 10")


@pytest.mark.parametrize(
    ("entry", "shape"),
    [
        ("op: 'query', query: {find: 'c', filter: {a: 1}}", "find { a: ? }"),
        ("op: 'query', query: {a: 1}", "find { a: ? }"),
        ("op: 'query', query: {$query: {a: 1}, $orderby: {b: 1}}", "find { a: ? } sort { b: 1 }"),
        ("op: 'update', query: {a: 1}, updateobj: {b: 1}", "update { a: ? }"),
        ("op: 'remove', query: {a: 1}", "delete { a: ? }"),
        ("op: 'command', command: {count: 'c', query: {a: 1}}", "count { a: ? }"),
    ],
)
def test_an_old_profilers_entry_is_read(entry, shape):
    namespace = "shop.$cmd" if "command" in entry else "shop.c"
    (found,) = read(f"{{ {entry}, ns: '{namespace}', nscannedObjects: 90 }}").shapes
    assert (found.namespace, found.description, found.docs_examined) == ("shop.c", shape, 90)


@pytest.mark.parametrize(
    "text",
    ['{"level":30,"msg":"up"}', '{"t":5,"msg":"up"}', '{"op":"login"}', '{\n "a": 1\n}', "", "\n"],
)
def test_another_programs_log_or_an_empty_file_is_not_a_log(tmp_path, text):
    (tmp_path / "app.log").write_text(text)
    with refused("bad_log", "not a MongoDB log"):
        kw.Workload.from_log(tmp_path / "app.log")


def test_an_empty_file_is_no_fault_beside_a_full_one():
    assert codes(kw.advise(read("")).findings) == ["bad_log"]
    assert "bad_log" not in codes(kw.advise(read("", PLAIN)).findings)


def test_a_timestamp_may_be_one_number():
    assert kw.parse(f'{{"$timestamp": "{(7 << 32) + 1}"}}') == Timestamp(7, 1)
    assert kw.parse('[{"$numberLong": 5}, {"$numberDouble": 1.5}]') == [5, 1.5]


def test_an_explain_is_read_among_what_a_shell_prints():
    session = [
        "use app",
        "switched to db app",
        "Warning: Found ~/.mongorc.js, but not ~/.mongoshrc.js.",
        "app> db.c.find({",
        "|   a: 1",
        "... }).explain()",
        "{ queryPlanner: { winningPlan: { stage: 'COLLSCAN' } } }",
        "app>",
    ]
    assert kw.read_explain("\n".join(session)).scan == "collection"


def test_each_list_of_a_session_goes_to_its_collection(tmp_path):
    (tmp_path / "indexes.txt").write_text(
        'test> db.getSiblingDB("shop").c.getIndexes()\n'
        "[{ key: { x: 1 } }, { key: { x: 1, y: 1 } }]\n"
        "test> db.fs.files.getIndexes()\n[{ key: { a: 1 } }, { key: { a: 1, b: 1 } }]\n"
    )
    given = {"indexes": tmp_path / "indexes.txt"}
    drops = kw.advise(read(PLAIN), **given).drop
    assert [(drop.namespace, drop.name) for drop in drops] == [("shop.c", "x_1")]
    assert "fs.files" in finding("unknown_collection", read(PLAIN), **given)


def test_a_models_collection_may_hold_a_dot():
    model = kw.Model.parse('version = 1\n[collections."fs.files"]\nkeys = ["a", ["a", "b"]]')
    advice = kw.advise(read(PLAIN), indexes=model)
    assert {each.namespace for each in [*advice.drop, *advice.findings]} <= {"shop.c", None}
    assert 'db.getCollection("fs.files")' in model.to_script()


def test_an_open_quote_in_a_model_is_reported_on_its_line():
    with refused("syntax", "line 3,"):
        kw.Model.parse(
            'version = 1\n[collections.a]\nkeys = ["email]\n\n[collections.b]\nkeys = []\n'
        )
