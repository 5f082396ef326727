"""Every live call works for a user with only the roles that the table names."""

import pytest
from checks import codes
from live_calls import CALLS, ROWS, each, fill, profile_a_query, workload_of
from pymongo import MongoClient

import keywise as kw
from tools import servers

PASSWORD = "only-for-this-test"
PROFILER = next(call for call in CALLS if call.name == "Workload.from_profiler")


@pytest.fixture(scope="module")
def server():
    # Each login would otherwise spend most of its time on hashing the password.
    with servers.standalone("--auth", "--setParameter", "scramIterationCount=5000") as server:
        yield server


@pytest.fixture(scope="module")
def db(server):
    server.command("createUser", "root", pwd=PASSWORD, roles=["root"])
    with MongoClient(server.uri, username="root", password=PASSWORD) as client:
        fill(client.shop)
        profile_a_query(client.shop)
        yield client.shop


@pytest.fixture(scope="module")
def login(server, db):
    """Gives the address for a user with only these roles."""

    def uri_with(*roles):
        user = "-".join(roles)
        if not db.command("usersInfo", user)["users"]:
            granted = [
                {"role": role, "db": "admin" if role.startswith("cluster") else db.name}
                for role in roles
            ]
            db.command("createUser", user, pwd=PASSWORD, roles=granted, mechanisms=["SCRAM-SHA-1"])
        return f"mongodb://{user}:{PASSWORD}@{server.host}/{db.name}"

    return uri_with


@each(CALLS)
def test_its_roles_are_enough(login, db, call, flavour):
    assert call.on(login(*call.roles), db, flavour) == call.expected(ROWS)


@each([call for call in CALLS if call.roles != ("read",)])
def test_a_reader_is_told_which_role_it_lacks(login, db, call, flavour):
    with pytest.raises(kw.KeywiseError) as caught:
        call.on(login("read"), db, flavour)
    assert caught.value.code == "server_refused"
    assert call.roles[-1] in caught.value.hint


def test_a_cluster_monitor_can_read_the_profiler(login, db):
    assert PROFILER.on(login("clusterMonitor"), db, "sync") == 1


def test_the_command_line_names_the_profilers_role(login, cli):
    assert "dbAdmin" in cli("advise", "--profiler", "--uri", login("read"), status=2)


def test_advice_leaves_nothing_out_for_a_reader_who_monitors(login, db):
    for roles, is_left_out in ((["read"], True), (["read", "clusterMonitor"], False)):
        with MongoClient(login(*roles)) as client:
            advice = kw.advise(workload_of(db.c, {"serial": "S1"}), client[db.name])
        assert ("left_out" in codes(advice.findings)) == is_left_out
