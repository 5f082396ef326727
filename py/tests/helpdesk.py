"""The help desk that corpus/gate.json is about: its data at any size, and its queries."""

import json
import random
from pathlib import Path


def load():
    return json.loads((Path(__file__).parents[2] / "corpus/gate.json").read_text())


def documents(size):
    rng = random.Random(1)

    def ticket(number):
        customer = min(int(rng.paretovariate(0.3)), 100 + rng.randrange(2000))
        return {
            "_id": number,
            "number": number,
            "reference": f"R-{number}",
            "customer": customer,
            "status": "open" if number > 0.97 * size or number % 200 == 0 else "closed",
            "urgent": rng.random() < 0.05,
            "agent": rng.randrange(300),
            "opened": number,
            "changed": number + rng.randrange(50),
            "due": rng.randrange(2000),
            "title": f"word{rng.randrange(500)}",
            "tags": [f"tag{rng.randrange(300)}" for _ in range(rng.randrange(3))],
            "watchers": rng.sample(range(1000), rng.randrange(3)),
            "notes": [{"by": rng.randrange(500), "kind": "reply"}],
            **({"fields": {"colour": f"c{rng.randrange(200)}"}} if number % 3 == 0 else {}),
        }

    def user(number):
        return {
            "_id": number,
            "email": f"user{number}@example.com",
            "handle": f"Handle{number}",
            "tenant": 0 if rng.random() < 0.7 else rng.randrange(50),
            "active": rng.random() < 0.9,
            "token": number,
            "phone": number,
            "address": {"zip": f"{rng.randrange(1000):05}"},
            **({"invite": number} if number % 100 == 0 else {}),
            **({"deletedAt": number} if number % 50 == 1 else {}),
        }

    return {
        "tickets": list(map(ticket, range(size))),
        "users": list(map(user, range(max(3, size // 2)))),
    }


def fill(db, size=3):
    indexes = load()["indexes"]
    for name, rows in documents(size).items():
        db.command("createIndexes", name, indexes=indexes[name])
        db[name].insert_many(rows)
