"""Keeps the worker processes alive and busy.

The standard library's pools do not fit: one dead worker breaks or hangs them, and they do not say
which task it had.
"""

from __future__ import annotations

import multiprocessing
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait

from ..._errors import KeywiseError
from .schedule import Schedule, Turn
from .worker import Failed, Message, Read, Ready, Setup, work

# A dead worker's pipe stays open if a child of its own has it, so deaths are also looked for.
_LOOK_SECONDS = 1.0
_SECONDS_TO_EXIT = 10
_MAX_KILLED_STARTS = 10
_HOW_TO_START = (
    "define the function at the top level of a file, and call run_parts under "
    '`if __name__ == "__main__":`'
)


class Worker:
    def __init__(self, setup: Setup) -> None:
        # A fork would copy the caller's threads' locks, its connections and the run's own lock.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(setup, theirs), name="keywise-worker")
        with theirs:
            self.process.start()
        self.is_ready = False
        self.turn: Turn | None = None

    def give(self, turn: Turn) -> None:
        self.turn = turn
        # If it has just died, the next look finds that.
        with suppress(ConnectionError):
            self.pipe.send(turn.task())

    def receive(self) -> Message | None:
        """None if it has nothing to say. Raises EOFError if it has died."""
        is_alive = self.process.is_alive()
        if self.pipe.poll():
            message: Message = self.pipe.recv()
            return message
        if not is_alive:
            raise EOFError
        return None

    def end(self, seconds: float) -> int:
        """Its exit code. It is killed unless it ends by itself in that time."""
        self.pipe.close()
        self.process.join(seconds)
        self.process.kill()
        self.process.join()
        return self.process.exitcode or 0


class Pool:
    def __init__(self, setup: Setup, size: int, schedule: Schedule) -> None:
        self._setup = setup
        self._size = size
        self._schedule = schedule
        self._workers: list[Worker] = []
        self._killed_starts = 0

    def run(self, on_change: Callable[[], object]) -> None:
        """Returns or raises only once every worker is dead."""
        try:
            while self._is_busy() or self._schedule.seconds_to_next() is not None:
                self._hand_out()
                wait([worker.pipe for worker in self._workers], self._seconds_to_wait())
                for worker in list(self._workers):
                    self._hear(worker)
                on_change()
            self._end_all(_SECONDS_TO_EXIT)
        finally:
            self._end_all(0)

    def _is_busy(self) -> bool:
        return any(worker.turn for worker in self._workers)

    def _idle(self) -> list[Worker]:
        return [worker for worker in self._workers if worker.is_ready and not worker.turn]

    def _hand_out(self) -> None:
        while len(self._workers) < min(self._size, self._schedule.unfinished):
            self._workers.append(Worker(self._setup))
        for worker in self._idle():
            if turn := self._schedule.take():
                worker.give(turn)

    def _seconds_to_wait(self) -> float:
        seconds = self._schedule.seconds_to_next() if self._idle() else None
        return _LOOK_SECONDS if seconds is None else min(seconds, _LOOK_SECONDS)

    def _hear(self, worker: Worker) -> None:
        try:
            message = worker.receive()
        except (EOFError, OSError):
            return self._bury(worker)
        if isinstance(message, Ready):
            worker.is_ready = True
            self._killed_starts = 0
        elif isinstance(message, Failed) and not worker.is_ready:
            raise KeywiseError(f"a worker cannot start: {message.error}; {_HOW_TO_START}")
        elif isinstance(message, Read) and worker.turn:
            worker.turn.keys = message.keys
        elif message and not isinstance(message, Read) and worker.turn:
            self._schedule.settle(worker.turn, message)
            worker.turn = None

    def _bury(self, worker: Worker) -> None:
        code = worker.end(_LOOK_SECONDS)
        self._workers.remove(worker)
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        if worker.turn:
            self._schedule.settle(worker.turn, Failed(f"its worker {how}"))
        elif not worker.is_ready:
            self._killed_starts += 1
            if code >= 0 or self._killed_starts > _MAX_KILLED_STARTS + self._size:
                raise KeywiseError(f"a worker cannot start: it {how}; {_HOW_TO_START}")

    def _end_all(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for worker in self._workers:
            worker.pipe.close()
        for worker in self._workers:
            worker.end(max(0.0, deadline - time.monotonic()) if worker.is_ready else 0)
        self._workers.clear()
