"""What each microcode release cost one host, by `compare` and by the findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal

from sgxbench.analysis.changes.detection import Change, is_routine
from sgxbench.analysis.changes.environments import (
    Changed,
    carried_forward,
    cause_of,
    changed_facts,
    known_facts,
)
from sgxbench.analysis.comparison.results import Comparison, Ratio, Row, Verdict
from sgxbench.analysis.comparison.wording import ruling
from sgxbench.analysis.vocabulary import HARDWARE_SETTINGS, NATIVE_SETTINGS
from sgxbench.comparing import Comparer, Selection
from sgxbench.definitions.config import Alerts
from sgxbench.microcode.releases import Release
from sgxbench.microcode.revisions import parse_revision
from sgxbench.records import Direction, History, Run, Series
from sgxbench.store import Store
from sgxbench.tracking import Tracker

LEAST_RUNS = 3
"""On each side, before a cell may say that nothing changed."""


@dataclass(frozen=True)
class Shift:
    """How one series, or its overhead, differs across a boundary."""

    series: Series
    change: float | None
    """New ÷ old − 1. None if the old level is 0."""
    interval: tuple[float, float] | None
    direction: Direction
    state: Literal["changed", "suspect", "few", "same"]
    """`suspect` is unsafe by `compare`, but on so few runs that it may be one bad night."""

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """What is sure comes first, then regressions, each from the largest."""
        size = float("inf") if self.change is None else abs(self.change)
        return self.state != "changed", self.direction != "regression", -size


@dataclass(frozen=True)
class Cell:
    """One benchmark's series in one map, across one boundary."""

    shifts: Sequence[Shift]
    """The changed and the suspect ones, by rank."""
    total: int
    few: int
    """How many have too few runs."""
    reach: float
    """The furthest from 0 that an unchanged series' interval goes."""

    @property
    def alike(self) -> int:
        """How many went the way of the first."""
        return sum(shift.rank[:2] == self.shifts[0].rank[:2] for shift in self.shifts)


@dataclass(frozen=True)
class Boundary:
    """Where a host went from one revision to another."""

    run: Run
    """The first under the new revision."""
    before: str
    after: str
    release: Release | None
    rollback: bool
    confounders: Sequence[str]
    runs: tuple[int, int]
    verdict: Verdict | None
    ruling: str | None
    """At the configuration's tolerance."""
    cells: Mapping[str, Mapping[str, Cell]]
    """By map (`enclave`, `overhead`, `plain`, `ssbd`), then by benchmark."""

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
class ReleaseCosts:
    boundaries: Sequence[Boundary]
    """Oldest first."""
    benchmarks: Mapping[str, Sequence[str]]
    """The rows of each map for which the host has series."""


def release_costs(
    store: Store, history: History, changes: Sequence[Change], tracker: Tracker
) -> ReleaseCosts:
    comparer, tolerance = Comparer(tracker.config), tracker.config.alerts.least_percent
    compared: dict[tuple[str, str], Comparison] = {}
    seen = list(dict.fromkeys(known_facts(r.environment).get("microcode") for r in history.runs))
    sizable = [c for c in changes if c.magnitude >= _least(c.series, tracker.config.alerts)]
    boundaries = []
    for run, changed in _crossings(history.runs):
        before, after = pair = changed["microcode"]
        if pair not in compared:
            selection = Selection(run.host, source=run.source)
            sides = f"rev:{before}", f"rev:{after}"
            compared[pair] = comparer.compare(store, *sides, selection, tolerance)[0]
        comparison = compared[pair]
        others = {*changed, *comparison.changed, *comparison.a.varied, *comparison.b.varied}
        confounded = "confounded" in (cause_of(changed), comparison.cause)
        old, new = map(parse_revision, pair)
        # A change may begin on a night before this one that did not state its revision.
        earlier = reversed(history.runs[: history.runs.index(run)])
        unstated = takewhile(lambda each: "microcode" not in known_facts(each.environment), earlier)
        events = {run.uuid, *(each.uuid for each in unstated)}
        boundary = Boundary(
            run=run,
            before=before,
            after=after,
            release=tracker.releases.of(after, known_facts(run.environment).get("cpu_signature")),
            rollback=new < old if old and new else seen.index(after) < seen.index(before),
            confounders=sorted(others - {"microcode", "mitigations"}) if confounded else (),
            runs=(len(comparison.a.runs), len(comparison.b.runs)),
            verdict=comparison.outcome.verdict,
            ruling=ruling(comparison),
            cells=_cells(comparison, [c for c in sizable if c.event in events], tolerance / 100),
        )
        boundaries.append(boundary)
    rows = defaultdict(set)
    for track in history.tracks:
        if name := _map_of(track.series):
            rows[name].add(track.series.case.benchmark)
    if "enclave" in rows:
        rows["overhead"] = rows["enclave"]
    return ReleaseCosts(boundaries, {name: sorted(each) for name, each in rows.items()})


def _least(series: Series, alerts: Alerts) -> float:
    least = alerts.least_change(series)
    return alerts.least_percent / 100 if least is None else least


def _crossings(runs: Sequence[Run]) -> list[tuple[Run, Changed]]:
    """Those of the nightly history, and those that only a sweep made."""
    found = list(_revision_changes([run for run in runs if is_routine(run)]))
    for run, changed in _revision_changes([r for r in runs if r.time and r.tag == "sweep"]):
        if all({*changed["microcode"]} != {*known["microcode"]} for _, known in found):
            found.append((run, changed))
    places = {run.uuid: place for place, run in enumerate(runs)}
    return sorted(found, key=lambda crossing: places[crossing[0].uuid])


def _revision_changes(runs: Sequence[Run]) -> Iterator[tuple[Run, Changed]]:
    states = carried_forward(run.environment for run in runs)
    for run, (before, after) in zip(runs[1:], pairwise(states), strict=True):
        changed = changed_facts(before, after)
        # `compare` cannot tell apart two names that differ only in the spaces around them.
        if len({text.strip() for text in changed.get("microcode", ())}) == 2:
            yield run, changed


def _map_of(series: Series) -> str | None:
    setting = series.case.setting
    if setting in HARDWARE_SETTINGS:
        return "enclave"
    return setting if setting in NATIVE_SETTINGS else None


def _cells(
    comparison: Comparison, changes: Sequence[Change], least: float
) -> dict[str, dict[str, Cell]]:
    found = {change.series: change for change in changes}
    shifts = {row.series: _own(row, found.get(row.series)) for row in comparison.outcome.rows}
    for series, change in found.items():
        # The runs that `compare` took may lack the series, or lie at another such boundary.
        if series not in shifts or shifts[series].state != "changed":
            size = change.change, change.interval, change.direction
            shifts[series] = Shift(series, *size, "changed")
    groups = defaultdict(list)
    for series, shift in shifts.items():
        if name := _map_of(series):
            groups[name, series.case.benchmark].append(shift)
    moved = {_point(series) for series, shift in shifts.items() if shift.state == "changed"}
    for row in comparison.outcome.rows:
        if row.overhead:
            change_found, moves = found.get(row.series), _point(row.series) in moved
            shift = _overhead(row, row.overhead, change_found, moves, least)
            groups["overhead", row.series.case.benchmark].append(shift)
    cells: dict[str, dict[str, Cell]] = defaultdict(dict)
    for (name, benchmark), own in groups.items():
        cells[name][benchmark] = _cell(own)
    return dict(cells)


def _point(series: Series) -> tuple[object, ...]:
    case = series.case
    return case.experiment, case.benchmark, case.params, series.metric


def _own(row: Row, change: Change | None) -> Shift:
    found = change is not None and _clears(row.ratio, 0)
    agrees = found and change is not None and change.direction == _direction(row, row.ratio)
    return _shift(row, row.ratio, agrees, row.verdict == "unsafe")


def _overhead(row: Row, ratio: Ratio, change: Change | None, moved: bool, least: float) -> Shift:
    """One interval in twenty misses by chance, so that alone is never a change."""
    alone = change is not None and change.scope == "enclave-only"
    sure = (alone and _clears(ratio, 0)) or (moved and _clears(ratio, least))
    return _shift(row, ratio, sure, row.verdict == "unsafe" and _clears(ratio, least))


def _clears(ratio: Ratio, least: float) -> bool:
    if ratio.interval is None or ratio.basis == "repetitions":
        return False
    return ratio.interval[0] > 1 + least or ratio.interval[1] < 1 - least


def _direction(row: Row, ratio: Ratio) -> Direction:
    rose = ratio.b > ratio.a
    higher = ratio is not row.overhead and row.series.better == "higher"
    return "improvement" if rose == higher else "regression"


def _shift(row: Row, ratio: Ratio, sure: bool, unsafe: bool) -> Shift:
    size = (
        None if ratio.value is None else ratio.value - 1,
        ratio.interval and (ratio.interval[0] - 1, ratio.interval[1] - 1),
        _direction(row, ratio),
    )
    enough = min(row.runs) >= LEAST_RUNS
    if sure or (unsafe and enough):
        return Shift(row.series, *size, "changed")
    return Shift(row.series, *size, "same" if enough else "suspect" if unsafe else "few")


def _cell(shifts: Sequence[Shift]) -> Cell:
    shown = sorted((s for s in shifts if s.state in ("changed", "suspect")), key=lambda s: s.rank)
    ends = (abs(end) for s in shifts if s.state == "same" for end in s.interval or ())
    return Cell(shown, len(shifts), sum(s.state == "few" for s in shifts), max(ends, default=0))
