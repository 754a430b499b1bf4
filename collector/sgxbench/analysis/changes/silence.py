"""Hosts and series that have stopped reporting."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from sgxbench.analysis.changes.detection import LEAST_RUNS, is_routine
from sgxbench.records import History, Run, Series

_MISSED = 3
_FORGOTTEN_AFTER_RUNS = 60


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
    """Each that has missed three of its usual turns in the host's finished runs, with its last."""
    finished = [
        index
        for index, run in enumerate(history.runs)
        if is_routine(run) and run.status in ("complete", "failed")
    ]
    ranks = {index: rank for rank, index in enumerate(finished)}
    silent = {}
    for track in history.tracks:
        own = [ranks[index] for index in track.runs[-20:] if index in ranks]
        if len(own) >= LEAST_RUNS:
            usual = statistics.median(b - a for a, b in pairwise(own))
            if _MISSED * usual <= len(finished) - 1 - own[-1] <= _FORGOTTEN_AFTER_RUNS:
                silent[track.series] = history.runs[finished[own[-1]]]
    return silent
