"""Segmented regression of one series on steps and ramps, by stepwise penalised least squares.

The model is a constant plus terms. A term is flat up to one run, changes linearly with calendar
time up to a later one, and is flat again. A step is the term between two neighbouring runs, and
any other is a ramp. The cost of a model is its residual sum of squares, in units of the noise's
variance, plus a penalty for each term. Like BIC, that is about −2 ln of its posterior probability.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sgxbench.analysis.changes.steps import (
    _LEAST_NOISE,
    Flags,
    Floats,
    Indexes,
    _variance_inflation,
)

LEAST_DRIFT_RUNS = 10
_AT_A_BOUNDARY = 7
_FOR_A_SLOPE = 6.5
_FOR_A_GAP = 16
"""Times the share of a ramp that lies in its longest gap, where it cannot be told from a step."""
_AT_A_STEP = 6
_MOST_TERMS = 40
_GRID = 13
_TINY = 1e-9


class Term(NamedTuple):
    first: int
    last: int

    @property
    def is_ramp(self) -> bool:
        return self.last - self.first > 1


@dataclass(frozen=True)
class Curve:
    terms: tuple[Term, ...]
    penalties: Floats
    sizes: Floats
    gains: Floats
    """By how much the residual sum of squares would grow without each term."""
    basis: Floats
    """Orthonormal columns with the span of the constant and the terms."""
    residuals: Floats

    @property
    def ramps(self) -> list[Term]:
        return [term for term in self.terms if term.is_ramp]

    @property
    def cuts(self) -> list[int]:
        return [term.last for term in self.terms if not term.is_ramp]


def steps_at(cuts: Iterable[int]) -> list[Term]:
    return [Term(cut - 1, cut) for cut in cuts]


def columns(days: Floats, terms: Sequence[Term]) -> Floats:
    """Each term at each run, from 0 to 1."""
    first, last = days[np.array(terms, dtype=np.intp).reshape(-1, 2).T]
    shapes: Floats = np.minimum(np.maximum((days[:, None] - first) / (last - first), 0), 1)
    return shapes


class Regression:
    """`values` have no outliers, `days` ascend strictly, and `noise` is a first estimate."""

    def __init__(self, values: Floats, days: Floats, boundaries: Flags, noise: float) -> None:
        self._values, self._days = values - values.mean(), (days - days[0]) / (days[-1] - days[0])
        self._gaps, self.variance = np.diff(self._days), noise**2
        count = len(values)
        self._step_penalties = np.where(boundaries, _AT_A_BOUNDARY, 5 + 2 * math.log(count))
        self._knot_penalties = np.full(count, 0.75 + math.log(count))
        self._knot_penalties[[0, -1]] = 0
        self._moments = _tail_sums(self._days[:, None] ** np.arange(3)).T
        self._grid = np.linspace(0, count - 1, _GRID).round().astype(np.intp)

    def cost(self, model: Curve) -> float:
        return float(model.residuals @ model.residuals / self.variance + model.penalties.sum())

    def best(self, cuts: Sequence[int]) -> Curve:
        """The best of three searches: from a straight line, from steps on it, and from these."""
        line = Term(0, len(self._values) - 1)
        on_a_line = self.search([], [line], ramps=False).terms
        starts = dict.fromkeys([(line,), on_a_line, tuple(steps_at(cuts))])
        models = [self.search(terms) for terms in starts if len(terms) <= _MOST_TERMS]
        for _ in range(4):
            earlier, self.variance = self.variance, self._variance_of(min(models, key=self.cost))
            model = min(models, key=self.cost)
            if not model.ramps or 0.8 < self.variance / earlier < 1.25:
                break
            models.append(self.search(model.terms))
        return min(models, key=self.cost)

    def snapped(self, model: Curve) -> Curve:
        """Lets a ramp begin or end at a step, where that fits about as well."""
        last_run = len(self._values) - 1
        for ramp in model.ramps:
            options = [Term(cut, ramp.last) for cut in model.cuts if ramp.first > 0]
            options += [Term(ramp.first, cut - 1) for cut in model.cuts if ramp.last < last_run]
            rest = [term for term in model.terms if term != ramp]
            long = (each for each in options if each.last - each.first + 1 >= LEAST_DRIFT_RUNS)
            best = min((self.solve([*rest, each]) for each in long), key=self.cost, default=model)
            if self.cost(best) < self.cost(model) + _AT_A_STEP:
                model = best
        return model

    def search(
        self, terms: Iterable[Term], held: Collection[Term] = (), ramps: bool = True
    ) -> Curve:
        """Drops, moves and adds terms while the cost falls. `held` ones stay as they are."""
        model = self._moved(self.pruned([*terms, *held], held), held, ramps)
        while len(model.terms) < _MOST_TERMS:
            # A new term that does not pay for itself may still do the work of several others.
            options = [
                self.pruned([*model.terms, term], [*held, term])
                for saving, term in self._additions(model, ramps)
                if saving > 0 or (term.is_ramp and model.cuts)
            ]
            option = min(options, key=self.cost, default=model)
            if self.cost(option) >= self.cost(model) - _TINY:
                break
            model = self._moved(option, held, ramps)
        return model

    def pruned(self, terms: Iterable[Term], held: Collection[Term] = ()) -> Curve:
        """Backward elimination."""
        model = self.solve(terms)
        while model.terms:
            savings = model.penalties - model.gains / self.variance
            savings[[term in held for term in model.terms]] = 0
            if savings.max() <= 0:
                break
            weakest = model.terms[int(np.argmax(savings))]
            model = self.solve(term for term in model.terms if term != weakest)
        return model

    def solve(self, terms: Iterable[Term]) -> Curve:
        ordered = tuple(sorted(set(terms)))
        design = np.ones((len(self._days), len(ordered) + 1))
        design[:, 1:] = columns(self._days, ordered)
        # The ridge lets terms that repeat each other be solved. They then gain nothing.
        gram = design.T @ design + _TINY * np.eye(len(ordered) + 1)
        inverse = np.linalg.inv(np.linalg.cholesky(gram)).T
        basis = design @ inverse
        shares = self._values @ basis
        sizes = (inverse @ shares)[1:]
        gains = sizes**2 / (inverse[1:] ** 2).sum(axis=1)
        penalties = np.array([self._penalty(term) for term in ordered])
        return Curve(ordered, penalties, sizes, gains, basis, self._values - basis @ shares)

    def _penalty(self, term: Term) -> float:
        if not term.is_ramp:
            return float(self._step_penalties[term.last])
        gaps = self._gaps[term.first : term.last]
        knots = self._knot_penalties[term.first] + self._knot_penalties[term.last]
        return float(_FOR_A_SLOPE + knots + _FOR_A_GAP * gaps.max() / gaps.sum())

    def _variance_of(self, model: Curve) -> float:
        """The long-run variance of the residuals, which allows for their autocorrelation."""
        freedom = max(len(self._values) - len(model.terms) - 1, 1)
        variance = float(model.residuals @ model.residuals) / freedom
        variance *= _variance_inflation(model.residuals, freedom)
        least = least_noise(columns(self._days, model.terms) @ model.sizes, model.ramps)
        return max(variance, least**2)

    def _moved(self, model: Curve, held: Collection[Term], ramps: bool) -> Curve:
        """Puts in the place of each ramp, and of each step in one, the best term there is."""
        spans = model.ramps
        for term in sorted(model.terms, key=lambda term: not term.is_ramp):
            near = any(span.first <= term.last and term.first <= span.last for span in spans)
            if near and term in model.terms and term not in held:
                rest = self.solve(other for other in model.terms if other != term)
                for _, other in self._additions(rest, ramps and term.is_ramp):
                    if other != term:
                        model = min(model, self.pruned([*rest.terms, other], held), key=self.cost)
        return model

    def _additions(self, model: Curve, ramps: bool) -> list[tuple[float, Term]]:
        """The best step and the best ramp to add, each with the cost that it would save."""
        vectors = np.column_stack([model.residuals, model.basis])
        tails = _tail_sums(vectors)
        savings = self._gains(tails, self._moments[0]) - self._step_penalties
        cut = 2 + int(np.argmax(savings[2:-1]))
        found = [(float(savings[cut]), Term(cut - 1, cut))]
        if ramps:
            hinges = _tail_sums(vectors * self._days[:, None]) - self._days[:, None] * tails
            knots = np.concatenate([self._grid, np.array(model.terms, dtype=np.intp).ravel()])
            everywhere = np.arange(len(self._days))
            _, ramp = self._best_ramp(hinges, knots, knots)
            _, ramp = self._best_ramp(hinges, everywhere, np.array([ramp.last]))
            found.append(self._best_ramp(hinges, np.array([ramp.first]), everywhere))
        return [(saving, term) for saving, term in found if term not in model.terms]

    def _best_ramp(self, hinges: Floats, firsts: Indexes, lasts: Indexes) -> tuple[float, Term]:
        """A ramp is the difference of two hinges, whose products with the model are given."""
        first, last = firsts[:, None], lasts[None, :]
        start, end = self._days[first], self._days[last]
        counts, sums, squares = (each[first] - each[last] for each in self._moments)
        norms = squares - 2 * start * sums + start**2 * counts
        norms += (end - start) ** 2 * self._moments[0][last]
        savings = self._gains(hinges[first] - hinges[last], norms)
        savings -= _FOR_A_SLOPE + self._knot_penalties[first] + self._knot_penalties[last]
        savings[last - first < LEAST_DRIFT_RUNS - 1] = -np.inf
        row, column = divmod(int(np.argmax(savings)), len(lasts))
        return float(savings[row, column]), Term(int(firsts[row]), int(lasts[column]))

    def _gains(self, products: Floats, norms: Floats) -> Floats:
        """Of new columns, from their squared norms and products with the residuals and basis."""
        novel = norms - np.einsum("...k,...k", products[..., 1:], products[..., 1:])
        floor = 1e-6 * np.abs(norms) + _TINY
        gains: Floats = products[..., 0] ** 2 / (np.maximum(novel, floor) * self.variance)
        return gains


def bent(days: Floats, ramp: Term, size: float) -> Floats:
    """A clock on which the logarithm of a value is linear, if in this ramp the value itself is."""
    length = days[ramp.last] - days[ramp.first]
    share = columns(days, [ramp])[:, 0]
    clock: Floats = days + length * (np.log1p(math.expm1(size) * share) / size - share)
    return clock


def least_noise(fitted: Floats, ramps: Iterable[Term]) -> float:
    """Half of one run's drift. Nothing finer is resolved, or every curve would end in steps."""
    rates = (np.median(np.abs(np.diff(fitted[ramp.first : ramp.last + 1]))) for ramp in ramps)
    return max(float(max(rates, default=0)) / 2, _LEAST_NOISE)


def _tail_sums(values: Floats) -> Floats:
    return np.cumsum(values[::-1], axis=0)[::-1]
