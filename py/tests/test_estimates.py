"""Estimates from a sample, against what a server really reads on skewed and correlated data."""

import pytest

from benches import accuracy, measured
from benches.workloads import WORKLOADS

SEED, TOTAL = 1, 150


@pytest.mark.parametrize("name", WORKLOADS)
def test_estimates_and_winners_meet_their_targets(db, name):
    measured.load(db, WORKLOADS[name], SEED)
    comparisons = accuracy.compare(db, measured.measure_all(db, WORKLOADS[name], SEED, TOTAL))
    assert sum(each.real.reads > accuracy.FEW_READS for each in comparisons) >= TOTAL / 3

    found, worst = accuracy.summarize(comparisons), "\n".join(accuracy.worst_shapes(comparisons, 5))
    assert found.median <= accuracy.MEDIAN_TARGET, worst
    assert found.p90 <= accuracy.P90_TARGET, worst
    assert found.right_winners >= accuracy.WINNERS_TARGET, worst
