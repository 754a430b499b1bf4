"""Hardware counters of a command, by perf_event_open(2).

suites/harness/linux/counters.cpp counts the same events in a kernel, and gives the same reasons.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct

_HARDWARE, _HW_CACHE = 0, 3
_DTLB, _READ, _MISS = 3, 0, 1
EVENTS = {
    "cycles": (_HARDWARE, 0),
    "instructions": (_HARDWARE, 1),
    "cache_misses": (_HARDWARE, 3),
    "tlb_misses": (_HW_CACHE, _DTLB | _READ << 8 | _MISS << 16),
}
"""Each metric's `type` and `config`, as in linux/perf_event.h."""

_PERF_EVENT_OPEN = 298
_CLOSE_ON_EXEC = 8
# The first version of perf_event_attr: type, size, config, read_format and the flags.
_ATTRIBUTES = struct.Struct("=IIQ16xQQ16x")
_TIME_ENABLED, _TIME_RUNNING = 1, 2
_DISABLED, _INHERIT, _EXCLUDE_KERNEL, _EXCLUDE_HV, _ENABLE_ON_EXEC = 1, 2, 1 << 5, 1 << 6, 1 << 12
_READING = struct.Struct("=QQQ")

_NO_SUCH_EVENT = (errno.ENOENT, errno.ENODEV, errno.EOPNOTSUPP, errno.EINVAL)
_PARANOID = "/proc/sys/kernel/perf_event_paranoid"


class ChildCounters:
    """Counts, in user space, the one command that this thread starts within the `with`.

    The events stay off in this process. The command inherits them, its exec turns them on, and
    its descendants inherit them running.
    """

    def __init__(self) -> None:
        self._files: dict[str, int] = {}
        self._gaps: dict[str, str] = {}

    def __enter__(self) -> ChildCounters:
        self._gaps = {}
        host = os.uname()
        if (host.sysname, host.machine) != ("Linux", "x86_64"):
            self._gaps = dict.fromkeys(EVENTS, "counters are read only on x86-64 Linux")
            return self
        for name, event in EVENTS.items():
            if (file := _open(*event)) < 0:
                self._gaps[name] = _why_refused(ctypes.get_errno())
            else:
                self._files[name] = file
        return self

    def __exit__(self, *exception: object) -> None:
        while self._files:
            os.close(self._files.popitem()[1])

    def read(self) -> tuple[dict[str, float], str]:
        """The metrics and the proof. Call it within the `with`, once the command is reaped."""
        metrics, gaps = {}, dict(self._gaps)
        for name, file in self._files.items():
            count, enabled, running = _READING.unpack(os.read(file, _READING.size))
            if enabled == 0:
                gaps[name] = "the counter never started"
            elif running < enabled:
                gaps[name] = (
                    "the counter was off for some of the time: stop other profilers, turn off "
                    "kernel.nmi_watchdog, and on a hybrid CPU keep to the performance cores"
                )
            else:
                metrics[name] = float(count)
        if not metrics and not gaps:
            raise ValueError("the counters are closed: read them within the `with`")
        return metrics, _proof(gaps)


def _open(kind: int, config: int) -> int:
    flags = _DISABLED | _INHERIT | _EXCLUDE_KERNEL | _EXCLUDE_HV | _ENABLE_ON_EXEC
    attributes = ctypes.create_string_buffer(
        _ATTRIBUTES.pack(kind, _ATTRIBUTES.size, config, _TIME_ENABLED | _TIME_RUNNING, flags)
    )
    this_thread, any_cpu, no_group = 0, -1, -1
    rest = map(ctypes.c_long, (this_thread, any_cpu, no_group, _CLOSE_ON_EXEC))
    libc = ctypes.CDLL(None, use_errno=True)
    return int(libc.syscall(ctypes.c_long(_PERF_EVENT_OPEN), attributes, *rest))


def _why_refused(error: int) -> str:
    if error in _NO_SUCH_EVENT:
        return "this CPU offers no such counter: in a virtual machine, turn on the virtual PMU"
    if error == errno.EACCES and (level := _paranoia()) > 2:
        return f"kernel.perf_event_paranoid is {level}: set it to 2 with sysctl"
    if error in (errno.EACCES, errno.EPERM):
        return (
            "a seccomp filter or a security module forbids perf_event_open: "
            "give a container --cap-add PERFMON, or run outside it"
        )
    if error == errno.ENOSYS:
        return (
            "there is no perf_event_open here: "
            "run outside the sandbox, on a kernel with CONFIG_PERF_EVENTS"
        )
    if error == errno.EMFILE:
        return "the counters need more open files than are allowed: raise ulimit -n"
    return f"perf_event_open failed: {os.strerror(error)}"


def _paranoia() -> int:
    try:
        with open(_PARANOID, "rb") as setting:  # noqa: PTH123 - pathlib is slow to import
            return int(setting.read())
    except (OSError, ValueError):
        return 0


def _proof(gaps: dict[str, str]) -> str:
    names_by_reason: dict[str, list[str]] = {}
    for name in EVENTS:
        if name in gaps:
            names_by_reason.setdefault(gaps[name], []).append(name)
    parts = [
        reason if len(names) == len(EVENTS) else f"{', '.join(names)} ({reason})"
        for reason, names in names_by_reason.items()
    ]
    return f"skipped: {'; '.join(parts)}" if parts else "counted"
