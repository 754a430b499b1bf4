"""Groups changes into findings, so that one release reads as one event, and applies triage."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sgxbench.analysis.changes.detection import Change
from sgxbench.analysis.changes.environments import Cause, Changed, cause_of, known_facts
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
        return self.matters and self.change.direction == "regression" and self.state is None


@dataclass(frozen=True)
class Finding:
    """The changes that share a host and a boundary."""

    id: str
    run: Run
    """The host's first run after the boundary."""
    entries: tuple[Entry, ...]
    """Open ones first, then regressions, each by size."""
    changed: Changed
    release: Release | None
    why: str
    """Its cause in words, such as `microcode 0xd000390 → 0xd0003a5 (release 20230808)`."""

    @property
    def time(self) -> datetime:
        assert self.run.time
        return self.run.time

    @property
    def cause(self) -> Cause:
        return cause_of(self.changed)

    @property
    def open(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_open]

    @property
    def regressions(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.change.direction == "regression"]

    @property
    def status(self) -> str:
        """`open`, the triage of its regressions, `minor` or `improvement`."""
        if self.open:
            return "open"
        states = dict.fromkeys(entry.state for entry in self.entries if entry.state)
        return ", ".join(states) or ("minor" if self.regressions else "improvement")

    @property
    def what(self) -> str:
        """Such as `12 series got worse, and 1 better`."""
        worse, better = len(self.regressions), len(self.entries) - len(self.regressions)
        if not worse:
            return f"{better} series got better"
        return f"{worse} series got worse" + (f", and {better} better" if better else "")


def findings_of(
    changes: Iterable[Change],
    runs: Mapping[str, Run],
    triage: Sequence[Triage],
    alerts: Alerts,
    releases: Releases,
) -> list[Finding]:
    """Newest first. `runs` is by UUID, and `triage` is oldest first."""
    rulings: dict[Series, list[Triage]] = defaultdict(list)
    for ruling in triage:
        rulings[ruling.series].append(ruling)
    events: dict[str, list[Entry]] = defaultdict(list)
    for change in changes:
        least = alerts.least_change(change.series)
        matters = least is not None and change.magnitude >= least
        events[change.event].append(Entry(change, matters, _ruling(change, rulings[change.series])))
    findings = [_finding(runs[event], entries, releases) for event, entries in events.items()]
    return sorted(findings, key=lambda finding: finding.time, reverse=True)


def rule_on(
    entries: Iterable[Entry], state: TriageState | None, note: str, time: datetime
) -> list[Triage]:
    """The triage to store for these changes."""
    changes = (entry.change for entry in entries)
    return [Triage(c.series, c.direction, c.window, state, note, time) for c in changes]


def _ruling(change: Change, rulings: Sequence[Triage]) -> Triage | None:
    for ruling in reversed(rulings):
        first, last = ruling.window
        if ruling.direction == change.direction and first <= change.time <= last:
            return ruling
    return None


def _finding(run: Run, entries: list[Entry], releases: Releases) -> Finding:
    entries.sort(
        key=lambda e: (not e.is_open, e.change.direction != "regression", -e.change.magnitude)
    )
    # A series that missed some runs may have seen more change than the event itself had.
    changed = min((entry.change.changed for entry in entries), key=len)
    signature = known_facts(run.environment).get("cpu_signature")
    release = releases.of(changed["microcode"][1], signature) if "microcode" in changed else None
    name = hashlib.sha256(run.uuid.encode()).hexdigest()[:8]
    return Finding(name, run, tuple(entries), changed, release, _why(changed, release))


def _why(changed: Changed, release: Release | None) -> str:
    others = [name for name in changed if name not in ("microcode", "mitigations")]
    if "microcode" not in changed:
        if len(changed) > 3:
            return f"{counted(len(changed), 'fact')} changed: {', '.join(changed)}"
        return f"{', '.join(changed)} changed" if changed else "nothing recorded changed"
    before, after = changed["microcode"]
    text = f"microcode {before} → {after}" + (f" (release {release.name})" if release else "")
    return f"{text}, confounded with {', '.join(others)}" if others else text
