"""Chooses among the indexes that were measured, without building any.

A probe is taken to use the plan that reads least, or for an `$or`, the best plan of each branch.
The server picks by a short race and may pick another. So a chosen set is built and checked, and
each surprise is kept as a correction for any set that offers the same plans.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from .candidates import Candidate
from .gauge import Gauge, Plan
from .probes import Probe

Choice = tuple[Candidate, ...]

KEY_PRICE = 0.0003  # As a share of all reads, so that a key that saves nothing is left off.
NEAR_LEAST = 1.02  # With no budget, the fewest indexes that come this close to the least reads.
SHORTLIST = 6  # How many of the likeliest additions are priced with their corrections.
SHAKES = 12  # How often a part of the set is thrown out and grown again.


@dataclass(frozen=True)
class Correction:
    offered: frozenset[Plan]
    reads: float


@dataclass(frozen=True)
class Expectation:
    reads: float
    used: tuple[Plan, ...]
    offered: frozenset[Plan]


class Chooser:
    def __init__(self, gauge: Gauge, probes: list[Probe], rng: Random) -> None:
        self._gauge = gauge
        self._probes = probes
        self._rng = rng
        self._corrections: dict[tuple[Plan, ...], list[Correction]] = defaultdict(list)
        self._owners = {part: probe for probe in probes for part in (probe, *probe.branches)}

    def reads(self, choice: Choice) -> dict[Probe, float]:
        offers = self._offers(choice)
        return {probe: self._corrected(self._expect(probe, offers)) for probe in self._probes}

    def price(self, choice: Choice) -> float:
        keys = sum(len(index.keys) + len(index.flags) / 2 for index in choice)
        return sum(self.reads(choice).values()) * (1 + KEY_PRICE * keys)

    def check(self, choice: Choice) -> float:
        """Builds the set, learns from it, and returns what the probes really read."""
        real = self._gauge.together(choice, self._probes)
        offers = self._offers(choice)
        for probe, reads in real.items():
            expected = self._expect(probe, offers)
            if reads != self._corrected(expected):
                self._corrections[expected.used].append(Correction(expected.offered, reads))
        return sum(real.values())

    def best(self, start: Choice, budget: int) -> Choice:
        """The cheapest set that growing, swapping and shaking `start` leads to."""
        additions = self._additions()
        best = self._swapped(self._grown(start, budget, additions), budget, additions)
        for _ in range(SHAKES):
            kept = tuple(self._rng.sample(best, max(0, len(best) - self._rng.randint(2, 3))))
            banned = self._rng.choice([index for index in best if index not in kept])
            others = [addition for addition in additions if banned not in addition]
            best = min(best, self._grown(kept, budget, others), key=self.price)
        return self._swapped(best, budget, additions)

    def fewest(self, least: Choice) -> Choice:
        """The smallest set that reads nearly as little as this one."""
        additions, allowed = self._additions(), NEAR_LEAST * self.price(least)
        choice = least
        while len(choice) > 1:
            smaller = min(_less_one(choice), key=self.price)
            if self.price(smaller) > allowed:
                smaller = self._swapped(smaller, len(smaller), additions)
            if self.price(smaller) > allowed:
                break
            choice = smaller
        return choice

    def extended(self, choice: Choice, count: int) -> Choice:
        return self._grown(choice, len(choice) + count, self._additions())

    def _swapped(self, choice: Choice, budget: int, additions: list[Choice]) -> Choice:
        while True:
            before = choice
            for index in before:
                rest = tuple(other for other in choice if other != index)
                choice = min(choice, self._grown(rest, budget, additions), key=self.price)
            if choice == before:
                return choice

    def _grown(self, choice: Choice, budget: int, additions: list[Choice]) -> Choice:
        while len(choice) < budget:
            price = self.price(choice)
            gains = {}
            for larger in self._shortlist(choice, budget, additions):
                gains[larger] = (price - self.price(larger)) / (len(larger) - len(choice))
            if max(gains.values(), default=0) <= 0:
                break
            choice = max(gains, key=gains.__getitem__)
        return choice

    def _shortlist(self, choice: Choice, budget: int, additions: list[Choice]) -> list[Choice]:
        """The sets with one more addition that promise most, by a quick and hopeful count."""
        now, offers = self.reads(choice), self._offers(choice)
        promises = {}
        for addition in additions:
            new = tuple(index for index in addition if index not in choice)
            if new and len(choice) + len(new) <= budget:
                promises[choice + new] = self._promise(new, now, offers) / len(new)
        ranked = sorted(promises, key=promises.__getitem__, reverse=True)
        # A set that the server was seen to misuse must not keep the others off the list.
        shortlist, price = [], self.price(choice)
        for larger in ranked:
            gain = (price - self.price(larger)) / (len(larger) - len(choice))
            shortlist.append(larger)
            if promises[larger] <= 0 or (
                len(shortlist) >= SHORTLIST and gain > promises[larger] / 2
            ):
                break
        return shortlist

    def _promise(
        self, new: Choice, now: dict[Probe, float], offers: dict[Probe, list[Plan]]
    ) -> float:
        least: dict[Probe, float] = {}
        for index in new:
            for part, plan in self._gauge.plans[index].items():
                probe = self._owners[part]
                if plan.reads >= now[probe]:
                    continue
                reads = plan.reads
                if part is not probe:
                    reads = sum(self._branch_reads(each, new, offers) for each in probe.branches)
                least[probe] = min(reads, least.get(probe, now[probe]))
        return sum(now[probe] - reads for probe, reads in least.items())

    def _branch_reads(self, branch: Probe, new: Choice, offers: dict[Probe, list[Plan]]) -> float:
        added = [self._gauge.plans[index].get(branch) for index in new]
        plans = [*offers[branch], *filter(None, added)] or [self._gauge.unindexed[branch]]
        return min(math.inf if plan.scans_collection else plan.reads for plan in plans)

    def _additions(self) -> list[Choice]:
        """Single indexes, and for each `$or` the best of each branch, which help only together."""
        simplest: dict[frozenset[Plan], Candidate] = {}
        for index in sorted(self._gauge.plans, key=lambda each: len(each.keys) + len(each.flags)):
            if self._gauge.plans[index]:
                simplest.setdefault(frozenset(self._gauge.plans[index].values()), index)
        additions: list[Choice] = [(index,) for index in simplest.values()]
        for probe in self._probes:
            winners = []
            for branch in probe.branches:
                reads = {
                    index: self._gauge.plans[index][branch].reads
                    for index in simplest.values()
                    if branch in self._gauge.plans[index]
                }
                winners += sorted(reads, key=reads.__getitem__)[:1]
            additions.append(tuple(dict.fromkeys(winners)))
        return additions

    def _offers(self, choice: Choice) -> dict[Probe, list[Plan]]:
        offers = defaultdict(list)
        for index in choice:
            for probe, plan in self._gauge.plans[index].items():
                offers[probe].append(plan)
        return offers

    def _expect(self, probe: Probe, offers: dict[Probe, list[Plan]]) -> Expectation:
        def best(part: Probe) -> Plan:
            unindexed = self._gauge.unindexed[part]
            return min(offers[part], key=lambda plan: plan.reads, default=unindexed)

        whole = best(probe)
        offered = frozenset(plan for part in (probe, *probe.branches) for plan in offers[part])
        branches = tuple(best(branch) for branch in probe.branches)
        if branches and not any(plan.scans_collection for plan in branches):
            reads = sum(plan.reads for plan in branches)
            if reads < whole.reads or whole.scans_collection:
                return Expectation(reads, branches, offered)
        return Expectation(whole.reads, (whole,), offered)

    def _corrected(self, expected: Expectation) -> float:
        """The correction that was made for the most of these same plans is the one that holds."""
        corrections = self._corrections.get(expected.used, ())
        apt = [each for each in reversed(corrections) if each.offered <= expected.offered]
        return max(apt, key=lambda each: len(each.offered)).reads if apt else expected.reads


def _less_one(choice: Choice) -> Iterator[Choice]:
    for at in range(len(choice)):
        yield choice[:at] + choice[at + 1 :]
