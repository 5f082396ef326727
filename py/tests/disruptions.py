"""Ways to hold a replica set up, and to wait for what follows."""

import time
import uuid
from contextlib import ExitStack, contextmanager

from pymongo import MongoClient, WriteConcern

import keywise as kw

PATIENCE_SECONDS = 120
"""Only a test that fails waits this long."""


def model(body):
    return kw.Model.parse(f"version = 1\n[collections.c]\n{body}")


def indexes(*declared):
    return model(f"indexes = [{', '.join(declared)}]")


def names(collection):
    return sorted(set(collection.index_information()) - {"_id_"})


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


@contextmanager
def scratch(replicas):
    """A new database, whose writes have reached every member when they return."""
    with MongoClient(replicas.uri, w=len(replicas.members)) as client:
        yield client[f"test_{uuid.uuid4().hex[:12]}"]


def primary(database):
    return database.client.admin.command("hello")["me"]


@contextmanager
def fail_point(host, name, mode="alwaysOn", **data):
    """Turns a fail point on, and gives a function that waits until something has met it."""
    with MongoClient(host, directConnection=True) as member:
        before = member.admin.command("configureFailPoint", name, mode=mode, data=data)["count"]

        def wait_until_met():
            member.admin.command(
                "waitForFailPoint", name, timesEntered=before + 1, maxTimeMS=PATIENCE_SECONDS * 1000
            )

        try:
            yield wait_until_met
        finally:
            member.admin.command("configureFailPoint", name, mode="off")


def builds_held(database):
    return fail_point(primary(database), "hangAfterStartingIndexBuildUnlocked")


@contextmanager
def lagging(database):
    """Both secondaries stop replicating."""
    hello = database.client.admin.command("hello")
    with ExitStack() as stack:
        secondaries = [host for host in hello["hosts"] if host != hello["me"]]
        waits = [stack.enter_context(fail_point(host, "stopReplProducer")) for host in secondaries]
        # A member meets the fail point when it next fetches something.
        database.get_collection("nudges", write_concern=WriteConcern(w=1)).insert_one({})
        for wait_until_met in waits:
            wait_until_met()
        yield


def is_running(database, application, command):
    """Whether the primary is at work on this command, for a client of this name."""
    wanted = {"appName": application, f"command.{command}": {"$exists": True}}
    return bool(list(database.client.admin.aggregate([{"$currentOp": {}}, {"$match": wanted}])))
