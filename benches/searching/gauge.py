"""Asks the server what each probe reads with one index, or with a set of them.

An index is measured while it is the only one, and with no hint: a hint would force a partial index
on a query that it cannot answer. Many indexes give a probe the same plan, as when they differ only
in keys that it does not use, and such a plan is run once.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass

from pymongo.errors import OperationFailure

from ..replay import Testbed
from .candidates import Candidate
from .probes import Probe
from .sampler import Sampler

PARALLEL_ARRAYS = 171  # How the server refuses two arrays in one index.
UNBOUNDED = (["[MinKey, MaxKey]"], ["[MaxKey, MinKey]"])
# What an explain says of a plan that has no bearing on its reads.
INCIDENTAL = frozenset(
    ["indexName", "keyPattern", "multiKeyPaths", "planNodeId", "slotBasedPlan", "isCached"]
)


@dataclass(eq=False)
class Plan:
    """What the server does with a probe, given the plans that it can choose from."""

    reads: float
    """For all the commands that the probe stands for."""
    scans_collection: bool
    is_rough: bool
    """Judged by a few commands. It is measured in full once a chosen set has it."""


class Gauge:
    def __init__(self, testbed: Testbed, probes: list[Probe]) -> None:
        self._testbed = testbed
        self._probes = [part for probe in probes for part in (probe, *probe.branches)]
        self._samplers = {probe: Sampler(testbed, probe) for probe in self._probes}
        self._built: set[Candidate] = set()
        self._known: dict[tuple[Probe, str], Plan] = {}
        self.unindexed = {probe: self._plan(probe) for probe in self._probes}
        self.plans: dict[Candidate, dict[Probe, Plan]] = {}
        """For each index that was measured, the probes that it changes."""

    def is_new(self, index: Candidate) -> bool:
        return index not in self.plans and index.paths not in ([], ["_id"])

    def measure(self, index: Candidate) -> None:
        if not self.is_new(index):
            return
        self.plans[index] = {}
        try:
            self._keep_only([index], [index.collection])
        except OperationFailure as failure:
            if failure.code != PARALLEL_ARRAYS:
                raise
            return
        for probe in self._probes:
            paths = [*probe.query.paths, *probe.query.outputs]
            if probe.collection == index.collection and index.paths[0] in paths:
                plan = self._plan(probe)
                if plan is not self.unindexed[probe]:
                    self.plans[index][probe] = plan

    def together(self, indexes: Collection[Candidate], probes: list[Probe]) -> dict[Probe, float]:
        """What each probe reads when the server chooses among all these indexes."""
        self._keep_only(indexes, {probe.collection for probe in probes})
        return {probe: self._plan(probe, in_full=True).reads for probe in probes}

    def _keep_only(self, indexes: Collection[Candidate], collections: Collection[str]) -> None:
        for index in self._built.difference(indexes):
            if index.collection in collections:
                self._testbed.db[index.collection].drop_index(index.name)
                self._built.remove(index)
        for index in indexes:
            if index not in self._built:
                self._testbed.build({index.collection: [index.specification]})
                self._built.add(index)

    def _plan(self, probe: Probe, in_full: bool = False) -> Plan:
        explain = self._testbed.explained(probe.commands[0], "queryPlanner")
        cursor = explain["stages"][0]["$cursor"] if "stages" in explain else explain
        planner = cursor["queryPlanner"]
        plans = [planner["winningPlan"], *planner["rejectedPlans"]]
        essence = " ".join(sorted(repr(self._essence(plan)) for plan in plans))
        plan = self._known.setdefault((probe, essence), Plan(math.nan, "COLLSCAN" in essence, True))
        if math.isnan(plan.reads) or (in_full and plan.is_rough):
            plan.reads, plan.is_rough = self._samplers[probe].reads(in_full)
        return plan

    def _essence(self, stage: object) -> object:
        """The plan, less the names of its indexes and their last keys that it leaves unbounded."""
        if isinstance(stage, list):
            return [self._essence(item) for item in stage]
        if not isinstance(stage, dict):
            return stage
        kept = {name: self._essence(item) for name, item in stage.items() if name not in INCIDENTAL}
        if "indexName" in stage:
            bounds = list(stage.get("indexBounds", {}).items())
            while bounds and bounds[-1][1] in UNBOUNDED:
                bounds.pop()
            kept["indexBounds"] = bounds
            kept["arrays"] = sorted(filter(None, stage.get("multiKeyPaths", {}).values()))
            kept["flags"] = sorted(
                (index.flags, index.needs_any)
                for index in self._built
                if index.flags and index.name == stage["indexName"]
            )
        return kept
