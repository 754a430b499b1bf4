"""Means and ratios with their intervals. docs/method/statistics.md gives the reasons."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

from sgxbench.records import Samples

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. One repetition has no interval."""

    value: float
    low: float | None
    high: float | None
    n: int

    def in_units_of(self, size: float) -> Estimate:
        return self._mapped(lambda each: each / size)

    def _mapped(self, rising: Callable[[float], float]) -> Estimate:
        low, high = (None if end is None else rising(end) for end in (self.low, self.high))
        return Estimate(rising(self.value), low, high, self.n)


def mean(values: Collection[float]) -> Estimate | None:
    """The arithmetic mean with its t interval, or None if there are no values."""
    if not values:
        return None
    n, centre = len(values), fmean(values)
    if n == 1:
        return Estimate(centre, None, None, n)
    margin = _t_quantile(n - 1) * math.sqrt(_variance(values) / n)
    return Estimate(centre, centre - margin, centre + margin, n)


def _mean_amount(values: Collection[float]) -> Estimate | None:
    """The arithmetic mean of times, rates or counts, with a t interval for its logarithm.

    That logarithm's standard error is the mean's relative one (the delta method). So the interval
    stays above zero, leans upwards as timings do, and is the usual one where the noise is small.
    Values that go below zero are no amounts, and get the usual interval.
    """
    usual = mean(values)
    if not usual or usual.high is None or min(values) < 0 or usual.value == 0:
        return usual
    factor = math.exp(usual.high / usual.value - 1)
    return Estimate(usual.value, usual.value / factor, usual.value * factor, usual.n)


def ratio(numerator: Samples, denominator: Samples) -> Estimate | None:
    """The ratio of two series of one run. Imported repetitions have no blocks to pair by."""
    if "imported" in (numerator.series.source, denominator.series.source):
        return welch_ratio(list(numerator.values.values()), list(denominator.values.values()))
    return paired_ratio(numerator.values, denominator.values)


def paired_ratio(
    numerator: Mapping[int, float], denominator: Mapping[int, float]
) -> Estimate | None:
    """The geometric mean of the ratios of the blocks that have both sides."""
    pairs = [(numerator[block], denominator[block]) for block in numerator if block in denominator]
    if any(min(pair) <= 0 for pair in pairs):
        return None
    logs = mean([math.log(above / below) for above, below in pairs])
    return logs and logs._mapped(math.exp)


def welch_ratio(numerator: Collection[float], denominator: Collection[float]) -> Estimate | None:
    """The ratio of two independent geometric means. Its n is that of the smaller side."""
    if not numerator or not denominator or min(*numerator, *denominator) <= 0:
        return None
    sides = [[math.log(value) for value in side] for side in (numerator, denominator)]
    n, centre = min(map(len, sides)), fmean(sides[0]) - fmean(sides[1])
    if n == 1:
        return Estimate(math.exp(centre), None, None, n)
    errors = [(_variance(side) / len(side), len(side) - 1) for side in sides]
    total = sum(error for error, _ in errors)
    margin = 0.0
    if total > 0:
        freedom = 1 / sum((error / total) ** 2 / degrees for error, degrees in errors)
        margin = _t_quantile(freedom) * math.sqrt(total)
    return Estimate(centre, centre - margin, centre + margin, n)._mapped(math.exp)


def _variance(values: Collection[float]) -> float:
    # statistics.variance works in fractions, and takes thirty times as long.
    centre = fmean(values)
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)


@lru_cache(maxsize=256)
def _t_quantile(freedom: float) -> float:
    # Imported here so that commands which compute no interval do not wait for SciPy.
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
