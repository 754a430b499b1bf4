"""One estimate from those of several meetings: a fixed-effect meta-analysis.

A rollout and its rollback share the nights in between, so their errors are correlated.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations

import numpy as np
import scipy

from sgxbench.analysis.changes.steps import Flags, Floats, Indexes
from sgxbench.analysis.comparison._equivalence import ERROR_RATE
from sgxbench.analysis.comparison._estimates import Contrast, SideRuns
from sgxbench.analysis.comparison.differences import Differences

_TIED = 1e-9


@dataclass(frozen=True)
class Pool:
    """By series."""

    estimate: Contrast
    """The weighted mean of the meetings, or the worst of them where they are heterogeneous."""
    heterogeneous: Flags
    """Whether two meetings differ by more than their noise, with Bonferroni's correction."""
    worst: Indexes
    best: Indexes


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def pool_of(estimates: Sequence[Contrast], runs: Sequence[SideRuns], higher: Flags) -> Pool:
    found = _stacked([each.found for each in estimates])
    present = ~np.isnan(found.size)
    change = found.size / np.where(found.linear, abs(found.before) + _TIED, 1)
    harm = np.where(higher, -change, change)
    worst = np.where(present, harm, -np.inf).argmax(axis=0)
    best = np.where(present, harm, np.inf).argmin(axis=0)
    correlations = np.array([[_correlation(one, other) for other in runs] for one in runs])
    np.fill_diagonal(correlations, 1)

    apart = _differ(found, correlations)
    # Logarithms and plain values cannot be averaged.
    mixed = (present & found.linear).any(axis=0) & (present & ~found.linear).any(axis=0)
    pooled = []
    for each in (found, _stacked([each.rival for each in estimates])):
        alone = _picked(each, worst)
        mean = _mean(each, alone, correlations, runs)
        pooled.append(mean.replaced(apart | mixed | (present.sum(axis=0) < 2), alone))
    shown = _picked(_stacked([each.shown for each in estimates]), worst)
    shown = pooled[0].replaced(np.isnan(pooled[0].error) & (present.sum(axis=0) < 2), shown)
    signed, drifting, odd = np.any([(e.signed, e.drifting, e.odd) for e in estimates], axis=0)
    return Pool(Contrast(pooled[0], shown, pooled[1], signed, drifting, odd), apart, worst, best)


def _stacked(each: Sequence[Differences]) -> Differences:
    """With a row for each meeting."""
    columns = (np.stack([getattr(one, f.name) for one in each], -2) for f in fields(Differences))
    return Differences(*columns)


def _picked(stack: Differences, meetings: Indexes) -> Differences:
    series = np.arange(len(meetings))
    return Differences(*(getattr(stack, f.name)[..., meetings, series] for f in fields(stack)))


def _correlation(one: SideRuns, other: SideRuns) -> float:
    def covariance(x: SideRuns, y: SideRuns) -> float:
        return sum(len(p & q) / len(p) / len(q) for p, q in zip(x, y, strict=True))

    return covariance(one, other) / float(np.sqrt(covariance(one, one) * covariance(other, other)))


def _errors(stack: Differences) -> tuple[Floats, Floats]:
    """With their freedom. A meeting that shows no noise of its own takes that of the others."""
    known = ~np.isnan(stack.error + stack.size)
    freedom = np.where(known, np.fmax(stack.freedom, 1), 0)
    variance = np.nansum(freedom * stack.error**2 / stack._unit_variance, axis=0) / freedom.sum(0)
    errors = np.where(known, stack.error, np.sqrt(variance * stack._unit_variance))
    return errors, np.where(known, freedom, freedom.max(axis=0))


def _differ(stack: Differences, correlations: Floats) -> Flags:
    errors, freedom = _errors(stack)
    chances = []
    for i, j in combinations(range(len(errors)), 2):
        gap = np.where(
            stack.linear[i] == stack.linear[j], abs(stack.size[i] - stack.size[j]), np.nan
        )
        own = errors[i] ** 2, errors[j] ** 2
        # What they share cancels, but only as far as the smaller error has it.
        shared = correlations[i, j] * np.minimum(
            own[0] * np.sqrt(stack._unit_variance[j] / stack._unit_variance[i]),
            own[1] * np.sqrt(stack._unit_variance[i] / stack._unit_variance[j]),
        )
        error = np.sqrt(np.fmax(own[0] + own[1] - 2 * shared, _TIED**2))
        # Meetings that share runs share their idea of the noise, so freedoms do not add up.
        p = 2 * scipy.special.stdtr(np.where(own[0] > own[1], freedom[i], freedom[j]), -gap / error)
        chances.append(np.where(np.isnan(own[0] + own[1]), np.nan, p))
    tests = np.array(chances)
    return np.asarray((tests * np.count_nonzero(~np.isnan(tests)) <= ERROR_RATE).any(axis=0))


def _mean(
    stack: Differences, worst: Differences, correlations: Floats, runs: Sequence[SideRuns]
) -> Differences:
    """The weights follow the counts of runs. A few runs' own noise can look small by luck."""
    present = ~np.isnan(stack.size)
    weights = np.where(present, 1 / stack._unit_variance, 0)
    weights = weights / weights.sum(axis=0)
    errors, freedom = _errors(stack)
    parts = np.where(present, weights * errors, 0)
    counts = []
    for side, own in enumerate((stack.count_a, stack.count_b)):
        # A run that two meetings have counts once.
        seen: set[str] = set()
        total = np.zeros(len(worst.size))
        for count, has, sides in zip(own, present, runs, strict=True):
            total += has * count * len(sides[side] - seen) / len(sides[side])
            seen |= sides[side]
        counts.append(np.fmax(np.rint(total), (own * present).max(axis=0)))
    satterthwaite = (parts**2).sum(axis=0) ** 2 / np.nansum(parts**4 / freedom, axis=0)
    rounding = np.where(present, stack.rounding, 0).max(axis=0)
    return replace(
        worst,
        before=np.nansum(weights * stack.before, axis=0),
        size=np.nansum(weights * stack.size, axis=0),
        error=np.maximum(np.sqrt(np.einsum("is,ij,js->s", parts, correlations, parts)), rounding),
        freedom=np.fmin(satterthwaite, counts[0] + counts[1] - 2),
        count_a=counts[0],
        count_b=counts[1],
        outliers=(stack.outliers * present).max(axis=0),
        stepped=np.asarray((stack.stepped & present).any(axis=0)),
        rounding=rounding,
        aside=np.array([np.fmin.reduce(stack.aside[0]), np.fmax.reduce(stack.aside[1])]),
    )
