"""`keywise shard-key`, on a real server's log, profiler and statistics."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from pymongo import MongoClient

import keywise as kw

ROWS = 400
NAMESPACE = "shard_key_desk.tickets"


@dataclass(frozen=True)
class Desk:
    uri: str
    log: Path
    stats: Path


def org_of(n):
    return "secret-big" if n % 5 < 2 else f"secret{n * 7 % 53}"


@pytest.fixture(scope="module")
def desk(own_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    with MongoClient(own_server.uri) as client:
        db = client.shard_key_desk
        row = {"agent": 1, "tags": ["a"]}
        db.tickets.insert_many({"_id": n, "org": org_of(n), "n": n, **row} for n in range(ROWS))
        db.tickets.create_index([("org", 1), ("n", 1)], unique=True)
        start = own_server.log.stat().st_size
        db.command("profile", 2, slowms=-1)
        for n in range(0, ROWS, 13):
            db.tickets.find_one({"org": org_of(n), "n": n})
        for n in range(9):
            db.tickets.update_one({"_id": n}, {"$set": {"agent": n}})
        db.command("profile", 0, slowms=100)
        (folder / "mongod.log").write_bytes(own_server.log.read_bytes()[start:])
        kw.analyze(db).save(folder / "stats.json")
        yield Desk(own_server.uri, folder / "mongod.log", folder / "stats.json")
        client.drop_database(db)


@pytest.fixture
def rank(cli, desk):
    return lambda *flags, **options: cli(
        "shard-key", desk.log, "--ns", NAMESPACE, *flags, **options
    )


def test_a_server_its_profiler_and_its_statistics_give_one_ranking(cli, rank, desk):
    live = json.loads(rank("--uri", desk.uri, "--json"))
    profiled = cli("shard-key", "--profiler", "--ns", NAMESPACE, "--uri", desk.uri, "--json")
    assert live == json.loads(profiled) == json.loads(rank("--stats", desk.stats, "--json"))
    best = live["candidates"][0]
    assert (live["version"], live["operations"], list(best["key"])) == (1, 40, ["org", "n"])
    assert [best["single_shard"], best["all_shards"]] == pytest.approx([31 / 40, 9 / 40])
    assert best["largest_shard"] == pytest.approx(0.25, abs=0.02)


def test_no_value_is_printed(rank, desk):
    assert "secret" not in rank("--stats", desk.stats) + rank("--stats", desk.stats, "--json")


def test_the_table_marks_refused_keys_and_lists_only_a_few(rank, desk):
    text = rank("--stats", desk.stats)
    rows = [line for line in text.splitlines() if "refused: unique_not_shardable" in line]
    assert len(rows) == 5 and "more key" in text


def test_a_key_of_arrays_shows_no_figures(rank, desk):
    text = rank("--stats", desk.stats, "--candidate", "tags")
    (row,) = [line for line in text.splitlines() if "refused: array_key" in line]
    assert "%" not in row
    assert "To shard by { tags: 1 }, once its errors are dealt with:" in text


def test_with_no_sample_it_says_what_is_not_judged_before_the_commands(rank):
    text = rank()
    assert "largest shard" not in text
    assert text.index("[left_out]") < text.index("shardCollection")
    assert json.loads(rank("--json"))["candidates"][0]["largest_shard"] is None


def test_statistics_stand_in_for_the_server_of_the_environment(rank, desk, monkeypatch):
    monkeypatch.setenv("MONGODB_URI", "not a URI")
    assert "largest shard" in rank("--stats", desk.stats)


@pytest.mark.parametrize(
    "spelt",
    [
        "org,n:hashed",
        'org: 1, n: "hashed"',
        "{org: 1, n: 'hashed'}",
        '{"org": 1.0, "n": "hashed"}',
        '[["org", 1], ["n", "hashed"]]',
    ],
)
def test_each_spelling_of_a_candidate(rank, spelt):
    (only,) = json.loads(rank("--candidate", spelt, "--json"))["candidates"]
    assert list(only["key"].items()) == [("org", 1), ("n", "hashed")]


def test_check_passes_only_a_key_that_is_known_to_break_nothing(rank, desk):
    sampled = ("--stats", desk.stats, "--check")
    rank(*sampled, status=0)
    assert "dominant_key" in rank(*sampled, "--candidate", "org", status=0)
    assert "unique_not_shardable" in rank(*sampled, "--candidate", "agent", status=1)
    assert "left_out" in rank("--check", status=1)


def test_the_version_decides_what_breaks(rank):
    def severity(version):
        printed = rank("--candidate", "agent", "--server-version", version, "--json")
        (finding,) = json.loads(printed)["candidates"][0]["findings"]
        return finding["code"], finding["severity"]

    assert severity("7.0") == ("key_changes", "error")
    assert severity("8.0") == ("key_changes", "warning")


@pytest.mark.parametrize(
    ("flags", "code", "says"),
    [
        (["--candidate=org:hash"], "bad_key", '`org` must be 1 or "hashed", not `hash`'),
        (["--candidate=-org"], "bad_key", '`org` must be 1 or "hashed"'),
        (["--candidate=org,org"], "bad_key", "twice"),
        (["--candidate={}"], "bad_key", "a shard key needs"),
        (["--candidate={org: 1"], "syntax", 'the key "{org: 1"'),
        ([f"--candidate=f{n}" for n in range(101)], "too_large", "100 keys"),
        (["--shards=1"], "bad_argument", "2 to 256"),
        (["--ns=shard_key_desk"], "bad_argument", "database.collection"),
        (["--ns=shard_key_desk.ticket"], "unknown_collection", f"did you mean `{NAMESPACE}`"),
        (["--profiler"], "bad_argument", "needs a server"),
        (["--stats=absent.json"], "file", "absent.json"),
    ],
)
def test_bad_input(rank, flags, code, says):
    told = rank(*flags, status=2)
    assert f"[{code}]" in told and says in told, told
