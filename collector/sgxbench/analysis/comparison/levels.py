"""What a side's own values show: a step among its runs, and how coarsely they are rounded."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtrit

from sgxbench.analysis.changes.steps import Flags, Floats

LEAST_SHIFT = 0.02
"""A smaller distance is never a step or an outlier."""
_STEP_CHANCE = 1e-4
_LEAST_RUNS = 2
_FINER_DIGITS = 3


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def beside(matrix: Floats, anchor: int, linear: Flags, grain: Floats) -> Floats:
    """Without the runs that a step parts from the column `anchor`."""
    width = matrix.shape[1]
    if width < 2 * _LEAST_RUNS:
        return matrix
    matrix, rows, columns = matrix.copy(), np.arange(len(matrix)), np.arange(width)
    limits = np.asarray(stdtrit(np.maximum(np.arange(width + 1) - 2, 1), 1 - _STEP_CHANCE))
    while len(rows):
        present = ~np.isnan(part := matrix[rows])
        left = present.cumsum(axis=1)
        count = left[:, -1]
        mean = np.where(present, part, 0).sum(axis=1) / count
        centred = np.where(present, part - mean[:, None], 0)
        right = count[:, None] - left
        weight = 1 / left + 1 / right
        sums = centred.cumsum(axis=1)
        gains = np.where(np.minimum(left, right) >= _LEAST_RUNS, sums**2 * weight, 0)
        last = gains.argmax(axis=1)
        best = np.arange(len(rows)), last
        noise = np.fmax(
            ((centred**2).sum(axis=1) - gains[best]) / (count - 2), grain[rows] ** 2 / 4
        )
        least = LEAST_SHIFT * np.where(linear[rows], abs(mean), 1)
        steps = (gains[best] > limits[count] ** 2 * noise) & (
            abs(sums[best] * weight[best]) > least
        )
        rows, last = rows[steps], last[steps, None]
        matrix[rows] = np.where((columns <= last) == (anchor <= last), matrix[rows], np.nan)
    return matrix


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
