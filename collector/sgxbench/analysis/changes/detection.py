"""Every change in a host's history, with its size, cause and scope."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypedDict

import numpy as np

from sgxbench._settings import all_settings
from sgxbench.analysis._history import Chronicle, suite_of
from sgxbench.analysis.changes._change import LEAST_RUNS, TRIAGE_RUNS, Change, Scope
from sgxbench.analysis.changes._drifts import Drift, DriftingSignal
from sgxbench.analysis.changes._endings import Course
from sgxbench.analysis.changes._outages import Outage, find_outages
from sgxbench.analysis.changes._segmented import LEAST_DRIFT_RUNS, Term
from sgxbench.analysis.changes._trends import allow_for_drift, significant_drifts
from sgxbench.analysis.changes.blame import Blame, Surroundings
from sgxbench.analysis.changes.selection import Trail, align, keep_discoveries
from sgxbench.analysis.changes.steps import Floats, Signal, Step
from sgxbench.records import History, Series, Track

_Twin = tuple[Step, bool] | None
"""What the same case did in another setting, and whether that is a change of its own."""

_ALIKE = 3
"""Two steps are alike if neither is more than so many times the other."""


@dataclass(frozen=True)
class _Found:
    """A step that is yet to be explained. `last`, `first` and `settled` are runs of the host."""

    series: Series
    edges: tuple[int, int, int]
    step: Step
    last: int
    first: int
    settled: int
    """The first run that is at the new level, and no outlier."""


class _Size(TypedDict):
    before: float
    after: float
    change: float | None
    interval: tuple[float, float] | None
    difference_interval: tuple[float, float]


def find_changes(history: History) -> list[Change]:
    """Oldest first. They depend on nothing but the history."""
    chronicle = Chronicle(history.runs)
    failing = (_failing(outage, chronicle) for outage in find_outages(history, chronicle))
    tracks = sorted(history.tracks, key=lambda track: _name(track.series))
    changes = [*_Analysis(tracks, chronicle).changes(), *failing]
    return sorted(changes, key=lambda change: (change.time, _name(change.series)))


def _name(series: Series) -> tuple[str, ...]:
    """An order that is the same however a store was filled."""
    case = series.case
    where = case.experiment, case.benchmark, repr(case.params), case.setting
    return *where, series.metric, series.unit, series.better


def _failing(outage: Outage, chronicle: Chronicle) -> Change:
    track, first, runs = outage.track, outage.first, chronicle.runs
    blame = chronicle.surroundings(suite_of(track.series)).blame(outage.last, first, first)
    time = runs[first].time
    assert time
    return Change(
        series=track.series,
        time=time,
        run=runs[first].uuid,
        event=runs[blame.event].uuid,
        before=track.values[track.runs.index(outage.last)],
        after=math.nan,
        change=None,
        interval=None,
        runs_before=outage.nights_before,
        runs_after=outage.nights,
        cause=blame.cause,
        changed=blame.changed,
        revisions=blame.revisions,
        scope="unknown",
        window=(time, time),
        kind="failing",
        ended=None if outage.back is None else runs[outage.back].time,
        reason=outage.reason,
    )


def _in_setting(series: Series, setting: str) -> Series:
    return replace(series, case=replace(series.case, setting=setting))


class _Analysis:
    def __init__(self, tracks: Sequence[Track], chronicle: Chronicle) -> None:
        self._runs, self._chronicle = chronicle.runs, chronicle
        self._days = _days(chronicle)
        self._scales: dict[Series, float | None] = {}
        self._trails: dict[Series, Trail] = {}
        for track in tracks:
            self._add(track)
        allow_for_drift(list(self._trails.values()), self._days)
        for trail in self._trails.values():
            trail.cuts = trail.signal.candidates()
        self._raw = {series: trail.signal for series, trail in self._trails.items()}

    def _around(self, series: Series) -> Surroundings:
        return self._chronicle.surroundings(suite_of(series))

    def _add(self, track: Track) -> None:
        runs, values = np.array(track.runs, dtype=np.intp), np.array(track.values)
        nightly = self._chronicle.is_night[runs]
        runs, values = runs[nightly], values[nightly]
        if len(runs) < LEAST_RUNS:
            return
        # Noise grows with a value, so logarithms even it out. A count that can be 0 has none.
        scale = None if values.min() > 0 else float(np.abs(values).max()) or 1
        boundaries = self._around(track.series).boundaries(runs)
        signal = Signal(values / scale if scale else np.log(values), boundaries)
        self._scales[track.series] = scale
        self._trails[track.series] = Trail(signal, runs)

    def changes(self) -> Iterator[Change]:
        if not (trails := list(self._trails.values())):
            return
        for series in self._trails:
            if control := series.case.runs_in.control:
                self._subtract_control(series, control)
        keep_discoveries(trails)
        align(trails, len(self._runs))
        for series, trail in self._trails.items():
            self._raw[series].fit(trail.cuts)
        drifts = dict(zip(self._trails, significant_drifts(trails), strict=True))
        found = [each for series, own in drifts.items() for each in self._steps(series, own)]
        courses = {
            series: Course(self._raw[series], trail.cuts, drifts[series])
            for series, trail in self._trails.items()
            if trail.cuts or drifts[series]
        }
        for each, blame in zip(found, self._blames(found), strict=True):
            yield self._describe(each, blame, courses[each.series])
        for series, drift, event in self._events(drifts):
            yield self._describe_drift(series, drift, event, courses[series])

    def _subtract_control(self, series: Series, setting: str) -> None:
        """Uses plain's residuals as a control variate, if they correlate well with the series'."""
        trail, control = self._trails[series], self._trails.get(_in_setting(series, setting))
        if control is None or len(trail.runs) < 12:
            return
        luck = np.zeros(len(self._runs))
        # Only plain's certain steps are taken out of its residuals.
        p_values = control.signal.chances(control.cuts)
        certain = [cut for cut, p in zip(control.cuts, p_values, strict=True) if p < 1e-4]
        luck[control.runs] = control.signal.fit(certain)
        control.signal.fit(control.cuts)
        theirs, ours = luck[trail.runs], trail.signal.fit(trail.cuts)
        shared, spread = float(ours @ theirs), float(theirs @ theirs)
        if shared > 0.6 * math.sqrt(float(ours @ ours) * spread):
            trail.signal = trail.signal._less(min(shared / spread, 1) * theirs, trail.cuts)
            trail.cuts = trail.signal.candidates()

    def _steps(self, series: Series, drifts: Sequence[Drift]) -> Iterator[_Found]:
        trail = self._trails[series]
        for index in range(len(trail.cuts)):
            start, cut, end = [0, *trail.cuts, len(trail.runs)][index : index + 3]
            step, raw = trail.signal.step(start, cut, end), self._raw[series].step(start, cut, end)
            # A step that only the control took would show, turned over, in the difference.
            sizes = [raw.size]
            # Nor is it a step if it only takes back a trend that may itself be chance.
            doubtful = not any(drift.first < end and start < drift.last for drift in drifts)
            if doubtful and isinstance(trail.signal, DriftingSignal):
                sizes.append(trail.signal.gross_step(start, cut, end))
            if step.size != 0 and all(size / step.size >= 0.5 for size in sizes):
                settled = cut + int(np.argmax(trail.signal.at_level(cut, end)[:TRIAGE_RUNS]))
                runs = (int(trail.runs[place]) for place in (cut - 1, cut, settled))
                yield _Found(series, (start, cut, end), step, *runs)

    def _blames(self, found: Sequence[_Found]) -> Iterator[Blame]:
        """A series that missed some nights belongs to the event that the others saw."""
        spans = [self._around(each.series).between(each.last, each.first) for each in found]
        seen: dict[int, float] = {}
        for each, span in zip(found, spans, strict=True):
            if len(span) == 1:
                seen[each.first] = max(seen.get(each.first, 0), abs(each.step.size))
        for each, span in zip(found, spans, strict=True):
            around = self._around(each.series)
            # Away from a boundary, a much smaller step elsewhere may well be a false alarm.
            events = [
                run
                for run in span
                if run in seen
                and (around.is_boundary(run) or _ALIKE * seen[run] >= abs(each.step.size))
            ]
            yield around.blame(each.last, each.first, each.settled, events)

    def _describe(self, found: _Found, blame: Blame, course: Course) -> Change:
        series, first, (start, cut, end) = found.series, found.first, found.edges
        scope = self._scope(series, found.step, lambda twin: self._step_at(twin, first))
        step = found.step if scope == "enclave-only" else self._raw[series].step(start, cut, end)
        return Change(
            series=series,
            time=self._time(first),
            run=self._runs[first].uuid,
            event=self._runs[blame.event].uuid,
            **self._size(series, step),
            runs_before=cut - start,
            runs_after=end - cut,
            cause=blame.cause,
            changed=blame.changed,
            revisions=blame.revisions,
            scope=scope,
            window=self._window(self._trails[series], start, cut, end),
            ended=self._end(series, course.end_of_step(cut)),
        )

    def _events(self, drifts: Mapping[Series, list[Drift]]) -> Iterator[tuple[Series, Drift, int]]:
        """Each drift, with the host's run at which the first of those that overlap it began."""
        spans = [
            (self._trails[series].runs[[drift.first, drift.last]].tolist(), series, drift)
            for series, own in drifts.items()
            for drift in own
        ]
        event = reach = -1
        for (first, last), series, drift in sorted(spans, key=lambda span: span[0]):
            event, reach = first if first >= reach else event, max(reach, last)
            yield series, drift, event

    def _describe_drift(self, series: Series, drift: Drift, event: int, course: Course) -> Change:
        first, last = self._trails[series].runs[[drift.first, drift.last]].tolist()
        return Change(
            series=series,
            time=self._time(first),
            run=self._runs[first].uuid,
            event=self._runs[event].uuid,
            **self._size(series, drift.total),
            runs_before=drift.first,
            runs_after=drift.last - drift.first + 1,
            cause="unexplained",
            changed={},
            revisions=(),
            scope=self._scope(series, drift.total, lambda twin: self._drift_in(twin, first, last)),
            window=(self._time(first), self._time(last)),
            kind="drift",
            ended=self._end(series, course.end_of_drift(drift)),
            until=self._time(last),
        )

    def _size(self, series: Series, step: Step) -> _Size:
        scale = self._scales[series]
        before, after, low, high = (
            float(level * scale if scale else math.exp(min(max(level, -700), 700)))
            for level in step.before + np.array([0, step.size, *_ends(step)])
        )
        has_ratio = before > 0 and after >= 0 and math.isfinite(max(high, -low) / before)
        return _Size(
            before=before,
            after=after,
            change=after / before - 1 if has_ratio else None,
            interval=_sorted(low / before - 1, high / before - 1) if has_ratio else None,
            difference_interval=_sorted(low - before, high - before),
        )

    def _end(self, series: Series, place: int | None) -> datetime | None:
        return None if place is None else self._time(int(self._trails[series].runs[place]))

    def _window(self, trail: Trail, start: int, cut: int, end: int) -> tuple[datetime, datetime]:
        """It stops at a boundary, and at an outlier, which may be the start of another change."""
        boundaries, level = trail.signal.boundaries, trail.signal.at_level(cut, end)
        low = high = cut
        while low > max(cut - TRIAGE_RUNS, start + 1) and not boundaries[low]:
            low -= 1
        while high < min(cut + TRIAGE_RUNS, end - 1):
            if boundaries[high + 1] or not level[high + 1 - cut]:
                break
            high += 1
        return self._time(int(trail.runs[low])), self._time(int(trail.runs[high]))

    def _time(self, run: int) -> datetime:
        time = self._runs[run].time
        assert time
        return time

    def _scope(self, series: Series, step: Step, measure: Callable[[Series], _Twin]) -> Scope:
        setting = series.case.runs_in
        enclaves = (s.name for s in all_settings() if s.on_sgx and s.control == setting.name)
        for other in (setting.control,) if setting.control else enclaves:
            twin = _in_setting(series, other)
            if twin not in self._trails or not (measured := measure(twin)):
                continue
            theirs, has_a_cut = measured
            along = theirs.size * math.copysign(1, step.size)
            ours = abs(step.size)
            moved = along > theirs.margin(0.99) or has_a_cut
            if moved and ours / _ALIKE <= along <= ours * _ALIKE:
                return "all-settings"
            if setting.on_sgx and along + theirs.margin() < ours:
                return "enclave-only"
        return "unknown"

    def _drift_in(self, series: Series, first: int, last: int) -> _Twin:
        """A series' trend between two runs of the host, whether or not it drifts."""
        trail, raw = self._trails[series], self._raw[series]
        start, end = np.searchsorted(trail.runs, [first, last + 1]).tolist()
        if end - start < LEAST_DRIFT_RUNS:
            return None
        if not isinstance(raw, DriftingSignal):
            days, ramps = self._days[trail.runs], [Term(start, end - 1)]
            raw = DriftingSignal(raw.values, raw.boundaries, days, ramps, trail.cuts)
            raw.fit(trail.cuts)
        return raw.drift(start, end - 1, trail.cuts).total, False

    def _step_at(self, series: Series, run: int) -> _Twin:
        """What a series did at a run of the host, whether or not it has a cut there."""
        trail = self._trails[series]
        cut = int(np.searchsorted(trail.runs, run))
        # A cut one run away is the same step, unless a boundary lies between the two.
        boundaries = trail.signal.boundaries
        others = [
            each
            for each in trail.cuts
            if abs(each - cut) > 1 or boundaries[min(each, cut) + 1 : max(each, cut) + 1].any()
        ]
        start = max((each for each in others if each < cut), default=0)
        end = min((each for each in others if each > cut), default=len(trail.runs))
        if min(cut - start, end - cut) < 2:
            return None
        return self._raw[series].step(start, cut, end), run in trail.runs[trail.cuts]


def _days(chronicle: Chronicle) -> Floats:
    """The time of each night. Two at one time are put a moment apart."""
    seconds = np.array([run.time.timestamp() if run.time else 0 for run in chronicle.runs])
    start = seconds[chronicle.is_night].min(initial=seconds.max(initial=0))
    days: Floats = (seconds - start + np.arange(len(seconds))) / 86400
    return days


def _ends(step: Step) -> tuple[float, float]:
    return step.size - step.margin(), step.size + step.margin()


def _sorted(one: float, other: float) -> tuple[float, float]:
    return float(min(one, other)), float(max(one, other))
