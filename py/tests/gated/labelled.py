"""Each query of corpus/gate.json, as a test on three documents."""

import os
import sys
import uuid
from pathlib import Path

import pytest
from pymongo import MongoClient

sys.path.append(str(Path(__file__).parents[1]))
import helpdesk

QUERIES = helpdesk.load()["queries"]


@pytest.fixture(scope="module")
def db():
    with MongoClient(os.environ["MONGODB_URI"]) as client:
        database = client[f"test_{uuid.uuid4().hex[:12]}"]
        helpdesk.fill(database)
        yield database
        client.drop_database(database)


@pytest.mark.parametrize("number", range(len(QUERIES)))
def test(db, number):
    db.command(QUERIES[number]["command"])
