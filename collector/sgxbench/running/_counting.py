"""Hardware counters of a command, by perf_event_open(2).

suites/harness/linux/counters.cpp counts the same events in a kernel, and gives the same reasons.
A server that was running already is not counted, nor a process once it runs a set-user-ID program.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct

_HARDWARE, _SOFTWARE, _HW_CACHE = 0, 1, 3
_DTLB, _READ, _MISS = 3, 0, 1
EVENTS = {
    "core_cycles": (_HARDWARE, 0),
    "instructions": (_HARDWARE, 1),
    "cache_misses": (_HARDWARE, 3),
    "tlb_misses": (_HW_CACHE, _DTLB | _READ << 8 | _MISS << 16),
}
"""Each metric's `type` and `config`, as in linux/perf_event.h."""

# Linux may leave out of an event's enabled time the stretch in which it waited for a counter until
# its process ended, so a part looks like the whole. The task's clock needs no counter, and tells.
# Before Linux 6.2 it is switched at slightly other instants than hardware events are.
_TASK_CLOCK = (_SOFTWARE, 1)
_LEAST_SHARE = 0.99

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
        self._clock: int | None = None
        self._files: dict[str, int] = {}
        self._gaps: dict[str, str] = {}

    def __enter__(self) -> ChildCounters:
        self._gaps = {}
        host = os.uname()
        if (host.sysname, host.machine) != ("Linux", "x86_64"):
            self._gaps = dict.fromkeys(EVENTS, "counters are read only on x86-64 Linux")
            return self
        if (clock := _open(*_TASK_CLOCK)) < 0:
            self._gaps = dict.fromkeys(EVENTS, _why_refused(ctypes.get_errno()))
            return self
        self._clock = clock
        for name, event in EVENTS.items():
            if (file := _open(*event)) < 0:
                self._gaps[name] = _why_refused(ctypes.get_errno())
            else:
                self._files[name] = file
        return self

    def __exit__(self, *exception: object) -> None:
        while self._files:
            os.close(self._files.popitem()[1])
        if self._clock is not None:
            os.close(self._clock)
            self._clock = None

    def read(self) -> tuple[dict[str, float], str]:
        """The metrics and the proof. Call it within the `with`, once the command is reaped."""
        if self._clock is None:
            assert len(self._gaps) == len(EVENTS), "the counters are closed"
            return {}, _proof(self._gaps)
        *_, whole = _read(self._clock)
        metrics, gaps = {}, dict(self._gaps)
        for name, file in self._files.items():
            count, enabled, running = _read(file)
            if enabled == 0:
                gaps[name] = "the counter never started"
            elif running < max(enabled, _LEAST_SHARE * whole):
                gaps[name] = (
                    "the counter was off for some of the time: stop other profilers, turn off "
                    "kernel.nmi_watchdog, and on a hybrid CPU keep to the performance cores"
                )
            elif count == 0 and name in ("core_cycles", "instructions"):
                gaps[name] = (
                    "the counter ran and saw nothing: in a virtual machine, check the virtual PMU"
                )
            else:
                metrics[name] = float(count)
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


def _read(file: int) -> tuple[int, ...]:
    """The count, and the nanoseconds for which the event was enabled and was running."""
    return _READING.unpack(os.read(file, _READING.size))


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
