"""Searches a real server for the indexes that read least, and records them in workloads/best.

It starts from indexes made for each query. Then, round by round, it chooses the best set for each
budget, checks it on the server, and measures changes to its indexes, aimed at the queries that
still read most. The best sets are replayed with other commands, and the winner is recorded with
the figures of a third lot. A search goes on from the recorded sets, so it loses nothing.
"""

from __future__ import annotations

import argparse
import itertools
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from pymongo import MongoClient

from tools import servers

from .indexsets import (
    BEST_FOLDER,
    BUDGETS,
    IndexSet,
    Recorded,
    maintainers_indexes,
    record,
    recorded_sets,
)
from .replay import DATA_SEED, REPLAY_SEED, TOTAL, Replay, Testbed
from .searching.candidates import (
    Candidate,
    candidate_of,
    changes_for,
    made_for,
    merged,
    trimmed,
    widened,
)
from .searching.choosing import NEAR_LEAST, Choice, Chooser
from .searching.gauge import Gauge
from .searching.probes import Probe, probes_of
from .workloads import ALL_WORKLOADS

SEARCH_SEED, SEARCH_TOTAL, FINAL_SEED = 11, 3 * TOTAL, 12
UNBOUNDED = 40  # More indexes than any workload here can use.
CHANGES_A_ROUND, CHECKS_A_ROUND, FINALISTS = 15, 3, 3
RUNNERS_UP = 2  # Indexes that just miss a budget are changed too, as a change may get them in.
OTHERS = 12  # So are this many at random, once the changes to those are used up.
HOPE = 0.8  # A query might yet read this share of the least that it has been seen to.
MERGE_SHARE = 0.03  # What a freed place in the budget is taken to be worth, of all reads.
RARE_SHARE = 0.5  # An index on a path that fewer documents have is tried as a sparse one.


@dataclass
class Track:
    """The search for one budget."""

    budget: int | None
    choice: Choice = ()
    checked: dict[Choice, float] = field(default_factory=dict)
    """Each set that was built, and what the probes really read with it."""

    def leaders(self) -> list[Choice]:
        """The checked sets, best first."""
        return sorted(self.checked, key=self._rank)

    def _rank(self, choice: Choice) -> tuple[float, ...]:
        return rank(self.budget, len(choice), self.checked[choice], min(self.checked.values()))


def rank(budget: int | None, count: int, reads: float, least: float) -> tuple[float, ...]:
    """Lower is better. With no budget, the count decides among sets that are near the least."""
    if budget is None and reads <= NEAR_LEAST * least:
        return 0, count, reads
    return 1, reads, count


class Search:
    def __init__(self, testbed: Testbed, seed: int) -> None:
        testbed.load()
        self._db = testbed.db
        self._rng = Random(seed)
        self._probes = probes_of(testbed.db, testbed.commands(SEARCH_SEED, SEARCH_TOTAL))
        self.gauge = Gauge(testbed, self._probes)
        self._chooser = Chooser(self.gauge, self._probes, self._rng)
        self.tracks = {label: Track(budget) for label, budget in BUDGETS.items()}

    def resume(self, label: str, indexes: IndexSet) -> None:
        """Starts this budget's search from a set that an earlier one found."""
        track = self.tracks[label]
        track.choice = tuple(
            candidate_of(collection, specification)
            for collection, specifications in indexes.items()
            for specification in specifications
        )
        for index in track.choice:
            self.gauge.measure(index)

    def run(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for probe in self._probes:
            for part in (probe, *probe.branches):
                for index in made_for(part.collection, part.query):
                    self.gauge.measure(index)
        for track in itertools.cycle(self.tracks.values()):
            if track.checked and time.monotonic() > deadline:
                break
            self._choose(track)
            changes = self._likeliest_changes(track.choice, others=0)
            if len(changes) < CHANGES_A_ROUND:
                changes = self._likeliest_changes(track.choice, others=OTHERS)
            for index in changes:
                self.gauge.measure(index)
        for track in self.tracks.values():
            self._choose(track)
            self._tidy(track)

    def _choose(self, track: Track) -> None:
        for _ in range(CHECKS_A_ROUND):
            choice = self._chooser.best(track.choice, track.budget or UNBOUNDED)
            expected = sum(self._chooser.reads(choice).values())
            track.choice = choice
            if self._check(track, choice) <= NEAR_LEAST * expected:
                break
        if track.budget is None:
            track.choice = self._chooser.fewest(track.choice)
            self._check(track, track.choice)

    def _check(self, track: Track, choice: Choice) -> float:
        ordered = tuple(sorted(choice, key=lambda index: (index.collection, index.name)))
        if ordered not in track.checked:
            track.checked[ordered] = self._chooser.check(ordered)
        return track.checked[ordered]

    def _likeliest_changes(self, choice: Choice, others: int) -> list[Candidate]:
        """Drawn by what the queries that each is aimed at could still save."""
        reads = self._chooser.reads(choice)
        hopes = {probe: reads[probe] - HOPE * self._least(probe) for probe in self._probes}
        hopeful = sorted(hopes, key=hopes.__getitem__, reverse=True)
        bases = self._chooser.extended(choice, RUNNERS_UP)
        useful = [index for index, plans in self.gauge.plans.items() if plans]
        bases += tuple(self._rng.sample(useful, min(others, len(useful))))
        odds: dict[Candidate, float] = defaultdict(float)
        for index in bases:
            probes = [probe for probe in hopeful if probe.collection == index.collection]
            wide = widened(index, [probe.query for probe in probes])
            odds[wide] += sum(hopes[probe] for probe in probes)
            for probe in probes:
                for part in (probe, *probe.branches):
                    for change in changes_for(index, part.query):
                        odds[change.changed] += change.odds * hopes[probe]
        for one, other in itertools.permutations(bases, 2):
            for index in merged(one, other):
                odds[index] += MERGE_SHARE * sum(reads.values())
        new = [index for index in odds if self.gauge.is_new(index)]
        new.sort(key=lambda index: odds[index] * self._rng.expovariate(1), reverse=True)
        return new[:CHANGES_A_ROUND]

    def _least(self, probe: Probe) -> float:
        known = [plans[probe].reads for plans in self.gauge.plans.values() if probe in plans]
        return min([self.gauge.unindexed[probe].reads, *known])

    def _tidy(self, track: Track) -> None:
        """Takes from the leading set the keys and the entries that save nothing."""
        leader = track.leaders()[0]
        choice = list(leader)
        for at in range(len(choice)):
            choice[at] = self._leanest(choice[at], (*choice[:at], *choice[at + 1 :]))
        before = track.checked[leader]
        if self._check(track, tuple(choice)) <= before * (1 + (NEAR_LEAST - 1) / 4):
            track.checked = {
                each: reads
                for each, reads in track.checked.items()
                if each != leader or set(each) == set(choice)
            }

    def _leanest(self, index: Candidate, others: Choice) -> Candidate:
        price = self._chooser.price((index, *others))
        for leaner in trimmed(index):
            self.gauge.measure(leaner)
            if leaner in self.gauge.plans and self._chooser.price((leaner, *others)) < price:
                return self._leanest(leaner, others)
        if not index.flags and self._is_mostly_empty(index):
            sparse = replace(index, is_sparse=True)
            self.gauge.measure(sparse)
            if self._chooser.price((sparse, *others)) <= price:
                return sparse
        return index

    def _is_mostly_empty(self, index: Candidate) -> bool:
        collection = self._db[index.collection]
        has_a_key = {"$or": [{path: {"$exists": True}} for path in index.paths]}
        total = collection.estimated_document_count()
        return collection.count_documents(has_a_key) < RARE_SHARE * total


def _index_set(choice: Choice) -> IndexSet:
    indexes: IndexSet = {}
    for index in choice:
        indexes.setdefault(index.collection, []).append(index.specification)
    return indexes


def _in_use(replay: Replay) -> IndexSet:
    indexes: IndexSet = {}
    for index in replay.indexes:
        if index.uses:
            indexes.setdefault(index.collection, []).append(index.specification)
    return indexes


def _winner(testbed: Testbed, budget: int | None, finalists: list[IndexSet]) -> IndexSet:
    replays = [testbed.replay(indexes, testbed.commands(FINAL_SEED)) for indexes in finalists]
    least = min(replay.reads for replay in replays)
    return _in_use(
        min(replays, key=lambda each: rank(budget, len(each.indexes), each.reads, least))
    )


def search(testbed: Testbed, name: str, seconds: float, seed: int) -> dict[str, Recorded]:
    found = Search(testbed, seed)
    earlier = recorded_sets(name) if (BEST_FOLDER / f"{name}.json").exists() else {}
    for label in BUDGETS:
        if label in earlier:
            found.resume(label, earlier[label].indexes)
    found.run(seconds)
    sets = {}
    for label, track in found.tracks.items():
        finalists = [_index_set(choice) for choice in track.leaders()[:FINALISTS]]
        if label in earlier and earlier[label].indexes not in finalists:
            finalists.append(earlier[label].indexes)
        sets[label] = _winner(testbed, track.budget, finalists)
    sets |= {"maintainers": maintainers_indexes(testbed.workload), "none": {}}
    recorded = {}
    for label, indexes in sets.items():
        replay = testbed.replay(indexes, testbed.commands())
        recorded[label] = Recorded(replay.reads, replay.bytes, indexes, replay.by_shape)
    return recorded


def _how_found(version: str) -> str:
    return (
        f"By benches.search on MongoDB {version}, with the documents of seed {DATA_SEED}. It "
        f"searched on commands of seed {SEARCH_SEED}, and chose among its finalists by a replay of "
        f"seed {FINAL_SEED}. The figures are from a replay of about {TOTAL} commands of seed "
        f"{REPLAY_SEED}. Text and geo indexes that the commands need are there, and not counted."
    )


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches.search", description=__doc__)
    parser.add_argument("workloads", nargs="+", choices=ALL_WORKLOADS)
    parser.add_argument("--seconds", type=float, default=180, help="before the last replays")
    parser.add_argument("--seed", type=int, default=1, help="of the search's own draws")
    parser.add_argument(
        "--uri",
        help="a server where the database search_WORKLOAD is replaced and dropped; "
        "default: a private server",
    )
    return parser.parse_args()


def main() -> None:
    args = _arguments()
    with ExitStack() as stack:
        uri = args.uri or stack.enter_context(servers.standalone()).uri
        client: MongoClient[Any] = stack.enter_context(MongoClient(uri))
        for name in args.workloads:
            with Testbed(client[f"search_{name}"], ALL_WORKLOADS[name]) as testbed:
                sets = search(testbed, name, args.seconds, args.seed)
            record(name, _how_found(client.server_info()["version"]), sets)
            for label, each in sets.items():
                count = sum(map(len, each.indexes.values()))
                print(
                    f"{name}, {label}: {count} indexes, {each.reads:,} reads, {each.bytes:,} bytes"
                )


if __name__ == "__main__":
    main()
