"""The data source on a real local Spark. `./dev test --spark` installs one and runs this file."""

import json
import math
import re
from datetime import datetime, timezone

import pytest
from bson import Decimal128, Int64, ObjectId
from checks import ROOT
from pymongo import MongoClient
from pyspark.sql import SparkSession

from keywise.contrib.spark import register
from tools import servers

PASSWORD = "only-for-this-test"
DAY = datetime(2024, 3, 10, tzinfo=timezone.utc)
ODD = [None, "7", [7], 7.0, Int64(7), math.nan, {"n": 7}, 2**53 + 1, 2**53 + 3]


def regular(n):
    return {
        "_id": ObjectId(f"{n:024x}"),
        "n": n,
        "x": n + 0.5,
        "name": ["ann", "Ann", "a.n", "Bob"][n % 4],
        "price": Decimal128(f"{n}.25"),
        "at": DAY.replace(minute=n),
        "user": {"n": n, "friends": [ObjectId(b"abcdefghijkl")]},
    }


ROWS = [regular(n) for n in range(40)]
ROWS += [
    {"_id": ObjectId(f"{100 + n:024x}")} | dict.fromkeys(("n", "x", "name", "user"), value)
    for n, value in enumerate(ODD)
]


@pytest.fixture(scope="module")
def shop():
    """A URI with a password, and its database, where `c` ignores case."""
    with servers.standalone("--auth") as server:
        server.command("createUser", "root", pwd=PASSWORD, roles=["root"])
        uri = f"mongodb://root:{PASSWORD}@{server.host}"
        with MongoClient(uri) as client:
            client.shop.create_collection("c", collation={"locale": "en", "strength": 2})
            client.shop.c.insert_many(ROWS)
            yield uri, client.shop


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        # The queries are too short to repay the optimising compiler.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
        register(session)
        yield session


@pytest.fixture(scope="module")
def load(spark, shop):
    def run(schema=None, **options):
        options = {"uri": shop[0], "database": "shop", "collection": "c"} | options
        return spark.read.load(format="keywise", schema=schema, **options)

    return run


def ids(frame):
    return sorted(row["_id"] for row in frame.select("_id").collect())


def finds(db, work):
    """What `work` gives, and the profiler's entries for its reads of parts."""
    db.system.profile.drop()
    db.command("profile", 2)
    try:
        result = work()
    finally:
        db.command("profile", 0)
    reads = {"command.find": "c", "command.limit": {"$exists": False}}
    return result, list(db.system.profile.find(reads))


def test_every_row_comes_once_with_its_values(load):
    frame = load(partitions=3)
    rows = {row["_id"]: row for row in frame.collect()}
    assert frame.rdd.getNumPartitions() == 3
    assert ids(frame) == [str(row["_id"]) for row in ROWS]
    row = rows[f"{3:024x}"]
    assert (row.n, row.x, str(row.price), row.at.astimezone(timezone.utc), row["_overflow"]) == (
        (3, 3.5, "3.25", DAY.replace(minute=3), None)
    )
    assert row.user.friends == [b"abcdefghijkl".hex()]
    assert json.loads(rows[f"{101:024x}"]["_overflow"]) == {"n": "7", "x": "7", "user": "7"}


@pytest.fixture(scope="module")
def copied(spark, load):
    """The same rows, held by Spark, so that it alone applies each condition."""
    return spark.createDataFrame(load().toArrow())


@pytest.mark.parametrize(
    ("condition", "most_sent"),
    [
        ("n = 7", 4),
        ("user.n in (1, 7) and name is not null", 3),
        ("x > 38", 5),
        ("price <= 2.25 and at >= timestamp'2024-03-10 00:01:00'", 2),
        (f"_id > '{105:024x}'", 3),
        ("name = 'ann'", 20),
        ("name like 'a.%'", 10),
        ("name < 'a'", len(ROWS)),
        ("name != 'ann'", len(ROWS)),
        ("n is null", len(ROWS)),
        ("not (n <=> 7)", len(ROWS)),
    ],
)
def test_a_pushed_condition_keeps_sparks_meaning(shop, load, copied, condition, most_sent):
    found, reads = finds(shop[1], lambda: ids(load(pushdown=True).where(condition)))
    assert found == ids(copied.where(condition)) != []
    assert len(found) <= sum(read["nreturned"] for read in reads) <= most_sent


def test_one_querys_condition_does_not_reach_the_next(load):
    frame = load()
    assert frame.where("n < 3").count() == 3
    assert frame.count() == len(ROWS)
    assert frame.where("n < 3").union(frame.where("n > 37")).count() == 7
    assert frame.where("n < 3").union(frame).count() == 3 + len(ROWS)


@pytest.mark.xfail(strict=True, reason="once Spark mends this, `pushdown` can be the default")
def test_spark_plans_each_scan_of_a_pushing_source_anew(load):
    frame = load(pushdown=True)
    assert (frame.where("n < 3").count(), frame.count()) == (3, len(ROWS))


def test_only_the_named_columns_are_sent(shop, load):
    frame = load(columns="n, user.n", filter="{ n: 3 }")
    rows, [read] = finds(shop[1], frame.collect)
    assert [row.asDict(True) for row in rows] == [{"n": 3, "user": {"n": 3}, "_overflow": None}]
    assert read["command"]["projection"] == {"n": 1, "user.n": 1, "_id": 0}


def test_a_given_schema_drops_no_value_in_silence(load):
    assert ids(load("_id string, n int", filter="{ n: 3 }")) == [f"{3:024x}"]
    with pytest.raises(Exception, match="_overflow string"):
        load("n int").collect()


def test_no_plan_shows_the_password(load, capsys):
    frame = load().where("n > 1")
    for mode in ("extended", "formatted", "cost"):
        frame.explain(mode)
    plans = capsys.readouterr().out
    assert "keywise" in plans and PASSWORD not in plans


def test_a_misspelt_option_is_refused(load):
    with pytest.raises(Exception, match="unknown option 'colums'") as caught:
        load(colums="n")
    assert PASSWORD not in str(caught.value)


def test_the_documented_example(spark, shop):
    uri, db = shop
    db.sales.insert_many([{"units": 2}, {"units": 5}, {"units": "many"}])
    [example] = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs/arrow.md").read_text(), re.M | re.S)
    exec(example, {"spark": spark, "uri": uri})
