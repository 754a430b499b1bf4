"""What a sequential sweep of a harmless release would take, by a host's own noise.

The model: each series has normal noise of its own, independent between boots and between series.
It is measured until a t test at `safe_level` clears it, and the sweep ends with the last series.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes.steps import Floats
from sgxbench.analysis.comparison._equivalence import RUNS_A_ROUND, safe_level
from sgxbench.analysis.comparison._forecast import shrunk_variances
from sgxbench.operating._rounds import MOST_ROUNDS, Costs
from sgxbench.records import Case, History, Run, Series

LEAST_RUNS = 5
_NIGHTS, _SWEEPS = 30, 3
_PATHS = 40_000
_OUTLYING = 4.5 * 1.4826
# Successive differences overlap, so each is worth less than one degree of freedom.
_FREEDOM_A_DIFFERENCE = 2 / 3


@dataclass(frozen=True)
class Noise:
    runs: int
    deviations: Mapping[Series, float]
    """Each series' standard deviation between runs, as a fraction of its level."""
    too_short: int
    """How many other series have too few runs to show theirs."""


@dataclass(frozen=True)
class Length:
    boots: int
    seconds: float


@dataclass(frozen=True)
class Outlook:
    """A length is None if the sweep would need more than `MOST_ROUNDS`."""

    series: int
    usual: Length | None
    """The median."""
    long: Length | None
    """Nine sweeps in ten take no more."""
    within_budget: float
    """The chance of `safe` before the budget is spent."""

    def fits(self, budget_seconds: float) -> bool:
        return self.long is not None and self.long.seconds <= budget_seconds


def noise_of(history: History, profile: str, wanted: Callable[[Series], bool]) -> Noise:
    """From successive differences within an environment, which a step or a drift barely moves."""
    places = {run.uuid: place for place, run in enumerate(history.runs)}
    alike = [[places[run.uuid] for run in runs] for runs in _alike(history.runs, profile)]
    used = {place for group in alike for place in group}
    found, too_short = {}, 0
    for track in history.tracks:
        if wanted(track.series) and not used.isdisjoint(track.runs):
            values = dict(zip(track.runs, track.values, strict=True))
            groups = ([values[place] for place in group if place in values] for group in alike)
            steps = [_relative(*pair) for group in groups for pair in pairwise(group)]
            if len(steps) >= LEAST_RUNS - 1:
                found[track.series] = _variance(np.array(steps))
            else:
                too_short += 1
    if not found:
        return Noise(len(used), {}, too_short)
    deviations = np.sqrt(shrunk_variances(*np.array(list(found.values())).T))
    return Noise(len(used), dict(zip(found, deviations.tolist(), strict=True)), too_short)


def outlook(
    deviations: Mapping[Series, float],
    tolerance: float,
    releases: int,
    costs: Costs,
    budget_seconds: float,
) -> Outlook:
    """`tolerance` is a fraction, and `releases` counts the baseline too."""
    higher = np.array([series.better == "higher" for series in deviations])
    limits = np.where(higher, -np.log1p(-tolerance), np.log1p(tolerance))
    rooms = limits / np.maximum(list(deviations.values()), 1e-12)
    cleared = np.array([np.searchsorted(needs, rooms) for needs in _least_rooms()]).T / _PATHS
    cleared **= releases - 1
    ended = cleared.prod(axis=0)

    by_case: dict[Case, Floats] = defaultdict(lambda: np.ones(MOST_ROUNDS))
    for series, chances in zip(deviations, cleared, strict=True):
        by_case[series.case] *= chances
    left = np.sum([costs.planned.get(case, 0) * (1 - done) for case, done in by_case.items()], 0)
    # What a round is expected to measure, given that the sweep gets so far.
    measuring = np.array([costs.planned_seconds(by_case), *(left / np.fmax(1 - ended, 1e-9))[:-1]])
    boots = RUNS_A_ROUND * releases
    seconds = np.cumsum(boots * (costs.boot_seconds + measuring)) + costs.boot_seconds

    def length(share: float) -> Length | None:
        last = int(np.searchsorted(ended, share))
        return Length(boots * (last + 1), float(seconds[last])) if last < MOST_ROUNDS else None

    chance = float(ended[seconds <= budget_seconds].max(initial=0))
    return Outlook(len(deviations), length(0.5), length(0.9), chance)


def _alike(runs: Sequence[Run], profile: str) -> Iterator[list[Run]]:
    """The latest runs, in groups of one environment. An imported run may have no profile."""
    chronicle = Chronicle([run for run in runs if run.profile in (profile, None)])
    latest = {run.uuid for run in chronicle.nights[-_NIGHTS:]}
    for period in chronicle.periods:
        yield [run for run in period.nights if run.uuid in latest]
    for boots in chronicle.sweeps[-_SWEEPS:]:
        for revision in dict.fromkeys(run.environment["microcode"] for run in boots):
            yield [run for run in boots if run.environment["microcode"] == revision]


def _relative(old: float, new: float) -> float:
    return 2 * (new - old) / (abs(old) + abs(new) or 1)


def _variance(steps: Floats) -> tuple[float, float]:
    """With its degrees of freedom. It leaves out odd runs, as a comparison does."""
    reach = _OUTLYING * np.median(abs(steps)) * (1 + 3 / len(steps))
    kept = steps[abs(steps) <= reach] if reach else steps
    return float(np.mean(kept**2) / 2), _FREEDOM_A_DIFFERENCE * len(kept)


@cache
def _least_rooms() -> Floats:
    """By round, in order: the tolerance, in standard deviations, that clears each simulated series
    in that round or before."""
    rng = np.random.default_rng(0)
    sums, squares = np.zeros((2, _PATHS)), np.zeros(_PATHS)
    least, rooms = np.full(_PATHS, np.inf), []
    counts = RUNS_A_ROUND * np.arange(1.0, MOST_ROUNDS + 1)
    for runs, level in zip(counts, safe_level(counts), strict=True):
        values = rng.standard_normal((RUNS_A_ROUND, 2, _PATHS))
        sums += values.sum(axis=0)
        squares += (values**2).sum(axis=(0, 1))
        freedom = 2 * runs - 2
        error = np.sqrt((squares - (sums**2).sum(axis=0) / runs) / freedom * 2 / runs)
        least = np.minimum(least, (sums[1] - sums[0]) / runs - stdtrit(freedom, level) * error)
        rooms.append(np.sort(least))
    return np.array(rooms)
