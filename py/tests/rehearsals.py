"""A skewed message board, its queries, and what the tests of rehearsals ask of their servers."""

import json
import random

from applications import aggregate, find, update

import keywise as kw

MESSAGES = 10_000
STARRED = find("messages", {"hidden": {"$ne": True}, "starred": {"$exists": True}})
"""An index on `hidden` doubles what this reads."""


def fill(db, size=MESSAGES):
    rng = random.Random(1)

    def message(number):
        room = min(int(rng.paretovariate(0.7)), 200)
        starred = {"starred": [rng.randrange(9)]} if number % 100 == 0 else {}
        author = room * 3 + rng.randrange(5)
        return {"_id": number, "room": room, "author": author, "at": number, **starred}

    db.messages.insert_many(message(number) | {"slug": f"m{number}"} for number in range(size))
    db.rooms.insert_many({"number": number, "name": f"r{number}"} for number in range(201))


def commands(rounds=12):
    rng = random.Random(2)
    join = {"from": "rooms", "localField": "room", "foreignField": "number", "as": "in"}
    drawn = [STARRED]
    for _ in range(rounds):
        room, slug = min(int(rng.paretovariate(0.7)), 200), f"m{rng.randrange(MESSAGES)}"
        drawn += [
            find("messages", {"room": room}, {"at": -1}, 20),
            find("messages", {"slug": slug}, limit=1),
            {"count": "messages", "query": {"author": room * 3 + 1}},
            {"distinct": "messages", "key": "author", "query": {"room": 5 + room}},
            update("messages", {"slug": slug}),
            aggregate("messages", {"$match": {"author": room * 3 + 30}}, {"$lookup": join}),
        ]
    return drawn


def workload_of(db, *sent):
    """The workload that a profiler would give for these commands."""
    entries = [
        {"op": "command", "ns": f"{db.name}.{next(iter(command.values()))}", "command": command}
        for command in sent
    ]
    workload = kw.Workload()
    workload.add(["\n".join(map(kw.to_shell, entries)).encode()])
    return workload


def creating(collection, *keys, **options):
    return {
        "create": [
            {"namespace": collection.full_name, "key": key, "options": options} for key in keys
        ]
    }


def log_file(path, db, *sent):
    entries = [
        {"op": "command", "ns": f"{db.name}.{next(iter(command.values()))}", "command": command}
        for command in sent
    ]
    path.write_text("\n".join(map(json.dumps, entries)))
    return path


def user_databases(client):
    return set(client.list_database_names()) - {"admin", "config", "local"}
