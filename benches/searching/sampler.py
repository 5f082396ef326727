"""Runs as few of a probe's commands as will tell what the present plan reads.

Most of the difference between commands is in their values: a busy user costs more under nearly any
plan. So when the first few commands read in proportion to what they did under an earlier plan, the
others are taken to do so too.
"""

from __future__ import annotations

import math
from statistics import fmean
from typing import NamedTuple

from ..replay import Testbed
from .probes import Probe

FEW_COMMANDS = 4
COSTLY_READS = 20_000  # Once they have read this much, fewer commands will have to do.
ENOUGH_READS = 150_000  # Past this, the remaining commands are taken to be like those so far.
NOISE_READS = 10  # Added to both sides of a ratio.
IN_PROPORTION, SAME_SCALE = 1.3, 3


class Reading(NamedTuple):
    reads: float
    """For all the commands that the probe stands for."""
    is_rough: bool


class Sampler:
    def __init__(self, testbed: Testbed, probe: Probe) -> None:
        self._testbed = testbed
        self._probe = probe
        self._earlier: list[list[float]] = []
        """For each plan that was measured in full, the reads of each command."""

    def reads(self, in_full: bool) -> Reading:
        weight, commands = self._probe.weight, self._probe.commands
        reads: list[float] = []
        for command in commands:
            reads.append(self._testbed.explain(command))
            if sum(reads) > ENOUGH_READS:
                break
            may_stop = len(reads) >= FEW_COMMANDS or sum(reads) > COSTLY_READS
            if may_stop and not in_full and (like := self._most_like(reads)):
                scale = (sum(reads) + NOISE_READS) / (sum(like[: len(reads)]) + NOISE_READS)
                return Reading(weight * scale * fmean(like), is_rough=True)
        self._earlier.append(reads + [fmean(reads)] * (len(commands) - len(reads)))
        return Reading(weight * fmean(reads), is_rough=False)

    def _most_like(self, reads: list[float]) -> list[float] | None:
        nearest, least_distance = None, math.log(SAME_SCALE)
        for earlier in self._earlier:
            ratios = [
                (now + NOISE_READS) / (then + NOISE_READS)
                for now, then in zip(reads, earlier, strict=False)
            ]
            distance = fmean(abs(math.log(ratio)) for ratio in ratios)
            if max(ratios) <= IN_PROPORTION * min(ratios) and distance < least_distance:
                nearest, least_distance = earlier, distance
        return nearest
