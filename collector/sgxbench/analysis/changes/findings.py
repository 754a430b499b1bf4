"""Groups changes into findings, so that one release reads as one event, and applies triage."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from sgxbench._keys import grouped_by
from sgxbench.analysis.changes._change import TRIAGE_RUNS, Change
from sgxbench.analysis.changes._names import Onset, event_of, first_name
from sgxbench.analysis.changes._wording import commit_range, fact_names, what_changed, what_happened
from sgxbench.analysis.changes.environments import (
    Cause,
    Changed,
    _besides_microcode,
    _counted,
    _felt_by,
    _program_named,
    known_facts,
)
from sgxbench.definitions.config import Alerts
from sgxbench.microcode.releases import Release, Releases
from sgxbench.records import Run, Series, Triage, TriageState

_SHARP = 4
"""The size, in standard deviations, from which a step is nearly always put at its own night."""


@dataclass(frozen=True)
class Entry:
    """A change, with what the operator has said of it."""

    change: Change
    matters: bool
    """Whether the configuration alerts on a change of its metric and size."""
    triage: Triage | None
    retired: bool = False
    """Whether its host is retired, so that it raises no alarm."""
    history: tuple[Triage, ...] = ()
    """Every ruling on it, oldest first. The last is `triage`."""

    @property
    def state(self) -> TriageState | None:
        return self.triage.state if self.triage else None

    @property
    def is_open(self) -> bool:
        lasting = self.change.direction == "regression" and self.change.ended is None
        return self.matters and lasting and self.state is None and not self.retired


@dataclass(frozen=True)
class _Ruling:
    """What was said of some of a finding's series at one time."""

    time: datetime
    state: str
    """`open` takes a ruling back."""
    note: str
    series: int
    holds: int
    """For how many of those it is still the last."""


@dataclass(frozen=True)
class Finding:
    """The changes that share a host and a boundary, or a host's drifts that overlap in time."""

    id: str
    run: Run
    """The host's first run after the boundary, or in the drift."""
    entries: tuple[Entry, ...]
    """Open ones first, then regressions, each by size."""
    cause: Cause
    changed: Changed
    release: Release | None
    why: str
    """Its cause in words, such as `microcode 0xd000390 → 0xd0003a5 (release 20230808)`."""
    rolling: tuple[str, ...] = ()
    commits: tuple[str, str] | None = None

    @property
    def doubt(self) -> str | None:
        """What is left open where a release is blamed although a rolling fact changed too."""
        if self.cause != "microcode" or not self.rolling:
            return None
        return "What changes on many nights is not counted, but it could still be the cause."

    @property
    def blur(self) -> str | None:
        """With a new commit each night, only the values say at which one a step came."""
        only_rolling = self.rolling and self.changed.keys() == set(self.rolling)
        if not only_rolling or math.hypot(*(_sigmas(e.change) for e in self.entries)) >= _SHARP:
            return None
        return (
            "The step is small against the noise, so it may have come some runs earlier or later."
        )

    @property
    def time(self) -> datetime:
        assert self.run.time
        return self.run.time

    @cached_property
    def ended(self) -> datetime | None:
        """When the last of its regressions ended, or of its improvements if it has only those."""
        entries = [entry for entry in self.regressions if entry.matters] or self.regressions
        ends = [entry.change.ended for entry in entries or self.entries]
        return max(filter(None, ends)) if all(ends) else None

    @cached_property
    def open(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_open]

    @cached_property
    def regressions(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.change.direction == "regression"]

    @cached_property
    def lead(self) -> Entry:
        """What to show first: the largest regression that matters, or else the largest change."""
        mattering = (entry for entry in self.regressions if entry.matters)
        return next(mattering, None) or max(
            self._real or self.entries, key=lambda e: e.change.magnitude
        )

    @property
    def _real(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.change.series.case.runs_in.simulated]

    @cached_property
    def status(self) -> str:
        """`open`, `ended`, `retired`, its triage, `simulated`, `minor` or `improvement`."""
        if self.open:
            return "open"
        if self.ended and self._real:
            return "ended"
        if any(replace(entry, retired=False).is_open for entry in self.entries):
            return "retired"
        states = dict.fromkeys(entry.state for entry in self.entries if entry.state)
        quiet = "minor" if self.lead.change.direction == "regression" else "improvement"
        return ", ".join(states) or (quiet if self._real else "simulated")

    @cached_property
    def states(self) -> dict[str, int]:
        """How many of its series are open, and how many hold each ruling."""
        own = ("open" if entry.is_open else entry.state for entry in self.entries)
        return dict(Counter(filter(None, own)))

    @cached_property
    def rulings(self) -> list[_Ruling]:
        """Newest first."""
        said = grouped_by(
            ((each, each is entry.triage) for entry in self.entries for each in entry.history),
            lambda pair: (pair[0].time, pair[0].state or "open", pair[0].note),
        )
        return [
            _Ruling(*words, len(own), sum(holds for _, holds in own))
            for words, own in sorted(said.items(), reverse=True)
        ]

    @cached_property
    def what(self) -> str:
        """Such as `2 series stopped`, or `18 series got worse (1 open, 17 expected)`."""
        entries = self._real or self.entries
        kind = "series" if self._real else "simulated series"
        text = what_happened([entry.change for entry in entries], kind)
        simulated = len(self.entries) - len(entries)
        asides = [f"and {simulated} simulated changed"] if simulated else []
        if len(self.states) > 1:
            asides.append(", ".join(f"{count} {state}" for state, count in self.states.items()))
        return text + (f" ({'; '.join(asides)})" if asides else "")


def findings_of(
    changes: Iterable[Change],
    runs: Mapping[str, Run],
    triage: Sequence[Triage],
    alerts: Alerts,
    releases: Releases,
    names: Mapping[Onset, str] | None = None,
    retired: bool = False,
) -> list[Finding]:
    """Newest first. `runs` is by UUID, and `triage` is oldest first. `names` are the kept ones."""
    ordered = sorted(changes, key=lambda change: change.time)
    own = grouped_by(ordered, lambda change: change.series)
    rulings: dict[tuple[Series, str, str], list[Triage]] = defaultdict(list)
    for ruling in triage:
        fitting = [change for change in own.get(ruling.series, ()) if _fits(ruling, change)]
        if fitting:
            covered = min(fitting, key=lambda c: (c.window != ruling.window, c.kind != "drift"))
            rulings[covered.series, covered.run, covered.kind].append(ruling)
    events: dict[Onset, list[Entry]] = defaultdict(list)
    for change in ordered:
        least = alerts.least_change(change.series)
        matters = least is not None and change.magnitude >= least
        history = tuple(rulings.get((change.series, change.run, change.kind), ()))
        entry = Entry(change, matters, history[-1] if history else None, retired, history)
        events[event_of(change)].append(entry)
    findings = [
        _finding((names or {}).get(event) or first_name(event), runs[event[0]], entries, releases)
        for event, entries in events.items()
    ]
    return sorted(findings, key=lambda finding: finding.time, reverse=True)


def rule_on(
    entries: Iterable[Entry], state: TriageState | None, note: str, time: datetime
) -> list[Triage]:
    """The triage to store for these changes."""
    changes = (entry.change for entry in entries)
    return [Triage(c.series, c.direction, c.window, state, note, time) for c in changes]


def _sigmas(change: Change) -> float:
    """A step's size in standard deviations of one run, which its interval gives away."""
    low, high = change.difference_interval or (0, 0)
    noise = (high - low) / 4 / math.sqrt(1 / change.runs_before + 1 / change.runs_after)
    return (change.after - change.before) / noise if noise else math.inf


def _fits(ruling: Triage, change: Change) -> bool:
    """The change's own window keeps out a ruling that was made beyond a boundary."""
    first, last = ruling.window
    if ruling.direction != change.direction:
        return False
    if change.kind == "drift":
        # Either end of a drift can move. A ruling on a step is too short to cover one.
        start, end = change.window
        shared, a_run = min(last, end) - max(first, start), (end - start) / (change.runs_after - 1)
        return shared > 2 * TRIAGE_RUNS * a_run and 2 * shared >= min(last - first, end - start)
    return (
        first <= change.time <= last
        and change.window[0] <= first + (last - first) / 2 <= change.window[1]
    )


def _finding(name: str, run: Run, entries: list[Entry], releases: Releases) -> Finding:
    entries.sort(
        key=lambda e: (not e.is_open, e.change.direction != "regression", -e.change.magnitude)
    )
    lead = _explanation([entry.change for entry in entries])
    signature = known_facts(run.environment).get("cpu_signature")
    suspects = {revision: releases.of(revision, signature) for revision in lead.revisions}
    release = suspects[lead.revisions[0]] if len(suspects) == 1 else None
    cause = lead.cause, lead.changed, release, _why(lead, suspects), lead.rolling, lead.commits
    return Finding(name, run, tuple(entries), *cause)


def _explanation(changes: Sequence[Change]) -> Change:
    """The change whose cause stands for all. If that is its program, the others' are named too."""
    lead = min(changes, key=_vagueness)
    if not any(map(_program_named, lead.changed)):
        return lead
    changed, rolling = dict(lead.changed), set(lead.rolling)
    for change in (each for each in changes if each.cause == lead.cause):
        changed |= {name: pair for name, pair in change.changed.items() if _program_named(name)}
        rolling.update(filter(_program_named, change.rolling))
    return replace(lead, changed=dict(sorted(changed.items())), rolling=tuple(sorted(rolling)))


def _vagueness(change: Change) -> tuple[int, ...]:
    """A series that missed some runs may have seen more change than the event itself had.

    What only some series run explains an event only if nothing that all feel has changed.
    """
    changed = {name: pair for name, pair in change.changed.items() if name not in change.rolling}
    shared, missed = len(_felt_by(changed, ())), change.run != change.event
    return len(change.revisions) > 1, shared, missed, not changed, len(changed), not change.changed


def _why(lead: Change, suspects: Mapping[str, Release | None]) -> str:
    changed, commits = _counted(lead.changed, lead.rolling), lead.commits
    if lead.kind == "drift":
        span = f" (commits {commit_range(commits)})" if commits else ""
        return f"a drift, with no one night to blame{span}"
    also = what_changed([name for name in lead.rolling if name not in changed], commits)
    also = also and f"; as on many nights, {also}"
    if "microcode" not in changed:
        return (what_changed(changed, commits) or "nothing recorded changed") + also
    named = (
        revision + (f" (release {release.name})" if release else "")
        for revision, release in suspects.items()
    )
    text = f"microcode {' → '.join([changed['microcode'][0], *named])}"
    if len(suspects) > 1:
        text += ", with too few runs between to tell which"
    if others := _besides_microcode(changed):
        text += f", confounded with {fact_names(others, commits)}"
    return text + also
