"""Decides which batch goes next and when, from what became of the earlier ones."""

from __future__ import annotations

import heapq
import time
from dataclasses import dataclass, replace

from ..part import Part
from ..parts import Parts
from .checkpoint import Checkpoint, Reached
from .results import FailedBatch
from .worker import Exhausted, Failed, Finished, Outcome, Task

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30
LOST_PAUSE_SECONDS = 0.5
# So many failures point to the function, and not to the data.
_MAX_FAILURES = 20


@dataclass(frozen=True)
class Limits:
    batch_size: int
    retries: int
    patience_seconds: float
    rate: float | None


@dataclass
class Turn:
    """A part, and how its next batch has fared so far."""

    number: int
    part: Part
    reached: Reached
    keys: str | None = None
    failures: int = 0
    lost_since: float | None = None

    def task(self) -> Task:
        return Task(f"{self.number:05}-{self.reached.batches:08}", self.part, self.reached.token)


class Schedule:
    """A part has one batch out at a time, and no worker of its own."""

    def __init__(self, parts: Parts, checkpoint: Checkpoint | None, limits: Limits) -> None:
        self._checkpoint = checkpoint
        self._limits = limits
        self._turns = [
            Turn(number, part, checkpoint.reached(number) if checkpoint else Reached())
            for number, part in enumerate(parts)
        ]
        # The lowest number goes first, so that a part once begun goes on before another starts.
        self._waiting = [turn.number for turn in self._turns if not turn.reached.done]
        self._paused: list[tuple[float, int]] = []
        """The time at which each is due again, and its number."""
        self._paced_until = 0.0
        self.unfinished = len(self._waiting)
        self.batches = sum(turn.reached.batches for turn in self._turns)
        self.documents = sum(turn.reached.documents for turn in self._turns)
        self.retries = 0
        self.failures: list[FailedBatch] = []
        self.lost: str | None = None
        """Why the server was given up on, if it was."""

    def seconds_to_next(self) -> float | None:
        """None if nothing waits, or if the run is to end."""
        if not (self._waiting or self._paused) or self.lost or len(self.failures) >= _MAX_FAILURES:
            return None
        due = 0.0 if self._waiting else self._paused[0][0]
        return max(0.0, max(due, self._paced_until) - time.monotonic())

    def take(self) -> Turn | None:
        if self.seconds_to_next() != 0:
            return None
        now = time.monotonic()
        while self._paused and self._paused[0][0] <= now:
            heapq.heappush(self._waiting, heapq.heappop(self._paused)[1])
        self._paced_until = now
        self._charge(self._limits.batch_size)
        return self._turns[heapq.heappop(self._waiting)]

    def settle(self, turn: Turn, outcome: Outcome) -> None:
        match outcome:
            case Finished(token, documents):
                self._charge(documents - self._limits.batch_size)
                self.batches += 1
                self.documents += documents
                before = turn.reached
                self._reach(turn, Reached(token, before.batches + 1, before.documents + documents))
                heapq.heappush(self._waiting, turn.number)
            case Exhausted():
                self._charge(-self._limits.batch_size)
                self._reach(turn, replace(turn.reached, done=True))
                self.unfinished -= 1
            case Failed(is_lost=True):
                self._wait_out(turn, outcome)
            case Failed():
                self._retry(turn, outcome)

    def _charge(self, documents: int) -> None:
        """A batch is paid for as a full one before it is read, and the rest is given back."""
        if self._limits.rate:
            self._paced_until += documents / self._limits.rate

    def _reach(self, turn: Turn, reached: Reached) -> None:
        if self._checkpoint:
            self._checkpoint.save(turn.number, reached)
        self._turns[turn.number] = Turn(turn.number, turn.part, reached)

    def _wait_out(self, turn: Turn, failed: Failed) -> None:
        now = time.monotonic()
        turn.lost_since = turn.lost_since or now
        if now - turn.lost_since >= self._limits.patience_seconds:
            self.lost = failed.error
        else:
            self._again(turn, LOST_PAUSE_SECONDS)

    def _retry(self, turn: Turn, failed: Failed) -> None:
        turn.failures += 1
        turn.lost_since = None
        if turn.failures > self._limits.retries:
            keys = turn.keys or str(turn.part)
            self.failures.append(
                FailedBatch(turn.task().name, keys, failed.error, failed.traceback)
            )
        else:
            doubled = _FIRST_PAUSE_SECONDS * 2 ** min(turn.failures - 1, 16)
            self._again(turn, min(doubled, _LONGEST_PAUSE_SECONDS))

    def _again(self, turn: Turn, seconds: float) -> None:
        self.retries += 1
        heapq.heappush(self._paused, (time.monotonic() + seconds, turn.number))
