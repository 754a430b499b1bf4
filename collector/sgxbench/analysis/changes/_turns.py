"""Which of a long history's series are searched on which night.

Groups of series take turns. Between its turns, a series is searched only while it is unsettled.
Both follow from the history alone, so a rebuild finds what night-by-night searches found.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import scipy

from sgxbench.analysis._history import Chronicle, suite_of
from sgxbench.analysis.changes._trends import _NEAR_RUNS
from sgxbench.analysis.changes.steps import _LEAST_NOISE, _OUTLYING, Floats, _contrasts, _splits
from sgxbench.records import Series, Track

SHORT, GROUP, ROUND = 128, 64, 16
"""The most nights that need no turns, the series in a group, and the nights between its turns."""
_WINDOW, _FIRM = 96, 5
_AT_A_BOUNDARY, _ELSEWHERE = 2.8, 4.4
"""The z scores that unsettle a series. A step needs about as much, or more, to be reported."""


def in_setting(series: Series, setting: str) -> Series:
    return replace(series, case=replace(series.case, setting=setting))


def twins(tracks: Sequence[Track]) -> list[list[Track]]:
    """Each metric of a case in all its settings, which are always searched together."""
    found: dict[Series, list[Track]] = {}
    for track in tracks:
        found.setdefault(in_setting(track.series, ""), []).append(track)
    return list(found.values())


def turns(cases: Sequence[list[Track]], chronicle: Chronicle) -> Iterator[tuple[list[Track], int]]:
    """Each group, and how many runs the host had at its last turn. New series join the last."""
    nights, total = np.flatnonzero(chronicle.is_night), sum(map(len, cases))
    groups: list[list[Track]] = [[]]
    for case in sorted(cases, key=lambda case: min(track.runs[0] for track in case)):
        if len(groups[-1]) >= GROUP and total >= GROUP / 2:
            groups.append([])
        groups[-1] += case
        total -= len(case)
    for number, group in enumerate(groups):
        yield group, int(nights[-1 - (len(nights) - number) % ROUND]) + 1


def moving(
    cases: Sequence[list[Track]], levels: Mapping[Series, tuple[int, int]], chronicle: Chronicle
) -> set[Series]:
    """Those that may have left the level that their last turn saw between two runs, or whose
    level was too short then to be measured well."""
    found, rows = set(), []
    recent = np.flatnonzero(chronicle.is_night)[-_WINDOW:][0]
    for case, track in ((c, t) for c in cases for t in c if t.runs[-1] >= recent):
        series = track.series
        start, end = np.searchsorted(track.runs, levels[series])
        if end - start < ROUND:
            found.add(series)
            continue
        # A level that is shorter than the window is repeated.
        places = start + np.arange(-_WINDOW, 0) % (len(track.runs) - start)
        runs, values = np.asarray(track.runs)[places], _evened(np.asarray(track.values)[places])
        boundaries = chronicle.surroundings(suite_of(series)).boundaries(runs)
        rows.append((series, values, boundaries))
        for control in (t for t in case if t.series.case.setting == series.case.runs_in.control):
            luck = _evened(np.interp(runs, control.runs, control.values))
            rows.append((series, values - luck, boundaries))
    if rows:
        names, table, marks = zip(*rows, strict=True)
        limits = np.where(marks, _AT_A_BOUNDARY, _ELSEWHERE) ** 2
        found.update(names[row] for row in np.flatnonzero(_moved(np.array(table), limits)))
    return found


def strays(steps: Sequence[tuple[Series, int, int]], chronicle: Chronicle) -> set[Series]:
    """Those whose step, at this run, may be one that other groups saw a few runs away."""
    counts = Counter(run for _, run, _ in steps)
    return {
        series
        for series, run, _ in steps
        if counts[run] < _FIRM
        and not chronicle.surroundings(suite_of(series)).is_boundary(run)
        and any(counts[run - gap] + counts[run + gap] for gap in range(1, _NEAR_RUNS))
    }


def _evened(values: Floats) -> Floats:
    return np.log(values) if values.min() > 0 else values / (np.abs(values).max() or 1)


def _moved(table: Floats, limits: Floats) -> Floats:
    """Whether each row has a cut in its later half whose squared z score is over its limit."""
    local = scipy.ndimage.median_filter(table, size=(1, 5), mode="mirror")
    rough = np.median(np.abs(np.diff(table)), axis=1, keepdims=True) / 0.954
    table = np.where(np.abs(table - local) > _OUTLYING * rough, local, table)
    noise = np.maximum(np.diff(table).std(axis=1, keepdims=True) / 2**0.5, _LEAST_NOISE)
    sums = np.cumsum(np.insert((table - table[:, :1]) / noise, 0, 0, axis=1), axis=1)
    starts, cuts, ends = (each[_splits(_WINDOW)[1] >= _WINDOW / 2] for each in _splits(_WINDOW))
    scores = _contrasts(sums, starts, cuts, ends) / limits[:, cuts]
    # Where many series step, each needs less evidence of its own.
    return np.asarray((scores > np.where((scores > 1).mean(axis=0) > 0.02, 0.7, 1)).any(axis=1))
