"""Tries a finding again in a sweep, and bisects the releases that its host skipped."""

from __future__ import annotations

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sgxbench.analysis.changes.environments import known_facts
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.comparison._comparisons import _between
from sgxbench.analysis.comparison._wording import worst_text
from sgxbench.analysis.comparison.results import Outcome, _Safety
from sgxbench.definitions import PROFILES
from sgxbench.definitions.config import Alerts, Config
from sgxbench.errors import UsageError
from sgxbench.microcode.releases import Release, Releases
from sgxbench.operating._rounds import Ending, Standing, shared_boots
from sgxbench.operating.remote import plain_word
from sgxbench.operating.sweep_state import Boot, Plan, State, _Bisected
from sgxbench.records import Case, Series, Source
from sgxbench.services._sweeping import HostLab
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

_LARGEST_TOLERANCE_PERCENT = 25


def _suspicion(finding: Finding, known: Releases) -> tuple[list[Entry], list[Release]]:
    """The changes to try, and the releases from the better to the worse. It may refuse."""

    def refusal(reason: str) -> UsageError:
        return UsageError(f"no sweep can confirm {finding.id}: {reason}")

    real = [e for e in finding.entries if not e.change.series.case.runs_in.simulated]
    if not real:
        raise refusal("all its series are simulated, and get no verdict")
    if not (real := [entry for entry in real if entry.change.kind != "drift"]):
        raise refusal("it is a drift, and a release changes a series at once")
    if "microcode" not in finding.changed:
        raise refusal(f"the microcode stayed the same ({finding.why})")
    if finding.changed.keys() & {"cpu", "cpu_signature"}:
        raise refusal("the CPU changed, and the old one's microcode does not load on the new one")
    signature = known_facts(finding.run.environment).get("cpu_signature")
    ends = []
    for revision in finding.changed["microcode"]:
        if (release := known.of(revision, signature)) is None:
            raise refusal(
                f"no known release has the revision {revision!r} for this CPU, so it cannot be "
                "pinned. Run `sgxbench releases --update`, or add it to `releases` in sgxbench.toml"
            )
        ends.append(release)
    if not ends[0]._shares_cpu(ends[1]):
        raise refusal(f"its revisions are of two CPUs, {ends[0].cpu} and {ends[1].cpu}")
    worse = [entry for entry in real if entry.change.direction == "regression"]
    entries = [e for e in worse if e.matters] or [e for e in real if e.matters] or worse or real
    # An improvement is the regression that going back would bring.
    better, harmful = ends if entries[0].change.direction == "regression" else ends[::-1]
    skipped = _between(known, better, harmful)
    in_order = sorted(skipped, key=lambda release: abs(release.revision - better.revision))
    return entries, [better, *in_order, harmful]


@dataclass(frozen=True)
class Trial(Standing):
    """One release against the baseline, on the finding's series."""

    release: str
    boots: int
    worst: str = ""
    """The worst series, in words."""
    source: Source | None = None
    fails: bool = False
    """Whether what makes it `unsafe` is a series that fails or is missing."""


class Confirmer(HostLab):
    """Each trial is a sweep of its own against the same baseline, so that small harms add up."""

    def __init__(self, name: str, db: Path, config: Config, tolerance: float | None, **terms: Any):
        tracker = Tracker(config)
        with Store.open(db) as store:
            self.finding = tracker._named(store, name)
        entries, self.releases = _suspicion(self.finding, tracker.releases)
        # Without the source, since imported nights can be confirmed by measuring.
        self._keys = {(entry.change.series.case, entry.change.series.metric) for entry in entries}
        experiments = {plain_word(case.experiment, "an experiment") for case, _ in self._keys}
        run = self.finding.run
        self.plan = Plan(
            releases=[release.name for release in self.releases],
            rounds=None,
            profile=run.profile if run.profile and run.profile in PROFILES else "quick",
            suites=[],
            experiments=sorted(experiments),
            finding=self.finding.id,
            image=terms.get("image"),
        )
        if tolerance is None:
            # From half of the smallest change, it is as easy to confirm as to refute.
            half = min(50 * min(e.change.magnitude for e in entries), _LARGEST_TOLERANCE_PERCENT)
            tolerance = max(round(half, 1), config.alerts.least_percent)
        host = plain_word(run.host, "the finding's host")
        # The finding's series get a verdict even if the configuration raises no alert for them.
        config = config.model_copy(update={"alerts": Alerts()})
        super().__init__(host, db, config, tolerance, **terms)

    def check(self, state: State) -> None:
        if any(state.revisions.get(r.name) != hex(r.revision) for r in self.releases):
            raise UsageError(f"{self.host} no longer has the CPU on which this finding was made")
        if not self.first_cases(state):
            raise UsageError(
                f"{self.host} has none of this finding's cases in the profile "
                f"{state.plan.profile!r}: `sgxbench run --dry-run` there says what it can measure"
            )

    def first_cases(self, state: State) -> Collection[Case]:
        cases = {case for case, _ in self._keys}
        return cases & self.planned(state).keys() if state.planned else cases

    def sweep(self, state: State) -> Ending:
        names = [release.name for release in self.releases]
        if not state.every_boot:
            state.plan.releases = [names[0], names[-1]]
        while True:
            ending = super().sweep(state)
            trials = self.trials(state)
            suspects = self.suspects(trials)
            if len(suspects) < 2 or trials[-1].verdict == "undecided":
                return ending
            self.sweeper.say(f"bisecting: the first to do harm is one of {', '.join(suspects)}")
            state.earlier.append(_Bisected(release=state.plan.releases[1], boots=state.boots))
            state.plan.releases = [names[0], suspects[(len(suspects) - 1) // 2]]
            state.boots, state.id = [], str(uuid.uuid4())

    def trials(self, state: State) -> list[Trial]:
        baseline, release = state.plan.releases[0], state.plan.releases[-1]
        steps = [*state.earlier, _Bisected(release=release, boots=state.boots)]
        return [
            self.standing(state, step.release, shared_boots(step.boots, baseline, step.release))
            for step in steps
        ]

    def suspects(self, trials: Sequence[Trial]) -> list[str]:
        """The releases of which one is the first to do harm. None unless the last one does."""
        names = [release.name for release in self.releases]
        known = [trial for trial in trials if trial.release in names]
        safe, unsafe = (
            [names.index(trial.release) for trial in known if trial.verdict == verdict]
            for verdict in ("safe", "unsafe")
        )
        return names[max(safe, default=0) + 1 : min(unsafe, default=0) + 1]

    def standing(self, state: State, release: str, boots: Sequence[Boot]) -> Trial:
        if not boots:
            return Trial(release, 0)
        found = self.compare(state, release, boots)
        own = self._own(found.outcome)
        verdicts = {row.verdict for row in own.rows}
        series = [*own.stopped, *(row.series for row in own.rows if row.verdict != "safe")]
        # A failure is blamed on a release only if it came in every boot of two rounds.
        fails = boots[-1].round > 1 and bool(own.only_a)
        verdict: _Safety = "undecided"
        if fails or "unsafe" in verdicts:
            verdict = "unsafe"
        elif not series and len(own.rows) == len(self._keys):
            verdict = "safe"
        worst = worst_text(replace(own, verdict="undecided" if fails else verdict)) or ""
        cases = frozenset(each.case for each in series)
        return Trial(release, len(boots), worst, found.b.source, fails, verdict=verdict, open=cases)

    def _own(self, outcome: Outcome) -> Outcome:
        """Without the series that were only measured along with the finding's."""

        def is_own(series: Series) -> bool:
            return (series.case, series.metric) in self._keys

        return replace(
            outcome,
            rows=tuple(row for row in outcome.rows if is_own(row.series)),
            only_a=tuple(filter(is_own, outcome.only_a)),
            stopped=tuple(filter(is_own, (*outcome.only_a, *outcome.stopped))),
        )
