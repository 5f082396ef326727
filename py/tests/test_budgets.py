"""Advice for the chat workload, built and replayed, is as good as the best known indexes."""

import pytest
from pymongo import MongoClient

from benches import budgets
from benches.indexsets import BUDGETS
from benches.replay import Testbed
from benches.workloads import ALL_WORKLOADS


@pytest.fixture(scope="module")
def testbed(own_server):
    """On a server of its own, since logging every command changes a setting of the whole server."""
    with (
        MongoClient(own_server.uri) as client,
        Testbed(client.budgets_chat, ALL_WORKLOADS["chat"]) as testbed,
    ):
        yield testbed


@pytest.fixture(scope="module")
def evidence(testbed):
    return budgets.gather(testbed)


@pytest.mark.parametrize("budget", BUDGETS)
def test_advice_meets_every_target(testbed, evidence, budget):
    outcome = budgets.judge(testbed, "chat", budget, evidence)
    missed = [row for row in budgets.rows(outcome) if not row.is_met]
    assert not missed, "\n".join(budgets.details(outcome))
