"""Makes SIGTERM and SIGHUP end a command as Ctrl-C does, so that it can say how far it got."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# Windows has no SIGHUP.
_STOPPING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Signals:
    """Turns the first stopping signal into a KeyboardInterrupt."""

    def __init__(self) -> None:
        self.received: int | None = None

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        # Only the main thread may set handlers, and a signal that `nohup` ignores stays ignored.
        is_main = threading.current_thread() is threading.main_thread()
        taken = [
            number for number in _STOPPING if is_main and signal.getsignal(number) == signal.SIG_DFL
        ]
        for number in taken:
            signal.signal(number, self._interrupt)
        try:
            yield
        finally:
            for number in taken:
                signal.signal(number, signal.SIG_DFL)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        # A supervisor may send both signals at once. The second must not cut the last words short.
        if self.received is None:
            self.received = number
            raise KeyboardInterrupt

    @property
    def exit_status(self) -> int:
        """The status of an interrupted command, as a shell would report it."""
        return 128 + (self.received or signal.SIGINT)
