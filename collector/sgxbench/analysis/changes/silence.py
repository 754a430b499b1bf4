"""Hosts and series that have stopped reporting."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.analysis.changes._outages import Outage, find_outages
from sgxbench.records import History, Run, Series

_FORGOTTEN_AFTER_NIGHTS = 60


def is_overdue(routine: Sequence[Run], now: datetime) -> bool:
    """Whether a host has missed two of its usual visits, and at least two days."""
    times = [run.time for run in routine[-20:] if run.time]
    if len(times) < LEAST_RUNS:
        return False
    usual = timedelta(
        seconds=statistics.median((b - a).total_seconds() for a, b in pairwise(times))
    )
    return now - times[-1] > 2.5 * max(usual, timedelta(days=1))


def silent_series(history: History) -> dict[Series, Run]:
    """Each that is failing or has stopped, with its last good night. In time, it is forgotten."""
    outages = _silent(find_outages(history, Chronicle(history.runs)))
    return {outage.track.series: history.runs[outage.last] for outage in outages}


def _silent(outages: Sequence[Outage]) -> list[Outage]:
    return [o for o in outages if o.back is None and o.nights <= _FORGOTTEN_AFTER_NIGHTS]
