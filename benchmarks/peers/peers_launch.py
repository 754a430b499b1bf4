"""Becomes a peer's program, once this process has the setting, pages and CPUs that ours get.

Usage: peers_launch.py plain|ssbd 4k|huge CPU,CPU PROGRAM [ARGUMENT...]
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Sequence

# From linux/prctl.h. Both choices outlast exec, and new threads inherit them.
PR_SET_THP_DISABLE, PR_GET_THP_DISABLE = 41, 42
PR_GET_SPECULATION_CTRL, PR_SET_SPECULATION_CTRL = 52, 53
PR_SPEC_STORE_BYPASS = 0
PR_SPEC_ENABLE, PR_SPEC_DISABLE, PR_SPEC_FORCE_DISABLE = 2, 4, 8


def launched(command: Sequence[str], setting: str, pages: str, cpus: Sequence[int]) -> list[str]:
    """The command that runs `command` through this script."""
    return [sys.executable, __file__, setting, pages, ",".join(map(str, cpus)), *command]


def _prctl(option: int, second: int = 0, third: int = 0) -> int:
    return int(ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (second, third, 0, 0))))


def main(setting: str, pages: str, cpus: str, *command: str) -> None:
    ssbd, small = setting == "ssbd", pages == "4k"
    wanted = PR_SPEC_DISABLE if ssbd else PR_SPEC_ENABLE
    _prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, wanted)
    state = _prctl(PR_GET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS)
    if state < 0 or bool(state & (PR_SPEC_DISABLE | PR_SPEC_FORCE_DISABLE)) != ssbd:
        sys.exit(f"the kernel does not give the setting {setting}")
    _prctl(PR_SET_THP_DISABLE, small)
    if _prctl(PR_GET_THP_DISABLE) != small:
        sys.exit("the kernel does not let a process choose its page size")
    os.sched_setaffinity(0, map(int, cpus.split(",")))
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]!r}: {error.strerror}")


if __name__ == "__main__":
    main(*sys.argv[1:])
