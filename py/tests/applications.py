"""Applications: their documents and their queries. The first three give each its ideal index."""

import random
from datetime import datetime, timedelta

SIZE = 8000
DAY = timedelta(days=1)
START = datetime(2024, 1, 1)


def find(collection, filter, sort=None, limit=0, **more):
    return {"find": collection, "filter": filter, "sort": sort or {}, "limit": limit, **more}


def aggregate(collection, *pipeline):
    return {"aggregate": collection, "pipeline": list(pipeline), "cursor": {}}


def update(collection, filter):
    return {"update": collection, "updates": [{"q": filter, "u": {"$inc": {"seen": 1}}}]}


def shop(r):
    def order(n):
        return {
            "number": n,
            "shop": r.randrange(20),
            "status": r.choice(["new", "paid", "sent", "done"]),
            "customer": r.randrange(800),
            "placed": START + r.random() * 300 * DAY,
            "total": r.randrange(1000),
        }

    def queries():
        it, since = order(r.randrange(SIZE)), START + r.randrange(280) * DAY
        of_shop = {"shop": it["shop"], "status": it["status"]}
        week = {"placed": {"$gte": since, "$lt": since + 7 * DAY}}
        customer = {"customer": it["customer"]}
        join = {"from": "lines", "localField": "number", "foreignField": "order", "as": "lines"}
        return [
            (find("orders", of_shop, {"placed": -1}, 20), "shop status -placed"),
            (find("orders", of_shop | week), "shop status placed"),
            (find("orders", of_shop, {"placed": 1}, 5), "status shop placed"),
            ({"count": "orders", "query": of_shop}, "shop status"),
            (find("orders", {"shop": it["shop"]}), "shop"),
            (find("orders", customer, {"placed": -1}), "customer -placed"),
            ({"distinct": "orders", "key": "shop", "query": customer}, "customer"),
            (find("orders", customer | week), "customer placed"),
            (update("orders", {"number": it["number"]}), "number"),
            (find("orders", {"number": it["number"], "shop": it["shop"]}), "number shop"),
            (
                aggregate("orders", {"$match": customer}, {"$lookup": join}),
                "customer",
                "lines:order",
            ),
        ]

    lines = ({"order": r.randrange(SIZE)} for _ in range(SIZE))
    return {"orders": map(order, range(SIZE)), "lines": lines}, queries


def forum(r):
    def post(n):
        return {
            "slug": f"p{n:05}",
            "author": r.randrange(400),
            "editor": r.randrange(400),
            "board": r.randrange(30),
            "tags": r.sample(range(200), 3),
            "score": r.randrange(500),
            "at": START + n * DAY / 50,
        }

    def queries():
        it = post(r.randrange(SIZE))
        board, tag, who = {"board": it["board"]}, {"tags": it["tags"][0]}, it["author"]
        return [
            (find("posts", board, {"score": -1, "at": 1}, 10), "board -score at"),
            (find("posts", board, {"score": 1}, 10), "board score"),
            (
                find("posts", {"board": {"$in": [1, it["board"]]}}, {"score": -1}, 10),
                "board -score",
            ),
            (aggregate("posts", {"$match": board}, {"$group": {"_id": "$author"}}), "board"),
            (find("posts", tag, {"at": -1}, 10), "tags -at"),
            ({"count": "posts", "query": tag}, "tags"),
            (find("posts", {"$or": [{"author": who}, {"editor": who}]}), "author", "editor"),
            (find("posts", {"author": who}, {"at": -1}), "author -at"),
            (find("posts", {"author": who, "at": {"$gt": it["at"]}}), "author at"),
            (find("posts", {"slug": {"$regex": f"^{it['slug'][:5]}"}}), "slug"),
            (
                {
                    "findAndModify": "posts",
                    "query": {"slug": it["slug"]},
                    "update": {"$inc": {"n": 1}},
                },
                "slug",
            ),
            (find("posts", {"slug": it["slug"], "board": it["board"]}), "slug board"),
        ]

    return {"posts": map(post, range(SIZE))}, queries


def fleet(r):
    def reading(n):
        return {
            "tenant": r.randrange(5),
            "site": r.randrange(10),
            "device": r.randrange(8),
            "kind": r.choice("abcd"),
            "at": START + n * DAY / 100,
            "owner": f"User{r.randrange(900)}",
        }

    def queries():
        it = reading(r.randrange(SIZE))
        of = lambda *fields: {field: it[field] for field in fields}  # noqa: E731
        day = {"at": {"$gte": it["at"], "$lt": it["at"] + DAY}}
        caseless = {"collation": {"locale": "en", "strength": 2}}
        return [
            (
                find("readings", of("tenant", "site", "device"), {"at": -1}, 5),
                "tenant site device -at",
            ),
            (find("readings", of("device", "site", "tenant") | day), "device site tenant at"),
            ({"count": "readings", "query": of("site", "tenant")}, "site tenant"),
            (find("readings", of("site")), "site"),
            (find("readings", of("tenant", "kind"), {"at": 1}, 50), "tenant kind at"),
            ({"count": "readings", "query": of("tenant")}, "tenant"),
            (find("readings", of("kind", "tenant") | day), "kind tenant at"),
            (find("readings", day), "at"),
            (find("readings", {}, {"at": -1}, 20), "-at"),
            (find("readings", day, {"owner": 1}), "at"),
            (find("readings", of("owner"), **caseless), "owner"),
        ]

    return {"readings": map(reading, range(SIZE))}, queries


def queue(r):
    """Workers claim jobs, which changes the very field that they look for."""

    def job(n):
        state = "done" if n < SIZE * 0.9 else r.choice(["ready", "ready", "ready", "failed"])
        return {
            "_id": n,
            "queue": r.choices(["mail", "video", "billing"], [20, 4, 1])[0],
            "state": state,
            "priority": r.randrange(5),
            "runAt": START + n * DAY / 200,
            "key": f"k{r.randrange(SIZE)}",
            "errors": [{"code": r.randrange(40), "at": n}] if state == "failed" else [],
            **({"lockedBy": r.randrange(8)} if state == "failed" else {}),
        }

    def commands():
        it, now = job(r.randrange(SIZE)), START + 100 * DAY
        ready = {"queue": it["queue"], "state": "ready", "runAt": {"$lte": now}}
        claim = {
            "findAndModify": "jobs",
            "query": ready,
            "sort": {"priority": -1, "runAt": 1},
            "update": {"$set": {"state": "running", "lockedBy": 1}},
        }
        finish = {"q": {"state": "running", "lockedBy": 1}, "u": {"$set": {"state": "done"}}}
        error = {"$elemMatch": {"code": r.randrange(40), "at": {"$gt": 0}}}
        stuck = [{"state": "failed"}, {"state": "running", "runAt": {"$lt": now}}]
        return [
            claim,
            {"update": "jobs", "updates": [finish]},
            find("jobs", {"key": it["key"], "state": {"$in": ["ready", "running"]}}, limit=1),
            find("jobs", {"errors": error}),
            find("jobs", {"$or": stuck}, {"runAt": 1}, 10),
            find("jobs", {"state": "done"}, {"runAt": -1}, 20, skip=20 * r.randrange(4)),
            {"count": "jobs", "query": {"queue": it["queue"], "state": "ready"}},
            {"distinct": "jobs", "key": "queue", "query": {}},
        ]

    return {"jobs": map(job, range(SIZE))}, commands


def helpdesk(r):
    """One tenant has most of the tickets, so a plan that suits it is cached for the others too."""

    def ticket(n):
        return {
            "tenant": 0 if r.random() < 0.7 else r.randrange(1, 60),
            "status": r.choices(["open", "waiting", "closed"], [1, 1, 18])[0],
            "agent": r.randrange(100),
            "watchers": r.sample(range(100), r.randrange(3)),
            "email": f"User{r.randrange(2000)}@example.com",
            "changed": START + r.random() * 300 * DAY,
            "deleted": r.random() < 0.03,
        }

    def commands():
        it = ticket(0)
        tenant, newest = {"tenant": it["tenant"]}, {"changed": -1}
        mine = {"$or": [{"agent": it["agent"]}, {"watchers": it["agent"]}]}
        active = {"status": {"$in": ["open", "waiting"]}, "deleted": False}
        caseless = {"collation": {"locale": "en", "strength": 2}}
        return [
            find("tickets", tenant | active, newest, 20),
            find("tickets", tenant | mine, newest, 10),
            find("tickets", tenant | {"email": it["email"].lower()}, **caseless),
            find("tickets", tenant | {"agent": {"$in": r.sample(range(100), 5)}}, newest, 25),
            find("tickets", tenant | {"deleted": True}, newest, 50),
            find("tickets", {"changed": {"$gt": START + 298 * DAY}}, {"changed": 1}),
            {"distinct": "tickets", "key": "agent", "query": tenant | {"status": "open"}},
        ]

    return {"tickets": map(ticket, range(SIZE))}, commands


def fill(db, application):
    """Fills the database, and gives the function that draws one run of each query."""
    collections, queries = application(random.Random(1))
    for name, documents in collections.items():
        db[name].insert_many(documents)
    return queries


def load(db, application):
    """Fills the database, and gives ten runs of each query with the indexes that suit it."""
    queries = fill(db, application)
    return list(zip(*(queries() for _ in range(10)), strict=True))
