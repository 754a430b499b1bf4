"""What each microcode release cost one host: at each meeting, and over all of them."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from sgxbench.analysis._history import Chronicle, Meeting, MeetingKind
from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.comparison._phrases import worst_text
from sgxbench.analysis.comparison.results import Comparison, Verdict
from sgxbench.analysis.comparison.wording import ruling
from sgxbench.analysis.releases._cells import Cell, Column, State, map_of, too_few
from sgxbench.definitions.config import Alerts
from sgxbench.microcode.releases import Release
from sgxbench.microcode.revisions import parse_revision
from sgxbench.records import History, Run, Series
from sgxbench.services import _kept
from sgxbench.services._comparing import Comparer, Selection
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store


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
    verdict: Verdict | None
    ruling: str | None
    """Over all meetings of the two revisions, at the configuration's tolerance."""
    cells: Mapping[str, Mapping[str, Cell]]
    """By map (`enclave`, `overhead`, `plain`, `ssbd`), then by benchmark."""
    kind: MeetingKind = "rollout"
    baseline: Release | None = None
    skipped: Sequence[Release] = ()
    few: bool = False
    changes: Sequence[Change] = ()
    """Those that began here, or may have."""

    @property
    def name(self) -> str:
        return self.release.name if self.release else self.after

    @property
    def sides(self) -> tuple[str, str]:
        return f"rev:{self.before}", f"rev:{self.after}"

    def changed(self, *maps: str) -> list[Cell]:
        """From the worst."""
        cells = (cell for name in maps for cell in self.cells.get(name, {}).values())
        changed = (cell for cell in cells if cell.shifts and cell.shifts[0].state == "changed")
        return sorted(changed, key=lambda cell: cell.shifts[0].rank)


@dataclass(frozen=True)
class _Pair:
    """One revision against another, over all their meetings, at the configuration's tolerance."""

    before: str
    after: str
    baseline: Release | None
    release: Release | None
    back: bool
    """Whether it is the way back, from a release to an older one."""
    boundaries: Sequence[Boundary]
    verdict: Verdict | None
    headline: Verdict | None
    """None where the host has no headline series."""
    worst: str | None
    few: bool
    confounded: bool
    disputed: bool

    @property
    def name(self) -> str:
        return self.release.name if self.release else self.after

    @property
    def sides(self) -> tuple[str, str]:
        return f"rev:{self.before}", f"rev:{self.after}"

    @property
    def page(self) -> str:
        """Names its comparison. With one meeting, that is the meeting's."""
        first, *others = self.boundaries
        if not others and first.sides == self.sides:
            return first.run.uuid
        return f"{'back' if self.back else 'all'}-{first.run.uuid}"

    @property
    def unplaced(self) -> list[Change]:
        """The changes that may be another release's as well, from the largest."""
        own = (c for at in self.boundaries if at.sides == self.sides for c in at.changes)
        return sorted((c for c in own if len(c.revisions) > 1), key=lambda c: -c.magnitude)


@dataclass(frozen=True)
class ReleaseCosts:
    boundaries: Sequence[Boundary]
    """Oldest first."""
    benchmarks: Mapping[str, Sequence[str]]
    """The rows of each map for which the host has series."""
    pairs: Sequence[_Pair] = ()
    """From the one that met last."""


def release_costs(
    store: Store, history: History, changes: Sequence[Change], tracker: Tracker
) -> ReleaseCosts:
    series = [track.series for track in history.tracks]
    return _costs(store, history.runs, series, changes, tracker, None)


def _basis(series: Sequence[Series], tracker: Tracker) -> str:
    """A digest of all that a host's costs follow from, but its runs."""
    terms = _kept.code_digest(), tracker.config.model_dump_json(), tracker.releases.all
    return hashlib.sha256(repr(terms).encode()).hexdigest()


def _costs(
    store: Store,
    runs: Sequence[Run],
    series: Sequence[Series],
    changes: Sequence[Change],
    tracker: Tracker,
    earlier: tuple[ReleaseCosts, int] | None,
) -> ReleaseCosts:
    """`earlier` is the last result, with how many of the runs, from the oldest, are as then."""
    comparer, alerts = Comparer(tracker.config), tracker.config.alerts
    meetings = Chronicle(runs, tracker.releases).meetings
    placed = _placed([c for c in changes if c.magnitude >= _least(c.series, alerts)], meetings)

    @cache
    def compared(a: str, b: str) -> Comparison:
        selection = Selection(runs[0].host, source=runs[0].source)
        return comparer.compare(store, f"rev:{a}", f"rev:{b}", selection, alerts.least_percent)[0]

    boundaries = []
    for meeting, own in zip(meetings, placed, strict=True):
        before, after = _sides(meeting)
        whole = compared(before, after)
        # A run that was stored since `history` was read can have moved the last meeting.
        if (forth := _at(whole, meeting)) and (back := _at(compared(after, before), meeting)):
            boundaries.append(_boundary(meeting, whole, forth, back, own))
    ways: dict[tuple[str, str], bool] = {}
    for at in reversed(boundaries):
        if at.rollback:
            ways[at.after, at.before] = False
        ways.setdefault((at.before, at.after), at.rollback)
    pairs = [_pair(*way, back, compared(*way), boundaries) for way, back in ways.items()]
    rows = defaultdict(set)
    for each in series:
        if name := map_of(each):
            rows[name].add(each.case.benchmark)
    if "enclave" in rows:
        rows["overhead"] = rows["enclave"]
    return ReleaseCosts(boundaries, {name: sorted(each) for name, each in rows.items()}, pairs)


def _least(series: Series, alerts: Alerts) -> float:
    least = alerts.least_change(series)
    return alerts.least_percent / 100 if least is None else least


def _sides(meeting: Meeting) -> tuple[str, str]:
    old, new = parse_revision(meeting.before), parse_revision(meeting.after)
    if meeting.kind == "sweep" and old and new and new < old:
        return meeting.after, meeting.before
    return meeting.before, meeting.after


def _at(whole: Comparison, meeting: Meeting) -> Comparison | None:
    return next((c for c in whole.meetings if c.meeting and c.meeting.run == meeting.run), None)


def _placed(
    changes: Sequence[Change], meetings: Sequence[Meeting]
) -> list[dict[State, list[Change]]]:
    """For each meeting, the changes that its column shows. A drift belongs to none."""
    placed: list[dict[State, list[Change]]] = [defaultdict(list) for _ in meetings]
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
            alone = change.changed.keys() <= meetings[place].changed.keys()
            placed[place]["changed" if alone else "unplaced"].append(change)
    return placed


def _suspects(change: Change, line: Sequence[Meeting]) -> range:
    """The consecutive meetings that lead from the change's old revision to its new one."""
    old, new = change.changed["microcode"]
    begun = sum(each.run.time is not None and each.run.time <= change.time for each in line)
    first = next((i for i in reversed(range(begun)) if line[i].before == old), 0)
    last = next((i for i in range(max(begun - 1, 0), len(line)) if line[i].after == new), begun - 1)
    return range(first, last + 1)


def _boundary(
    meeting: Meeting,
    whole: Comparison,
    forth: Comparison,
    back: Comparison,
    changes: Mapping[State, Sequence[Change]],
) -> Boundary:
    others = {*forth.changed, *forth.a.varied, *forth.b.varied} - {"microcode", "mitigations"}
    confounders = sorted(others) if forth.cause == "confounded" else []
    return Boundary(
        meeting.run,
        *_sides(meeting),
        release=forth.b.release,
        rollback=meeting.kind == "rollback",
        confounders=confounders or (["cpu"] if meeting.kind == "new-cpu" else []),
        runs=(len(forth.a.runs), len(forth.b.runs)),
        verdict=whole.verdict,
        ruling=ruling(whole),
        cells=Column(forth, back, changes).cells(),
        kind=meeting.kind,
        baseline=forth.a.release,
        skipped=forth.skipped,
        few=too_few(forth),
        changes=[change for own in changes.values() for change in own],
    )


def _pair(
    before: str, after: str, back: bool, whole: Comparison, boundaries: Sequence[Boundary]
) -> _Pair:
    own = [each for each in boundaries if {each.before, each.after} == {before, after}]
    outcome = whole.outcome
    return _Pair(
        before,
        after,
        whole.a.release,
        whole.b.release,
        back,
        own,
        whole.verdict,
        None if outcome.headline is outcome else outcome.headline.verdict,
        worst_text(outcome, with_interval=False),
        too_few(whole),
        whole.cause == "confounded" or any(each.kind == "new-cpu" for each in own),
        bool(outcome.disputed),
    )
