"""The slope that a series has on both sides of a meeting: an analysis of covariance.

The slope is fitted within each side, so whatever step lies between them has no part in it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import scipy

from sgxbench.analysis.changes.selection import _greatest_p
from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison.differences import _count, _median, _screened
from sgxbench.analysis.comparison.levels import _best_step, _centred, beside

_FALSE_DISCOVERY_RATE = 0.02
_SUSPECTED = 0.1
_MANY_SERIES = 8
_LEAST_FREEDOM = 4
_FOR_A_FREE_PLACE = 3
"""In variances: what a step gains over a line just by being put where it fits best."""
_POOR_FIT = 3
"""How many times the scatter between neighbours that about the line may be."""
_APART = 3


@dataclass(frozen=True)
class Nights:
    """A side's runs from the nearest to the meeting, and beyond those that stand for the side."""

    medians: Floats
    days: Floats
    """Since the meeting."""


@dataclass(frozen=True)
class Trend:
    """By series, in logarithms or the series' own unit, for one day."""

    slope: Floats
    variance: Floats
    p: Floats
    """1 where a line does not fit."""
    gap: Floats
    """The days from the middle of A's fitted runs to the middle of B's."""

    @property
    def is_clear(self) -> Flags:
        """Where many of a host's series seem to drift, the others most likely do too."""
        if len(self.p) >= _MANY_SERIES and self.is_suspected.mean() > 3 * _SUSPECTED:
            return self.p < 1
        return self.p <= _greatest_p(self.p.tolist(), len(self.p), _FALSE_DISCOVERY_RATE)

    @property
    def is_suspected(self) -> Flags:
        return self.p <= _SUSPECTED

    def added_variance(self, gap: Floats) -> Floats:
        """What it costs to remove the slope from sides this far apart, with the covariance."""
        return self.variance * np.fmax(gap * (2 * self.gap - gap), gap**2)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def trend_of(sides: Sequence[Nights], near: int, linear: Flags, grain: Floats) -> Trend:
    """From all the nights, or from the `near` ones of each side where those slope otherwise."""
    scaled = (np.where(linear[:, None], side.medians, np.log(side.medians)) for side in sides)
    screened = _screened([np.where(np.isfinite(each), each, np.nan) for each in scaled], linear)
    kept = [
        Nights(beside(matrix, 0, linear, grain, side.days), side.days)
        for matrix, side in zip(screened, sides, strict=True)
    ]
    wide = _fit(kept, grain)
    if all(len(side.days) <= near for side in sides):
        return wide
    close = _fit([Nights(side.medians[:, :near], side.days[:near]) for side in kept], grain)
    apart = (wide.slope - close.slope) ** 2 > _APART**2 * close.variance
    pairs = ((getattr(close, each.name), getattr(wide, each.name)) for each in fields(Trend))
    return Trend(*(np.where(apart, one, other) for one, other in pairs))


def _fit(sides: Sequence[Nights], grain: Floats) -> Trend:
    sums, middles, steps, scatter = [], [], [], []
    for side in sides:
        present = ~np.isnan(side.medians)
        time, value = _centred(side.days, present), _centred(side.medians, present)
        sums.append([each.sum(axis=1) for each in (time**2, time * value, value**2)])
        middles.append((side.days * present).sum(axis=1) / present.sum(axis=1))
        steps.append(_best_step(side.medians, None)[2])
        scatter.append(abs(np.diff(side.medians, axis=1, prepend=np.nan)))
    span, product, squares = np.sum(sums, axis=0)
    freedom = sum(_count(side.medians) for side in sides) - 3
    slope = product / span
    noise = np.fmax((squares - slope * product) / freedom, grain**2 / 12)
    p = 2 * scipy.special.stdtr(freedom, -abs(slope) / np.sqrt(noise / span))
    # One step, or a flight of them, also has a slope. The sides are cut at those instead.
    lines = np.nansum([product**2 / span for span, product, _ in sums], axis=0)
    own_noise = (squares - lines) / freedom
    fits = lines + _FOR_A_FREE_PLACE * own_noise >= np.maximum(*steps)
    fits &= own_noise <= (_POOR_FIT * np.fmax(_median(np.hstack(scatter)), grain)) ** 2
    p = np.where(fits & (freedom >= _LEAST_FREEDOM) & np.isfinite(p), p, 1)
    return Trend(slope, noise / span, p, middles[1] - middles[0])
