"""The drifts in one series, its steps net of them, and when each was undone."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sgxbench.analysis.changes._segmented import Term, columns, least_noise
from sgxbench.analysis.changes.steps import _OUTLYING, Flags, Floats, Signal, Step

_FOR_THE_SHAPE = 6
"""A step's p-value in a drift is multiplied by this, since the drift's shape was chosen too.

Away from a boundary, where the two were chosen to suit each other, it is multiplied twice.
"""
_MOST_LEFT, _NEGLIGIBLE = 0.33, 0.05
"""Shares of a change. What is left of it, between these two, counts if it is significant."""
_LAST_RUNS = 3
"""A step this near to the end of a drift counts as coming after it."""


@dataclass(frozen=True)
class Drift:
    """Adjoining ramps that lead the same way, from one run of a series to another."""

    first: int
    last: int
    total: Step


class DriftingSignal(Signal):
    """Its `values` are net of its ramps, whose sizes `fit` estimates jointly with the levels."""

    def __init__(
        self,
        measured: Floats,
        boundaries: Flags,
        days: Floats,
        ramps: Sequence[Term],
        cuts: Sequence[int],
    ) -> None:
        """The ramps ascend, and do not overlap."""
        self.days, self.ramps, self._shapes = days, ramps, columns(days, ramps)
        self._with_trend = measured
        rough = Signal(measured, boundaries)
        self._estimate(cuts, rough._without_outliers() == measured)
        super().__init__(self.values, boundaries)
        self._least_noise = least_noise(self._trend, ramps)
        self.noise = max(self.noise, self._least_noise)
        for ramp in ramps:
            inside = slice(ramp.first + 1, ramp.last + 1)
            self.prior[inside] /= _FOR_THE_SHAPE ** (2 - boundaries[inside])

    def fit(self, cuts: Sequence[int]) -> Floats:
        segments = pairwise([0, *cuts, len(self.values)])
        # An outlier is far from its neighbours too. A run that the model misses is not.
        near = np.abs(self.values - self._without_outliers()) <= _OUTLYING * self.noise
        self._estimate(cuts, near | np.concatenate([self.at_level(*each) for each in segments]))
        return super().fit(cuts)

    def drift(self, first: int, last: int, cuts: Sequence[int]) -> Drift:
        """The trend from one run to another, without the steps in between."""
        start = max((cut for cut in cuts if cut <= first), default=0)
        end = min((cut for cut in cuts if cut > first), default=len(self.values))
        before = self._level(self.values[start:end]) + float(self._trend[first])
        size = float(self._trend[last] - self._trend[first])
        error = self._error_of(self._shapes[last] - self._shapes[first])
        return Drift(first, last, Step(before, size, error, self._freedom, size, 0))

    def gross_step(self, start: int, cut: int, end: int) -> float:
        """The size of a step together with the trend around it."""
        trend = self._trend[cut:end].mean() - self._trend[start:cut].mean()
        return self.step(start, cut, end).size + float(trend)

    def drifts(self, cuts: Sequence[int]) -> list[Drift]:
        spans: list[Term] = []
        for index, ramp in enumerate(self.ramps):
            # A drift that pauses for less time than it has run is still the same one.
            near = spans and 2 * (ramp.first - spans[-1].last) <= ramp.last - spans[-1].first
            if near and self._sizes[index] * self._sizes[index - 1] > 0:
                spans[-1] = Term(spans[-1].first, ramp.last)
            else:
                spans.append(ramp)
        return [self.drift(*span, cuts) for span in spans]

    def _less(self, luck: Floats, cuts: Sequence[int]) -> Signal:
        return DriftingSignal(self._with_trend - luck, self.boundaries, self.days, self.ramps, cuts)

    def _between(self, old_runs: slice, new_runs: slice) -> Step:
        step = super()._between(old_runs, new_runs)
        lever = self._shapes[new_runs].mean(axis=0) - self._shapes[old_runs].mean(axis=0)
        error = math.hypot(step.error, self._error_of(lever))
        return replace(step, before=step.before + float(self._trend[new_runs.start]), error=error)

    def _error_of(self, weights: Floats) -> float:
        """The standard error of this combination of the ramps' sizes."""
        spread = math.sqrt(max(float(weights @ self._covariance @ weights), 1e-18))
        return self.noise * self._inflation * spread

    def _estimate(self, cuts: Sequence[int], inliers: Flags) -> None:
        """Least squares within the segments (the fixed-effects estimator)."""
        starts, weights = np.array([0, *cuts]), inliers.astype(float)[:, None]
        table = np.column_stack([self._with_trend, self._shapes])
        counts = np.maximum(np.add.reduceat(weights, starts), 1)
        means = np.add.reduceat(table * weights, starts) / counts
        centred = (table - np.repeat(means, np.diff([*starts, len(table)]), axis=0)) * weights
        products = centred.T @ centred
        self._covariance = np.linalg.inv(products[1:, 1:] + 1e-9 * np.eye(len(self.ramps)))
        self._sizes = self._covariance @ products[1:, 0]
        self._trend = self._shapes @ self._sizes
        self.values = self._with_trend - self._trend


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
