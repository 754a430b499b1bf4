"""When a series was back at the level from which a change took it."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sgxbench.analysis.changes._drifts import Drift
from sgxbench.analysis.changes.steps import Signal

_MOST_LEFT, _NEGLIGIBLE = 0.33, 0.05
"""Shares of a change. What is left of it, between these two, counts if it is significant."""
_LAST_RUNS = 3
"""A step this near to the end of a drift counts as coming after it."""


class Course:
    """The fitted levels and drifts of one series. Its places are the series' own runs."""

    def __init__(self, signal: Signal, cuts: Sequence[int], drifts: Sequence[Drift]) -> None:
        self._signal, self._cuts, self._drifts = signal, cuts, drifts
        self._segments = [slice(*each) for each in pairwise([0, *cuts, len(signal.values)])]
        self._levels = [signal._level(signal.values[each]) for each in self._segments]

    def end_of_step(self, cut: int) -> int | None:
        """Net of any drift that was under way."""
        old = bisect_right(self._cuts, cut) - 1
        return self._end(old, cut, self._levels[old + 1] - self._levels[old], None)

    def end_of_drift(self, drift: Drift) -> int | None:
        if drift.last == len(self._signal.values) - 1:
            return None
        since = drift.last - _LAST_RUNS
        return self._end(bisect_right(self._cuts, since), since, drift.total.size, drift)

    def _end(self, old: int, since: int, size: float, own: Drift | None) -> int | None:
        """The first run after `since` at which later steps and drifts have undone this size."""
        if not size:
            return None
        drifts = [d for d in self._drifts if d.first >= since - 1 and d.total.size * size < 0]
        places = np.arange(len(self._signal.values))
        undone = np.full(len(places), own.total.size if own else 0.0)
        for drift in drifts:
            undone += np.interp(places, [drift.first, drift.last], [0, drift.total.size])
        for new in range(old, len(self._segments)):
            runs = places[max(self._segments[new].start, since + 1) : self._segments[new].stop]
            left = (self._levels[new] - self._levels[old] + undone[runs]) / size
            if not len(runs) or left.min() > _MOST_LEFT:
                continue
            parts = [self._signal._between(self._segments[old], self._segments[new])]
            parts += [d.total for d in (own, *drifts) if d and d.first < runs[-1]]
            margin = math.hypot(*(part.margin(0.995) for part in parts)) / abs(size)
            if left.min() <= max(margin, _NEGLIGIBLE):
                return int(runs[np.argmax(left <= max(left.min(), 0))])
        return None
