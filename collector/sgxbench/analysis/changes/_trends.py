"""Decides over all of a host's series which of them drift, and when.

A slow drift and a small step look alike in one series. But what moves one series moves others, so
the prior odds of a drift against a step, at a run, are ((1 + D) ÷ (1 + S))². D other series clearly
drift there, and S clearly step with no drift.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from sgxbench.analysis.changes._drifts import Drift, DriftingSignal
from sgxbench.analysis.changes._segmented import (
    LEAST_DRIFT_RUNS,
    Curve,
    Regression,
    Term,
    bent,
    steps_at,
)
from sgxbench.analysis.changes.selection import Trail, _greatest_p, _Rest
from sgxbench.analysis.changes.steps import Floats

_FALSE_DISCOVERY_RATE = 0.005
_ROUNDS = 3
_NEAR_RUNS = 8
"""A small step is hard to place, so its vote fades over so many runs."""
_FOR_A_BEND, _WORTH_A_SEARCH = 1, 30
"""The penalty for another shape of ramp, and how near its first fit must come to the best."""
_MOST_BENT = 5
_FLAT = 4
"""A stretch is flat if the square of its slope's t statistic is less."""


def allow_for_drift(trails: Sequence[Trail], days: Floats, rest: _Rest) -> None:
    """Gives each trail that drifts a `DriftingSignal`. `days` has the time of each of the runs."""
    long = (trail for trail in trails if len(trail.runs) >= LEAST_DRIFT_RUNS)
    voters = [_Voter(each, days, len(trails) + rest.known) for each in long if each.signal._seeds]
    if not rest.drifts and not any(voter.model.ramps for voter in voters):
        return
    theirs = np.zeros((2, len(days)))
    for first, last in rest.drifts:
        theirs[0, first : last + 1] += 1
    for run, count in Counter(rest.steps).items():
        theirs[1] += count * _fading(len(days), run)
    for _ in range(_ROUNDS):
        votes = sum((voter.votes() for voter in voters), theirs)
        if not sum(voter.reconsider(*(votes - voter.votes())) for voter in voters):
            break
    for voter in voters:
        if ramps := voter.pieces():
            old, cuts = voter.trail.signal, voter.model.cuts
            voter.trail.signal = DriftingSignal(old.values, old.boundaries, voter.days, ramps, cuts)


def significant_drifts(trails: Sequence[Trail], rest: _Rest) -> list[list[Drift]]:
    """Of each trail. A ramp that is left out still counts when a step is measured."""
    tested = [list(_tested(trail)) for trail in trails]
    p_values = [p for own in tested for p, _ in own] + [0] * len(rest.drifts)
    threshold = _greatest_p(p_values, len(trails) + rest.known, _FALSE_DISCOVERY_RATE, rest.unknown)
    return [[drift for p, drift in own if p <= threshold] for own in tested]


def _tested(trail: Trail) -> Iterator[tuple[float, Drift]]:
    """Each drift's p-value, with a Bonferroni correction for each end and step searched for."""
    if isinstance(trail.signal, DriftingSignal):
        trail.signal.fit(trail.cuts)
        count = len(trail.runs)
        for drift in trail.signal.drifts(trail.cuts):
            if drift.last - drift.first + 1 >= LEAST_DRIFT_RUNS:
                ends = (drift.first > 0) + (drift.last < count - 1)
                cuts = (cut for cut in trail.cuts if drift.first <= cut <= drift.last + 1)
                searches = ends + sum(not trail.signal.boundaries[cut] for cut in cuts)
                yield drift.total.p * (2 * count / LEAST_DRIFT_RUNS) ** min(searches, 4), drift


class _Voter:
    """A series that is not flat, with the model that it holds so far."""

    def __init__(self, trail: Trail, days: Floats, series: int) -> None:
        self.trail, self._host_runs, self._series = trail, len(days), series
        signal = trail.signal
        self.days, self._seeds = days[trail.runs], signal._seeds
        self._values = signal._without_outliers()
        self._regression = Regression(self._values, self.days, signal.boundaries, signal.noise)
        self._rivals: dict[tuple[Term, Term | None], Curve] = {}
        self.model = self._own = self._best()

    def _best(self) -> Curve:
        """By this series' own evidence."""
        scaled = self._values / self.trail.signal.noise
        if not _may_drift(scaled, self.days, self._seeds):
            steps = self._regression.pruned(steps_at(self._seeds))
            # Weak steps can hide a slope, each taking a little of it.
            if steps.cuts == self._seeds or not _may_drift(scaled, self.days, steps.cuts):
                return steps
        model = self._regression.best(self._seeds)
        return self._regression.snapped(self._straightened(model) if model.ramps else model)

    def _straightened(self, model: Curve) -> Curve:
        """Tries a drift that is linear in the value, or in its reciprocal, and keeps the best."""
        span = Term(model.ramps[0].first, max(ramp.last for ramp in model.ramps))
        size = float(model.sizes[[term.is_ramp for term in model.terms]].sum())
        noise = math.sqrt(self._regression.variance)
        # On a logarithmic scale, a straight line bows by about an eighth of its size squared.
        if size**2 / 8 < noise / 2 or abs(size) > _MOST_BENT:
            return model
        days, boundaries = self.days, self.trail.signal.boundaries
        least = self._regression.cost(model) - _FOR_A_BEND
        for clock in (bent(days, span, size), bent(days, span, -size)):
            regression = Regression(self._values, clock, boundaries, noise)
            start = regression.pruned([span, *steps_at(model.cuts)])
            if regression.cost(start) < least + _WORTH_A_SEARCH:
                option = regression.search(start.terms)
                if (cost := regression.cost(option)) < least:
                    least, model, self._regression, self.days = cost, option, regression, clock
        return model

    def votes(self) -> Floats:
        """Marks the host's runs at which it drifts, and those near which it only steps."""
        model, runs = self.model, self.trail.runs
        votes = np.zeros((2, self._host_runs))
        # Among many series, some have a term by chance.
        least = 2 + math.log(self._series)
        clear = model.gains / self._regression.variance >= model.penalties + least
        for term in (term for term, counts in zip(model.terms, clear, strict=True) if counts):
            first, last = runs[term.first], runs[term.last]
            if term.is_ramp:
                votes[0, first : last + 1] = 1
            else:
                votes[1] = np.maximum(votes[1], _fading(self._host_runs, last))
        votes[1] *= 1 - votes[0]
        return votes

    def reconsider(self, drifting: Floats, stepping: Floats) -> bool:
        """Takes the likeliest model, given the other series' votes. Whether that is a new one."""
        earlier, own, cost = self.model, self._own, self._regression.cost
        rivals = self._rivals_at(drifting[self.trail.runs], stepping[self.trail.runs])
        scored = [(cost(own), own), *((cost(m) - 4 * math.log(odds), m) for m, odds in rivals)]
        self.model = min(scored, key=lambda each: each[0])[1]
        return self.model is not earlier

    def _rivals_at(self, drifting: Floats, stepping: Floats) -> Iterator[tuple[Curve, float]]:
        """Models that are more like those of the others, each with the root of its prior odds."""
        own, odds = self._own, (1 + drifting) / (1 + stepping)
        boundaries = self.trail.signal.boundaries
        for ramp in own.ramps:
            cut = ramp.first + 1 + int(np.argmin(odds[ramp.first + 1 : ramp.last + 1]))
            if odds[cut] < 1:
                # Beside the same step, a drift contradicts the others less than in its place.
                # Away from a boundary, they also say where the step is, which spares its search.
                power = -0.5 if cut in own.cuts else -1 if boundaries[cut] else -1.4
                yield self._rival(Term(cut - 1, cut), ramp), float(odds[cut]) ** power
        cuts = own.cuts if own.terms else self._seeds
        stretches = (_stretch(drifting, cut) for cut in cuts if odds[cut] > 1)
        for ramp in dict.fromkeys(filter(None, stretches)):
            if ramp not in own.terms:
                rival = self._rival(ramp)
                replaced = [
                    cut
                    for cut in (*own.cuts, *self._seeds)
                    if ramp.first < cut <= ramp.last and all(abs(cut - c) > 2 for c in rival.cuts)
                ]
                if set(replaced) & set(cuts):
                    yield rival, float(odds[replaced].min())
                else:
                    # The steps stand either way, so what counts is how common the drift is.
                    count = float(drifting[ramp.first : ramp.last + 1].mean())
                    yield rival, max((1 + count) / (self._series - count), 1)

    def _rival(self, term: Term, instead_of: Term | None = None) -> Curve:
        if (term, instead_of) not in self._rivals:
            others = (other for other in self._own.terms if other != instead_of)
            self._rivals[term, instead_of] = self._regression.search(others, [term], ramps=False)
        return self._rivals[term, instead_of]

    def pieces(self) -> list[Term]:
        """The model's ramps, cut up where they overlap, without the pieces in which they cancel."""
        ramps = self.model.ramps
        if len(ramps) < 2:
            return ramps
        knots = sorted({knot for ramp in ramps for knot in ramp})
        pieces = [
            piece
            for piece in map(Term._make, pairwise(knots))
            if piece.is_ramp and any(ramp.first <= piece.first < ramp.last for ramp in ramps)
        ]
        model = self._regression.solve([*pieces, *steps_at(self.model.cuts)])
        gains = dict(zip(model.terms, model.gains / self._regression.variance, strict=True))
        return [piece for piece in pieces if gains[piece] >= _FLAT]


def _fading(runs: int, step: int) -> Floats:
    return np.maximum(1 - np.abs(np.arange(runs) - step) / _NEAR_RUNS, 0)


def _stretch(drifting: Floats, run: int) -> Term | None:
    """The runs around this one in which at least half as many series drift."""
    edges = np.concatenate([[-1], np.flatnonzero(2 * drifting < drifting[run]), [len(drifting)]])
    place = int(np.searchsorted(edges, run))
    first, last = int(edges[place - 1]) + 1, int(edges[place]) - 1
    return Term(first, last) if last - first + 1 >= LEAST_DRIFT_RUNS else None


def _may_drift(values: Floats, days: Floats, cuts: Sequence[int]) -> bool:
    """Spares the search for a series with sharp steps between flat levels, as most are.

    `values` are in units of the noise, so that each sum of squares here is a χ².
    """
    starts = np.array([0, *cuts])
    counts = np.diff([*starts, len(values)])
    mean_day, level = (np.add.reduceat(each, starts) / counts for each in (days, values))
    centred = days - np.repeat(mean_day, counts)
    spread, product = (np.add.reduceat(centred * each, starts) for each in (centred, values))
    # Over the two segments around each cut: a step alone, a line alone, and a line beside a step.
    weight = counts[1:] * counts[:-1] / (counts[1:] + counts[:-1])
    apart, rise = np.diff(mean_day), np.diff(level)
    spreads, products = spread[1:] + spread[:-1], product[1:] + product[:-1]
    step = weight * rise**2
    line = (products + weight * apart * rise) ** 2 / (spreads + weight * apart**2)
    sloping = (products**2 / spreads > 5).any() or (product**2 / (spread + 1e-18) > 7).any()
    return bool(sloping or ((line > 6) & (line > step - 6)).any())
