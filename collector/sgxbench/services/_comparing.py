"""Compares runs, revisions, releases or hosts of a store, reading only the runs that it needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from sgxbench.analysis._history import Chronicle, is_finished
from sgxbench.analysis.changes.steps import Floats
from sgxbench.analysis.comparison._comparisons import MOST_RUNS, Terms
from sgxbench.analysis.comparison._estimates import Roster
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.analysis.comparison.sides import Origin, pairs, resolve
from sgxbench.definitions._headline_series import headline_series, unmatched_rules
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, unknown
from sgxbench.formats.releases import load_releases
from sgxbench.microcode.releases import Releases
from sgxbench.records import Gap, Run, Source
from sgxbench.store import Store


@dataclass(frozen=True)
class Selection:
    """Which runs may stand for a side, and which series for the verdict."""

    host: str | None = None
    tag: str | None = None
    """With None, all but trials."""
    since: datetime | None = None
    most_runs: int = MOST_RUNS
    source: Source | None = None
    headline: bool = field(default=False, kw_only=True)

    def admits(self, run: Run) -> bool:
        if not is_finished(run) or (self.since and (run.time is None or run.time < self.since)):
            return False
        return run.tag == self.tag if self.tag else run.tag != "trial"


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
            read = self._read = _Reading(version, store.runs())
        selection, runs = selection or Selection(), read.runs
        if selection.headline and (typos := unmatched_rules(store.series(), self.config)):
            raise UsageError(typos[0])
        if selection.host is not None:
            if selection.host not in (hosts := sorted({run.host for run in runs})):
                raise unknown("host", selection.host, hosts)
            runs = [run for run in runs if run.host == selection.host]
        eligible = [run for run in runs if selection.admits(run)]
        first, second = (resolve(text, runs, eligible, self.releases) for text in (a, b))
        terms = Terms(self.releases, tolerance_percent, selection.most_runs, selection.headline)
        kinds, comparisons = (first.kind, second.kind), []
        for origins in pairs(first, second):
            sides = _apart(first.runs[origins[0]], second.runs[origins[1]])
            if selection.source not in (None, origins[0][1], origins[1][1]) or not all(sides):
                continue
            own = {each: _Ledger(store, self._host(store, read, each)) for each in origins}
            ledgers = [own[each] for each in origins]
            if len(own) == 1 and {*kinds} <= {"rev", "release"}:
                chronicle = _admitted(ledgers[0].chronicle, selection, self.releases)
                comparisons.append(terms.revisions(ledgers[0], chronicle, *sides))
            else:
                comparisons.append(terms.runs(ledgers, kinds, sides, read.places))
        if not comparisons:
            source = f", or are not {selection.source}" if selection.source else ""
            raise UsageError(f"{a!r} and {b!r} are the same runs{source}")
        return comparisons

    def _host(self, store: Store, read: _Reading, origin: Origin) -> _Host:
        if origin not in read.hosts:
            numbered = store.numbered_series(*origin)
            series = list(numbered.values())
            host = _Host(
                np.array(list(numbered), dtype=np.intp),
                Roster(series, self.config.alerts, headline_series(series, self.config)),
                Chronicle([r for r in read.runs if (r.host, r.source) == origin], self.releases),
            )
            read.hosts.setdefault(origin, host)
        return read.hosts[origin]


@dataclass(frozen=True)
class _Host:
    """What has been read of one host and source."""

    numbers: np.typing.NDArray[np.intp]
    roster: Roster
    chronicle: Chronicle
    medians: dict[str, Floats] = field(default_factory=dict)
    failures: dict[str, list[Gap]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Reading:
    """What has been read of one version of a store. Threads may share it."""

    version: object
    runs: list[Run]
    hosts: dict[Origin, _Host] = field(default_factory=dict)

    @cached_property
    def places(self) -> dict[str, int]:
        return {run.uuid: place for place, run in enumerate(self.runs)}


class _Ledger:
    """Reads from an open store what its `_Host` does not have yet."""

    def __init__(self, store: Store, host: _Host) -> None:
        self._store, self._host = store, host
        self.roster, self.chronicle = host.roster, host.chronicle

    def medians(self, runs: Sequence[Run]) -> Floats:
        known, matrix = self._host.medians, np.empty((len(self._host.numbers), len(runs)))
        for column, run in enumerate(runs):
            if run.uuid not in known:
                rows = [(number, 0, value) for number, value in self._store.medians(run.uuid)]
                known[run.uuid] = self._matrix(rows)[:, 0]
            matrix[:, column] = known[run.uuid]
        return matrix

    def repetitions(self, run: Run) -> Floats:
        return self._matrix(self._store.repetitions(run.uuid))

    def failures(self, run: Run) -> list[Gap]:
        if run.uuid not in self._host.failures:
            self._host.failures[run.uuid] = self._store._failures(run.uuid)
        return self._host.failures[run.uuid]

    def _matrix(self, samples: list[tuple[int, int, float]]) -> Floats:
        numbers, rows = self._host.numbers, np.array(samples, dtype="i8,i8,f8")
        # A run that is under way may have gained a series since `numbers` was read.
        rows = rows[rows["f0"] <= numbers.max(initial=-1)]
        distinct, columns = np.unique(rows["f1"], return_inverse=True)
        matrix = np.full((len(numbers), max(len(distinct), 1)), np.nan)
        matrix[np.searchsorted(numbers, rows["f0"]), columns] = rows["f2"]
        return matrix


def _apart(a: list[Run], b: list[Run]) -> tuple[list[Run], list[Run]]:
    """A run that both names match stays with the narrower one."""
    if len(a) > len(b):
        return _apart(b, a)[::-1]
    taken = {run.uuid for run in a}
    return a, [run for run in b if run.uuid not in taken]


def _admitted(whole: Chronicle, selection: Selection, releases: Releases) -> Chronicle:
    runs = [run for run in whole.runs if selection.admits(run)]
    usual = selection.tag is None and len(runs) == sum(map(Selection().admits, whole.runs))
    return whole if usual else Chronicle(runs, releases)
