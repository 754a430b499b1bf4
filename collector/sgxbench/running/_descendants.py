"""Ends all that a process started, even what left its process group."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36  # From linux/prctl.h.


def adopt_orphans() -> None:
    """Keeps a daemon among this process's descendants, where init would else adopt it."""
    from ctypes import CDLL, c_ulong

    CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(c_ulong, (1, 0, 0, 0)))


def kill_descendants(root: int) -> None:
    """Returns once they are dead. One of another user, as under sudo, cannot be killed."""
    while sum(map(_killed, _living_descendants(root))):
        time.sleep(0.002)


def _killed(process: int) -> bool:
    try:
        os.kill(process, signal.SIGKILL)
    except PermissionError:
        return False
    except ProcessLookupError:
        pass  # It may have left a child.
    return True


def _living_descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    dead = set()
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent, *rest = (entry / "stat").read_bytes().rpartition(b")")[2].split()
            children.setdefault(int(parent), []).append(int(entry.name))
            # A process whose first thread has ended is a zombie, while its others run on.
            if state == b"Z" and rest[15] == b"1":
                dead.add(int(entry.name))
    found = children.pop(root, [])
    for process in found:
        found += children.pop(process, [])
    return [process for process in found if process not in dead]
