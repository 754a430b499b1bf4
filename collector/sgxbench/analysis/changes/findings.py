"""Groups changes into findings, so that one release reads as one event, and applies triage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from sgxbench._keys import grouped_by
from sgxbench.analysis.changes._change import TRIAGE_RUNS, Change
from sgxbench.analysis.changes._names import Onset, event_of, first_name
from sgxbench.analysis.changes._wording import what_happened
from sgxbench.analysis.changes.environments import (
    Cause,
    Changed,
    _besides_microcode,
    _felt_by,
    known_facts,
)
from sgxbench.definitions.config import Alerts
from sgxbench.microcode.releases import Release, Releases
from sgxbench.quantities import counted
from sgxbench.records import Run, Series, Triage, TriageState


@dataclass(frozen=True)
class Entry:
    """A change, with what the operator has said of it."""

    change: Change
    matters: bool
    """Whether the configuration alerts on a change of its metric and size."""
    triage: Triage | None

    @property
    def state(self) -> TriageState | None:
        return self.triage.state if self.triage else None

    @property
    def is_open(self) -> bool:
        lasting = self.change.direction == "regression" and self.change.ended is None
        return self.matters and lasting and self.state is None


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
        """`open`, `ended`, its regressions' triage, `simulated`, `minor` or `improvement`."""
        if self.open:
            return "open"
        if self.ended and self._real:
            return "ended"
        states = dict.fromkeys(entry.state for entry in self.entries if entry.state)
        quiet = "minor" if self.lead.change.direction == "regression" else "improvement"
        return ", ".join(states) or (quiet if self._real else "simulated")

    @cached_property
    def what(self) -> str:
        """Such as `12 series got worse, and 1 better`, or `2 series stopped`."""
        entries = self._real or self.entries
        kind = "series" if self._real else "simulated series"
        text = what_happened([entry.change for entry in entries], kind)
        simulated = len(self.entries) - len(entries)
        return text + (f" (and {simulated} simulated changed)" if simulated else "")


def findings_of(
    changes: Iterable[Change],
    runs: Mapping[str, Run],
    triage: Sequence[Triage],
    alerts: Alerts,
    releases: Releases,
    names: Mapping[Onset, str] | None = None,
) -> list[Finding]:
    """Newest first. `runs` is by UUID, and `triage` is oldest first. `names` are the kept ones."""
    ordered = sorted(changes, key=lambda change: change.time)
    own = grouped_by(ordered, lambda change: change.series)
    rulings: dict[tuple[Series, str, str], Triage] = {}
    for ruling in triage:
        fitting = [change for change in own.get(ruling.series, ()) if _fits(ruling, change)]
        if fitting:
            covered = min(fitting, key=lambda c: (c.window != ruling.window, c.kind != "drift"))
            rulings[covered.series, covered.run, covered.kind] = ruling
    events: dict[Onset, list[Entry]] = defaultdict(list)
    for change in ordered:
        least = alerts.least_change(change.series)
        matters = least is not None and change.magnitude >= least
        entry = Entry(change, matters, rulings.get((change.series, change.run, change.kind)))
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
    lead = min((entry.change for entry in entries), key=_vagueness)
    signature = known_facts(run.environment).get("cpu_signature")
    suspects = {revision: releases.of(revision, signature) for revision in lead.revisions}
    release = suspects[lead.revisions[0]] if len(suspects) == 1 else None
    drifts = lead.kind == "drift"
    why = "a drift, with no one night to blame" if drifts else _why(lead.changed, suspects)
    return Finding(name, run, tuple(entries), lead.cause, lead.changed, release, why)


def _vagueness(change: Change) -> tuple[bool, int, bool, int]:
    """A series that missed some runs may have seen more change than the event itself had.

    One suite's code explains an event only if nothing that all suites feel has changed.
    """
    changed = change.changed
    return len(change.revisions) > 1, len(_felt_by(changed, ())), not changed, len(changed)


def _why(changed: Changed, suspects: Mapping[str, Release | None]) -> str:
    others = _besides_microcode(changed)
    if "microcode" not in changed:
        if len(changed) > 3:
            return f"{counted(len(changed), 'fact')} changed: {', '.join(changed)}"
        return f"{', '.join(changed)} changed" if changed else "nothing recorded changed"
    named = (
        revision + (f" (release {release.name})" if release else "")
        for revision, release in suspects.items()
    )
    text = f"microcode {' → '.join([changed['microcode'][0], *named])}"
    if len(suspects) > 1:
        text += ", with too few runs between to tell which"
    return f"{text}, confounded with {', '.join(others)}" if others else text
