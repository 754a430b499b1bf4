"""The levels of a group sequential test that looks after each round of two runs a side.

Lan and DeMets (1983): a spending function says how much of the error rate may be gone by each
look. Ours is a log-logistic curve of the rounds, so a sweep needs no last round fixed beforehand.
Each level is applied to a t statistic as its nominal level (Pocock, 1977). It follows from the
count of runs alone, so stored runs give the same verdict again.
"""

from __future__ import annotations

from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray

from sgxbench.analysis.changes.steps import Floats

RUNS_A_ROUND = 2
# Nominal levels overspend a little where the noise is estimated from few runs, hence not 5%.
_WRONG_SAFE = 0.044
_WRONG_UNSAFE = 0.05
# The round by which half is spent, and how steeply.
_SAFE_CURVE, _UNSAFE_CURVE = (5, 5), (2, 2)
_CELL = 0.04
_REACH = 7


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
