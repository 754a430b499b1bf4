"""Whether a host has stopped reporting, however few nights it had.

Four nights are a habit. With fewer, the host may be a reviewer's laptop, or a file that was
imported once, so two of these three signs must show that it was meant to go on:

- `sgxbench` measured its runs, which came from no table or other tool;
- they kept a timetable: whole days apart, as a scheduler starts them;
- the lab went on without it: a host that keeps a timetable ran after this one was due.
"""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.records import Run

_DAY = timedelta(days=1)
_LATE_START = timedelta(hours=2)
"""A scheduled job may wait in a queue, and a local clock changes twice a year."""


def is_from_a_file(run: Run) -> bool:
    """Whether it came from a table or another tool. Our own export keeps a run as it was."""
    return run.source == "imported" or run.steering.format is not None


def keeps_a_timetable(nights: Sequence[Run]) -> bool:
    """One gap will do, since a first run is often started by hand."""
    gaps = (b - a + _LATE_START for a, b in pairwise(_times(nights)))
    return len(nights) >= LEAST_RUNS or any(g >= _DAY and g % _DAY <= 2 * _LATE_START for g in gaps)


def is_overdue(routine: Sequence[Run], now: datetime, lab_ran: datetime | None = None) -> bool:
    """Whether a host has missed two of its usual visits, and at least two days.

    `lab_ran` is the newest night of any host that keeps a timetable.
    """
    times = _times(routine)
    usual = statistics.median([(b - a) / _DAY for a, b in pairwise(times)] or [1])
    patience = 2.5 * max(usual, 1) * _DAY
    if not times or now - times[-1] <= patience:
        return False
    own = not is_from_a_file(routine[-1])
    left_behind = lab_ran is not None and lab_ran - times[-1] > patience
    return len(routine) >= LEAST_RUNS or own + keeps_a_timetable(routine) + left_behind >= 2


def _times(nights: Sequence[Run]) -> list[datetime]:
    return [run.time for run in nights[-20:] if run.time]
