"""A server on loopback, for the length of a `with`."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from server_programs import Launch

from sgxbench.running.process import NoResultError

NOBODY = 65534
_POLL_SECONDS = 0.005


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def started_processes() -> list[int]:
    """The live processes that this script started, and theirs: the rest of the group it leads."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, group = entry.read_bytes().rpartition(b")")[2].split()[:3]
            if int(group) == os.getpid() != int(entry.parent.name) and state != b"Z":
                found.append(int(entry.parent.name))
    return found


@contextmanager
def serving(launch: Launch, folder: Path, log: Path, port: int, user: int | None) -> Iterator[None]:
    """Waits until it is ready. The collector's timeout ends a server that never is."""
    with (
        log.open("ab") as output,
        subprocess.Popen(
            launch.command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            user=user,
            group=user,
            extra_groups=None if user is None else [],
        ) as server,
    ):

        def logged() -> str:
            return log.read_text(errors="replace")

        def require_alive() -> None:
            if server.poll() is not None:
                raise NoResultError("failed", f"the server ended: {logged().strip()[-300:]}")

        try:
            while not _listens(port) or logged().count(launch.child_started) < launch.processes - 1:
                require_alive()
                time.sleep(_POLL_SECONDS)
            yield
            require_alive()
        finally:
            while left := started_processes():
                for process in left:
                    with suppress(ProcessLookupError):
                        os.kill(process, signal.SIGKILL)
                time.sleep(_POLL_SECONDS)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
