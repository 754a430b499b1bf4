"""A sequential sweep: after each round it stops, or says what the next one boots and measures.

All of it follows from the boots so far, so a resumed sweep decides as an unbroken one would.
`analysis.comparison._equivalence` has the levels that allow for the repeated looks.
In later rounds a case has other neighbours. Both releases share that, but it may add noise.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import Literal, Protocol

from sgxbench.analysis.comparison.results import Outcome, _Safety
from sgxbench.operating.sweep_state import Boot, State, balanced_order
from sgxbench.records import Case, Run

MOST_ROUNDS = 50
BUDGET_HOURS = 8
_ROUNDS_TO_FAIL = 2
TWIN_SECONDS = 20
"""What a boot may spend on plain twins, which give an overhead and decide nothing."""
_RECENT_BOOTS = 20


@dataclass(frozen=True)
class Costs:
    """How long boots and runs take, as far as that is known before the first."""

    boot_seconds: float
    planned: Mapping[Case, float]
    """The host's estimate of each case's seconds. Empty if it gave none."""

    def planned_seconds(self, cases: Collection[Case]) -> float:
        """With no cases, of all."""
        return sum(self.planned.get(case, 0) for case in cases or self.planned)

    def with_twins(self, cases: Collection[Case]) -> frozenset[Case]:
        """These cases, and the cheapest plain twins of those in an enclave."""
        twins = {
            replace(c, setting=s.control) for c in cases if (s := c.runs_in).on_sgx and s.control
        }
        chosen, left = set(cases), float(TWIN_SECONDS)
        wanted = (twins & self.planned.keys()) - chosen
        for twin in sorted(wanted, key=lambda case: (self.planned[case], repr(case))):
            if (left := left - self.planned[twin]) < 0:
                break
            chosen.add(twin)
        return frozenset(chosen)

    def next_round_seconds(
        self, boots: int, cases: Collection[Case], past: Sequence[Boot]
    ) -> float:
        """By the `past` boots, if there are any. One more boot puts the original pin back."""
        boot, run = self.boot_seconds, self.planned_seconds(cases)
        if done := [each for each in past if each.run]:
            boot = fmean(each.seconds - each.run_seconds for each in done)
            if expected := sum(each.planned_seconds for each in done):
                run *= sum(each.run_seconds for each in done) / expected
            else:
                run = max(each.run_seconds for each in done[-boots:])
        return boots * (boot + run) + boot


def usual_boot_seconds(runs: Iterable[Run], host: str) -> float | None:
    """In the host's latest sweeps."""
    given = (run.steering.sweep_boot_seconds for run in runs if run.host == host)
    seen = [seconds for seconds in given if seconds is not None and 0 <= seconds < math.inf]
    return median(seen[-_RECENT_BOOTS:]) if seen else None


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Where one release stands against the baseline."""

    verdict: _Safety = "undecided"
    open: frozenset[Case] = frozenset()
    """The cases with a series that is not yet decided."""
    barred: bool = False
    """Whether a series that the baseline has fails or is missing, so that it cannot be `safe`."""

    @classmethod
    def of(cls, outcome: Outcome) -> Standing:
        cases = {row.series.case for row in outcome.rows if row.verdict == "undecided"}
        if barred := bool(outcome.lost or outcome.stopped):
            cases |= {series.case for series in (*outcome.only_a, *outcome.stopped)}
        return cls(verdict=outcome.verdict or "undecided", open=frozenset(cases), barred=barred)

    def wants_more(self, rounds: int) -> bool:
        hopeless = self.barred and rounds >= _ROUNDS_TO_FAIL
        return self.verdict == "undecided" and bool(self.open) and not hopeless


class Bootable(Protocol):
    """A host, with the runs that it has given."""

    def boot_through(self, state: State, cases: Collection[Case]) -> None:
        """Makes the boots that are due, and measures these cases in each, or with none all."""

    def standing(self, state: State, release: str, boots: Sequence[Boot]) -> Standing:
        """By the runs of these boots, which are of the baseline and of this release."""


@dataclass(frozen=True)
class Ending:
    why: Literal["done", "budget", "rounds"] = "done"
    """`done` if no further round could help."""
    needed_seconds: float = 0
    """The budget that the next round needed."""


def conduct(
    state: State, lab: Bootable, first: Collection[Case], costs: Costs, budget_seconds: float
) -> Ending:
    """`first` is what the first round measures, and is empty for everything."""
    while True:
        resumed = state.next_boot() is not None
        done = state.boots[-1].round - resumed if state.boots else 0
        releases, cases = _wanted(state, lab, done) if done else (state.plan.releases[1:], first)
        cases = costs.with_twins(cases)
        if not resumed:
            if not releases:
                return Ending("done")
            if done == MOST_ROUNDS:
                return Ending("rounds")
            booted = [state.plan.releases[0], *releases]
            order = balanced_order(booted, done + 1)[-2 * len(booted) :]
            past = state.every_boot
            needed = sum(boot.seconds for boot in past)
            needed += costs.next_round_seconds(len(order), cases, past)
            if needed > budget_seconds:
                return Ending("budget", needed)
            seconds = costs.planned_seconds(cases)
            state.boots += [Boot(release=r, round=done + 1, planned_seconds=seconds) for r in order]
        lab.boot_through(state, cases)


def shared_boots(boots: Sequence[Boot], baseline: str, release: str) -> list[Boot]:
    """Those with a run, in the rounds in which both have one. No others are balanced in time."""
    own = [boot for boot in boots if boot.run and boot.release in (baseline, release)]
    a, b = ({boot.round for boot in own if boot.release == name} for name in (baseline, release))
    return [boot for boot in own if boot.round in a and boot.round in b]


def _wanted(state: State, lab: Bootable, done: int) -> tuple[list[str], set[Case]]:
    """The releases and cases that need another round. One that gave no run in the last is out."""
    baseline, *others = state.plan.releases
    past = [boot for boot in state.boots if boot.round <= done]
    releases, cases = [], set[Case]()
    for release in others:
        boots = shared_boots(past, baseline, release)
        if boots and boots[-1].round == done:
            standing = lab.standing(state, release, boots)
            if standing.wants_more(done):
                releases.append(release)
                cases |= standing.open
    return releases, cases
