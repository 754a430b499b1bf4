"""What a side's own values show: a step among its runs, and how coarsely they are rounded."""

from __future__ import annotations

import numpy as np
import scipy

from sgxbench.analysis.changes.steps import Flags, Floats, Indexes

LEAST_SHIFT = 0.02
"""A smaller distance is never a step or an outlier."""
_STEP_CHANCE = 1e-4
_LEAST_RUNS = 2
_FINER_DIGITS = 3


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def beside(
    matrix: Floats, anchor: int, linear: Flags, grain: Floats, days: Floats | None = None
) -> Floats:
    """Without the runs that a step parts from the column `anchor`, by binary segmentation.

    With the columns' `days`, a step must stand out from a straight line.
    """
    width = matrix.shape[1]
    if width < 2 * _LEAST_RUNS:
        return matrix
    matrix, rows, columns = matrix.copy(), np.arange(len(matrix)), np.arange(width)
    fitted = 2 if days is None else 3
    freedom = np.maximum(np.arange(width + 1) - fitted, 1)
    limits = np.asarray(scipy.special.stdtrit(freedom, 1 - _STEP_CHANCE))
    while len(rows):
        count = (~np.isnan(part := matrix[rows])).sum(axis=1)
        last, size, gain, squares = _best_step(part, days)
        noise = np.fmax((squares - gain) / (count - fitted), grain[rows] ** 2 / 4)
        least = LEAST_SHIFT * np.where(linear[rows], abs(np.nansum(part, axis=1) / count), 1)
        steps = (gain > limits[count] ** 2 * noise) & (abs(size) > least)
        rows, last = rows[steps], last[steps, None]
        matrix[rows] = np.where((columns <= last) == (anchor <= last), matrix[rows], np.nan)
    return matrix


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _best_step(matrix: Floats, days: Floats | None) -> tuple[Indexes, Floats, Floats, Floats]:
    """By least squares: the last column before it, its size, the sum of squares that it explains,
    and the sum of squares without it."""
    present = ~np.isnan(matrix)
    left = present.cumsum(axis=1)
    right = left[:, -1:] - left
    residuals, spread = _centred(matrix, present), left * right / left[:, -1:]
    if days is not None:
        time = _centred(days, present)
        span = (time**2).sum(axis=1, keepdims=True)
        residuals = residuals - time * (time * residuals).sum(axis=1, keepdims=True) / span
        spread = spread - time.cumsum(axis=1) ** 2 / span
    sums = residuals.cumsum(axis=1)
    gains = np.where(np.minimum(left, right) >= _LEAST_RUNS, sums**2 / spread, 0)
    best = np.arange(len(matrix)), gains.argmax(axis=1)
    return best[1], sums[best] / spread[best], gains[best], (residuals**2).sum(axis=1)


def _centred(values: Floats, present: Flags) -> Floats:
    """Less each row's mean, and 0 where there is no value."""
    values = np.where(present, values, 0)
    means = values.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
    return np.where(present, values - means, 0)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def grain_of(matrix: Floats) -> Floats:
    """The last digit that a row's values use, as a fraction of the least. 0 if it is fine."""
    least = np.fmin.reduce(matrix, axis=1)
    power = np.floor(np.log10(least) + 1e-9)
    # Zeros at the end count as digits: 100 ms is in whole milliseconds, and 1 s has two digits.
    coarsest = np.minimum(power // 3 * 3, power - 1)
    grain, rows = np.zeros(len(matrix)), np.flatnonzero(least > 0)
    for finer in range(_FINER_DIGITS, -1, -1):
        digit = 10 ** (coarsest[rows] - finer)
        scaled = matrix[rows] / digit[:, None]
        whole = ~(abs(scaled - np.rint(scaled)) > 1e-6).any(axis=1)
        rows = rows[whole]
        grain[rows] = digit[whole] / least[rows]
    return grain
