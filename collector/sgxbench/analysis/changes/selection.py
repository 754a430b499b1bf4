"""Decides over all of a host's series which candidate steps are real, and where they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sgxbench.analysis.changes.steps import Indexes, Signal

FALSE_DISCOVERY_RATE = 0.03
_ODDS_OF_A_BOUNDARY = 15
_GREATEST_ODDS = 5000
"""However many series changed at a run, one that clearly changed elsewhere stays there."""
_PASSES = 4
_FAR, _LEAST_SPELLS, _TIMES_CHANCE = 2.5, 8, 3
_NOISY = 0.05
"""Where most series have more noise than this, spells are lost in it, and are assumed."""
_Unrest = tuple[int, int, float]
"""Of some series: the noisy ones less the others, their spells, and how many chance would give."""


@dataclass
class Trail:
    """A series' signal, the place of each of its runs among the host's, and its cuts so far."""

    signal: Signal
    runs: Indexes
    cuts: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class _Rest:
    """What is known of the host's series that a search leaves out."""

    unknown: int = 0
    """How many there are of which nothing is known."""
    known: int = 0
    steps: Sequence[int] = ()
    """The host's run at each step of the known ones."""
    drifts: Sequence[tuple[int, int]] = ()


_NONE = _Rest()


def keep_discoveries(trails: Sequence[Trail], rest: _Rest = _NONE) -> None:
    """Drops the cuts that would lift the host's false discovery rate too high."""
    p_values = [p for trail in trails for p in trail.signal.chances(trail.cuts)]
    p_values += [0] * len(rest.steps)
    threshold = _greatest_p(p_values, len(trails) + rest.known, FALSE_DISCOVERY_RATE, rest.unknown)
    for trail in trails:
        # Dropping a cut lengthens its neighbours' segments, so they are tested again.
        while trail.cuts and max(own := trail.signal.chances(trail.cuts)) > threshold:
            del trail.cuts[int(np.argmax(own))]
            trail.signal.fit(trail.cuts)


def _unrest(trails: Sequence[Trail]) -> _Unrest:
    excursions = np.concatenate([[], *(trail.signal._excursions() for trail in trails)])
    sides = excursions > _FAR, excursions < -_FAR
    return (
        sum(1 if trail.signal.noise > _NOISY else -1 for trail in trails),
        sum(int(np.sum(far[1:] & far[:-1])) for far in sides),
        sum(float(far.sum()) ** 2 / max(len(far), 1) for far in sides),
    )


def _restless(*groups: _Unrest) -> bool:
    """Whether a host's odd nights come in spells, as on a machine that is shared."""
    noisy, spells, by_chance = np.sum(groups, axis=0)
    return bool(noisy > 0 or spells >= max(_LEAST_SPELLS, _TIMES_CHANCE * by_chance))


def _greatest_p(p_values: Sequence[float], series: int, rate: float, unknown: int = 0) -> float:
    """Benjamini and Hochberg's procedure, with each series as one share of the error rate."""
    ranks = np.arange(1, len(p_values) + 2)
    # Or a quiet host would raise a lone false alarm once for each of its groups.
    shares = np.minimum(ranks / series, ranks**2 / (series + unknown)).clip(max=1)
    passed = np.flatnonzero(np.sort(p_values) <= rate * shares[:-1])
    return rate * float(shares[passed.max(initial=0)])


def align(trails: Sequence[Trail], run_count: int, rest: _Rest = _NONE) -> None:
    """Moves each cut to its likeliest run, given where the host's other series changed.

    A small step can be placed only to within a few runs, but one event moves many series at once.
    """
    expected = np.bincount(np.array(rest.steps, dtype=np.intp), minlength=run_count).astype(float)
    places = []
    for trail in trails:
        for index in range(len(trail.cuts)):
            first, support = trail.signal.support(trail.cuts, index)
            window, likelihood = slice(first, first + len(support)), np.exp(support)
            # The data speak first. A boundary then counts once, and not once for each series.
            posterior = likelihood / likelihood.sum()
            expected[trail.runs[window]] += posterior
            places.append((trail, index, window, likelihood, posterior))
    for trail, _, window, likelihood, posterior in places * _PASSES:
        runs, boundaries = trail.runs[window], trail.signal.boundaries[window]
        expected[runs] -= posterior
        prior = (1 + expected[runs]) ** 2 + _ODDS_OF_A_BOUNDARY * boundaries
        weights = likelihood * np.maximum(prior, prior.max() / _GREATEST_ODDS)
        posterior[:] = weights / weights.sum()
        expected[runs] += posterior
    for trail, index, window, _, posterior in places:
        cut = window.start + int(np.argmax(posterior))
        edges = [0, *trail.cuts, len(trail.runs)]
        if edges[index] + 2 <= cut <= edges[index + 2] - 2:
            trail.cuts[index] = cut
