"""The difference between two sides, for many series at once.

A matrix has a row for each series and a column for each run, with NaN where a run has no value.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import scipy

from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison.levels import LEAST_SHIFT, beside
from sgxbench.analysis.statistics import CONFIDENCE

LEAST_HISTORY = 4
"""The degrees of freedom that other runs must give before their noise is trusted."""
_WELCH_RUNS = 5
_FEW_RUNS = 7
_OUTLYING = 4.5
_TIED = 1e-12


@dataclass(frozen=True)
class Differences:
    """By series: in logarithms, or where `linear` in the series' own unit."""

    linear: Flags
    before: Floats
    size: Floats
    error: Floats
    """NaN where nothing shows the noise."""
    freedom: Floats
    count_a: Floats
    count_b: Floats
    outliers: Floats
    stepped: Flags
    """Whether a step inside a side left runs out."""
    rounding: Floats
    """The error that rounded values leave, however many runs there are."""
    aside: Floats
    """The least and the most that `size` would be by a left-out run that may be no accident."""

    @property
    def margin(self) -> Floats:
        return t_quantile(self.freedom, (1 + CONFIDENCE) / 2) * self.error

    @property
    def _unit_variance(self) -> Floats:
        """That of `size`, if one run's were 1."""
        with np.errstate(divide="ignore"):
            return 1 / self.count_a + 1 / self.count_b

    def level(self, offset: Floats | float) -> Floats:
        """The value, in the series' unit, that lies this far from A's."""
        with np.errstate(over="ignore"):
            return np.where(self.linear, self.before + offset, np.exp(self.before + offset))

    def replaced(self, rows: Flags, other: Differences) -> Differences:
        pairs = ((getattr(other, each.name), getattr(self, each.name)) for each in fields(self))
        return Differences(*(np.where(rows, new, old) for new, old in pairs))


def t_quantile(freedom: Floats, share: Floats | float) -> Floats:
    """Freedom is rounded down, which errs wide and leaves few quantiles to compute."""
    whole = np.floor(np.fmax(freedom, 1) + 1e-9)
    freedoms, shares = np.unique(whole), np.unique(share)
    places = np.searchsorted(freedoms, whole), np.searchsorted(shares, share)
    needed = np.zeros((len(freedoms), len(shares)), dtype=bool)
    needed[places] = True
    table, (rows, columns) = np.empty(needed.shape), needed.nonzero()
    table[needed] = scipy.special.stdtrit(freedoms[rows], shares[columns])
    return np.asarray(table[places])


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def differences(
    a: Floats,
    b: Floats,
    history: Sequence[Floats] = (),
    anchors: tuple[int, int] | None = None,
    grain: Floats | None = None,
    linear: Flags | None = None,
) -> Differences:
    """B less A. Each `history` matrix has other runs of one environment, and only lends noise.

    `anchors` are the columns at which the sides meet, and `grain` is from `grain_of`.
    """
    # Noise grows with a value, so logarithms even it out. A count that can be 0 has none.
    if linear is None:
        linear = np.asarray((np.hstack([a, b, *history]) <= 0).any(axis=1))
    a, b, *others = (np.where(linear[:, None], m, np.log(m)) for m in (a, b, *history))
    grain = np.zeros(len(a)) if grain is None else np.where(linear, 0, grain)
    all_a, all_b = a, b
    if anchors:
        a, b = beside(a, anchors[0], linear, grain), beside(b, anchors[1], linear, grain)
    seen = _count(a) + _count(b)
    stepped = seen < _count(all_a) + _count(all_b)
    a, b = _screened([a, b], linear)
    (n_a, mean_a, squares_a), (n_b, mean_b, squares_b) = _moments(a), _moments(b)
    own_a, own_b = squares_a / (n_a - 1) / n_a, squares_b / (n_b - 1) / n_b
    freedom = n_a + n_b - 2
    # A few runs say little of their own noise: they borrow the other side's, unless theirs is more.
    pooled = (squares_a + squares_b) / freedom
    variance = np.fmax(own_a, pooled / n_a) + np.fmax(own_b, pooled / n_b)
    welch = (np.minimum(n_a, n_b) >= _WELCH_RUNS) & (own_a + own_b > 0)
    welch_freedom = (own_a + own_b) ** 2 / (own_a**2 / (n_a - 1) + own_b**2 / (n_b - 1))
    variance = np.where(welch, own_a + own_b, variance)
    # Leaving a run out flatters the noise of the rest, so it costs a second degree of freedom.
    outliers = seen - n_a - n_b
    freedom = np.where(welch, welch_freedom, freedom) - outliers
    if others:
        level = _screened([beside(each, 0, linear, grain) for each in others], linear)
        moments = [*map(_moments, level)]
        lent = np.sum([np.maximum(n - 1, 0) for n, _, _ in moments], axis=0)
        noise = np.sum([squares for _, _, squares in moments], axis=0) / lent
        borrows = (n_a == 1) & (n_b == 1) & (lent >= LEAST_HISTORY)
        variance, freedom = np.where(borrows, 2 * noise, variance), np.where(borrows, lent, freedom)
    # Rounding averages out only where the noise spans the last digit.
    spread = variance / (1 / n_a + 1 / n_b)
    rounding = np.where(spread < grain**2 / 4, grain / np.sqrt(6), 0)
    error, size = np.maximum(np.sqrt(variance), rounding), mean_b - mean_a
    # A few counts can be equal by chance.
    error[(error < _TIED) & (abs(size) < _TIED) & (freedom < LEAST_HISTORY)] = np.nan
    aside = _aside((all_a, all_b), (a, b), (mean_a, mean_b), anchors[0] if anchors else -1)
    return Differences(
        linear, mean_a, size, error, freedom, n_a, n_b, outliers, stepped, rounding, aside
    )


def _aside(
    given: tuple[Floats, Floats], kept: tuple[Floats, Floats], means: tuple[Floats, Floats], at: int
) -> Floats:
    """One odd run amid many is an accident, unless it is B's latest or A's at the boundary."""
    present = ~np.isnan(given[1])
    left_out = present & np.isnan(kept[1])
    count = present.sum(axis=1, keepdims=True)
    latest = present.cumsum(axis=1) == count
    telling = latest | (count < _FEW_RUNS) | (left_out.sum(axis=1, keepdims=True) > 1)
    of_b = np.where(left_out & telling, given[1] - means[0][:, None], np.nan)
    of_a = np.where(np.isnan(kept[0][:, at]), means[1] - given[0][:, at], np.nan)
    sizes = np.column_stack([of_a, of_b])
    return np.array([np.fmin.reduce(sizes, axis=1), np.fmax.reduce(sizes, axis=1)])


def _count(matrix: Floats) -> Floats:
    return np.asarray((~np.isnan(matrix)).sum(axis=1, dtype=np.float64))


def _moments(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    count = _count(matrix)
    mean = np.nansum(matrix, axis=1) / count
    return count, mean, np.nansum((matrix - mean[:, None]) ** 2, axis=1)


def _median(matrix: Floats) -> Floats:
    """Several times as fast as `nanmedian`. NaN sorts last."""
    count = _count(matrix).astype(np.intp)
    middle = np.column_stack([np.maximum(count - 1, 0) // 2, count // 2])
    return np.asarray(np.take_along_axis(np.sort(matrix, axis=1), middle, axis=1).mean(axis=1))


def _screened(groups: Sequence[Floats], linear: Flags) -> list[Floats]:
    """Hampel's identifier: without the rare runs that lie far from their group's median."""
    centres = [_median(group) for group in groups]
    distances = [abs(g - centre[:, None]) for g, centre in zip(groups, centres, strict=True)]
    counts = [_count(group) for group in groups]
    # The run nearest to a median is near it by construction, and says nothing of the noise.
    telling = np.hstack([np.sort(each, axis=1)[:, 1:] for each in distances])
    if not telling.size:
        return list(groups)
    # The noise of a few runs can look small by chance, so they must lie further out.
    reach = _OUTLYING * 1.4826 * _median(telling) * (1 + 3 / _count(telling))
    kept = []
    for group, centre, distance, count in zip(groups, centres, distances, counts, strict=True):
        least = LEAST_SHIFT * np.where(linear, abs(centre), 1)
        far = distance > np.maximum(reach, least)[:, None]
        # What happens more often than one night in five is how the series behaves.
        rare = (count >= 3) & (far.sum(axis=1) <= np.maximum(count // 5, 1))
        kept.append(np.where(far & rare[:, None], np.nan, group))
    return kept
