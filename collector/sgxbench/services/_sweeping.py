"""A sweep of a real host: its forecast, its rounds, and the return of the original pin."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sgxbench._telling import say
from sgxbench.analysis._history import suite_of
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.definitions import Catalogue
from sgxbench.definitions._carried import complaints, with_carried
from sgxbench.definitions._headline_series import headline_cases, headline_series
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, WorkError
from sgxbench.operating._outlook import Noise, Outlook, noise_of, outlook
from sgxbench.operating._rounds import (
    BUDGET_HOURS,
    Costs,
    Ending,
    Standing,
    conduct,
    shared_boots,
    usual_boot_seconds,
)
from sgxbench.operating.remote import RemoteHost
from sgxbench.operating.sweep_state import Boot, Plan, State, StateFile
from sgxbench.operating.sweeping import _SETTLE_SECONDS, Sweeper
from sgxbench.records import Case, History, Run, Series
from sgxbench.running.planning._request import planned_cases
from sgxbench.services._comparing import Comparer, Selection
from sgxbench.services._suites import Suites
from sgxbench.store import Store

_ASSUMED_BOOT_SECONDS = 300


@dataclass(frozen=True)
class OwnRuns(Selection):
    """Only one sweep's runs, whatever else the store holds."""

    uuids: frozenset[str] = frozenset()

    def admits(self, run: Run) -> bool:
        return run.uuid in self.uuids


@dataclass(frozen=True)
class Prospect:
    noise: Noise
    costs: Costs
    booted_before: bool
    outlooks: dict[str, Outlook]
    """Of `the headline` and of `all`, as far as their series have enough runs."""


class HostLab:
    """It rules through `compare`, so the store gives the same verdict again later."""

    def __init__(
        self,
        host: str,
        db: Path,
        config: Config,
        tolerance: float | None,
        inventory: Path,
        playbook: Path,
        step_timeout: int,
        budget: float | None = None,
        settle: int = _SETTLE_SECONDS,
        image: str | None = None,
    ) -> None:
        remote = RemoteHost(host, inventory, playbook, step_timeout)
        self.sweeper = Sweeper(remote, StateFile(db, host), say, settle, image)
        self._suites = Suites(config)
        self.host, self.db, self.comparer = host, db, Comparer(config, self._suites)
        self.tolerance_percent = config.alerts.least_percent if tolerance is None else tolerance
        self.budget_seconds = 3600 * (budget or BUDGET_HOURS)
        self.ending, self.restored = Ending(), True
        self.alarms: list[str] = []
        """Why a sweep that was carried out is still to be resumed."""

    def forecast(self, plan: Plan) -> Prospect:
        """By the source of the host's latest run. It reboots nothing."""
        history, config, catalogue = History((), ()), self.comparer.config, self._suites.base
        host = self.host
        if Store.exists(self.db):
            with Store.open(self.db) as store:
                catalogue, host = self._suites.told(store), store._host_named(host)
                own = [r for r in store.runs() if r.host == host and not r.is_own_model]
                if dated := [run for run in own if run.time]:
                    history = store.history(host, dated[-1].source)

        def is_wanted(series: Series) -> bool:
            return (
                not series.case.runs_in.simulated
                and config.alerts.least_change(series) is not None
                and (not plan.suites or suite_of(series) in plan.suites)
                and (not plan.experiments or series.case.experiment in plan.experiments)
            )

        noise = noise_of(history, plan.profile, is_wanted)
        usual = usual_boot_seconds(history.runs, host)
        planned = self.sweeper._estimate(plan) if noise.deviations else {}
        costs = Costs(usual or _ASSUMED_BOOT_SECONDS + self.sweeper.settle_seconds, planned)
        marked = headline_series([track.series for track in history.tracks], config, catalogue)
        headline = {series: value for series, value in noise.deviations.items() if series in marked}
        terms = (self.tolerance_percent / 100, len(plan.releases), costs, self.budget_seconds)
        subjects = {"the headline": headline, "all": noise.deviations}
        outlooks = {name: outlook(own, *terms) for name, own in subjects.items() if own}
        return Prospect(noise, costs, usual is not None, outlooks)

    @contextmanager
    def carried_out(self, plan: Plan) -> Iterator[State]:
        """Begins or resumes. The sweep is forgotten only once the caller has reported on it."""
        self.sweeper.host.check()
        with self.sweeper.file.held(), Store.open(self.db, create=True) as self._store:
            state = self.sweeper._resumed(plan) or self._begun(plan)
            try:
                self._sweep_and_restore(state)
            except KeyboardInterrupt:
                raise KeyboardInterrupt(
                    f"interrupted. THE PIN OF {self.host} IS NOT RESTORED. The same command "
                    f"resumes the sweep; `sgxbench sweep --host {self.host} --abandon` only "
                    "restores the pin"
                ) from None
            yield state
            if not self.alarms:
                self.sweeper.file.forget()

    def _begun(self, plan: Plan) -> State:
        own = self._suites.base._outside_names
        # The host itself refuses a name that it does not know.
        if not (plan.suites or plan.experiments):
            self.sweeper._require_suites(own)
        state = self.sweeper.begin(plan, self.comparer._table.of(self._store))
        try:
            self.check(state)
        except UsageError:
            self.sweeper.file.forget()
            raise
        return state

    def _sweep_and_restore(self, state: State) -> None:
        """Only an interrupt, or a host that is lost, leaves the pin unrestored."""
        try:
            self.ending = self.sweep(state)
        except (WorkError, UsageError, OSError) as error:
            self.alarms = [f"The sweep stopped early, and the same command resumes it: {error}"]
        except Exception:
            self.sweeper._put_back(state.original_pin)
            raise
        if alarm := self.sweeper._put_back(state.original_pin):
            self.alarms, self.restored = [alarm, *self.alarms], False

    def check(self, state: State) -> None:
        """Refuses a sweep that has nothing to rule on, before its first boot."""
        if state.plan.headline and state.planned and not self.first_cases(state):
            raise UsageError(
                f"this run has no headline series on {self.host}: "
                "leave out --headline, or choose other suites, experiments or a larger profile"
            )

    def sweep(self, state: State) -> Ending:
        usual = usual_boot_seconds(self._store.runs(), self._store._host_named(self.host))
        first, costs = self.first_cases(state), Costs(usual or 0, self.planned(state))
        if state.plan.rounds is None:
            return conduct(state, self, first, costs, self.budget_seconds)
        self.boot_through(state, costs.with_twins(first))
        return Ending()

    def first_cases(self, state: State) -> Collection[Case]:
        if not state.plan.headline:
            return ()
        return headline_cases(self.planned(state), self.comparer.config, self._catalogue)

    @cached_property
    def _catalogue(self) -> Catalogue:
        """What the store's will be, once the host's runs have brought their suites."""
        base, texts = self._suites.base, self.sweeper._place.definitions
        carried = tuple(each for each in texts.items() if each[0] not in base._outside_names)
        for complaint in complaints(catalogue := with_carried(base, carried)):
            say(f"warning: {complaint}")
        return catalogue

    def planned(self, state: State) -> dict[Case, float]:
        return planned_cases(state.planned) if state.planned else {}

    def boot_through(self, state: State, cases: Collection[Case]) -> None:
        self.sweeper.carry_out(state, self._store, cases)

    def standing(self, state: State, release: str, boots: Sequence[Boot]) -> Standing:
        return Standing.of(self.compare(state, release, boots).ruled)

    def comparisons(self, state: State) -> dict[str, Comparison]:
        """Of each release that has a round in common with the baseline."""
        baseline, *others = state.plan.releases
        shared = {name: shared_boots(state.boots, baseline, name) for name in others}
        return {name: self.compare(state, name, boots) for name, boots in shared.items() if boots}

    def compare(self, state: State, release: str, boots: Sequence[Boot]) -> Comparison:
        uuids = frozenset(boot.run for boot in boots if boot.run)
        own = OwnRuns(most_runs=len(uuids), uuids=uuids)
        a, b = (f"rev:{state.revisions[name]}" for name in (state.plan.releases[0], release))
        found = self.comparer.compare(self._store, a, b, own, self.tolerance_percent)[0]
        # `Selection.headline` would refuse a headline of which this sweep measures only a part.
        return replace(found, by_headline=state.plan.headline)
