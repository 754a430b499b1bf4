"""Two revisions at every meeting, or any two sets of runs, as a `Comparison`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from sgxbench.analysis._history import (
    Chronicle,
    Meeting,
    adjoining,
    revision_of,
    stated_by,
    suite_of,
    varied_in,
)
from sgxbench.analysis.changes.environments import _felt_by, _suite_named, changed_facts
from sgxbench.analysis.comparison._estimates import Encounter, Pairing
from sgxbench.analysis.comparison._evidence import Ledger, Runs, at_meeting, between_runs, owed_by
from sgxbench.analysis.comparison._weighing import Scales
from sgxbench.analysis.comparison.results import Comparison, Outcome, Side
from sgxbench.analysis.comparison.sides import _SideKind
from sgxbench.microcode.releases import Release, Releases

MOST_RUNS = 14


@dataclass(frozen=True)
class Terms:
    """How to compare."""

    releases: Releases
    tolerance_percent: float | None
    most_runs: int
    by_headline: bool

    def revisions(self, ledger: Ledger, chronicle: Chronicle, a: Runs, b: Runs) -> Comparison:
        """`chronicle` has the runs that may stand for a side."""
        # On a host whose CPU was swapped, one release can stand for two revisions.
        a, b = (
            [run for run in side if revision_of(run) == revision_of(side[-1])] for side in (a, b)
        )
        scales = self._scales(ledger, ledger)
        found = [self._at(scales, ledger, each, a, b) for each in chronicle.meetings_of(a, b)]
        meetings = tuple(comparison for comparison, _ in found)
        encounters = [encounter for _, encounter in found]
        owed = np.zeros(len(ledger.roster.series), dtype=bool)
        if all(each.is_sweep for each in encounters):
            owed = owed_by(ledger, a)
        outcome = meetings[0].outcome
        if len(meetings) > 1 or (owed & ~encounters[0].has[0]).any():
            outcome = scales.all(encounters, owed)
        whole = replace(meetings[-1], outcome=outcome, meetings=meetings, meeting=None)
        # What else changed is told by the cleanest meeting that bears the verdict out.
        lead = min(
            reversed(meetings),
            key=lambda each: (each.verdict != whole.verdict, each.cause != "microcode"),
        )
        one, other = (
            _joined(chronicle, side, [getattr(each, name) for each in meetings])
            for name, side in (("a", lead.a), ("b", lead.b))
        )
        return replace(whole, a=one, b=other, changed=lead.changed)

    def runs(
        self, ledgers: Sequence[Ledger], kinds: Sequence[_SideKind], candidates: Sequence[Runs]
    ) -> Comparison:
        places = ledgers[0].chronicle.places
        if ledgers[0] is not ledgers[1]:
            both = sorted(chain(*candidates), key=lambda run: (run.time is not None, run.time or 0))
            places = {run.uuid: place for place, run in enumerate(both)}
        pools = adjoining(candidates[0], candidates[1], places, latest="host" in kinds)
        scales = self._scales(*ledgers)
        found = between_runs(scales.pairing, ledgers, [pool[: self.most_runs] for pool in pools])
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
        found = at_meeting(scales.pairing, ledger, meeting, sides, most)
        kind: _SideKind = "rev"
        parts = [(ledger, kind, s, len(own)) for s, own in zip(sides, (a, b), strict=True)]
        comparison = self._comparison(parts, most, scales.one(found))
        skipped = _between(self.releases, comparison.a.release, comparison.b.release)
        return replace(comparison, meeting=meeting, skipped=skipped), found

    def _scales(self, a: Ledger, b: Ledger) -> Scales:
        percent = self.tolerance_percent
        return Scales(Pairing(a.roster, b.roster), None if percent is None else percent / 100)

    def _comparison(
        self, parts: Iterable[tuple[Ledger, _SideKind, Runs, int]], most: int, outcome: Outcome
    ) -> Comparison:
        """A part has a side's usable runs from the nearest, and how many matched."""
        sides, stated = [], []
        for ledger, kind, pool, available in parts:
            chosen, chronicle = pool[:most], ledger.chronicle
            facts = {**chronicle.facts(pool[0]), **stated_by(chosen)}
            revision, signature = facts.get("microcode", ""), facts.get("cpu_signature")
            release = self.releases.of(revision, signature)
            labels = {"run": f"run {pool[0].uuid[:8]}", "host": "the latest runs"}
            runs = tuple(sorted(chosen, key=lambda run: chronicle.places[run.uuid]))
            side = Side(
                labels.get(kind) or self.releases.label(revision, signature),
                runs,
                available,
                len(pool),
                # A series leaves out the runs in which its own suite's code was another.
                {fact: seen for fact, seen in varied_in(runs).items() if not _suite_named(fact)},
                release,
                facts.get("cpu") or (release.cpu if release else None),
            )
            sides.append(side)
            stated.append({**facts, "host": side.host, "source": side.source})
        suites = {suite_of(row.series) for row in outcome.rows} | {*map(suite_of, outcome.only_a)}
        changed = _felt_by(changed_facts(*stated), suites)
        (a, b), percent = sides, self.tolerance_percent
        return Comparison(a, b, changed, percent, outcome, most, by_headline=self.by_headline)


def _joined(chronicle: Chronicle, lead: Side, sides: Sequence[Side]) -> Side:
    runs = {run.uuid: run for side in sides for run in side.runs}
    ordered = tuple(sorted(runs.values(), key=lambda run: chronicle.places[run.uuid]))
    return replace(lead, runs=ordered, usable=max(len(runs), *(side.usable for side in sides)))


def _between(releases: Releases, a: Release | None, b: Release | None) -> tuple[Release, ...]:
    if not a or not b or a.signature != b.signature:
        return ()
    low, high = sorted((a.revision, b.revision))
    own = [r for r in releases.all if r.signature == a.signature and low < r.revision < high]
    return tuple(reversed({each.revision: each for each in reversed(own)}.values()))
