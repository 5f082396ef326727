"""Views, time series, clustered and collated collections give the rows that `find` does."""

import os
import random
from datetime import datetime, timezone

import mixed
import pytest
from bson import Decimal128, ObjectId
from checks import refused
from timed import at, make_id
from walks import Follower, bag, batched, paged

import keywise as kw

START = datetime(2024, 1, 1, tzinfo=timezone.utc)
CASELESS = {"locale": "en", "strength": 2}
NUMERIC = {"locale": "en", "numericOrdering": True}
UNWIND = {"$unwind": "$tags"}
TIME_SERIES = {"timeField": "at", "metaField": "s"}


def stored(**options):
    def make(db, rows):
        db.create_collection("c", **options).insert_many(rows)
        db.c.create_index([("a", 1), ("b", -1)])
        db.c.create_index([("a", "hashed")], collation={"locale": "simple"})
        return db.c

    return make


def view(*pipeline, **options):
    def make(db, rows):
        db.base.insert_many(rows)
        # A hint to this one would reach the collection behind the view, and lose rows.
        db.base.create_index("a", sparse=True)
        return db.create_collection("c", viewOn="base", pipeline=list(pipeline), **options)

    return make


def series(*, with_ids):
    def make(db, rows):
        db.create_collection("c", timeseries=TIME_SERIES)
        db.c.create_index("a", partialFilterExpression={"s": 1})
        unwanted = {"tags"} if with_ids else {"tags", "_id"}
        rows = [{name: row[name] for name in row if name not in unwanted} for row in rows]
        # PyMongo's own insert would add an id.
        db.command("insert", "c", documents=rows)
        return db.c

    return make


KINDS = {
    "clustered": stored(clusteredIndex={"key": {"_id": 1}, "unique": True}),
    "collated": stored(collation=CASELESS),
    "numeric": stored(collation=NUMERIC),
    "view": view({"$match": {"s": {"$ne": 2}}}),
    "unwound view": view(UNWIND),
    "view with no id": view({"$unset": ["_id", "n", "tags"]}),
    "collated view": view(UNWIND, collation=CASELESS),
    "time series": series(with_ids=True),
    "time series with no id": series(with_ids=False),
}
WITHOUT_IDS = ("view with no id", "time series with no id")
SEEDS = range(int(os.environ.get("KEYWISE_TEST_SEEDS", "1")))


def untidy_rows(r, count=48):
    """Keys of every type, half of them from a few values that are equal in some collation."""
    common = [None, mixed.MISSING, "x", "X", "a2", "a10", 1]
    rows = list(mixed.documents(r, count))
    for row in rows:
        for field in "ab":
            if r.random() < 0.5:
                row[field] = r.choice(common)
            # The server hashes this apart from 1.5, so even `find` misses one through that index.
            if row.get(field) is mixed.MISSING or row.get(field) == Decimal128("1.5"):
                del row[field]
        row["at"] = at(r.randrange(3), START)
        row["tags"] = r.choices(["t", "T", "u"], k=r.choice([1, 1, 2, 6]))
    return rows


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


def sort_keys(rows, sort):
    """The rows' keys, with one spelling for those that the server's sort holds equal."""

    def plain(value):
        return value.lower() if type(value) is str else value

    return [[plain(row.get(field)) for field, _ in sort] for row in rows]


@pytest.mark.parametrize("seed", SEEDS)
def test_pages_hold_each_row_once_in_order(db, kind, seed):
    r = random.Random(f"{kind} {seed}")
    c = KINDS[kind](db, untidy_rows(r))
    sort = [(field, r.choice([1, -1])) for field in r.choice(["a", "ab", "sa", "ba"])]
    where = r.choice([None, {"s": {"$in": [0, 1]}}])
    wanted = list(c.find(where).sort(sort))

    def check(rows):
        assert bag(rows) == bag(wanted)
        assert kw.compare(sort_keys(rows, sort), sort_keys(wanted, sort)) == 0

    check(paged(c, sort, where=where, limit=r.randint(2, 4)))
    check(paged(c, sort, where=where, limit=r.randint(2, 5), backwards=True))

    # Wherever a reader stops after turning back and forth, the other rows lie on its two sides.
    page = kw.page(c, sort, where, 5)
    for _ in range(12):
        goes_on = page.next and (not page.previous or r.random() < 0.65)
        position = {"after": page.next} if goes_on else {"before": page.previous}
        page = kw.page(c, sort, where, r.randint(1, 5), **position)
        before = kw.page(c, sort, where, 999, before=page.previous) if page.previous else []
        after = kw.page(c, sort, where, 999, after=page.next) if page.next else []
        check([*before, *page, *after])


@pytest.mark.parametrize("seed", SEEDS)
def test_parts_hold_each_row_once(db, kind, seed):
    r = random.Random(f"{kind} {seed}")
    c = KINDS[kind](db, untidy_rows(r))
    where = r.choice([None, {"s": {"$in": [0, 1]}}])
    wanted = bag(c.find(where))
    for parts in (
        kw.split(c, 3, r.choice(["a", ["a", "b"]]), where),
        kw.split(c, 3, "a", where, sample=True),
        kw.split(c, 4, "_id", where),
        kw.hash_parts("a", 2, where),
    ):
        assert bag(row for part in parts for row in part.find(c)) == wanted, parts[0]
        assert bag(row for part in parts for row in c.find(part.filter)) == wanted, parts[0]
        assert bag(batched(c, parts, r.randint(2, 6))) == wanted, parts[0]


def test_a_walk_counts_each_part(db, kind):
    c = KINDS[kind](db, untidy_rows(random.Random(kind)))
    parts = kw.split(c, 4, "a")
    assert len(parts) > 1
    assert parts.sizes == [c.count_documents(part.filter) for part in parts]


def timed_rows(count=60):
    """A row every ten seconds, of which every twentieth was written a month late."""
    for n in range(count):
        made = at(n * 10, START)
        date = at(-30 * 86400, made) if n % 20 == 7 else made
        yield {"_id": make_id(made, n), "at": date, "n": n, "s": n % 3, "tags": ["t"] * (1 + n % 4)}


def test_time_queries_give_what_find_does(db, kind):
    c = KINDS[kind](db, list(timed_rows()))
    key = kw.audit_time(c, "at")
    assert key.follows == (kind not in WITHOUT_IDS)
    dates = sorted(c.distinct("at"))
    for known in (key, key.refresh(c)):
        for start, end in ((0, 2), (1, 20), (30, -1)):
            window = {"at": {"$gte": dates[start], "$lt": dates[end]}}
            assert bag(c.find(known.rewrite(window))) == bag(c.find(window))
        newest = [row["at"] for row in c.find().sort("at", -1).limit(7)]
        assert [row["at"] for row in known.latest(c, 7)] == newest


@pytest.mark.parametrize("limit", [1, 7])
def test_a_tail_gives_each_row_once_or_refuses(db, kind, limit):
    c = KINDS[kind](db, list(timed_rows(30)))
    follower = Follower(kw.TimeKey("at", "2s"), c, limit=limit)
    if kind in WITHOUT_IDS:
        with refused("unfit_collection", "no _id"):
            follower.poll()
    else:
        assert bag(follower.drain()) == bag(c.find())


@pytest.mark.parametrize("kind", ["view", "time series"])
def test_what_can_have_no_validator_is_not_enforced(db, kind):
    with refused("cannot_enforce", kind):
        kw.TimeKey("at", "2s").enforce(KINDS[kind](db, list(timed_rows(3))))


def test_null_keys_on_a_clustered_collection_come_once(db):
    c = KINDS["clustered"](db, [{"_id": n, "a": None if n % 2 else n} for n in range(9)])
    for sort in ("a", "-a"):
        assert paged(c, sort, limit=1, backwards=True) == paged(c, sort, limit=9)


def test_the_least_id_of_a_type_is_not_lost_backwards_on_a_clustered_collection(db):
    # On these rows the server reads one branch of a page's filter by a backward scan of `_id`.
    c = KINDS["clustered"](db, untidy_rows(random.Random("clustered 5")))
    assert c.count_documents({"_id": ObjectId("0" * 24), "a": None}) == 1
    for limit in (2, 3, 4, 5):
        assert bag(paged(c, "a", limit=limit, backwards=True)) == bag(c.find())


def test_rows_that_differ_only_in_case_are_not_taken_for_each_other(db):
    spellings = ["abc", "Abc", "aBc", "abC", "ABc", "AbC", "aBC", "ABC"]
    c = KINDS["collated view"](db, [{"_id": 1, "a": 1, "tags": spellings}])
    for size in (1, 2, 3):
        assert bag(paged(c, "a", limit=size)) == bag(c.find())
        assert bag(paged(c, "a", limit=size, backwards=True)) == bag(c.find())
        assert bag(batched(c, kw.split(c, 1), size)) == bag(c.find())


def test_a_page_among_equal_rows_keeps_its_projection(db):
    rows = [{"_id": 1, "a": 1, "tags": list("tuvw"), "pw": "x"}]
    c = KINDS["unwound view"](db, rows)
    for projection in ({"pw": 0}, {"a": 1, "tags": 1}):
        found = paged(c, "a", limit=3, projection=projection)
        assert bag(found) == bag(c.find({}, projection))
