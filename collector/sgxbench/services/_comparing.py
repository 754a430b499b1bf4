"""Compares runs, revisions, releases or hosts of a store, reading only the runs that it needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import numpy as np

from sgxbench.analysis._history import Chronicle, is_finished, revision_of
from sgxbench.analysis.changes.steps import Floats
from sgxbench.analysis.comparison._comparisons import MOST_RUNS, Terms
from sgxbench.analysis.comparison._estimates import Roster
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.analysis.comparison.sides import pairs, resolve
from sgxbench.definitions._headline_series import headline_series, unmatched_rules
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError
from sgxbench.formats.releases import load_releases
from sgxbench.quantities import parse_number
from sgxbench.records import Gap, Run, Source
from sgxbench.services._tracking import origins
from sgxbench.store import Store
from sgxbench.store._analyses import Key

_ANSWERS_A_HOST = 8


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


def parse_tolerance(text: str) -> float:
    """In percent."""
    if (number := parse_number(text.strip().removesuffix("%"))) is None or not 0 <= number < 100:
        raise UsageError(f"{text!r} is not a percentage from 0 to below 100, such as 2.5")
    return float(number)


class Comparer:
    """The one way to compare, for every face. Threads may share it.

    It keeps what it has read of a host until that host's stamp changes, in this store or another.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.releases = load_releases(map(Path, config.releases))
        self._hosts: dict[Key, _StoredLedger] = {}

    def compare(
        self,
        store: Store,
        a: str,
        b: str,
        selection: Selection | None = None,
        tolerance_percent: float | None = None,
    ) -> list[Comparison]:
        """B against A, for each host and source that has both.

        With no tolerance there is no verdict, but the headline then takes the configuration's.
        """
        with store._snapshot():
            pending = self._pending(store, a, b, selection or Selection(), tolerance_percent)
            return [work() for work in pending.values()]

    def _pending(
        self, store: Store, a: str, b: str, selection: Selection, percent: float | None
    ) -> dict[object, Callable[[], Comparison]]:
        """Each comparison, to be worked out within the same snapshot if it is needed.

        That of two revisions is under its host, source and stamp, and those revisions.
        """
        if selection.headline and (typos := unmatched_rules(store.series(), self.config)):
            raise UsageError(typos[0])
        if selection.headline and percent is None:
            percent = self.config.alerts.least_percent
        terms = Terms(self.releases, percent, selection.most_runs, selection.headline)
        ledgers = {key: self._ledger(store, key) for key in origins(store, selection.host)}
        runs = [run for each in ledgers.values() for run in each.chronicle.runs]
        eligible = [run for run in runs if selection.admits(run)]
        first, second = (resolve(text, runs, eligible, self.releases) for text in (a, b))
        kinds, pending = (first.kind, second.kind), dict[object, Callable[[], Comparison]]()
        for one, other in pairs(first, second):
            sides, ledger = _apart(first.runs[one], second.runs[other]), ledgers[one]
            if selection.source not in (None, one[1], other[1]) or not all(sides):
                continue
            if one == other and {*kinds} <= {"rev", "release"}:
                name = *one, ledger.stamp, *(revision_of(side[-1]) for side in sides)
                pending[name] = partial(ledger.revisions, terms, selection, *sides)
            else:
                pending[one, other] = partial(terms.runs, [ledger, ledgers[other]], kinds, sides)
        if not pending:
            source = f", or are not {selection.source}" if selection.source else ""
            raise UsageError(f"{a!r} and {b!r} are the same runs{source}")
        return pending

    def _ledger(self, store: Store, key: Key) -> _StoredLedger:
        """For use within one snapshot."""
        stamp, held = store._stamps()[key].runs, self._hosts.get(key)
        if held is None or held.stamp != stamp:
            numbered, config = store.numbered_series(*key), self.config
            series, chronicle = [*numbered.values()], Chronicle(store._runs_of(key), self.releases)
            roster = cache(lambda: Roster(series, config.alerts, headline_series(series, config)))
            held = self._hosts[key] = _StoredLedger(store, stamp, chronicle, [*numbered], roster)
        return replace(held, store=store)


@dataclass
class _StoredLedger:
    """One state of a host and source. Its copies, each with an open store, share what they read."""

    store: Store
    stamp: str
    chronicle: Chronicle
    numbers: list[int]
    """The store's, of the roster's series."""
    _roster: Callable[[], Roster]
    _medians: dict[str, Floats] = field(default_factory=dict)
    _failures: dict[str, list[Gap]] = field(default_factory=dict)
    _answers: dict[object, Comparison] = field(default_factory=dict)

    @property
    def roster(self) -> Roster:
        return self._roster()

    def revisions(self, terms: Terms, chosen: Selection, a: list[Run], b: list[Run]) -> Comparison:
        """Each page of a long comparison asks for it again."""
        answers, chronicle = self._answers, self.chronicle
        asked = terms, *(tuple(run.uuid for run in side) for side in (a, b))
        runs = [run for run in chronicle.runs if chosen.admits(run)]
        if chosen.tag or len(runs) != sum(map(Selection().admits, chronicle.runs)):
            return terms.revisions(self, Chronicle(runs, terms.releases), a, b)
        answers[asked] = found = answers.pop(asked, None) or terms.revisions(self, chronicle, a, b)
        for old in list(answers)[:-_ANSWERS_A_HOST]:
            answers.pop(old, None)
        return found

    def medians(self, runs: Sequence[Run]) -> Floats:
        known, matrix = self._medians, np.empty((len(self.numbers), len(runs)))
        for column, run in enumerate(runs):
            if run.uuid not in known:
                values = dict(self.store.medians(run.uuid))
                known[run.uuid] = np.array([values.get(n, np.nan) for n in self.numbers])
            matrix[:, column] = known[run.uuid]
        return matrix

    def repetitions(self, run: Run) -> Floats:
        rows = np.array(self.store.repetitions(run.uuid), dtype="i8,i8,f8")
        distinct, columns = np.unique(rows["f1"], return_inverse=True)
        matrix = np.full((len(self.numbers), max(len(distinct), 1)), np.nan)
        matrix[np.searchsorted(self.numbers, rows["f0"]), columns] = rows["f2"]
        return matrix

    def failures(self, run: Run) -> list[Gap]:
        if run.uuid not in self._failures:
            self._failures[run.uuid] = self.store._failures(run.uuid)
        return self._failures[run.uuid]


def _apart(a: list[Run], b: list[Run]) -> tuple[list[Run], list[Run]]:
    """A run that both names match stays with the narrower one."""
    if len(a) > len(b):
        return _apart(b, a)[::-1]
    taken = {run.uuid for run in a}
    return a, [run for run in b if run.uuid not in taken]
