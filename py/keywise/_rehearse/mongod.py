"""A private mongod on loopback, for a rehearsal that was given no scratch server."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._errors import KeywiseError

_PREFIX = "keywise-scratch-"
_START_SECONDS = 60
_HOW_TO_GET_ONE = (
    "give --scratch the URI of a server that production does not use, or put mongod on PATH: "
    "`conda install -c conda-forge mongodb`, or https://www.mongodb.com/try/download/community"
)
_KEEPER = """
import shutil, signal, subprocess, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
folder, *command = sys.argv[1:]
try:
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    sys.stdin.read()
    server.kill()
    server.wait()
finally:
    shutil.rmtree(folder, ignore_errors=True)
"""
"""It stops the server and removes the copy when its input closes, as it does even after a kill."""


@contextmanager
def private_mongod() -> Iterator[str]:
    """The URI of a new server, whose data only this user's processes can read from the disk."""
    program = shutil.which("mongod")
    if program is None:
        reason = "a rehearsal needs a scratch server, and there is no mongod on PATH"
        raise KeywiseError(reason, "no_scratch", _HOW_TO_GET_ONE)
    _remove_abandoned_folders()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    command = [program, "--bind_ip", "127.0.0.1", "--port", str(port), "--dbpath", str(folder)]
    command += ["--logpath", str(folder / "mongod.log"), "--wiredTigerCacheSizeGB", "1"]
    if os.name == "posix":
        command.append("--nounixsocket")
    keeper = [sys.executable, "-I", "-c", _KEEPER, str(folder), *command]
    # In a session of its own it outlives a signal to our whole group, and can clean up.
    with subprocess.Popen(keeper, stdin=subprocess.PIPE, start_new_session=True):
        _wait_until_listening(port, folder)
        yield f"mongodb://127.0.0.1:{port}/?directConnection=true"


def _wait_until_listening(port: int, folder: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    log = folder / "mongod.log"
    while time.monotonic() < deadline and folder.exists():
        said = log.read_text(errors="replace") if log.exists() else ""
        # Its own log says so, since another process may have taken the port.
        if "Waiting for connections" in said:
            return
        if "Shutting down" in said or "aborting" in said:
            break
        time.sleep(0.05)
    raise KeywiseError(
        f"the private mongod did not start on port {port}", "no_scratch", _HOW_TO_GET_ONE
    )


def _remove_abandoned_folders() -> None:
    """A folder outlives its keeper only if both were killed, or the machine went down."""
    if sys.platform == "win32":
        return
    import fcntl

    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        # A running server holds a lock on this file, which has its process id once it has started.
        lock = folder / "mongod.lock"
        with suppress(OSError), lock.open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if file.read().strip() and folder.lstat().st_uid == os.getuid():
                shutil.rmtree(folder)
