"""The stretches of nights on which a series failed, or gave no value when it was due."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from sgxbench.analysis._history import Chronicle, suite_of
from sgxbench.analysis.changes.steps import Flags, Indexes
from sgxbench.records import Case, History, Run, Series, Track

_FAILED_NIGHTS, _MISSED_TURNS, _FORGOTTEN_AFTER_NIGHTS = 2, 3, 60
_LEAST_TURNS, _RECENT_TURNS = 4, 20
"""How many of a series' last values show how often it is due."""


@dataclass(frozen=True)
class Outage:
    """`last`, `first` and `back` are runs of the host."""

    track: Track
    last: int
    """The series' last good night before it."""
    first: int
    back: int | None
    """The next good night."""
    nights_before: int
    nights: int
    reason: str | None
    """That of its first failure."""

    @property
    def is_silent(self) -> bool:
        """Whether the series has yet to come back. In time, it is forgotten."""
        return self.back is None and self.nights <= _FORGOTTEN_AFTER_NIGHTS


def find_outages(history: History, chronicle: Chronicle) -> list[Outage]:
    rota = _Rota(history, chronicle)
    return [outage for track in history.tracks for outage in rota.outages(track)]


class _Rota:
    """A series is missed only on a night that was meant to run it, in the profile it last had.

    A night that does not say what was asked of it was meant to run the series, if it ran any suite
    of the series' last good night.
    """

    def __init__(self, history: History, chronicle: Chronicle) -> None:
        self._history, self._chronicle = history, chronicle
        self._profiles = np.array([run.profile or "" for run in history.runs])
        self._passed = np.append(0, np.cumsum(chronicle.is_night))
        self._failures: dict[Case, dict[int, str]] = defaultdict(dict)
        for run, gap in history.failures:
            if chronicle.is_night[run]:
                self._failures[gap.case][run] = gap.reason
        self._ran: dict[str, Flags] = defaultdict(lambda: np.zeros(len(history.runs), dtype=bool))
        self._runs = {each.series: np.asarray(each.runs, dtype=np.intp) for each in history.tracks}
        for series, runs in self._runs.items():
            self._ran[suite_of(series)][runs] = True
            self._ran[suite_of(series)][list(self._failures[series.case])] = True

    def outages(self, track: Track) -> Iterator[Outage]:
        failures, runs = self._failures[track.series.case], self._runs[track.series]
        nights = self._chronicle.is_night
        sound = nights.copy()
        sound[list(failures)] = False
        good = runs[sound[runs]]
        ends = np.append(good[1:], len(nights))
        passed, start = self._passed, 0
        for place in np.flatnonzero(passed[ends] - passed[good + 1] >= _FAILED_NIGHTS).tolist():
            last, end = int(good[place]), int(ends[place])
            failed = sorted(run for run in failures if last < run < end)
            back = end if end < len(nights) else None
            fails = len(failed) >= _FAILED_NIGHTS
            # A silence that closed by itself was most likely someone's choice of what to run.
            if not (fails or back is None or any(last < run <= end for run in self._rollbacks)):
                continue
            missed = self._missed(track.series, good[: place + 1], end)
            if fails or len(missed) >= _MISSED_TURNS:
                lost = sorted({*failed, *missed})
                reason = (failures[failed[0]] or "no reason was given") if failed else None
                yield Outage(track, last, lost[0], back, place + 1 - start, len(lost), reason)
                start = place + 1

    def _missed(self, series: Series, good: Indexes, end: int) -> list[int]:
        """The nights after the last of these, and before `end`, on which the series was due."""
        alike = self._profiles == self._profiles[good[-1]]
        turns = np.flatnonzero((self._meant(series, int(good[-1])) & alike)[:end])
        taken = np.searchsorted(turns, good[alike[good]][-_RECENT_TURNS:]).tolist()
        if len(taken) < _LEAST_TURNS:
            return []
        usual = statistics.median_high(b - a for a, b in pairwise(taken))
        missed: list[int] = turns[taken[-1] + usual :: usual].tolist()
        return missed

    def _meant(self, series: Series, last: int) -> Flags:
        """The nights that ran this series, or were meant to."""
        suite, case = suite_of(series), series.case
        own = {"suites": suite, "experiments": case.experiment, "settings": case.setting}
        meant: Flags = np.asarray(np.any([ran for ran in self._ran.values() if ran[last]], axis=0))
        for request, runs in self._requests:
            meant[runs] = all(own.get(key) in names for key, names in request.items())
        meant[self._runs[series]] = True
        meant &= self._chronicle.is_night
        return meant

    @cached_property
    def _requests(self) -> list[tuple[Mapping[str, Container[object]], Indexes]]:
        """Each with the runs that made it in a row, as most nights do."""
        rows = groupby(enumerate(map(_request, self._history.runs)), itemgetter(1))
        return [(asked, np.array([r for r, _ in own])) for asked, own in rows if asked is not None]

    @cached_property
    def _rollbacks(self) -> list[int]:
        firsts = {each.run.uuid for each in self._chronicle.meetings if each.kind == "rollback"}
        return [place for place, run in enumerate(self._history.runs) if run.uuid in firsts]


def _request(run: Run) -> Mapping[str, Container[object]] | None:
    """The options that narrowed a run of `sgxbench run`. A list of cases matches no series."""
    if (asked := run.steering.request) is None:
        return None
    keys = ("suites", "experiments", "settings", "cases")
    return {key: asked[key] for key in keys if asked.get(key) and isinstance(asked[key], list)}
