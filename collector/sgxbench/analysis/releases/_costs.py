"""What each microcode release cost one host: at each meeting, and over all of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sgxbench._keys import digest_of
from sgxbench.analysis._history import Meeting, MeetingKind
from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.changes.environments import _besides_microcode
from sgxbench.analysis.comparison._briefs import Brief, brief_of, too_few
from sgxbench.analysis.comparison._comparisons import Ledger
from sgxbench.analysis.comparison._wording import ruling
from sgxbench.analysis.comparison.results import Comparison, _Safety
from sgxbench.analysis.releases._cells import (
    Cells,
    Column,
    MapCell,
    Placed,
    SeriesShift,
    ShiftState,
    map_of,
    restated,
)
from sgxbench.definitions.config import Alerts
from sgxbench.microcode.releases import Release
from sgxbench.microcode.revisions import parse_revision
from sgxbench.records import Run, Series


@dataclass(frozen=True)
class Boundary:
    """A meeting, as a column of the map. A sweep's goes from the older revision to the newer."""

    run: Run
    """The first under the second revision."""
    before: str
    after: str
    release: Release | None
    rollback: bool
    confounders: Sequence[str]
    runs: tuple[int, int]
    verdict: _Safety | None
    ruling: str | None
    """Over all meetings of the two revisions, at the configuration's tolerance."""
    cells: Cells
    kind: MeetingKind = "rollout"
    baseline: Release | None = None
    skipped: Sequence[Release] = ()
    few: bool = False
    digest: str = ""
    """Of what it follows from, but the runs' values and the findings' sizes."""

    @property
    def name(self) -> str:
        return self.release.name if self.release else self.after

    @property
    def sides(self) -> tuple[str, str]:
        return f"rev:{self.before}", f"rev:{self.after}"

    def changed(self, *maps: str) -> list[MapCell]:
        """From the worst."""
        cells = (cell for name in maps for cell in self.cells.get(name, {}).values())
        changed = (cell for cell in cells if cell.shifts and cell.shifts[0].state == "changed")
        return sorted(changed, key=lambda cell: cell.shifts[0].rank)


@dataclass(frozen=True)
class RevisionPair:
    """One revision against another, over all their meetings, at the configuration's tolerance."""

    before: str
    after: str
    back: bool
    """Whether it is the way back, from a release to an older one."""
    baseline: Release | None
    release: Release | None
    brief: Brief
    digest: str
    """Of what the brief follows from, but the runs' values."""
    page: str
    """Names its comparison. With one meeting, that is the meeting's."""
    met: Mapping[str, bool]
    """The UUID of each meeting's run, oldest first, and whether it led this way."""
    since: datetime | None
    events: list[str]
    """The UUIDs of the runs at which its findings began."""
    unplaced: list[Change]
    """The changes that may be another release's as well, from the largest."""

    @property
    def sides(self) -> tuple[str, str]:
        return f"rev:{self.before}", f"rev:{self.after}"


@dataclass(frozen=True)
class ReleaseCosts:
    boundaries: Sequence[Boundary]
    """Oldest first."""
    benchmarks: Mapping[str, Sequence[str]]
    """The rows of each map for which the host has series."""
    pairs: Sequence[RevisionPair] = ()
    """From the one that met last."""

    @property
    def harms(self) -> list[tuple[SeriesShift, Boundary]]:
        """The worst at each boundary at which something got worse, from the worst of all."""
        maps = sorted(self.benchmarks.keys() - {"overhead"})
        worst = [(c.shifts[0], at) for at in self.boundaries for c in at.changed(*maps)[:1]]
        harms = (each for each in worst if each[0].direction == "regression")
        return sorted(harms, key=lambda harm: harm[0].rank)

    @property
    def states(self) -> set[str]:
        cells = (c for at in self.boundaries for own in at.cells.values() for c in own.values())
        return {shift.state for cell in cells for shift in cell.shifts}


def inputs_of(ledger: Ledger, a: str, b: str) -> tuple[str, int]:
    """A digest of what comparing two revisions reads, and the place of the last run among it.

    A night with no revision can lend its noise. A later night can fill in a period's facts, show
    that one rolls, and end a meeting. A new series changes the corrections for their number.
    """
    chronicle, revisions = ledger.chronicle, {a.strip(), b.strip(), ""}
    stated = ((run, chronicle.steady(run).get("microcode", "")) for run in chronicle.runs)
    runs = {r.uuid: place for place, (r, own) in enumerate(stated) if own.strip() in revisions}
    periods = [
        (each.nights[0].uuid, each.facts, each.changed)
        for each in chronicle.periods
        if each.nights[0].uuid in runs
    ]
    still_open = [at.is_open for at in chronicle.meetings if {at.before, at.after} == {a, b}]
    others = [
        chronicle.steady(chronicle.runs[p]) for p in runs.values() if not chronicle.is_night[p]
    ]
    facts = periods, others, sorted(chronicle.programs)
    return digest_of(a, b, runs, facts, still_open, len(ledger.roster.series)), max(runs.values())


class Reckoning:
    """It compares two revisions again only if something that their comparison reads is new.

    `earlier` is the last result, with how many of the runs, from the oldest, are as then.
    """

    def __init__(
        self,
        ledger: Ledger,
        compared: Callable[[str, str], Comparison],
        earlier: tuple[ReleaseCosts, int] | None,
    ) -> None:
        self._ledger, self._compared = ledger, compared
        self._earlier, self._unchanged = earlier or (ReleaseCosts([], {}), 0)

    def costs(self, changes: Sequence[Change], alerts: Alerts) -> ReleaseCosts:
        meetings = self._ledger.chronicle.meetings
        placed = _placed([c for c in changes if c.magnitude >= _least(c.series, alerts)], meetings)
        met = zip(meetings, placed, strict=True)
        found = [(at, own) for meeting, own in met if (at := self._boundary(meeting, own))]
        ways: dict[tuple[str, str], bool] = {}
        for at, _ in reversed(found):
            if at.rollback:
                ways[at.after, at.before] = False
            ways.setdefault((at.before, at.after), at.rollback)
        rows = defaultdict(set)
        for each in self._ledger.roster.series:
            if name := map_of(each):
                rows[name].add(each.case.benchmark)
        if "enclave" in rows:
            rows["overhead"] = rows["enclave"]
        return ReleaseCosts(
            [at for at, _ in found],
            {name: sorted(each) for name, each in rows.items()},
            [self._pair(*way, back, found) for way, back in ways.items()],
        )

    def _boundary(self, meeting: Meeting, changes: Placed) -> Boundary | None:
        a, b = _sides(meeting)
        inputs, last = inputs_of(self._ledger, a, b)
        marks = [
            (state, c.series, c.direction, c.scope) for state in changes for c in changes[state]
        ]
        digest = digest_of(inputs, meeting.run.uuid, marks)
        for at in self._earlier.boundaries:
            if last < self._unchanged and at.digest == digest:
                return replace(at, cells=restated(at.cells, changes))
        whole = self._compared(a, b)
        forth, back = (
            next((c for c in way.meetings if c.meeting and c.meeting.run == meeting.run), None)
            for way in (whole, self._compared(b, a))
        )
        if not forth or not back:
            return None
        others = (forth.a.mixed | forth.b.mixed) - {"microcode"}
        others.update(_besides_microcode(forth.counted))
        return Boundary(
            meeting.run,
            a,
            b,
            release=forth.b.release,
            rollback=meeting.kind == "rollback",
            confounders=sorted(others or ["cpu"]) if forth.cause == "confounded" else [],
            runs=(len(forth.a.runs), len(forth.b.runs)),
            verdict=whole.verdict,
            ruling=ruling(whole),
            cells=Column(forth, back, changes).cells(),
            kind=meeting.kind,
            baseline=forth.a.release,
            skipped=forth.skipped,
            few=too_few(forth),
            digest=digest,
        )

    def _pair(
        self, a: str, b: str, back: bool, found: Sequence[tuple[Boundary, Placed]]
    ) -> RevisionPair:
        digest, last = inputs_of(self._ledger, a, b)
        earlier = self._earlier.pairs if last < self._unchanged else ()
        kept = (each.brief for each in earlier if each.digest == digest)
        brief = next(kept, None) or brief_of(self._compared(a, b))
        places = [at for at, _ in found if {at.before, at.after} == {a, b}]
        met, first = {at.run.uuid: at.after == b for at in places}, places[0].run
        placed = (own.values() for at, own in found if (at.before, at.after) == (a, b))
        changes = [change for own in placed for some in own for change in some]
        alone = [*met.values()] == [True]
        return RevisionPair(
            a,
            b,
            back,
            *brief.releases,
            brief,
            digest,
            first.uuid if alone else f"{'back' if back else 'all'}-{first.uuid}",
            met,
            first.time,
            sorted({*filter(met.get, met), *(change.event for change in changes)}),
            sorted((c for c in changes if len(c.revisions) > 1), key=lambda c: -c.magnitude),
        )


def _least(series: Series, alerts: Alerts) -> float:
    least = alerts.least_change(series)
    return alerts.least_percent / 100 if least is None else least


def _sides(meeting: Meeting) -> tuple[str, str]:
    old, new = parse_revision(meeting.before), parse_revision(meeting.after)
    if meeting.kind == "sweep" and old and new and new < old:
        return meeting.after, meeting.before
    return meeting.before, meeting.after


def _placed(changes: Sequence[Change], meetings: Sequence[Meeting]) -> Sequence[Placed]:
    """For each meeting, the changes that its column shows. A drift belongs to none."""
    placed: list[dict[ShiftState, list[Change]]] = [defaultdict(list) for _ in meetings]
    nightly = [place for place, each in enumerate(meetings) if each.kind != "sweep"]
    line = [meetings[place] for place in nightly]
    events = {event: place for place in nightly for event in meetings[place].events}
    under = {run.uuid: place for place in nightly for run in meetings[place].new}
    for change in changes:
        place = events.get(change.event)
        if change.kind == "failing":
            place = under.get(change.run) if place is None and not change.ended else place
            if place is not None:
                placed[place]["stopped"].append(change)
        elif len(change.revisions) > 1:
            for suspect in _suspects(change, line):
                placed[nightly[suspect]]["unplaced"].append(change)
        elif change.kind == "step" and place is not None:
            # While a series did not run, more can have changed than did at the meeting.
            alone = change.changed.keys() <= {*meetings[place].changed, *change.rolling}
            placed[place]["changed" if alone else "unplaced"].append(change)
    return placed


def _suspects(change: Change, line: Sequence[Meeting]) -> range:
    """The consecutive meetings that lead from the change's old revision to its new one."""
    old, new = change.changed["microcode"]
    begun = sum(each.run.time is not None and each.run.time <= change.time for each in line)
    first = next((i for i in reversed(range(begun)) if line[i].before == old), 0)
    last = next((i for i in range(max(begun - 1, 0), len(line)) if line[i].after == new), begun - 1)
    return range(first, last + 1)
