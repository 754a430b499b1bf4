"""The steps in one series: where they may be, how large each is, and how surprising."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.intp]

_LEAST_NOISE = 1e-6
_OUTLYING = 3.5
"""In standard deviations: beyond this, a run says nothing about its segment's level."""
_NEGLIGIBLE = 0.01
"""Of a step. Where most values repeat, the last digit makes outliers, which cannot explain one."""
_WINSORIZED_AT = 2.5
"""In standard deviations from a segment's median."""
_CANDIDATE_P = 0.3
_AT_BOUNDARIES = 0.75
_CLEARLY_OLD = 9
"""Twice the log-likelihood ratio for the old level, at which a run cannot begin the new."""
_FEW_RUNS, _MANY_RUNS = 12, 128
_LONGEST_SPELL = 7
_FOR_A_FREE_NEIGHBOUR = 4
"""A neighbouring cut was also put where it makes this one look largest."""


@dataclass(frozen=True)
class Step:
    """The difference between the levels before and after a cut."""

    before: float
    size: float
    error: float
    freedom: float
    least: float
    """The size that is tested. Of a side with two runs, only the weaker counts."""
    streak: float
    """The chance that outliers alone, as often as the series has them, make up one side."""

    @property
    def p(self) -> float:
        tail = float(scipy.special.stdtr(self.freedom, -abs(self.least) / self.error))
        return max(2 * tail, self.streak)

    def margin(self, confidence: float = 0.95) -> float:
        return float(scipy.special.stdtrit(self.freedom, (1 + confidence) / 2)) * self.error


class Signal:
    """One value a run. A cut is the index of the first run at a new level."""

    def __init__(self, values: Floats, boundaries: Flags) -> None:
        """`boundaries` marks each run whose environment differs from that of the run before."""
        self.values, self.boundaries = values, boundaries
        # Most of the series' chance of a false alarm is spent where something is known to change.
        known = max(int(boundaries.sum()), 1)
        anywhere = (1 - _AT_BOUNDARIES) / len(values)
        self.prior: Floats = anywhere + boundaries * _AT_BOUNDARIES / known
        self.noise = _rough_noise(values, boundaries)
        self._freedom = self._inflation = 1.0
        self._outlier_share, self._least_noise = 0.0, _LEAST_NOISE
        self._restless, self._farthest = False, math.inf

    def candidates(self) -> list[int]:
        """The cuts that are worth testing against those of the host's other series."""
        cuts = list(self._seeds)
        while True:
            self.fit(fitted := list(cuts))
            for index in range(len(cuts)):
                first, support = self.support(cuts, index)
                if np.isfinite(support).any():
                    prior = np.log(self.prior[first : first + len(support)])
                    cuts[index] = first + int(np.argmax(support + prior))
            if cuts != fitted:
                # A run on the wrong side of a cut was as far from its level as the step is large.
                self._farthest = float(np.abs(self._residuals(cuts)).max())
            p_values = self.chances(cuts)
            if not cuts or max(p_values) <= _CANDIDATE_P:
                return cuts
            del cuts[int(np.argmax(p_values))]

    def chances(self, cuts: Sequence[int]) -> list[float]:
        """Each cut's p-value, with a weighted Bonferroni correction for the places searched."""
        edges = [0, *cuts, len(self.values)]
        free = [False, *(not self.boundaries[cut] for cut in cuts), False]
        p_values = []
        for index, cut in enumerate(cuts):
            start, end = edges[index], edges[index + 2]
            searches = _FOR_A_FREE_NEIGHBOUR ** (free[index] + free[index + 2]) / self.prior[cut]
            allowed = self._allowed(start, np.array([cut]), end)[0]
            allowed &= self._log_likelihood_ratios(start, cut, end)[cut - start] < _CLEARLY_OLD
            step = self.step(start, cut, end)
            if self._restless and self.boundaries[cut]:
                # A short level may be a spell, so it is tested against heavier tails.
                freedom = max(min(cut - start, end - cut) / 2, 2)
                step = replace(step, freedom=min(step.freedom, freedom))
            p_values.append(step.p * searches if allowed else math.inf)
        return p_values

    def fit(self, cuts: Sequence[int]) -> Floats:
        """Measures the noise around the levels that these cuts give, and returns the residuals."""
        residuals = self._residuals(cuts)
        kept = residuals[np.abs(residuals) <= _OUTLYING * self.noise]
        # One outlier among a handful of runs does not show that outliers are common.
        self._outlier_share = (len(residuals) - len(kept)) / max(len(residuals), _FEW_RUNS)
        self._farthest = float(np.abs(residuals).max())
        self._freedom = max(len(kept) - len(cuts) - 1, 1)
        self.noise = max(math.sqrt(float(kept @ kept) / self._freedom), self._least_noise)
        self._inflation = math.sqrt(_variance_inflation(kept, self._freedom))
        return np.where(np.abs(residuals) <= _OUTLYING * self.noise, residuals, 0)

    def _residuals(self, cuts: Sequence[int]) -> Floats:
        segments = [self.values[a:b] for a, b in pairwise([0, *cuts, len(self.values)])]
        return np.concatenate([each - self._level(each) for each in segments])

    def step(self, start: int, cut: int, end: int) -> Step:
        """From the runs start..cut to the runs cut..end. Call `fit` first."""
        return self._between(slice(start, cut), slice(cut, end))

    def _between(self, old_runs: slice, new_runs: slice) -> Step:
        old, new = self.values[old_runs], self.values[new_runs]
        before, after = self._level(old), self._level(new)
        # Two runs cannot outvote each other, so the one that shows less of a change is tested.
        weak_after = float(np.median([*new, before])) if len(new) == 2 else after
        weak_before = float(np.median([*old, weak_after])) if len(old) == 2 else before
        before = weak_before if self._is_odd_pair(old) else before
        after = weak_after if self._is_odd_pair(new) else after
        counts = (self._inliers(old), self._inliers(new))
        error = self.noise * self._inflation * math.sqrt(1 / counts[0] + 1 / counts[1])
        could_be_outliers = self._farthest >= _NEGLIGIBLE * abs(after - before)
        streak = self._outlier_share ** min(counts) if could_be_outliers else 0
        return Step(before, after - before, error, self._freedom, weak_after - weak_before, streak)

    def at_level(self, start: int, end: int) -> Flags:
        """Which of a segment's runs are no outliers."""
        segment = self.values[start:end]
        return np.abs(segment - self._level(segment)) <= _OUTLYING * self.noise

    def support(self, cuts: Sequence[int], index: int) -> tuple[int, Floats]:
        """The first place to which a cut could move, and the log-likelihood of each from there."""
        start, cut, end = [0, *cuts, len(self.values)][index : index + 3]
        ratios = self._log_likelihood_ratios(start, cut, end)
        allowed = self._allowed(start, np.arange(start + 1, end), end) & (ratios[1:] < _CLEARLY_OLD)
        likelihood = np.where(allowed, np.cumsum(ratios)[:-1] / 2, -np.inf)
        return start + 1, likelihood - likelihood.max() if allowed.any() else likelihood

    def _excursions(self) -> Floats:
        """From each environment's running median, which follows a step that lasts. In sigmas."""
        periods = np.split(self.values, np.flatnonzero(self.boundaries))
        medians = [
            scipy.ndimage.median_filter(v, size=2 * min(_LONGEST_SPELL, len(v) - 1) + 1)
            for v in periods
        ]
        excursions: Floats = (self.values - np.concatenate(medians)) / self.noise
        return excursions

    def _less(self, luck: Floats, cuts: Sequence[int]) -> Signal:
        """The same series without some of its noise."""
        return Signal(self.values - luck, self.boundaries)

    def _log_likelihood_ratios(self, start: int, cut: int, end: int) -> Floats:
        """For each run, twice that of the old level to the new."""
        before, after = self._level(self.values[start:cut]), self._level(self.values[cut:end])
        window = self.values[start:end]
        old, new = (((window - level) / self.noise) ** 2 for level in (before, after))
        # An outlier has a say only between the levels, or beside one as the step's size goes.
        way = (window - before) / ((after - before) or _LEAST_NOISE)
        heard = (np.minimum(old, new) <= _OUTLYING**2) | ((way > -0.5) & (way < 1.25))
        return np.where(heard, new - old, 0)

    def _is_odd_pair(self, side: Floats) -> bool:
        return len(side) == 2 and abs(side[0] - side[1]) > _OUTLYING * math.sqrt(2) * self.noise

    def _allowed(self, start: int, cuts: Indexes, end: int) -> Flags:
        """A level needs three runs, or two if a change of environment begins it."""
        first_level = (start == 0) & self.boundaries[cuts]
        before = 3 - (self.boundaries[start] | first_level)
        allowed: Flags = (cuts - start >= before) & (end - cuts >= 3 - self.boundaries[cuts])
        return allowed

    def _inliers(self, segment: Floats) -> int:
        near = np.abs(segment - _median(segment)) <= _OUTLYING * self.noise
        return max(int(near.sum()), 1)

    def _level(self, segment: Floats) -> float:
        """The winsorized mean of the runs that are no outliers."""
        centre = _median(segment)
        offsets = segment - centre
        offsets = offsets[np.abs(offsets) <= _OUTLYING * self.noise]
        limit = _WINSORIZED_AT * self.noise
        return centre + (float(offsets.clip(-limit, limit).mean()) if len(offsets) else 0)

    def _without_outliers(self) -> Floats:
        """A Hampel filter."""
        local: Floats = scipy.ndimage.median_filter(self.values, size=5, mode="mirror")
        # A mirrored window would let the runs before a new environment outvote those in it.
        for cut in np.flatnonzero(self.boundaries[:-1]):
            pair = self.values[cut : cut + 2]
            if abs(pair[0] - pair[1]) <= _OUTLYING * self.noise:
                local[cut : cut + 2] = pair.mean()
        if len(self.boundaries) > 2 and self.boundaries[2]:
            local[:2] = self.values[:2]
        return np.where(np.abs(self.values - local) > _OUTLYING * self.noise, local, self.values)

    @cached_property
    def _seeds(self) -> list[int]:
        """Seeded binary segmentation (Kovács et al.), which also sees a step that is undone."""
        # Two runs either side of a boundary are a window too.
        known = np.flatnonzero(self.boundaries[2:-1]) + 2
        starts, cuts, ends = (
            np.concatenate([column, known + offset])
            for column, offset in zip(_splits(len(self.values)), (-2, 0, 2), strict=True)
        )
        sums = np.append(0, np.cumsum(self._without_outliers() - self.values[0])) / self.noise
        squared = _contrasts(sums, starts, cuts, ends)
        # Near the score at which the corrected p-value reaches that of a candidate.
        scores = squared + 2 * np.log(self.prior / _CANDIDATE_P)[cuts] + 2
        live = np.flatnonzero((scores > 0) & (squared > 2))
        found = []
        while len(live):
            cut = int(cuts[live[np.argmax(scores[live])]])
            found.append(cut)
            live = live[(ends[live] <= cut) | (starts[live] >= cut)]
        found.sort()
        # Over years, chance gives dozens, and `candidates` takes long to be rid of each.
        while found and len(self.values) > _MANY_RUNS:
            edges = np.array([0, *found, len(self.values)])
            squared = _contrasts(sums, edges[:-2], edges[1:-1], edges[2:])
            scores = squared + 2 * np.log(self.prior[found] * _CANDIDATE_P) + 4
            if scores.min() > 0:
                break
            del found[int(np.argmin(scores))]
        return found


def _contrasts(sums: Floats, starts: Indexes, cuts: Indexes, ends: Indexes) -> Floats:
    """The squared z score of each cut in its window, from running sums in units of the noise."""
    before, after, middle = cuts - starts, ends - cuts, sums.take(cuts, -1)
    gap = (sums.take(ends, -1) - middle) / after - (middle - sums.take(starts, -1)) / before
    return np.asarray(gap**2 * (before * after / (before + after)))


def _variance_inflation(residuals: Floats, freedom: float) -> float:
    """Of a mean of AR(1) noise, if the lag-1 autocorrelation is significant."""
    squares = max(float(residuals @ residuals), freedom * _LEAST_NOISE**2)
    autocorrelation = min(float(residuals[1:] @ residuals[:-1]) / squares, 0.9)
    if autocorrelation <= 2 / math.sqrt(freedom):
        return 1
    return (1 + autocorrelation) / (1 - autocorrelation)


def _median(values: Floats) -> float:
    # Several times faster than np.median on the short arrays that make up most of the work.
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _rough_noise(values: Floats, boundaries: Flags) -> float:
    """From the median absolute successive difference: most hold no step and no outlier."""
    gaps = np.abs(np.diff(values))
    if 2 * boundaries.sum() < len(gaps):
        gaps = gaps[~boundaries[1:]]
    # A counter or a coarse clock can repeat most of its values, and still be noisy.
    spread = max(_median(gaps) / 0.954, float(np.quantile(gaps, 0.75, method="lower")) / 1.627)
    return max(spread if len(gaps) >= _FEW_RUNS else _median(gaps) / 0.954, _LEAST_NOISE)


@lru_cache(maxsize=64)
def _splits(count: int) -> tuple[Indexes, Indexes, Indexes]:
    """Every way to cut each of a set of overlapping windows, whose lengths halve down to 4."""
    windows = []
    length = float(count)
    while length >= 4:
        for start in np.linspace(0, count - length, 2 * math.ceil(count / length) - 1):
            windows.append((int(start), min(count, math.ceil(start + length))))
        length /= 2
    cuts = [np.arange(start + 2, end - 1) for start, end in windows]
    sizes = [len(each) for each in cuts]
    starts, ends = (np.repeat(column, sizes) for column in zip(*windows, strict=True))
    return starts, np.concatenate(cuts), ends
