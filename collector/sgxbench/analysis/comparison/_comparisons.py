"""Two revisions at every meeting, or any two sets of runs: which runs stand for the sides, and
the `Comparison` that their values give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from typing import Protocol

import numpy as np

from sgxbench.analysis._history import (
    Chronicle,
    Meeting,
    adjoining,
    is_night,
    revision_of,
    stated_by,
    varied_in,
)
from sgxbench.analysis.changes._outages import find_outages
from sgxbench.analysis.changes.environments import _code_of, _felt_by, _is_felt, changed_facts
from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison._estimates import Encounter, Pairing, Roster, Values, encounter_of
from sgxbench.analysis.comparison._trend import Nights
from sgxbench.analysis.comparison._weighing import Scales
from sgxbench.analysis.comparison.differences import _FEW_RUNS
from sgxbench.analysis.comparison.results import Comparison, Outcome, Side
from sgxbench.analysis.comparison.sides import _SideKind
from sgxbench.microcode.releases import Release, Releases
from sgxbench.records import Case, Gap, History, Run, Track

MOST_RUNS = 14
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


@dataclass(frozen=True)
class Terms:
    """How to compare."""

    releases: Releases
    tolerance_percent: float | None
    most_runs: int
    by_headline: bool
    in_full: bool = True
    """Or else only its `Gist` is wanted, which takes less than half the time."""

    def revisions(self, ledger: Ledger, chronicle: Chronicle, a: Runs, b: Runs) -> Comparison:
        """`chronicle` has the runs that may stand for a side."""
        # On a host whose CPU was swapped, one release can stand for two revisions.
        last = revision_of(a[-1]), revision_of(b[-1])
        a = [run for run in a if revision_of(run) == last[0]]
        b = [run for run in b if revision_of(run) == last[1]]
        places = chronicle.meetings_of(a, b)
        # Of several meetings, the rows decide which one names the sides.
        terms = replace(self, in_full=self.in_full or len(places) > 1)
        scales = terms._scales(ledger, ledger, any(each.kind != "new-cpu" for each in places))
        found = [self._at(scales, ledger, each, a, b) for each in places]
        meetings = tuple(comparison for comparison, _ in found)
        encounters = [encounter for _, encounter in found]
        # A sweep of fewer series than A's last nights had cannot make all of a release safe.
        swept = all(each.is_sweep for each in encounters)
        nights = [run for run in a if swept and is_night(run)][-_LAST_NIGHTS:]
        owed = ~np.isnan(ledger.medians(nights)).all(axis=1) & ~_out(ledger, nights)
        outcome = meetings[0].outcome
        if len(meetings) > 1 or (owed & ~encounters[0].has[0]).any():
            outcome = scales.all(encounters, owed)
        whole = replace(meetings[-1], outcome=outcome, meetings=meetings, meeting=None)
        # What else changed is told by the cleanest meeting that bears the verdict out.
        bearing = [each for each in meetings if each.verdict == whole.verdict] or meetings
        lead = min(reversed(bearing), key=lambda each: each.cause != "microcode")
        one = _joined(ledger, lead.a, [each.a for each in meetings])
        other = _joined(ledger, lead.b, [each.b for each in meetings])
        return replace(whole, a=one, b=other, changed=lead.changed, rolling=lead.rolling)

    def runs(
        self, ledgers: Sequence[Ledger], kinds: Sequence[_SideKind], candidates: Sequence[Runs]
    ) -> Comparison:
        places = ledgers[0].chronicle.places
        if ledgers[0] is not ledgers[1]:
            both = sorted(chain(*candidates), key=lambda run: (run.time is not None, run.time or 0))
            places = {run.uuid: place for place, run in enumerate(both)}
        owned = zip(ledgers, candidates, strict=True)
        stated = {run.uuid: each.chronicle.stated(run) for each, own in owned for run in own}
        a, b = candidates
        pools = adjoining(a, b, places, lambda run: stated[run.uuid], latest="host" in kinds)
        scales = self._scales(ledgers[0], ledgers[1])
        values = _values(ledgers, [pool[: self.most_runs] for pool in pools])
        found = encounter_of(scales.pairing, *values)
        parts = zip(ledgers, kinds, pools, map(len, candidates), strict=True)
        return self._comparison(parts, self.most_runs, scales.one(found))

    def _at(
        self, scales: Scales, ledger: Ledger, meeting: Meeting, a: Runs, b: Runs
    ) -> tuple[Comparison, Encounter]:
        sides, most = [meeting.old, meeting.new], self.most_runs
        if meeting.before != revision_of(a[0]):
            sides.reverse()
        # A sweep's boots are balanced against drift, and its levels count on all of them.
        if meeting.kind == "sweep" and (meeting.is_sequential or most == MOST_RUNS):
            most = max(most, *map(len, sides))
        found = _at_meeting(scales.pairing, ledger, meeting, sides, most)
        parts = [(ledger, "rev", s, len(own)) for s, own in zip(sides, (a, b), strict=True)]
        comparison = self._comparison(parts, most, scales.one(found))
        skipped = _between(self.releases, comparison.a.release, comparison.b.release)
        return replace(comparison, meeting=meeting, skipped=skipped), found

    def _scales(self, a: Ledger, b: Ledger, can_clear: bool = True) -> Scales:
        percent, pairing = self.tolerance_percent, Pairing(a.roster, b.roster, self.in_full)
        return Scales(pairing, percent and percent / 100, can_clear, self.in_full)

    def _comparison(
        self, parts: Iterable[tuple[Ledger, str, Runs, int]], most: int, outcome: Outcome
    ) -> Comparison:
        """A part has a side's usable runs from the nearest, and how many matched."""
        sides, stated, chronicles = [], [], []
        for ledger, kind, pool, available in parts:
            chronicles.append(chronicle := ledger.chronicle)
            facts = {**chronicle.facts(pool[0]), **stated_by(pool[:most])}
            revision, signature = facts.get("microcode", ""), facts.get("cpu_signature")
            release = self.releases.of(revision, signature)
            labels = {"run": f"run {pool[0].uuid[:8]}", "host": "the latest runs"}
            runs = _in_time(ledger, pool[:most])
            rolling = chronicle.rolling(runs)
            # A series leaves out the runs in which the code that it runs was another.
            varied = {
                fact: seen
                for fact, seen in varied_in(runs).items()
                if chronicle.is_shared(fact) or fact in rolling
            }
            side = Side(
                labels.get(kind) or self.releases.label(revision, signature),
                runs,
                available,
                len(pool),
                varied,
                release,
                facts.get("cpu") or (release.cpu if release else None),
                tuple(sorted(rolling & varied.keys())),
            )
            sides.append(side)
            stated.append({**facts, "host": side.host, "source": side.source})
        programs = chronicles[0].programs | chronicles[1].programs
        series = (*(row.series for row in outcome.rows), *outcome.only_a)
        codes = {_code_of(name, programs) for name in {each.case.benchmark for each in series}}
        changed = _felt_by(changed_facts(*stated), codes or [""])
        a, b = (_for_code(side, codes) for side in sides)
        one_host = chronicles[0] is chronicles[1]
        rolling = chronicles[0].rolling([*a.runs, *b.runs]) if one_host else set()
        return Comparison(
            *(a, b, changed, self.tolerance_percent, outcome, most),
            by_headline=self.by_headline,
            rolling=tuple(sorted(rolling & changed.keys())),
            programs=programs,
        )


def _for_code(side: Side, codes: Collection[str]) -> Side:
    """Without the rolling facts that none of the series feels."""
    unfelt = {fact for fact in side.rolling if not _is_felt(fact, codes)}
    varied = {fact: seen for fact, seen in side.varied.items() if fact not in unfelt}
    return replace(side, varied=varied, rolling=tuple(f for f in side.rolling if f in varied))


def _between(releases: Releases, a: Release | None, b: Release | None) -> tuple[Release, ...]:
    if not a or not b or not a._shares_cpu(b):
        return ()
    low, high = sorted((a.revision, b.revision))
    own = [r for r in releases.all if r._shares_cpu(a) and low < r.revision < high]
    return tuple(reversed({each.revision: each for each in reversed(own)}.values()))


def _joined(ledger: Ledger, lead: Side, sides: Sequence[Side]) -> Side:
    runs = _in_time(ledger, [run for side in sides for run in side.runs])
    return replace(lead, runs=runs, usable=max(len(runs), *(side.usable for side in sides)))


def _at_meeting(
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
    """Without the values of a series whose code is not as in the anchor, unless that rolls."""
    matrix, chronicle = ledger.medians(runs), ledger.chronicle
    for column, run in enumerate(runs):
        changed = chronicle.changed(anchor, run)
        if edited := {name: changed[name] for name in changed if not chronicle.is_shared(name)}:
            codes = [*map(chronicle.code_of, ledger.roster.series)]
            felt = {code for code in set(codes) if _felt_by(edited, [code])}
            matrix[[code in felt for code in codes], column] = np.nan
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
    runs = _in_time(ledger, nights)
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
    for outage in find_outages(History(runs, tracks, failures), Chronicle(runs)):
        changed = ledger.chronicle.changed(runs[outage.last], runs[outage.first])
        changed = _felt_by(changed, [ledger.chronicle.code_of(outage.track.series)])
        if outage.back is None and not (under_b and changed and "microcode" not in changed):
            out[rows[outage.track.series]] = True
    return out


def _in_time(ledger: Ledger, runs: Runs) -> tuple[Run, ...]:
    """Each once, oldest first."""
    places = {ledger.chronicle.places[run.uuid]: run for run in runs}
    return tuple(places[place] for place in sorted(places))


def _days(meeting: Meeting, runs: Runs) -> Floats:
    seconds = np.array([run.time.timestamp() for run in (meeting.run, *runs) if run.time])
    return np.asarray((seconds[1:] - seconds[0]) / _SECONDS_A_DAY, dtype=np.float64)


def _uuids(runs: Runs) -> frozenset[str]:
    return frozenset(run.uuid for run in runs)
