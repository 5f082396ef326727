"""Logs commands on a real server, builds what is advised for them, and counts what they read."""

import time
from contextlib import contextmanager

import keywise as kw


@contextmanager
def logged(db, path):
    """Writes to `path` what the server logs meanwhile, which is every operation."""
    admin = db.client.admin
    with open(admin.command("getCmdLineOpts")["parsed"]["systemLog"]["path"], "rb") as log:
        log.seek(0, 2)
        admin.command("profile", 0, slowms=-1)
        try:
            yield
        finally:
            admin.command("profile", 0, slowms=100)
        time.sleep(0.05)
        path.write_bytes(log.read())


def send(db, command):
    if command.keys() & {"find", "aggregate"}:
        return list(db.cursor_command(command))
    return db.command(command)


def replay(db, commands):
    """The keys and documents that the server examines."""

    def examined():
        executor = db.command("serverStatus")["metrics"]["queryExecutor"]
        return executor["scanned"] + executor["scannedObjects"]

    before = examined()
    for command in commands:
        send(db, command)
    return examined() - before


def record(db, path, commands):
    """The workload of these commands, whose log is left at `path`, and what they read."""
    with logged(db, path):
        reads = replay(db, commands)
    return kw.Workload.from_log(path, namespace=db.name), reads


def collection_of(db, index):
    return db[index.namespace.partition(".")[2]]


@contextmanager
def built(db, advice):
    """The advised indexes exist meanwhile."""
    for index in advice.create:
        collection_of(db, index).create_index(index.key, name=index.name, **index.options)
    try:
        yield
    finally:
        for index in advice.create:
            collection_of(db, index).drop_index(index.name)


def idle(db, advice):
    """The names of the advised indexes that no query has used since they were built."""

    def uses(index):
        counts = collection_of(db, index).aggregate([{"$indexStats": {}}])
        return sum(count["accesses"]["ops"] for count in counts if count["name"] == index.name)

    return [index.name for index in advice.create if not uses(index)]


def reads_with(db, advice, commands):
    """What the commands read once the advice is built. They must use all of it."""
    with built(db, advice):
        reads = replay(db, commands)
        assert idle(db, advice) == [], str(advice)
    return reads


def keys(advice):
    return [list(index.key) for index in advice.create]
