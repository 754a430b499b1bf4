"""Compares runs, revisions, releases or hosts of a store, reading only the runs that it needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from sgxbench.analysis.changes.detection import is_routine
from sgxbench.analysis.changes.environments import cause_of, changed_facts
from sgxbench.analysis.changes.steps import Floats, Indexes
from sgxbench.analysis.comparison.choice import Timeline
from sgxbench.analysis.comparison.outcomes import Values, outcome_of
from sgxbench.analysis.comparison.results import Comparison, Side
from sgxbench.analysis.comparison.sides import Kind, Origin, pairs, resolve
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, unknown
from sgxbench.formats.releases import load_releases
from sgxbench.records import Run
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

    def admits(self, run: Run) -> bool:
        if self.since and (run.time is None or run.time < self.since):
            return False
        return run.tag == self.tag if self.tag else run.tag != "trial"


class Comparer:
    """Joins the store to the comparison, for the command and the dashboard alike."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.releases = load_releases(map(Path, config.releases))

    def compare(
        self,
        store: Store,
        a: str,
        b: str,
        selection: Selection | None = None,
        tolerance_percent: float | None = None,
    ) -> list[Comparison]:
        """B against A, for each host and source that has both."""
        selection, runs = selection or Selection(), store.runs()
        if selection.host is not None:
            if selection.host not in (hosts := sorted({run.host for run in runs})):
                raise unknown("host", selection.host, hosts)
            runs = [run for run in runs if run.host == selection.host]
        eligible = [run for run in runs if selection.admits(run)]
        first, second = (resolve(text, runs, eligible, self.releases) for text in (a, b))
        kinds, timeline = (first.kind, second.kind), Timeline(runs)
        tolerance = None if tolerance_percent is None else tolerance_percent / 100
        comparisons = []
        for origin_a, origin_b in pairs(first, second):
            candidates = _apart(first.runs[origin_a], second.runs[origin_b])
            if not all(candidates):
                continue
            anchors, chosen = _choose(timeline, candidates, "host" in kinds, selection.most_runs)
            sides = [
                self._side(timeline, kinds[i], anchors[i], chosen[i], len(candidates[i]))
                for i in (0, 1)
            ]
            changed = changed_facts(
                *(
                    {**timeline.facts(run), "host": run.host, "source": run.source}
                    for run in anchors
                )
            )
            values = _values(store, timeline, runs, chosen)
            outcome = outcome_of(values[0], values[1], tolerance, self.config.alerts)
            comparisons.append(Comparison(sides[0], sides[1], changed, tolerance_percent, outcome))
        if not comparisons:
            raise UsageError(f"{a!r} and {b!r} are the same runs")
        return comparisons

    def _side(
        self, timeline: Timeline, kind: Kind, anchor: Run, runs: list[Run], available: int
    ) -> Side:
        facts = timeline.facts(anchor)
        revision, signature = facts.get("microcode", ""), facts.get("cpu_signature")
        labels = {"run": f"run {anchor.uuid[:8]}", "host": "the latest runs"}
        label = labels.get(kind) or self.releases.label(revision, signature)
        release = self.releases.of(revision, signature)
        return Side(label, tuple(runs), available, timeline.varied(runs), release)


def _apart(a: list[Run], b: list[Run]) -> tuple[list[Run], list[Run]]:
    """A run that both names match stays with the narrower one."""
    if len(a) > len(b):
        return _apart(b, a)[::-1]
    taken = {run.uuid for run in a}
    return a, [run for run in b if run.uuid not in taken]


def _choose(
    timeline: Timeline, sides: tuple[list[Run], list[Run]], latest: bool, most: int
) -> tuple[tuple[Run, Run], list[list[Run]]]:
    """Each side's anchor, and the runs near it that share its environment."""
    anchors = (sides[0][-1], sides[1][-1]) if latest else timeline.boundary(*sides, most)
    pools = [timeline.alike(anchors[i], sides[i]) for i in (0, 1)]
    clean = cause_of(changed_facts(*map(timeline.facts, anchors))) == "microcode"
    # Where some fact changes every night, no two runs are alike, and that is part of the noise.
    if not clean and max(map(len, pools)) == 1:
        pools = list(sides)
    return anchors, [timeline.nearest(anchors[i], pools[i], most) for i in (0, 1)]


def _values(
    store: Store, timeline: Timeline, runs: Sequence[Run], chosen: Sequence[list[Run]]
) -> list[Values]:
    origins = [_origin(side[0]) for side in chosen]
    series = {origin: store.numbered_series(*origin) for origin in set(origins)}
    single = max(map(len, chosen)) == 1
    used = {side[0].uuid for side in chosen}
    found = []
    for origin, side in zip(origins, chosen, strict=True):
        numbers = np.array(list(series[origin]), dtype=np.intp)
        values = Values(list(series[origin].values()), _medians(store, numbers, side))
        if single:
            peers = _peers(timeline, side[0], [run for run in runs if run.uuid not in used])
            used |= {run.uuid for run in peers}
            # One host's noise says nothing of another's.
            history = _medians(store, numbers, peers) if peers and len(series) == 1 else None
            samples = _repetitions(store, numbers, side[0])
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


def _medians(store: Store, numbers: Indexes, runs: Sequence[Run]) -> Floats:
    matrix = np.full((len(numbers), len(runs)), np.nan)
    for column, run in enumerate(runs):
        rows = np.array(store.medians(run.uuid), dtype="i8,f8")
        # A run that is under way may have gained a series since `numbers` was read.
        rows = rows[rows["f0"] <= numbers.max(initial=-1)]
        matrix[np.searchsorted(numbers, rows["f0"]), column] = rows["f1"]
    return matrix


def _repetitions(store: Store, numbers: Indexes, run: Run) -> Floats:
    rows = np.array(store.repetitions(run.uuid), dtype="i8,i8,f8")
    rows = rows[rows["f0"] <= numbers.max(initial=-1)]
    distinct, columns = np.unique(rows["f1"], return_inverse=True)
    matrix = np.full((len(numbers), max(len(distinct), 1)), np.nan)
    matrix[np.searchsorted(numbers, rows["f0"]), columns] = rows["f2"]
    return matrix
