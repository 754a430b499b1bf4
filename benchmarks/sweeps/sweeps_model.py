"""Simulated hosts, whose harm is known, behind the interface that a real sweep uses.

A case here is one series. A real one is measured while any of its metrics is undecided, so a real
sweep saves less work.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sgxbench.analysis.comparison._estimates import Pairing, Roster, Values, encounter_of
from sgxbench.analysis.comparison._weighing import Scales
from sgxbench.analysis.comparison.results import Outcome, _Safety
from sgxbench.definitions.config import Alerts
from sgxbench.operating._outlook import Outlook, noise_of, outlook
from sgxbench.operating._rounds import BUDGET_HOURS, Costs, Standing, conduct
from sgxbench.operating.sweep_state import Boot, Plan, State
from sgxbench.records import Case, History, Params, Run, Series, Track

NOISE, TOLERANCE, NIGHTS = 0.015, 0.03, 30
ALL, HEADLINE = 859, 20
BOOT_SECONDS, CASE_SECONDS = 420, 0.8
_BUDGET_SECONDS = 3600 * BUDGET_HOURS
_MOST_RUNS = 2 * (_BUDGET_SECONDS // (4 * BOOT_SECONDS))
_START = datetime(2020, 1, 1, tzinfo=timezone.utc)

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Result:
    verdict: _Safety
    boots: int
    work: float
    """The series measured, as a share of all of them at each of these boots."""
    hours: float


@dataclass(frozen=True)
class Scenario:
    """Its values are times. Every other series is in `sgx`, and the next is its plain twin."""

    ruled: int
    """With fewer than `ALL`, these are the headline, and are all in `sgx`."""
    harm: float = 0
    """In the first series."""
    heavy_tails: bool = False
    uneven: bool = False
    harmed_boots: float = 1
    """The share of the release's boots that show harm. The geometric mean of all is `harm`."""

    @cached_property
    def series(self) -> list[Series]:
        cases = (
            Case("model", "model/time", Params({"number": n // 2}), "plain" if n % 2 else "sgx")
            for n in range(min(2 * self.ruled, ALL))
        )
        return [Series("model", "synthetic", case, "time", "s", "lower") for case in cases]

    @cached_property
    def headline(self) -> frozenset[Series]:
        return frozenset(self.series[::2] if self.ruled < ALL else ())

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.series, Alerts(), self.headline)

    @cached_property
    def costs(self) -> Costs:
        return Costs(BOOT_SECONDS, {series.case: CASE_SECONDS for series in self.series})

    def values(self, rng: np.random.Generator) -> Floats:
        """One run's. Heavy tails are Student's t with 3 degrees of freedom, at equal variance."""
        count = len(self.series)
        draws = (
            rng.standard_t(3, count) / np.sqrt(3) if self.heavy_tails else rng.normal(size=count)
        )
        noise = np.linspace(NOISE / 3, 5 * NOISE / 3, count) if self.uneven else NOISE
        return np.asarray(np.exp(noise * draws))

    def sweep(self, rng: np.random.Generator) -> Result:
        plan = Plan(releases=["a", "b"], rounds=None, profile="quick", suites=[])
        state, lab = State(plan=plan, original_pin="", revisions={}, boots=[]), _Lab(self, rng)
        conduct(state, lab, {series.case for series in self.headline}, self.costs, _BUDGET_SECONDS)
        seconds = sum(boot.seconds for boot in state.boots) + BOOT_SECONDS
        work = float(np.isfinite(list(lab.runs.values())).mean())
        return Result(lab.verdict, len(state.boots), work, seconds / 3600)

    def forecast(self, rng: np.random.Generator) -> Outlook:
        """What `sweep --plan` makes of a month of this host's nights."""
        runs = tuple(
            Run(str(n), "model", _START + timedelta(days=n), "synthetic", {"microcode": "0x1"})
            for n in range(NIGHTS)
        )
        rows = np.column_stack([self.values(rng) for _ in runs]).tolist()
        tracks = (Track(s, range(NIGHTS), row) for s, row in zip(self.series, rows, strict=True))
        wanted = self.headline or frozenset(self.series)
        noise = noise_of(History(runs, tuple(tracks)), "quick", wanted.__contains__)
        return outlook(noise.deviations, TOLERANCE, 2, self.costs, _BUDGET_SECONDS)


def _look(roster: Roster, a: NDArray[np.float64], b: NDArray[np.float64]) -> Outcome:
    """At a sequential sweep so far, with a column for each boot."""
    pairing = Pairing(roster, roster)
    found = encounter_of(pairing, Values(roster, a, None), Values(roster, b, None))
    return Scales(pairing, TOLERANCE).one(replace(found, is_sequential=True))


def passed_alone(heavy_tails: bool, rng: np.random.Generator) -> list[bool]:
    """Of many series, each harmed at the tolerance, whether any look of a sweep would pass it."""
    scenario = Scenario(ALL, heavy_tails=heavy_tails)
    a, b = (np.column_stack([scenario.values(rng) for _ in range(_MOST_RUNS)]) for _ in "ab")
    b *= 1 + TOLERANCE
    looks = (
        _look(scenario.roster, a[:, :runs], b[:, :runs]) for runs in range(2, _MOST_RUNS + 1, 2)
    )
    passed = {row.series for look in looks for row in look.rows if row.verdict == "safe"}
    return [series in passed for series in scenario.series]


class _Lab:
    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self._scenario, self._rng = scenario, rng
        self.runs: dict[str | None, Floats] = {}
        self.verdict: _Safety = "undecided"

    def boot_through(self, state: State, cases: Collection[Case]) -> None:
        chosen = np.array([not cases or series.case in cases for series in self._scenario.series])
        while (index := state.next_boot()) is not None:
            boot, values = state.boots[index], self._scenario.values(self._rng)
            if boot.release == "b" and self._rng.random() < self._scenario.harmed_boots:
                values[0] *= (1 + self._scenario.harm) ** (1 / self._scenario.harmed_boots)
            boot.run, boot.run_seconds = str(index), CASE_SECONDS * int(chosen.sum())
            boot.seconds = BOOT_SECONDS + boot.run_seconds
            self.runs[boot.run] = np.where(chosen, values, np.nan)

    def standing(self, state: State, release: str, boots: Sequence[Boot]) -> Standing:
        a, b = (
            np.column_stack([self.runs[boot.run] for boot in boots if boot.release == name])
            for name in state.plan.releases
        )
        outcome = _look(self._scenario.roster, a, b)
        standing = Standing.of(outcome.headline if self._scenario.headline else outcome)
        self.verdict = standing.verdict
        return standing
