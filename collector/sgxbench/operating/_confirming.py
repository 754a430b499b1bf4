"""Tries a finding again in a sweep, and bisects the releases that its host skipped."""

from __future__ import annotations

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sgxbench.analysis.changes.environments import known_facts
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.comparison._comparisons import _between
from sgxbench.analysis.comparison._wording import worst_text
from sgxbench.analysis.comparison.results import Outcome, _Safety
from sgxbench.definitions import PROFILES
from sgxbench.errors import UsageError
from sgxbench.microcode.releases import Release, Releases
from sgxbench.operating._lab import HostLab
from sgxbench.operating._rounds import Ending, Standing, shared_boots
from sgxbench.operating.remote import plain_word
from sgxbench.operating.sweep_state import Boot, Plan, State, _Step
from sgxbench.records import Case, Series, Source

_LARGEST_TOLERANCE_PERCENT = 25


@dataclass(frozen=True)
class Suspicion:
    """What a finding lays at the door of some releases."""

    finding: Finding
    entries: tuple[Entry, ...]
    releases: tuple[Release, ...]
    """From the one under which its series were better to the one under which they were worse."""

    @property
    def plan(self) -> Plan:
        names = {plain_word(e.change.series.case.experiment, "an experiment") for e in self.entries}
        profile = self.finding.run.profile
        return Plan(
            releases=[release.name for release in self.releases],
            rounds=None,
            profile=profile if profile and profile in PROFILES else "quick",
            suites=[],
            experiments=sorted(names),
            finding=self.finding.id,
        )

    def tolerance_percent(self, least_percent: float) -> float:
        """Half of the smallest change, from where it is as easy to confirm as to refute."""
        half = 100 * min(entry.change.magnitude for entry in self.entries) / 2
        return max(round(min(half, _LARGEST_TOLERANCE_PERCENT), 1), least_percent)


def suspicion_of(finding: Finding, known: Releases) -> Suspicion:
    """Refuses a finding that no release can explain."""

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
                "pinned. Add its release to `releases` in sgxbench.toml"
            )
        ends.append(release)
    if ends[0].signature != ends[1].signature:
        raise refusal(f"its revisions are of two CPUs, {ends[0].cpu} and {ends[1].cpu}")
    worse = [entry for entry in real if entry.change.direction == "regression"]
    entries = [e for e in worse if e.matters] or [e for e in real if e.matters] or worse or real
    # An improvement is the regression that going back would bring.
    better, harmful = ends if entries[0].change.direction == "regression" else ends[::-1]
    skipped = _between(known, better, harmful)
    in_order = sorted(skipped, key=lambda release: abs(release.revision - better.revision))
    return Suspicion(finding, tuple(entries), (better, *in_order, harmful))


@dataclass(frozen=True)
class Trial:
    """One release against the baseline, on the finding's series."""

    release: str
    boots: int
    verdict: _Safety
    open: frozenset[Case] = frozenset()
    worst: str = ""
    """The worst series, in words."""
    source: Source | None = None
    fails: bool = False
    """Whether what makes it `unsafe` is a series that fails or is missing."""


@dataclass(frozen=True)
class Confirmer(HostLab):
    """Each trial is a sweep of its own against the same baseline, so that small harms add up."""

    suspicion: Suspicion

    def check(self, state: State) -> None:
        host = self.sweeper.host.name
        if any(state.revisions.get(r.name) != hex(r.revision) for r in self.suspicion.releases):
            raise UsageError(f"{host} no longer has the CPU on which this finding was made")
        if not self.first_cases(state):
            raise UsageError(
                f"{host} has none of this finding's cases in the profile {state.plan.profile!r}: "
                "`sgxbench run --dry-run` there says what it can measure"
            )

    def first_cases(self, state: State) -> Collection[Case]:
        cases = {entry.change.series.case for entry in self.suspicion.entries}
        return cases & self.costs(state).planned.keys() if state.planned else cases

    def sweep(self, state: State) -> Ending:
        names = [release.name for release in self.suspicion.releases]
        if not state.every_boot:
            state.plan.releases = [names[0], names[-1]]
        while True:
            ending = super().sweep(state)
            trials = self.trials(state)
            suspects = self.suspects(trials)
            if len(suspects) < 2 or trials[-1].verdict == "undecided":
                return ending
            self.sweeper.say(f"bisecting: the first to do harm is one of {', '.join(suspects)}")
            state.earlier.append(_Step(release=state.plan.releases[1], boots=state.boots))
            state.plan.releases = [names[0], suspects[(len(suspects) - 1) // 2]]
            state.boots, state.id = [], str(uuid.uuid4())

    def standing(self, state: State, release: str, boots: Sequence[Boot]) -> Standing:
        trial = self._trial(state, release, boots)
        return Standing(trial.verdict, trial.open, barred=False)

    def trials(self, state: State) -> list[Trial]:
        baseline, release = state.plan.releases[0], state.plan.releases[-1]
        steps = [*state.earlier, _Step(release=release, boots=state.boots)]
        return [
            self._trial(state, step.release, shared_boots(step.boots, baseline, step.release))
            for step in steps
        ]

    def suspects(self, trials: Sequence[Trial]) -> list[str]:
        """The releases of which one is the first to do harm. None unless the last one does."""
        names = [release.name for release in self.suspicion.releases]
        known = [trial for trial in trials if trial.release in names]
        safe, unsafe = (
            [names.index(trial.release) for trial in known if trial.verdict == verdict]
            for verdict in ("safe", "unsafe")
        )
        return names[max(safe, default=0) + 1 : min(unsafe, default=0) + 1]

    def _trial(self, state: State, release: str, boots: Sequence[Boot]) -> Trial:
        if not boots:
            return Trial(release, 0, "undecided")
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
        return Trial(release, len(boots), verdict, cases, worst, found.b.source, fails)

    def _own(self, outcome: Outcome) -> Outcome:
        """Without the series that were only measured along with the finding's."""
        keys = self._keys

        def is_own(series: Series) -> bool:
            return (series.case, series.metric) in keys

        return replace(
            outcome,
            rows=tuple(row for row in outcome.rows if is_own(row.series)),
            only_a=tuple(filter(is_own, outcome.only_a)),
            stopped=tuple(filter(is_own, (*outcome.only_a, *outcome.stopped))),
        )

    @property
    def _keys(self) -> set[tuple[Case, str]]:
        """Without the source, since imported nights can be confirmed by measuring."""
        return {(e.change.series.case, e.change.series.metric) for e in self.suspicion.entries}
