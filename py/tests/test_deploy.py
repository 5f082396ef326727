import io
import json
import subprocess

import pytest
from checks import codes, in_async, refused, version
from pymongo import MongoClient
from pymongo.server_api import ServerApi

import keywise as kw

EVERY_KIND = """
keys = ["email", ["shop", "code"]]
indexes = [
  { fields = ["status", "-age"], name = "by \\"status\\"\\n" },
  { fields = ["shop", "title:text", "body:text", "-n"], weights = { title = 5 }, default_language = "german" },
  { fields = ["h:hashed"] }, { fields = ["g", "h:hashed"], hidden = true },
  { fields = ["place:2dsphere", "kind"] }, { fields = ["flat:2d"], bits = 20, min = -90.5, max = 90.5 },
  { fields = ["tags.$**"] }, { fields = ["$**"], wildcard_projection = { "a.b" = 1, c = true } },
  { fields = ["at"], ttl = "30d" }, { fields = ["coupon"], sparse = true, unique = true },
  { fields = ["p"], partial = { q = { "$gt" = 1.0 }, r = { "$in" = ["x", "y"] } } },
  { fields = ["p"], partial = "{ at: { $gt: ISODate('2024-01-01') }, n: Long(5), z: null }" },
  { fields = ["email"], collation = { locale = "en", strength = 2 } },
  { fields = ["fr"], collation = { locale = "fr_CA" } }, { fields = ["th"], collation = { locale = "th" } },
  { fields = ["vi"], collation = { locale = "vi", normalization = false } },
  { fields = ["plain"], collation = { locale = "simple" }, sparse = false }, { fields = ["-odd:name:1"] },
]
"""  # noqa: E501


def model(body):
    return kw.Model.parse(f"version = 1\n[collections.c]\n{body}")


def indexes(*declared):
    return model(f"indexes = [{', '.join(declared)}]")


def actions(changes):
    return [(step.action, step.index) for step in changes]


def names(collection):
    return sorted(set(collection.index_information()) - {"_id_"})


@pytest.mark.parametrize(
    "options", [{}, {"collation": {"locale": "da"}}], ids=["plain", "collated"]
)
def test_every_kind_of_index_settles_and_pulls(either, options):
    either.create_collection("c", **options)
    either.create_collection("view", viewOn="c")
    either.create_collection("a.b c", clusteredIndex={"key": {"_id": 1}, "unique": True})
    either.create_collection("series", timeseries={"timeField": "t", "metaField": "m"})
    either.series.create_index(["m.x", ("t", -1)])
    wanted = model(EVERY_KIND)
    changes = kw.diff(either, wanted)
    assert len(kw.apply(either, changes).done) == len(wanted["c"].indexes) == 20
    assert kw.apply(either, changes, drop=True).done == []
    assert not kw.diff(either, wanted), kw.diff(either, wanted)
    pulled = kw.Model.parse(kw.pull(either).to_toml())
    assert list(pulled) == ["a.b c", "c", "series"]
    assert not kw.diff(either, pulled), kw.diff(either, pulled)
    before = either.c.index_information()
    either.c.drop_indexes()
    kw.apply(either, pulled)
    assert {name: it["key"] for name, it in either.c.index_information().items()} == {
        name: it["key"] for name, it in before.items()
    }
    assert not kw.diff(either, wanted)


def test_a_strict_client_takes_every_kind_of_index_for_built(db, uri):
    wanted = model(EVERY_KIND)
    kw.apply(db, wanted)
    db.c.create_index("spare")
    with MongoClient(uri, server_api=ServerApi("1", strict=True)) as client:
        assert actions(kw.apply(client[db.name], wanted, drop=True).done) == [("drop", "spare_1")]
        assert str(kw.diff(client[db.name], wanted)) == "The database matches the model."


def test_other_spellings_are_no_change(db):
    db.c.create_index([("shop", 1), ("title", "text"), ("body", "text")], background=True)
    db.c.create_index(
        "p",
        name="mine",
        partialFilterExpression={"$and": [{"b": {"$eq": 2.0}}, {"a": {"$type": 2}}]},
    )
    text = '{ fields = ["shop", "title:text", "body:text"] }'
    changes = kw.diff(
        db,
        indexes(text, '{ fields = ["p"], partial = { a."$type" = "string", b = 2 }, name = "x" }'),
    )
    assert not changes and codes(changes.findings) == ["index_kept"]


def test_it_creates_before_it_drops_and_drops_only_on_request(db):
    db.c.create_index(["x", "y"])
    changes = in_async(db, lambda db: kw.aio.diff(db, indexes('{ fields = ["y", "x"] }')))
    assert actions(changes) == [("create", "y_1_x_1"), ("drop", "x_1_y_1")]
    assert actions(kw.apply(db, changes).skipped) == [("drop", "x_1_y_1")]
    assert names(db.c) == ["x_1_y_1", "y_1_x_1"]
    in_async(db, lambda db: kw.aio.apply(db, changes, drop=True))
    assert names(db.c) == ["y_1_x_1"]


def test_collmod_is_preferred_to_a_rebuild(either):
    for field in "abc":
        either.c.create_index(field)
    wanted = indexes(
        '{ fields = ["a"], ttl = 5 }',
        '{ fields = ["b"], hidden = true }',
        '{ fields = ["c"], unique = true }',
    )
    assert {step.action for step in kw.apply(either, wanted).done} == {"modify"}
    assert not kw.diff(either, wanted)


@pytest.mark.parametrize(
    ("live", "declared", "steps"),
    [
        ({"unique": True}, "", ["create", "drop", "create", "drop"]),
        ({}, ", sparse = true", ["create", "drop", "create", "drop"]),
        ({"name": "other"}, ", sparse = true", ["create", "drop"]),
        ({"expireAfterSeconds": 5}, "", ["create", "drop", "create", "drop"]),
        ({"name": "n"}, ', name = "n", sparse = true', ["create", "drop", "create", "drop"]),
    ],
)
def test_a_rebuild_never_leaves_the_field_without_an_index(db, live, declared, steps):
    db.c.create_index("a", **live)
    wanted = indexes(f'{{ fields = ["a"]{declared} }}')

    def still_served(_):
        assert kw.read_explain(db.c.find({"a": 1}).explain()).scan == "index"

    assert [it.action for it in kw.apply(db, wanted, True, finished=still_served).done] == steps
    assert not kw.diff(db, wanted) and len(names(db.c)) == 1
    assert names(db.c) == [wanted["c"].indexes[0]["name"]]


def test_a_text_index_is_replaced_only_on_request(db):
    db.c.create_index([("a", "text")])
    changes = kw.diff(db, indexes('{ fields = ["b:text"] }'))
    assert codes(changes.findings) == ["index_gap"] and kw.apply(db, changes).done == []
    kw.apply(db, changes, drop=True)
    assert names(db.c) == ["b_text"]


@pytest.mark.parametrize("is_built", [True, False])
def test_duplicates_are_reported_and_nothing_is_lost(either, is_built):
    either.c.insert_many([{"code": "x1"}, {"code": "x1"}, {"code": ["y", "y"]}])
    old = either.c.create_index("code" if is_built else ["code", "z"])
    changes = kw.diff(
        either, indexes('{ fields = ["ok"] }', '{ fields = ["code"], unique = true }')
    )
    assert codes(changes.findings) == ["duplicate_keys"]
    with pytest.raises(kw.KeywiseError, match=r'1 of its keys.*"x1"') as caught:
        kw.apply(either, changes, drop=True)
    assert caught.value.code == "duplicate_keys" and old in names(either.c)
    assert caught.value.finished == ([] if is_built else ["c: create ok_1 on { ok: 1 }"])
    either.c.insert_one({"code": "x1"})
    either.c.delete_many({"code": "x1"})
    kw.apply(either, changes, drop=True)
    assert names(either.c) == ["code_1", "ok_1"] and not kw.diff(either, changes.model)


def test_steps_that_nobody_reviewed_are_not_run(db):
    db.c.insert_one({})
    changes = kw.diff(db, indexes('{ fields = ["a"] }'))
    db.c.create_index("added_since")
    with refused("stale_changes"):
        kw.apply(db, changes, drop=True)
    assert names(db.c) == ["added_since_1"]


def test_a_unique_index_that_sharding_would_refuse_stops_everything(either):
    wanted = model(
        'indexes = [{ fields = ["serial"], unique = true }]\n'
        'primary_key = { fields = ["tenant"], hashed = true }'
    )
    with refused(
        "unique_not_shardable", "{tenant, serial} instead, which is unique per tenant only"
    ):
        kw.apply(either, kw.diff(either, wanted))
    assert either.list_collection_names() == []


@pytest.mark.parametrize(
    ("declared", "key", "unique"),
    [
        ('primary_key = { fields = ["a", "b"] }', {"a": 1, "b": 1}, True),
        ('primary_key = { fields = ["a", "b"], partition = ["a"] }', {"a": 1}, False),
        ('primary_key = { path = "n", fields = ["l", "f"], partition = ["l"] }', {"n.l": 1}, False),
        (
            'primary_key = { fields = ["a", "b"], hashed = true, unique = true }',
            {"a": "hashed", "b": 1},
            False,
        ),
        ('primary_key = { fields = ["_id"], hashed = true }', {"_id": "hashed"}, False),
        ('shard_key = ["n.l", "b:hashed"]', {"n.l": 1, "b": "hashed"}, False),
    ],
)
@pytest.mark.parametrize(
    "options", [{}, {"collation": {"locale": "fr"}}], ids=["plain", "collated"]
)
def test_it_shards_on_a_cluster_only(db, cluster, declared, key, unique, options):
    for database in (db, cluster):
        database.create_collection("c", **options).insert_one({"a": 1, "b": 1})
        done = kw.apply(database, model(declared)).done
        assert (done[-1].action == "shard") == (database is cluster)
        assert not kw.diff(database, model(declared)) and not kw.diff(database, kw.pull(database))
    entry = cluster.client.config.collections.find_one({"_id": cluster.c.full_name})
    assert (entry["key"], entry["unique"], kw.pull(cluster)["c"].shard_key) == (key, unique, key)


def test_an_existing_shard_key_is_respected(cluster):
    cluster.c.create_index("old", unique=True)
    changes = kw.diff(cluster, model('shard_key = ["a:hashed"]'))
    assert [(it.action, it.needs_drop) for it in changes] == [
        ("create", False),
        ("drop", True),
        ("shard", True),
    ]
    kw.apply(cluster, changes, drop=True)
    assert kw.apply(cluster, model(""), drop=True).done == []
    with refused("shard_key_differs", "reshardCollection"):
        kw.apply(cluster, model('shard_key = ["b"]'))
    with refused("unique_not_shardable"):
        kw.apply(cluster, model('keys = ["email"]'))


def test_the_commands_adopt_and_change_a_database(db, uri, cli, tmp_path, monkeypatch):
    file, on = tmp_path / "m.toml", (db.name, "--uri", uri)
    db.c.create_index("email", unique=True)
    cli("pull", *on, "-o", file)
    assert file.read_text() == 'version = 1\n\n[collections.c]\nkeys = ["email"]\n'
    assert "exists" in cli("pull", *on, "-o", file, status=2)
    assert "matches" in cli("diff", file, *on, "--check")
    file.write_text(file.read_text().replace("email", "name"))
    steps = json.loads(cli("diff", file, *on, "--check", "--json", status=1))["steps"]
    assert [step["action"] for step in steps] == ["create", "drop"]
    for answer, status, after in [("", 2, ["email_1"]), ("y\n", 0, ["email_1", "name_1"])]:
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        cli("apply", file, *on, status=status)
        assert names(db.c) == after
    cli("apply", file, *on, "--yes", "--drop")
    assert names(db.c) == ["name_1"]


def test_the_script_does_what_apply_does(cluster, cluster_uri, cli, tmp_path):
    other = '\n[collections."x\\");//".primary_key]\nfields = ["a", "b"]\npartition = ["a"]'
    wanted = model(EVERY_KIND + other)
    wanted.save(tmp_path / "m.toml")
    (tmp_path / "m.js").write_text(cli("model", tmp_path / "m.toml", "--script"))
    subprocess.run(
        ["mongosh", "--quiet", f"{cluster_uri}/{cluster.name}", tmp_path / "m.js"], check=True
    )
    assert not kw.diff(cluster, wanted)


@pytest.mark.parametrize(
    "index",
    [
        'fields = ["a:hashed", "b:hashed"]',
        'fields = ["a:hashed"], unique = true',
        'fields = ["a", "b"], ttl = 5',
        'fields = ["a"], ttl = -1',
        'fields = ["a"], sparse = true, partial = { a = 1 }',
        'fields = ["a"], partial = { a = { "$ne" = 1 } }',
        'fields = ["a"], partial = { a = { "$exists" = false } }',
        'fields = ["a.$**"], unique = true',
        'fields = ["a", "b.$**"]',
        'fields = ["a:text", "b", "c:text"]',
        'fields = ["a:text"], collation = { locale = "en" }',
        'fields = ["-_id"]',
        'fields = ["a"], name = "*"',
        f"fields = {[f'f{n}' for n in range(33)]}",
        f"fields = {[f'f{n}' for n in range(32)]}",
    ],
)
def test_the_lints_refuse_what_the_server_refuses(db, index):
    wanted = indexes(f"{{ {index} }}")
    lints = wanted.lint(version="{}.{}".format(*version(db)))
    reply = db.command("createIndexes", "c", indexes=wanted["c"].indexes, check=False)
    assert any(lint.severity == "error" for lint in lints) == (not reply["ok"])


def test_an_index_that_made_way_for_a_failed_step_comes_back(cluster):
    cluster.c.insert_one({"a": [1], "e": 1})
    cluster.c.create_index("e", unique=True)
    cluster.c.create_index([("t", "text")])
    for body in (
        'shard_key = ["a"]',
        'indexes = [{ fields = ["t:text"], default_language = "x" }]',
    ):
        with refused("server_refused"):
            kw.apply(cluster, model(body), drop=True)
        assert {"e_1", "t_text"} <= set(names(cluster.c))


def test_a_multikey_index_does_not_hold_a_shard_key_up(cluster):
    cluster.c.insert_one({"a": 1, "tags": [1]})
    cluster.c.create_index(["a", "tags"])
    wanted = model('shard_key = ["a"]\nindexes = [{ fields = ["a", "tags"] }]')
    assert actions(kw.apply(cluster, wanted).done) == [("create", "a_1"), ("shard", None)]
    assert not kw.diff(cluster, wanted)


def test_a_sharded_time_series_is_seen_as_sharded(cluster):
    cluster.create_collection("c", timeseries={"timeField": "t", "metaField": "m"})
    wanted = model('shard_key = ["m.a", "t"]')
    kw.apply(cluster, wanted)
    assert not kw.diff(cluster, wanted) and kw.pull(cluster)["c"].shard_key == {"m.a": 1, "t": 1}
