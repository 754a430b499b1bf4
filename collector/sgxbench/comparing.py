"""Compares runs, revisions, releases or hosts of a store, reading only the runs that it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import numpy as np

from sgxbench.analysis.changes.detection import is_routine
from sgxbench.analysis.changes.environments import cause_of, changed_facts
from sgxbench.analysis.changes.steps import Floats, Indexes
from sgxbench.analysis.comparison.choice import Timeline
from sgxbench.analysis.comparison.outcomes import Roster, Values, outcome_of
from sgxbench.analysis.comparison.results import Comparison, Side
from sgxbench.analysis.comparison.sides import Kind, Origin, pairs, resolve
from sgxbench.definitions.config import Alerts, Config
from sgxbench.errors import UsageError, unknown
from sgxbench.formats.releases import load_releases
from sgxbench.records import Run, Source
from sgxbench.store import Store

MOST_RUNS = 14


@dataclass(frozen=True)
class Selection:
    """Which runs may stand for a side."""

    host: str | None = None
    tag: str | None = None
    """With None, all but trials."""
    since: datetime | None = None
    most_runs: int = MOST_RUNS
    source: Source | None = None

    def admits(self, run: Run) -> bool:
        if self.since and (run.time is None or run.time < self.since):
            return False
        return run.tag == self.tag if self.tag else run.tag != "trial"


class _Reading:
    """What has been read of one version of a store. Threads may share it."""

    def __init__(self, store: Store, version: object, alerts: Alerts) -> None:
        self.version, self._alerts = version, alerts
        self.runs = store.runs()
        self.timeline = Timeline(self.runs)
        self._series: dict[Origin, tuple[Indexes, Roster]] = {}
        self._medians: dict[str, Floats] = {}

    def series(self, store: Store, origin: Origin) -> tuple[Indexes, Roster]:
        if origin not in self._series:
            numbered = store.numbered_series(*origin)
            roster = Roster(list(numbered.values()), self._alerts)
            self._series.setdefault(origin, (np.array(list(numbered), dtype=np.intp), roster))
        return self._series[origin]

    def medians(self, store: Store, runs: Sequence[Run]) -> Floats:
        numbers, _ = self.series(store, _origin(runs[0]))
        for run in runs:
            if run.uuid not in self._medians:
                self._medians[run.uuid] = _medians(store, numbers, run)
        return np.column_stack([self._medians[run.uuid] for run in runs])


class Comparer:
    """Joins the store to the comparison, for the command and the dashboard alike."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.releases = load_releases(map(Path, config.releases))
        self._read: _Reading | None = None

    def compare(
        self,
        store: Store,
        a: str,
        b: str,
        selection: Selection | None = None,
        tolerance_percent: float | None = None,
    ) -> list[Comparison]:
        """B against A, for each host and source that has both."""
        version, read = (store.path, store.versions()), self._read
        if read is None or read.version != version:
            read = self._read = _Reading(store, version, self.config.alerts)
        selection, runs = selection or Selection(), read.runs
        if selection.host is not None:
            if selection.host not in (hosts := sorted({run.host for run in runs})):
                raise unknown("host", selection.host, hosts)
            runs = [run for run in runs if run.host == selection.host]
        eligible = [run for run in runs if selection.admits(run)]
        first, second = (resolve(text, runs, eligible, self.releases) for text in (a, b))
        kinds, timeline, most = (first.kind, second.kind), read.timeline, selection.most_runs
        tolerance = None if tolerance_percent is None else tolerance_percent / 100
        comparisons = []
        for origin_a, origin_b in pairs(first, second):
            if selection.source not in (None, origin_a[1], origin_b[1]):
                continue
            candidates = _apart(first.runs[origin_a], second.runs[origin_b])
            if not all(candidates):
                continue
            anchors, pools = _choose(timeline, candidates, "host" in kinds, most)
            chosen = [timeline.nearest(anchors[i], pools[i], most) for i in (0, 1)]
            facts = [timeline.stated(anchors[i], chosen[i]) for i in (0, 1)]
            one, other = (
                Side(
                    self._label(kinds[i], anchors[i], facts[i]),
                    tuple(chosen[i]),
                    len(candidates[i]),
                    len(pools[i]),
                    timeline.varied(chosen[i]),
                    self.releases.of(facts[i].get("microcode", ""), facts[i].get("cpu_signature")),
                )
                for i in (0, 1)
            )
            changed = changed_facts(
                {**facts[0], "host": one.host, "source": one.source},
                {**facts[1], "host": other.host, "source": other.source},
            )
            values = _values(store, read, anchors, chosen)
            outcome = outcome_of(values[0], values[1], tolerance)
            comparisons.append(Comparison(one, other, changed, tolerance_percent, outcome, most))
        if not comparisons:
            source = f", or are not {selection.source}" if selection.source else ""
            raise UsageError(f"{a!r} and {b!r} are the same runs{source}")
        return comparisons

    def _label(self, kind: Kind, anchor: Run, facts: Mapping[str, str]) -> str:
        revision, signature = facts.get("microcode", ""), facts.get("cpu_signature")
        labels = {"run": f"run {anchor.uuid[:8]}", "host": "the latest runs"}
        return labels.get(kind) or self.releases.label(revision, signature)


def _apart(a: list[Run], b: list[Run]) -> tuple[list[Run], list[Run]]:
    """A run that both names match stays with the narrower one."""
    if len(a) > len(b):
        return _apart(b, a)[::-1]
    taken = {run.uuid for run in a}
    return a, [run for run in b if run.uuid not in taken]


def _choose(
    timeline: Timeline, sides: tuple[list[Run], list[Run]], latest: bool, most: int
) -> tuple[tuple[Run, Run], list[list[Run]]]:
    """Each side's anchor, and the runs that share its environment."""
    anchors = (sides[0][-1], sides[1][-1]) if latest else timeline.boundary(*sides, most)
    pools = [timeline.alike(anchors[i], sides[i]) for i in (0, 1)]
    clean = cause_of(changed_facts(*map(timeline.facts, anchors))) == "microcode"
    # Where some fact changes every night, no two runs are alike, and that is part of the noise.
    if not clean and max(map(len, pools)) == 1:
        pools = list(sides)
    return anchors, pools


def _values(
    store: Store, read: _Reading, anchors: Sequence[Run], chosen: Sequence[list[Run]]
) -> list[Values]:
    origins = [_origin(side[0]) for side in chosen]
    single = max(map(len, chosen)) == 1
    used = {side[0].uuid for side in chosen}
    found = []
    for origin, anchor, side in zip(origins, anchors, chosen, strict=True):
        numbers, roster = read.series(store, origin)
        values = Values(roster, read.medians(store, side), side.index(anchor))
        if single:
            others = [run for run in read.runs if run.uuid not in used]
            peers = _peers(read.timeline, side[0], others)
            used |= {run.uuid for run in peers}
            # One host's noise says nothing of another's.
            history = read.medians(store, peers) if peers and origins[0] == origins[1] else None
            samples = cache(partial(_repetitions, store, numbers, side[0]))
            values = replace(values, history=history, repetitions=samples)
        found.append(values)
    return found


def _origin(run: Run) -> Origin:
    return run.host, run.source


def _peers(timeline: Timeline, run: Run, runs: Sequence[Run]) -> list[Run]:
    """The nightly runs that show how much this one could have differed by luck."""
    kind = (_origin(run), run.profile)
    nightly = [each for each in runs if is_routine(each) and (_origin(each), each.profile) == kind]
    return timeline.nearest(run, timeline.alike(run, nightly), MOST_RUNS // 2 + 1)


def _medians(store: Store, numbers: Indexes, run: Run) -> Floats:
    rows = np.array(store.medians(run.uuid), dtype="i8,f8")
    # A run that is under way may have gained a series since `numbers` was read.
    rows = rows[rows["f0"] <= numbers.max(initial=-1)]
    column = np.full(len(numbers), np.nan)
    column[np.searchsorted(numbers, rows["f0"])] = rows["f1"]
    return column


def _repetitions(store: Store, numbers: Indexes, run: Run) -> Floats:
    rows = np.array(store.repetitions(run.uuid), dtype="i8,i8,f8")
    rows = rows[rows["f0"] <= numbers.max(initial=-1)]
    distinct, columns = np.unique(rows["f1"], return_inverse=True)
    matrix = np.full((len(numbers), max(len(distinct), 1)), np.nan)
    matrix[np.searchsorted(numbers, rows["f0"]), columns] = rows["f2"]
    return matrix
