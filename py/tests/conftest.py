"""Real servers: the ones that ./dev test started, or else private ones."""

import os
import signal
import uuid
from contextlib import contextmanager

import pytest
from pymongo import MongoClient

from keywise.cli import main
from tools import servers

pytest.register_assert_rewrite("checks", "live_calls", "walks")


@contextmanager
def _server(variable, start):
    if os.environ.get(variable):
        yield os.environ[variable]
    else:
        with start() as server:
            yield server.uri


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts a background job with Ctrl-C ignored, and the tests' children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def uri():
    with _server("KEYWISE_TEST_URI", lambda: servers.standalone(*servers.FAIL_POINTS)) as uri:
        yield uri


@pytest.fixture(scope="session")
def cluster_uri():
    with _server("KEYWISE_TEST_CLUSTER_URI", servers.cluster) as uri:
        yield uri


@pytest.fixture(scope="session")
def own_server():
    """A standalone for fail points, which on the shared one would undo or hang other tests."""
    with servers.standalone(*servers.FAIL_POINTS) as server:
        yield server


@pytest.fixture(scope="module")
def replicas():
    with servers.replica_set() as replicas:
        yield replicas


@contextmanager
def _scratch(uri):
    with MongoClient(uri, datetime_conversion="DATETIME_AUTO") as client:
        database = client[f"test_{uuid.uuid4().hex[:12]}"]
        yield database
        client.drop_database(database)


@pytest.fixture
def db(uri):
    with _scratch(uri) as database:
        yield database


@pytest.fixture
def cluster(cluster_uri):
    with _scratch(cluster_uri) as database:
        yield database


@pytest.fixture
def own_db(own_server):
    with _scratch(own_server.uri) as database:
        yield database


@pytest.fixture(params=["db", "cluster"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command line, checks its exit status, and gives what it printed."""
    monkeypatch.delenv("MONGODB_URI", raising=False)

    def run(*arguments, status=0):
        found = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == status, out + err
        return err if status == 2 else out

    return run
