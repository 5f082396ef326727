"""Where optional reads are refused, as on Atlas's shared tiers, only their detail is lost."""

import pytest
from checks import codes, refused
from live_calls import INDEXES, Commands, fill, workload_of
from pymongo import MongoClient

import keywise as kw

ATLAS_ERROR = 8000
APP = "withheld"


class Refuser(Commands):
    """Has the server refuse each command that has this name or this stage."""

    def __init__(self, admin, names, code):
        super().__init__()
        self.admin, self.names, self.code = admin, names, code

    def started(self, event):
        stages = [name for stage in event.command.get("pipeline", []) for name in stage]
        if self.names & {event.command_name, *stages}:
            data = {"failCommands": [event.command_name], "errorCode": self.code, "appName": APP}
            self.admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=data)


@pytest.fixture
def refusing(own_server, own_db):
    fill(own_db)
    own_db.c.create_index(["k", "n"])
    refuser = Refuser(own_db.client.admin, set(), ATLAS_ERROR)
    with MongoClient(own_server.uri, appName=APP, event_listeners=[refuser]) as client:

        def database(*names, code=ATLAS_ERROR):
            refuser.names, refuser.code = set(names), code
            return client[own_db.name]

        yield database
        assert refuser.failures


@pytest.mark.parametrize("read", ["$indexStats", "$collStats", "$sample", "explain", "count"])
def test_advice_says_what_it_left_out(refusing, read):
    db = refusing(read)
    advice = kw.advise(workload_of(db.c, *[{"serial": "S1"}] * 200), db)
    assert [index.key for index in advice.create] == [{"serial": 1}]
    assert "left_out" in codes(advice.findings)


def test_another_failure_of_an_optional_read_is_not_hidden(refusing):
    db = refusing("$indexStats", code=8)
    with refused("server_refused"):
        kw.advise(workload_of(db.c, {"serial": "S1"}), db)


def test_other_calls_do_without_statistics_and_plans(refusing):
    c = refusing("$collStats", "explain", "buildInfo").c
    assert [index["name"] for index in kw.inspect(c).indexes] == [*INDEXES, "k_1_n_1"]
    assert kw.audit_time(c, "at").follows
    for parts in (kw.split(c, 3, "k"), kw.hash_parts("n", 2)):
        assert sum(len(list(part.find(c))) for part in parts) == c.count_documents({})
    assert len(kw.page(c, "k", after=kw.page(c, "k").next).items) == 4
