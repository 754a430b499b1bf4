"""Which of a long history's series are searched on which night.

Groups of series take turns. Between its turns, a series is searched only while it is unsettled.
Both follow from the history alone, so a rebuild finds what night-by-night searches found.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from sgxbench._keys import grouped_by
from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.analysis.changes._trends import _NEAR_RUNS
from sgxbench.analysis.changes.detection import _Detector, _in_setting, _name, _Seen
from sgxbench.analysis.changes.selection import _Rest, _restless, _Unrest
from sgxbench.analysis.changes.steps import _LEAST_NOISE, _OUTLYING, Floats, _contrasts, _splits
from sgxbench.records import Series, Track

SHORT, GROUP, ROUND = 128, 64, 16
"""The most nights that need no turns, the series in a group, and the nights between its turns."""
_WINDOW, _FIRM = 96, 5
_AT_A_BOUNDARY, _ELSEWHERE = 2.8, 4.4
"""The z scores that unsettle a series. A step needs about as much, or more, to be reported."""


@dataclass(frozen=True)
class Turn:
    """What was seen in a group of series, when the host had `end` runs."""

    group: list[Series]
    end: int
    unrest: _Unrest
    seen: list[_Seen]


def seen_in(
    tracks: Sequence[Track], chronicle: Chronicle, held: Sequence[Turn]
) -> tuple[list[_Seen], list[Turn]]:
    """Also gives each group's last turn. One that is `held` is not taken again."""
    tracks = _nightly(sorted(tracks, key=lambda track: _name(track.series)), chronicle)
    if len(chronicle.nights) <= SHORT or len(tracks) <= GROUP:
        return _turn(tracks, len(chronicle.runs), tracks, chronicle, []).seen, []
    # Each metric of a case is searched in all its settings together.
    cases = list(grouped_by(tracks, lambda track: _in_setting(track.series, "")).values())
    turns = [_turn(*each, tracks, chronicle, held) for each in _groups(cases, chronicle)]
    # The unsettled series are the odd ones, so they cannot speak for the host.
    restless = _restless(*(turn.unrest for turn in turns))
    due = {*_moving(cases, turns, chronicle), *_doubtful(turns, restless, chronicle)}
    fresh = {t.series: t for case in cases if any(t.series in due for t in case) for t in case}
    seen = [each for turn in turns for each in turn.seen if each.change.series not in fresh]
    steps, drifts = [s.span[1] for s in seen if s.size], [s.span for s in seen if not s.size]
    rest = _Rest(0, len(tracks) - len(fresh), steps, drifts)
    return [*seen, *_Detector(list(fresh.values()), chronicle, rest).seen(restless)], turns


def _turn(
    group: list[Track], end: int, tracks: list[Track], chronicle: Chronicle, held: Sequence[Turn]
) -> Turn:
    """It sees nothing that came after `end`."""
    names = [track.series for track in group]
    if turn := next((each for each in held if (each.end, each.group) == (end, names)), None):
        return turn
    then = chronicle if end == len(chronicle.runs) else Chronicle(chronicle.runs[:end])
    own = _nightly(group, then)
    rest = _Rest(sum(track.runs[LEAST_RUNS - 1] < end for track in tracks) - len(own))
    analysis = _Detector(own, then, rest)
    unrest = analysis.unrest()
    return Turn(names, end, unrest, list(analysis.seen(_restless(unrest))))


def _nightly(tracks: Sequence[Track], chronicle: Chronicle) -> list[Track]:
    """Their values on this chronicle's nights, if they have enough."""
    found = []
    for track in tracks:
        runs = np.asarray(track.runs, dtype=np.intp)
        places = np.flatnonzero(chronicle.is_night[runs[runs < len(chronicle.runs)]])
        if len(places) >= LEAST_RUNS:
            own: Any = runs[places], np.asarray(track.values)[places]
            found.append(Track(track.series, *own))
    return found


def _groups(cases: list[list[Track]], chronicle: Chronicle) -> Iterator[tuple[list[Track], int]]:
    """Each, with how many runs the host had at its last turn. New series join the last."""
    nights, total = np.flatnonzero(chronicle.is_night), sum(map(len, cases))
    groups: list[list[Track]] = [[]]
    for case in sorted(cases, key=lambda case: min(track.runs[0] for track in case)):
        if len(groups[-1]) >= GROUP and total >= GROUP / 2:
            groups.append([])
        groups[-1] += case
        total -= len(case)
    for number, group in enumerate(groups):
        yield group, int(nights[-1 - (len(nights) - number) % ROUND]) + 1


def _moving(cases: list[list[Track]], turns: list[Turn], chronicle: Chronicle) -> Iterator[Series]:
    """Those that may have left the level that their last turn saw, or whose level was too short
    then to be measured well."""
    levels = {series: (0, turn.end) for turn in turns for series in turn.group}
    levels |= {s.change.series: (s.span[1], t.end) for t in turns for s in t.seen if s.size}
    rows = []
    recent = np.flatnonzero(chronicle.is_night)[-_WINDOW:][0]
    for case, track in ((c, t) for c in cases for t in c if t.runs[-1] >= recent):
        series = track.series
        start, end = np.searchsorted(track.runs, levels[series])
        if end - start < ROUND:
            yield series
            continue
        # A level that is shorter than the window is repeated.
        places = start + np.arange(-_WINDOW, 0) % (len(track.runs) - start)
        runs, values = np.asarray(track.runs)[places], _evened(np.asarray(track.values)[places])
        boundaries = chronicle.surroundings(series).boundaries(runs)
        rows.append((series, values, boundaries))
        for control in (t for t in case if t.series.case.setting == series.case.runs_in.control):
            luck = _evened(np.interp(runs, control.runs, control.values))
            rows.append((series, values - luck, boundaries))
    if rows:
        names, table, marks = zip(*rows, strict=True)
        limits = np.where(marks, _AT_A_BOUNDARY, _ELSEWHERE) ** 2
        yield from (names[row] for row in np.flatnonzero(_moved(np.array(table), limits)))


def _doubtful(turns: list[Turn], restless: bool, chronicle: Chronicle) -> Iterator[Series]:
    """Those with a step that the other groups put in doubt: they saw one a few runs away, or they
    show a restless host, on which a short level may be a spell."""
    steps = [(each, turn) for turn in turns for each in turn.seen if each.size]
    counts = Counter(each.span[1] for each, _ in steps)
    for each, turn in steps:
        change, run = each.change, each.span[1]
        if chronicle.surroundings(change.series).is_boundary(run):
            is_short = min(change.runs_before, change.runs_after) < ROUND
            doubtful = is_short and restless and not _restless(turn.unrest)
        else:
            near = (counts[run - gap] + counts[run + gap] for gap in range(1, _NEAR_RUNS))
            doubtful = counts[run] < _FIRM and any(near)
        if doubtful:
            yield change.series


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
