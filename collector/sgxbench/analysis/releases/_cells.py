"""The cells of one column of the microcode map: what `compare` and the findings say there."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sgxbench.analysis.changes import _wording
from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.comparison._briefs import least_runs
from sgxbench.analysis.comparison._wording import size_text
from sgxbench.analysis.comparison.results import Comparison, Ratio, Row
from sgxbench.quantities import percent
from sgxbench.records import Direction, Series

ShiftState = Literal[
    "changed", "stopped", "unplaced", "suspect", "few", "undecided", "same", "lacking"
]

_SHOWN = ("changed", "stopped", "unplaced", "suspect")


@dataclass(frozen=True)
class SeriesShift:
    """How one series, or its overhead, differs across a boundary."""

    series: Series
    change: float | None
    """New ÷ old − 1. None where there is no ratio."""
    interval: tuple[float, float] | None
    direction: Direction
    state: ShiftState
    """`suspect` is beyond the tolerance, but on so few runs that it may be one bad night.
    `unplaced` came with this boundary or with another."""
    size: str = ""
    """Such as `−20.1%`, or `+20 dB`."""
    found: bool = False
    """Whether its numbers are a finding's, and not those of `compare`."""

    @property
    def rank(self) -> tuple[int, bool, float]:
        """Harm comes first, from the surest, and each kind from the largest."""
        size = float("inf") if self.change is None else abs(self.change)
        doubt = _SHOWN.index(self.state) if self.state in _SHOWN else len(_SHOWN)
        gain = self.direction != "regression"
        return doubt + gain * len(_SHOWN), gain, -size


@dataclass(frozen=True)
class MapCell:
    """One benchmark's series in one map, across one boundary."""

    shifts: Sequence[SeriesShift]
    """Those that changed, stopped or may have changed, by rank."""
    total: int
    few: int
    """How many have too few runs."""
    reach: float
    """The furthest from 0 that an unchanged series' interval goes."""
    undecided: int = 0
    lacking: int = 0
    """How many ran before the boundary only, and are not known to have stopped there."""

    @property
    def alike(self) -> int:
        """How many went the way of the first."""
        return sum(shift.rank[:2] == self.shifts[0].rank[:2] for shift in self.shifts)


Cells = Mapping[str, Mapping[str, MapCell]]
"""By map (`enclave`, `overhead`, `plain`, `ssbd`), then by benchmark."""
Placed = Mapping[ShiftState, Sequence[Change]]
"""The changes that began at one meeting, or may have."""


def map_of(series: Series) -> str | None:
    setting = series.case.runs_in
    return "enclave" if setting.on_sgx else setting.name if setting.native else None


class Column:
    """One meeting. `back` is the same with the sides swapped, whose harm is this one's gain."""

    def __init__(self, forth: Comparison, back: Comparison, changes: Placed) -> None:
        self._outcome, self._changes = forth.outcome, changes
        self._found = {change.series: change for change in changes.get("changed", ())}
        self._back = {row.series: row.verdict for row in back.outcome.rows}
        self._least_runs, self._least = least_runs(forth), (forth.tolerance_percent or 0) / 100

    def cells(self) -> Cells:
        outcome, groups = self._outcome, defaultdict(list)
        shifts = {series: _sizeless(series, "lacking") for series in outcome.only_a}
        shifts |= {row.series: self._own(row) for row in outcome.rows}
        for change in self._found.values():
            # A finding takes in more runs, and can see what `compare` does not.
            if change.series not in shifts or shifts[change.series].state != "changed":
                shifts[change.series] = _of_finding(change, "changed")
        shifts |= self._marked("unplaced")
        gone = {each: _sizeless(each, "stopped") for each in outcome.stopped}
        gone |= self._marked("stopped")
        # A series that changed, and also stopped, shows both.
        changed = [s for s in map(shifts.get, gone) if s and s.state in ("changed", "unplaced")]
        for shift in (*(shifts | gone).values(), *changed):
            if name := map_of(shift.series):
                groups[name, shift.series.case.benchmark].append(shift)
        for shift in self._overheads(shifts | gone):
            groups["overhead", shift.series.case.benchmark].append(shift)
        cells: dict[str, dict[str, MapCell]] = defaultdict(dict)
        for (name, benchmark), own in groups.items():
            cells[name][benchmark] = _cell(own)
        return dict(cells)

    def _marked(self, state: ShiftState) -> dict[Series, SeriesShift]:
        return {each.series: _of_finding(each, state) for each in self._changes.get(state, ())}

    def _own(self, row: Row) -> SeriesShift:
        verdicts, change = {row.verdict, self._back.get(row.series)}, self._found.get(row.series)
        agrees = change is not None and change.direction == _direction(row, row.ratio)
        # A metric that gets no verdict is in doubt only if it is plainly out of bounds.
        doubted = "undecided" in verdicts if row.verdict else _clears(row.ratio, self._least)
        sure = agrees and _clears(row.ratio, 0)
        return self._shift(row, row.ratio, sure, "unsafe" in verdicts, doubted)

    def _overheads(self, shifts: Mapping[Series, SeriesShift]) -> Iterator[SeriesShift]:
        """One interval in twenty misses by chance, so that alone is never a change."""
        rows = {row.series: row for row in self._outcome.rows}
        for series, shift in shifts.items():
            if map_of(series) != "enclave" or not (control := series.case.runs_in.control):
                continue
            plain = shifts.get(replace(series, case=replace(series.case, setting=control)))
            if plain is None:
                continue
            states, row = {shift.state, plain.state}, rows.get(series)
            if "stopped" in states:
                yield _sizeless(series, "stopped")
            elif "unplaced" in states:
                yield _sizeless(series, "unplaced")
            elif row and (ratio := row.overhead):
                change, clear = self._found.get(series), _clears(ratio, self._least)
                alone = change is not None and change.scope == "enclave-only" and _clears(ratio, 0)
                sure = alone or ("changed" in states and clear)
                bounded = all(abs(end - 1) <= self._least for end in ratio.interval or (0,))
                doubted = states != {"same"} and not bounded
                yield self._shift(row, ratio, sure, "suspect" in states and clear, doubted)
            else:
                yield _sizeless(series, "lacking")

    def _shift(
        self, row: Row, ratio: Ratio, sure: bool, beyond: bool, doubted: bool
    ) -> SeriesShift:
        enough = min(row.runs) >= self._least_runs
        state: ShiftState = "undecided" if doubted else "same"
        if sure or (beyond and enough):
            state = "changed"
        elif not enough:
            state = "suspect" if beyond else "few"
        change = None if ratio.value is None else ratio.value - 1
        interval = ratio.interval and (ratio.interval[0] - 1, ratio.interval[1] - 1)
        size = percent(change) if change is not None else size_text(row) * (ratio is row.ratio)
        return SeriesShift(row.series, change, interval, _direction(row, ratio), state, size)


def restated(cells: Cells, changes: Placed) -> Cells:
    """With the sizes that the same changes have now. Each night refines a series' last level."""
    now = {(state, c.series): c for state, own in changes.items() for c in own}

    def fresh(cell: MapCell) -> MapCell:
        own = (_of_finding(now[s.state, s.series], s.state) if s.found else s for s in cell.shifts)
        return replace(cell, shifts=_ranked(own))

    return {name: {row: fresh(cell) for row, cell in own.items()} for name, own in cells.items()}


def _ranked(shifts: Iterable[SeriesShift]) -> list[SeriesShift]:
    return sorted(shifts, key=lambda shift: (shift.rank, repr(shift.series)))


def _of_finding(change: Change, state: ShiftState) -> SeriesShift:
    size = change.change, change.interval, change.direction
    return SeriesShift(change.series, *size, state, _wording.size_text(change), found=True)


def _sizeless(series: Series, state: ShiftState) -> SeriesShift:
    return SeriesShift(series, None, None, "regression", state)


def _clears(ratio: Ratio, least: float) -> bool:
    if ratio.interval is None or ratio.basis == "repetitions":
        return False
    return ratio.interval[0] > 1 + least or ratio.interval[1] < 1 - least


def _direction(row: Row, ratio: Ratio) -> Direction:
    rose = ratio.b > ratio.a
    higher = ratio is not row.overhead and row.series.better == "higher"
    return "improvement" if rose == higher else "regression"


def _cell(shifts: Sequence[SeriesShift]) -> MapCell:
    shown = _ranked(shift for shift in shifts if shift.state in _SHOWN)
    unchanged = (shift for shift in shifts if shift.state in ("same", "undecided"))
    reach = max((abs(end) for shift in unchanged for end in shift.interval or ()), default=0)
    total, states = len({shift.series for shift in shifts}), Counter(s.state for s in shifts)
    return MapCell(shown, total, states["few"], reach, states["undecided"], states["lacking"])
