"""What many tests ask of a server."""

import asyncio
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from pymongo import AsyncMongoClient

import keywise as kw

ROOT = Path(__file__).parents[2]


@contextmanager
def refused(code, says=""):
    with pytest.raises(kw.KeywiseError) as caught:
        yield
    assert (caught.value.code, says in str(caught.value)) == (code, True), str(caught.value)


def ids(documents):
    return [document["_id"] for document in documents]


def codes(findings):
    return [finding.code for finding in findings]


def cost(collection, filter, **options):
    return kw.read_explain(collection.find(filter, **options).explain())


def version(database):
    return tuple(database.client.server_info()["versionArray"][:2])


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


def in_async(database, work):
    """Awaits `work` with the same database on an async client."""

    database.command("ping")

    async def main():
        async with AsyncMongoClient(*next(iter(database.client.nodes))) as client:
            return await work(client[database.name])

    return asyncio.run(main())


def public(pattern):
    """Files from other projects, which are read where they lie and are no part of this one."""
    paths = sorted((ROOT.parent / "shared/public").glob(pattern))
    return paths or pytest.skip(f"../shared/public/{pattern} is not beside this checkout")
