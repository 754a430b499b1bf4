"""Which runs stand for the sides of a meeting, and what their values show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Protocol

import numpy as np

from sgxbench.analysis._history import Chronicle, Meeting, is_night, suite_of
from sgxbench.analysis.changes._outages import find_outages
from sgxbench.analysis.changes.environments import _felt_by, _suite_named, changed_facts
from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison._estimates import Encounter, Pairing, Roster, Values, encounter_of
from sgxbench.analysis.comparison._trend import Nights
from sgxbench.analysis.comparison.differences import _FEW_RUNS
from sgxbench.records import Case, Gap, History, Run, Track

Runs = Sequence[Run]

_PEERS = 8
_LAST_NIGHTS = 14
_LEAST_FOR_A_TREND = 28
_SECONDS_A_DAY = 86400


class Ledger(Protocol):
    """The values of one host and source. Each matrix has a row for each series of the roster."""

    chronicle: Chronicle

    @property
    def roster(self) -> Roster: ...
    def medians(self, runs: Runs) -> Floats: ...
    def repetitions(self, run: Run) -> Floats: ...
    def failures(self, run: Run) -> Sequence[Gap]: ...


def between_runs(pairing: Pairing, ledgers: Sequence[Ledger], sides: Sequence[Runs]) -> Encounter:
    """Of any two sets of runs, each from the nearest to the other."""
    found = encounter_of(pairing, *_values(ledgers, sides))
    return replace(found, runs=(_uuids(sides[0]), _uuids(sides[1])))


def at_meeting(
    pairing: Pairing, ledger: Ledger, meeting: Meeting, sides: Sequence[Runs], most: int
) -> Encounter:
    """`sides` are all the meeting's runs of A and of B, of which `most` stand for each."""
    near = [side[:most] for side in sides]
    failing = _failing(ledger, near, meeting.kind == "sweep")
    runs = _uuids(near[0]), _uuids(near[1])
    if meeting.kind == "sweep":
        a, b = (Values(ledger.roster, ledger.medians(_in_time(ledger, s)), None) for s in near)
        found = replace(encounter_of(pairing, a, b), runs=runs, stopped=failing)
        return replace(found, is_sweep=True, is_sequential=meeting.is_sequential)
    values = _values([ledger, ledger], near)
    if not all(is_night(run) for side in sides for run in side):
        return replace(encounter_of(pairing, *values), runs=runs, stopped=failing)
    wide = [side[: max(most, _LEAST_FOR_A_TREND)] for side in sides]
    for place, (own, far) in enumerate(zip(near, wide, strict=True)):
        nights = Nights(_of_one_code(ledger, far, far[0]), _days(meeting, far))
        days = _days(meeting, _in_time(ledger, own))
        values[place] = replace(values[place], days=days, nights=nights)
    # What A did after B says nothing of what B stopped.
    earlier = wide[0] if sides[0][0] in meeting.old else ()
    retired = _out(ledger, earlier)
    last = ledger.chronicle.stay_of(sides[1][0])[-_LAST_NIGHTS:]
    stopped = _out(ledger, [*earlier, *wide[1], *last], under_b=True)
    found = encounter_of(pairing, *values)
    return replace(found, runs=runs, stopped=(failing | stopped) & ~retired, retired=retired)


def owed_by(ledger: Ledger, a: Runs) -> Flags:
    """The series of A's last nights. A sweep of fewer cannot make all of a release safe."""
    nights = [run for run in a if is_night(run)][-_LAST_NIGHTS:]
    return ~np.isnan(ledger.medians(nights)).all(axis=1) & ~_out(ledger, nights)


def _values(ledgers: Sequence[Ledger], sides: Sequence[Runs]) -> list[Values]:
    found, used = [], {side[0].uuid for side in sides}
    for ledger, side in zip(ledgers, sides, strict=True):
        runs = _in_time(ledger, side)
        values = Values(ledger.roster, _of_one_code(ledger, runs, side[0]), runs.index(side[0]))
        if max(map(len, sides)) == 1:
            like = (run for run in ledger.chronicle.nights_like(side[0]) if run.uuid not in used)
            peers = [*like][:_PEERS]
            used |= _uuids(peers)
            # One host's noise says nothing of another's.
            history = ledger.medians(peers) if peers and ledgers[0] is ledgers[1] else None
            samples = cache(partial(ledger.repetitions, side[0]))
            values = replace(values, history=history, repetitions=samples)
        found.append(values)
    return found


def _of_one_code(ledger: Ledger, runs: Runs, anchor: Run) -> Floats:
    """Without the values of a suite whose code is not as in the anchor."""
    matrix, facts = ledger.medians(runs), ledger.chronicle.facts
    for column, run in enumerate(runs):
        if edited := {*filter(None, map(_suite_named, changed_facts(facts(anchor), facts(run))))}:
            matrix[[suite_of(series) in edited for series in ledger.roster.series], column] = np.nan
    return matrix


def _failing(ledger: Ledger, sides: Sequence[Runs], is_sweep: bool) -> Flags:
    """Those that fail more often under B. Amid many nights, one failure may be an accident."""
    a, b = (Counter(gap.case for run in side for gap in ledger.failures(run)) for side in sides)
    latest = {gap.case for gap in ledger.failures(_in_time(ledger, sides[1])[-1])}

    def fails(case: Case) -> bool:
        telling = is_sweep or b[case] > 1 or case in latest or len(sides[1]) < _FEW_RUNS
        return telling and b[case] / len(sides[1]) > a[case] / len(sides[0])

    failing = set(filter(fails, b))
    return np.array([bool(failing) and s.case in failing for s in ledger.roster.series], dtype=bool)


def _out(ledger: Ledger, nights: Runs, under_b: bool = False) -> Flags:
    """The series that are failing or have stopped at the end of these nights. One that went
    with some other change `under_b` is not B's doing."""
    runs = _in_time(ledger, [*{run.uuid: run for run in nights}.values()])
    matrix, series = ledger.medians(runs), ledger.roster.series
    present, out = ~np.isnan(matrix), np.zeros(len(series), dtype=bool)
    if not runs or not (present.any(axis=1) & ~present[:, -1]).any():
        return out
    rows = {series[row]: row for row in np.flatnonzero(present.any(axis=1)).tolist()}
    tracks = tuple(
        Track(each, np.flatnonzero(present[row]).tolist(), matrix[row, present[row]].tolist())
        for each, row in rows.items()
    )
    failures = tuple((place, gap) for place, run in enumerate(runs) for gap in ledger.failures(run))
    for outage in find_outages(History(tuple(runs), tracks, failures), Chronicle(runs)):
        facts = (ledger.chronicle.facts(runs[place]) for place in (outage.last, outage.first))
        changed = _felt_by(changed_facts(*facts), [suite_of(outage.track.series)])
        if outage.back is None and not (under_b and changed and "microcode" not in changed):
            out[rows[outage.track.series]] = True
    return out


def _in_time(ledger: Ledger, runs: Runs) -> list[Run]:
    return sorted(runs, key=lambda run: ledger.chronicle.places[run.uuid])


def _days(meeting: Meeting, runs: Runs) -> Floats:
    seconds = np.array([run.time.timestamp() for run in (meeting.run, *runs) if run.time])
    return np.asarray((seconds[1:] - seconds[0]) / _SECONDS_A_DAY, dtype=np.float64)


def _uuids(runs: Runs) -> frozenset[str]:
    return frozenset(run.uuid for run in runs)
