import os
import uuid

import pytest
from pymongo import MongoClient

CLIENT = MongoClient(os.environ["MONGODB_URI"])


@pytest.fixture
def db():
    database = CLIENT[f"test_{uuid.uuid4().hex[:12]}"]
    database.c.insert_many({"a": n, "b": n, "name": "x", "free": n} for n in range(3))
    for key in ("a", ["a", "b"], "name", [("h", "hashed")], [("name", "text")]):
        database.c.create_index(key)
    database.c.create_index("coupon", sparse=True)
    database.d.insert_one({"indexed": 1, "free": 1})
    database.d.create_index("indexed")
    yield database
    CLIENT.drop_database(database)
