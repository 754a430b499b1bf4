"""Whether B is worse than A by more than a tolerance, for many series at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison.differences import Differences, t_quantile
from sgxbench.analysis.statistics import CONFIDENCE

ERROR_RATE = (1 - CONFIDENCE) / 2
MOST_RUNS = 200
_STEPS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 70, 100, 150, MOST_RUNS])
_POWER = 0.8
_ROUNDING = 1e-12
_RUNS_TO_SEE_NOISE = 2


@dataclass(frozen=True)
class Rulings:
    """By series. One that is neither safe nor unsafe is undecided."""

    safe: Flags
    unsafe: Flags
    doubted: Flags
    """It would be safe, but for a harmful run that was left out."""
    leans_unsafe: Flags
    more_runs: Floats
    """For each side, to settle an undecided series. Infinite beyond `MOST_RUNS`."""


@np.errstate(divide="ignore", invalid="ignore")
def rule(found: Differences, higher: Flags, counts: Flags, tolerance: float) -> Rulings:
    """`higher` marks the series in which more is better, and `counts` those to rule on."""
    limit = np.where(higher, -np.log1p(-min(tolerance, 1)), np.log1p(tolerance))
    limit = np.where(found.linear, tolerance * abs(found.before), limit)
    excess = np.where(higher, -found.size, found.size) - limit - _ROUNDING
    known = counts & ~np.isnan(found.error)
    # The whole is safe only if every series is, so `safe` needs no correction for their number.
    within = known & (excess + found.margin <= 0)
    doubted = within & (np.where(higher, -found.aside[0], found.aside[1]) > limit + _ROUNDING)
    tested = max(int(known.sum()), 1)
    chances = np.where(known, stdtr(np.fmax(found.freedom, 1), -excess / found.error), 1)
    unsafe = _holm(chances, tested)

    leans_unsafe = known & (excess > 0)
    more = np.where(counts & ~known, _RUNS_TO_SEE_NOISE, np.nan)
    for rows, rate in ((leans_unsafe, ERROR_RATE / tested), (known & ~leans_unsafe, ERROR_RATE)):
        rows = rows & ~within & ~unsafe
        more[rows] = _more_runs(found, rows, abs(excess[rows]), rate)
    return Rulings(within & ~doubted, unsafe, doubted, leans_unsafe, more)


def _holm(chances: Floats, tested: int) -> Flags:
    order = np.argsort(chances)
    shares = ERROR_RATE / np.maximum(tested - np.arange(len(chances)), 1)
    rejected = np.zeros(len(chances), dtype=bool)
    rejected[order] = np.logical_and.accumulate(chances[order] <= shares)
    return rejected


def _more_runs(found: Differences, rows: Flags, room: Floats, rate: float) -> Floats:
    """The runs that settle it four times in five, if the size and the noise are as they seem."""
    n_a, n_b = found.count_a[rows, None], found.count_b[rows, None]
    shrink = np.sqrt((1 / (n_a + _STEPS) + 1 / (n_b + _STEPS)) / (1 / n_a + 1 / n_b))
    freedom = n_a + n_b + 2 * _STEPS - 2
    errors = t_quantile(freedom, 1 - rate) + t_quantile(freedom, _POWER)
    error = np.maximum(found.error[rows, None] * shrink, found.rounding[rows, None])
    enough = errors * error <= room[:, None]
    return np.where(enough.any(axis=1), _STEPS[enough.argmax(axis=1)], np.inf)
