"""A real host and the controller's store, as a sequential sweep needs them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sgxbench.analysis.comparison.results import Comparison
from sgxbench.definitions._headline_series import headline_cases
from sgxbench.errors import UsageError
from sgxbench.operating._costs import Costs, usual_boot_seconds
from sgxbench.operating._rounds import Ending, Standing, conduct
from sgxbench.operating.sweep_state import Boot, State
from sgxbench.operating.sweeping import OwnRuns, Sweeper
from sgxbench.records import Case
from sgxbench.running.planning._chosen_cases import planned_cases
from sgxbench.services._comparing import Comparer
from sgxbench.store import Store


@dataclass(frozen=True)
class HostLab:
    """It rules through `compare`, so the store gives the same verdict again later."""

    sweeper: Sweeper
    store: Store
    comparer: Comparer
    tolerance_percent: float
    budget_seconds: float

    def check(self, state: State) -> None:
        """Refuses a sweep that has nothing to rule on, before its first boot."""
        if state.plan.headline and state.planned and not self.first_cases(state):
            raise UsageError(
                f"this run has no headline series on {self.sweeper.host.name}: "
                "leave out --headline, or choose other suites, experiments or a larger profile"
            )

    def sweep(self, state: State) -> Ending:
        first, costs = self.first_cases(state), self.costs(state)
        if state.plan.rounds is None:
            return conduct(state, self, first, costs, self.budget_seconds)
        self.boot_through(state, costs.with_twins(first))
        return Ending("done")

    def first_cases(self, state: State) -> Collection[Case]:
        if not state.plan.headline:
            return ()
        return headline_cases(self.costs(state).planned, self.comparer.config)

    def costs(self, state: State) -> Costs:
        usual = usual_boot_seconds(self.store.runs(), self.sweeper.host.name)
        return Costs(usual or 0, planned_cases(state.planned) if state.planned else {})

    def boot_through(self, state: State, cases: Collection[Case]) -> None:
        self.sweeper.carry_out(state, self.store, cases)

    def standing(self, state: State, release: str, boots: Sequence[Boot]) -> Standing:
        return Standing.of(self.compare(state, release, boots).ruled)

    def compare(self, state: State, release: str, boots: Sequence[Boot]) -> Comparison:
        uuids = frozenset(boot.run for boot in boots if boot.run)
        own = OwnRuns(most_runs=len(uuids), uuids=uuids)
        a, b = (f"rev:{state.revisions[name]}" for name in (state.plan.releases[0], release))
        found = self.comparer.compare(self.store, a, b, own, self.tolerance_percent)[0]
        # `Selection.headline` would refuse a headline of which this sweep measures only a part.
        return replace(found, by_headline=state.plan.headline)
