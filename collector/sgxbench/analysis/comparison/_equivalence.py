"""Whether B is worse than A by more than a tolerance, for many series at once.

`safe` is a non-inferiority test. The whole is safe only if every series is, which makes it an
intersection-union test that needs no correction. `unsafe` is Holm's weighted procedure.

A sequential test looks after each round of two runs a side, at the levels of Lan and DeMets
(1983): a spending function says how much of the error rate may be gone by each look. Ours is a
log-logistic curve of the rounds, so a sweep needs no last round fixed beforehand. Each level is
applied to a t statistic as its nominal level (Pocock, 1977). It follows from the count of runs
alone, so stored runs give the same verdict again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import scipy
from numpy.typing import NDArray

from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison._forecast import ErrorLevel, Forecast, forecast
from sgxbench.analysis.comparison.differences import Differences, t_quantile
from sgxbench.analysis.statistics import CONFIDENCE

ERROR_RATE = (1 - CONFIDENCE) / 2
_ROUNDING = 1e-12
_RUNS_TO_SEE_NOISE = 2
RUNS_A_ROUND = 2
# Nominal levels overspend a little where the noise is estimated from few runs, hence not 5%.
_WRONG_SAFE = 0.044
_WRONG_UNSAFE = 0.05
# The round by which half is spent, and how steeply.
_SAFE_CURVE, _UNSAFE_CURVE = (5, 5), (2, 2)
_CELL = 0.04
_REACH = 7


@dataclass(frozen=True)
class _Test:
    """Each part is worked out when it is first asked for."""

    found: Differences
    higher: Flags
    counts: Flags
    tolerance: float
    headline: Flags
    """These share half of the error rate for `unsafe`, however many the others are."""
    is_sequential: bool = False

    @cached_property
    def known(self) -> Flags:
        return self.counts & ~np.isnan(self.found.error + self.found.size)

    @cached_property
    def limit(self) -> Floats:
        with np.errstate(divide="ignore"):
            fall, rise = -np.log1p(-min(self.tolerance, 1)), np.log1p(self.tolerance)
        linear = self.tolerance * abs(self.found.before)
        return np.where(self.found.linear, linear, np.where(self.higher, fall, rise)) + _ROUNDING

    @cached_property
    def harm(self) -> Floats:
        return np.where(self.known, np.where(self.higher, -1, 1) * self.found.size, np.nan)

    @property
    def excess(self) -> Floats:
        return self.harm - self.limit

    @cached_property
    def within(self) -> Flags:
        quantile = t_quantile(self.found.freedom, 1 - self._level(safe_level, self._runs))
        return np.asarray(self.excess + quantile * self.found.error <= 0)

    @cached_property
    def harm_left_out(self) -> Flags:
        worst = np.where(self.higher, -self.found.aside[0], self.found.aside[1])
        return np.asarray(worst > self.limit)

    @property
    def doubted(self) -> Flags:
        return self.within & self.harm_left_out

    @property
    def safe(self) -> Flags:
        return self.within & ~self.harm_left_out

    @cached_property
    def unsafe(self) -> Flags:
        with np.errstate(divide="ignore", invalid="ignore"):
            p = scipy.special.stdtr(np.fmax(self.found.freedom, 1), -self.excess / self.found.error)
            scaled = p / self._level(unsafe_level, self._runs) / self._weights
        scaled[~self.known] = np.inf
        order = np.argsort(scaled)[: self.known.sum()]
        remaining = self._weights[order][::-1].cumsum()[::-1]
        rejected = np.zeros(len(scaled), dtype=bool)
        rejected[order] = np.logical_and.accumulate(scaled[order] * remaining <= 1)
        return rejected

    @cached_property
    def outlook(self) -> Callable[[bool], Forecast]:
        """By whether A gets further runs too, or only B."""
        safe, unsafe = partial(self._level, safe_level), partial(self._level, unsafe_level)
        levels = safe, lambda runs: unsafe(runs) * self._weights[:, None]
        return cache(partial(forecast, self.found, self.harm, self.limit, levels))

    @property
    def more_runs(self) -> Floats:
        more = np.where(self.known, self.outlook(True).by_series(), _RUNS_TO_SEE_NOISE)
        return np.where(self.counts & ~self.within & ~self.unsafe, more, np.nan)

    @cached_property
    def _weights(self) -> Floats:
        first, rest = self.known & self.headline, self.known & ~self.headline
        if first.sum() >= rest.sum():
            return np.full(len(first), 1 / max(self.known.sum(), 1))
        return np.where(first, 1 / max(first.sum(), 1), 1 / rest.sum()) / (1 + int(first.any()))

    @property
    def _runs(self) -> Floats:
        """A run that was left out still was a look."""
        found = self.found
        fewest, total = np.minimum(found.count_a, found.count_b), found.count_a + found.count_b
        return np.fmin(fewest + found.outliers, (total + found.outliers) / 2)

    def _level(self, sequential: ErrorLevel, runs: Floats) -> Floats:
        return sequential(runs) if self.is_sequential else np.full(runs.shape, ERROR_RATE)


def safe_level(runs: Floats) -> Floats:
    """The one-sided level for `safe`, by the runs on a series' smaller side."""
    rounds = _rounds(runs)
    return _safe_levels(1 << int(rounds.max(initial=15)).bit_length())[rounds - 1]


def unsafe_level(runs: Floats) -> Floats:
    """The same for `unsafe`, before any correction for the number of series.

    It is only what the round spends. Looks overlap far less at a corrected level than at this one,
    so credit for their overlap would not survive the correction.
    """
    rounds = _rounds(runs)
    spent = _spent(rounds, *_UNSAFE_CURVE) - _spent(rounds - 1, *_UNSAFE_CURVE)
    return _WRONG_UNSAFE * spent


def _rounds(runs: Floats) -> NDArray[np.intp]:
    """A round that lost a boot is still a look."""
    return np.asarray(np.ceil(np.fmax(runs, 1) / RUNS_A_ROUND), dtype=np.intp)


def _spent(rounds: NDArray[np.intp], half_by: float, steepness: float) -> Floats:
    odds = (rounds / half_by) ** steepness
    return np.asarray(odds / (1 + odds), dtype=np.float64)


@cache
def _safe_levels(rounds: int) -> Floats:
    """By the recursive integration of Armitage, McPherson and Rowe (1969).

    `mass` is the distribution of the sum of the rounds' z scores, over the paths not yet stopped.
    """
    cells = int(_REACH * np.sqrt(rounds) / _CELL)
    lower_edges = (np.arange(-cells, cells + 1) - 0.5) * _CELL
    near = lower_edges[abs(lower_edges) < _REACH]
    one_round = np.diff(scipy.special.ndtr(near))
    mass = np.zeros(len(lower_edges))
    mass[cells] = 1
    bounds = []
    for share in np.diff(_WRONG_SAFE * _spent(np.arange(rounds + 1), *_SAFE_CURVE)):
        mass = np.convolve(mass, one_round, mode="same")
        above = mass[::-1].cumsum()[::-1]
        bounds.append(np.interp(-share, -above, lower_edges))
        mass = np.clip(above - share, 0, mass)
    return np.asarray(scipy.special.ndtr(-np.array(bounds) / np.sqrt(np.arange(1, rounds + 1))))
