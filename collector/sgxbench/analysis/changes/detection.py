"""Every change in a host's history, with its size, cause and scope."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from sgxbench._settings import all_settings
from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes._change import TRIAGE_RUNS, Change, Scope
from sgxbench.analysis.changes._drifts import Course, Drift, DriftingSignal
from sgxbench.analysis.changes._outages import Outage
from sgxbench.analysis.changes._segmented import LEAST_DRIFT_RUNS, Term
from sgxbench.analysis.changes._trends import allow_for_drift, significant_drifts
from sgxbench.analysis.changes.blame import Blame
from sgxbench.analysis.changes.environments import _COMMIT
from sgxbench.analysis.changes.selection import (
    Trail,
    _Rest,
    _Unrest,
    _unrest,
    align,
    keep_discoveries,
)
from sgxbench.analysis.changes.steps import Floats, Signal, Step
from sgxbench.records import Run, Series, Track

_Twin = tuple[Step, bool] | None
"""What the same case did in another setting, and whether that is a change of its own."""

_ALIKE = 3
"""Two steps are alike if neither is more than so many times the other."""


@dataclass(frozen=True)
class _Seen:
    """A change that is yet to be explained, which takes those of all the host's series."""

    change: Change
    span: tuple[int, int]
    """The host's runs on either side of a step, or at either end of a drift."""
    settled: int = 0
    """A step's first run that is at the new level, and no outlier."""
    size: float = 0


def _explained(
    seen: Sequence[_Seen], outages: Sequence[Outage], chronicle: Chronicle
) -> list[Change]:
    """Oldest first."""
    changes = [
        *_blamed([each for each in seen if each.size], chronicle),
        *_gathered([each for each in seen if not each.size], chronicle),
        *(_failing(outage, chronicle) for outage in outages),
    ]
    return sorted(changes, key=lambda change: (change.time, _name(change.series)))


def _blamed(steps: Sequence[_Seen], chronicle: Chronicle) -> Iterator[Change]:
    """A series that missed some nights belongs to the event that the others saw."""
    seen: dict[int, float] = {}
    for each in steps:
        if len(span := chronicle.surroundings().between(*each.span)) == 1:
            seen[span[0]] = max(seen.get(span[0], 0), each.size)
    for each in steps:
        around = chronicle.surroundings(each.change.series)
        # Away from a boundary, a much smaller step elsewhere may well be a false alarm.
        events = [
            run
            for run in around.between(*each.span)
            if run in seen and (around.is_boundary(run) or _ALIKE * seen[run] >= each.size)
        ]
        yield _with_cause(each.change, around.blame(*each.span, each.settled, events), chronicle)


def _with_cause(change: Change, blame: Blame, chronicle: Chronicle) -> Change:
    why = replace(change, cause=blame.cause, changed=blame.changed, revisions=blame.revisions)
    event, commits = chronicle.runs[blame.event].uuid, blame.changed.get(_COMMIT)
    return replace(why, event=event, rolling=blame.rolling, commits=commits)


def _gathered(drifts: Sequence[_Seen], chronicle: Chronicle) -> Iterator[Change]:
    """A drift's event is the run at which the first of those that overlap it began."""
    event = reach = -1
    for each in sorted(drifts, key=lambda each: each.span):
        first, last = each.span
        event, reach = first if first >= reach else event, max(reach, last)
        commits = chronicle.surroundings()._commits(first, last)
        yield replace(each.change, event=chronicle.runs[event].uuid, commits=commits)


def _in_setting(series: Series, setting: str) -> Series:
    return replace(series, case=replace(series.case, setting=setting))


def _name(series: Series) -> tuple[str, ...]:
    """An order that is the same however a store was filled."""
    case = series.case
    where = case.experiment, case.benchmark, repr(case.params), case.setting
    return *where, series.metric, series.unit, series.better


def _unexplained(series: Series, run: Run, **fields: Any) -> Change:
    assert run.time
    fields |= {"cause": "unexplained", "changed": {}, "revisions": ()}
    return Change(series, run.time, run.uuid, run.uuid, **fields)


def _failing(outage: Outage, chronicle: Chronicle) -> Change:
    track, first, runs = outage.track, outage.first, chronicle.runs
    change = _unexplained(
        track.series,
        runs[first],
        before=float(track.values[bisect_left(track.runs, outage.last)]),
        after=math.nan,
        change=None,
        interval=None,
        runs_before=outage.nights_before,
        runs_after=outage.nights,
        scope="unknown",
        window=(runs[first].time, runs[first].time),
        kind="failing",
        ended=None if outage.back is None else runs[outage.back].time,
        reason=outage.reason,
    )
    blame = chronicle.surroundings(track.series).blame(outage.last, first, first)
    return _with_cause(change, blame, chronicle)


class _Detector:
    def __init__(self, tracks: Sequence[Track], chronicle: Chronicle, rest: _Rest) -> None:
        self._runs, self._days, self._rest = chronicle.runs, _days(chronicle), rest
        self._scales: dict[Series, float | None] = {}
        self._trails: dict[Series, Trail] = {}
        for track in tracks:
            series, runs, values = track.series, np.asarray(track.runs), np.asarray(track.values)
            # Noise grows with a value, so logarithms even it out. A count that can be 0 has none.
            scale = None if values.min() > 0 else float(np.abs(values).max()) or 1
            boundaries = chronicle.surroundings(series).boundaries(runs)
            signal = Signal(values / scale if scale else np.log(values), boundaries)
            self._scales[series], self._trails[series] = scale, Trail(signal, runs)
        allow_for_drift(list(self._trails.values()), self._days, rest)
        for trail in self._trails.values():
            trail.cuts = trail.signal.candidates()
        self._raw = {series: trail.signal for series, trail in self._trails.items()}
        for series in self._trails:
            if control := series.case.runs_in.control:
                self._subtract_control(series, control)

    def unrest(self) -> _Unrest:
        return _unrest(list(self._trails.values()))

    def seen(self, restless: bool) -> Iterator[_Seen]:
        if not (trails := list(self._trails.values())):
            return
        for trail in trails:
            trail.signal._restless = restless
        keep_discoveries(trails, self._rest)
        align(trails, len(self._runs), self._rest)
        for series, trail in self._trails.items():
            self._raw[series].fit(trail.cuts)
        drifting = significant_drifts(trails, self._rest)
        for (series, trail), drifts in zip(self._trails.items(), drifting, strict=True):
            if trail.cuts or drifts:
                course = Course(self._raw[series], trail.cuts, drifts)
                yield from self._steps(series, drifts, course)
                yield from (self._drift(series, drift, course) for drift in drifts)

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

    def _steps(self, series: Series, drifts: Sequence[Drift], course: Course) -> Iterator[_Seen]:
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
            if step.size == 0 or not all(size / step.size >= 0.5 for size in sizes):
                continue
            level = cut + int(np.argmax(trail.signal.at_level(cut, end)[:TRIAGE_RUNS]))
            last, first, settled = trail.runs[[cut - 1, cut, level]].tolist()
            window = _window(trail.signal, start, cut, end)
            scope = self._scope(series, step, partial(self._step_at, run=first))
            change = self._begun(series, first, step if scope == "enclave-only" else raw)(
                runs_before=cut - start,
                runs_after=end - cut,
                scope=scope,
                window=tuple(self._time(series, each) for each in window),
                ended=self._time(series, course.end_of_step(cut)),
            )
            yield _Seen(change, (last, first), settled, abs(step.size))

    def _drift(self, series: Series, drift: Drift, course: Course) -> _Seen:
        first, last = self._trails[series].runs[[drift.first, drift.last]].tolist()
        change = self._begun(series, first, drift.total)(
            runs_before=drift.first,
            runs_after=drift.last - drift.first + 1,
            scope=self._scope(series, drift.total, lambda twin: self._drift_in(twin, first, last)),
            window=(self._runs[first].time, self._runs[last].time),
            kind="drift",
            ended=self._time(series, course.end_of_drift(drift)),
            until=self._runs[last].time,
        )
        return _Seen(change, (first, last))

    def _begun(self, series: Series, run: int, step: Step) -> Callable[..., Change]:
        """Makes a change, given the fields in which a step and a drift differ."""
        scale, margin = self._scales[series], step.margin()
        before, after, low, high = (
            float(level * scale if scale else math.exp(min(max(level, -700), 700)))
            for level in step.before + np.append(0, step.size + np.array([0, -margin, margin]))
        )
        has_ratio = before > 0 and after >= 0 and math.isfinite(max(high, -low) / before)
        return partial(
            _unexplained,
            series,
            self._runs[run],
            before=before,
            after=after,
            change=after / before - 1 if has_ratio else None,
            interval=(low / before - 1, high / before - 1) if has_ratio else None,
            difference_interval=(low - before, high - before),
        )

    def _time(self, series: Series, place: int | None) -> datetime | None:
        """Of one of a series' own runs."""
        return None if place is None else self._runs[self._trails[series].runs[place]].time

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


def _window(signal: Signal, start: int, cut: int, end: int) -> tuple[int, int]:
    """It stops at a boundary, and at an outlier, which may be the start of another change."""
    boundaries, level = signal.boundaries, signal.at_level(cut, end)
    low = high = cut
    while low > max(cut - TRIAGE_RUNS, start + 1) and not boundaries[low]:
        low -= 1
    while high < min(cut + TRIAGE_RUNS, end - 1):
        if boundaries[high + 1] or not level[high + 1 - cut]:
            break
        high += 1
    return low, high


def _days(chronicle: Chronicle) -> Floats:
    """The time of each night. Two at one time are put a moment apart."""
    seconds = np.array([run.time.timestamp() if run.time else 0 for run in chronicle.runs])
    start = seconds[chronicle.is_night].min(initial=seconds.max(initial=0))
    days: Floats = (seconds - start + np.arange(len(seconds))) / 86400
    return days
