"""Compares runs, revisions, releases or hosts of a store, reading only the runs that it needs."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from sgxbench._keys import digest_of
from sgxbench.analysis._history import Chronicle, is_finished, revision_of
from sgxbench.analysis.changes.steps import Floats
from sgxbench.analysis.comparison._briefs import Brief, Gist, brief_of, gist_of
from sgxbench.analysis.comparison._comparisons import MOST_RUNS, Terms
from sgxbench.analysis.comparison._estimates import Roster
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.analysis.comparison.sides import Named, pairs, resolve
from sgxbench.analysis.releases._costs import inputs_of
from sgxbench.definitions import Catalogue
from sgxbench.definitions._headline_series import headline_series, unmatched_rules
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError
from sgxbench.microcode.releases import Releases
from sgxbench.quantities import parse_number
from sgxbench.records import Gap, Run, Series, Source
from sgxbench.services._kept import unchanged
from sgxbench.services._releases import ReleaseTable
from sgxbench.services._suites import Suites
from sgxbench.services._tracking import origins
from sgxbench.store import Store
from sgxbench.store._analyses import Key

COSTS = "costs"
"""The part of a stored analysis that is worked out from these comparisons."""
_Made = TypeVar("_Made")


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


_Asked = tuple[str, str, Selection, float]
"""A and B, and the tolerance last."""


def parse_tolerance(text: str) -> float:
    """In percent. A comma can only be a decimal one, since no tolerance has thousands."""
    number = parse_number(text.strip().removesuffix("%").replace(",", "."))
    if number is None or not 0 <= number < 100:
        raise UsageError(f"{text!r:.80} is not a percentage from 0 to below 100, such as 2.5")
    return float(number)


class _Pending(NamedTuple):
    """A comparison, to be worked out within the same snapshot if it is needed."""

    terms: Terms
    work: Callable[[Terms], Comparison]
    key: object = None
    """Of two revisions: all that it follows from."""

    def whole(self, slots: Callable[[object], list[Comparison]]) -> Comparison:
        return self._kept(slots, partial(self.work, self.terms))

    def gist(self, slots: Callable[[object], list[Gist]]) -> Gist:
        return self._kept(slots, lambda: gist_of(self.work(replace(self.terms, in_full=False))))

    def _kept(self, slots: Callable[[object], list[_Made]], make: Callable[[], _Made]) -> _Made:
        """`slots` has a list for each of the latest keys. A result with no key is not kept."""
        if not (slot := slots(self.key) if self.key else []):
            slot.append(make())
        return slot[0]


class Comparer:
    """The one way to compare, for every face. Threads may share it.

    It keeps what it has read of a host until that host's stamp changes, in this store or another,
    and its latest answers on two revisions until something that they read is new.
    """

    def __init__(
        self, config: Config, suites: Suites | None = None, table: ReleaseTable | None = None
    ) -> None:
        self.config, self._suites = config, suites or Suites(config)
        self._table = table or ReleaseTable(config)
        self._hosts: dict[Key, _StoredLedger] = {}
        self._wholes = lru_cache(64)(lambda key: list[Comparison]())
        self._gists = lru_cache(1024)(lambda key: list[Gist]())

    @property
    def releases(self) -> Releases:
        """With those that the store had learned when it was last read."""
        return self._table.latest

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
            return [each.whole(self._wholes) for each in pending.values()]

    def _outline(
        self, store: Store, asked: _Asked, stored: Mapping[object, Brief], number: int
    ) -> tuple[list[Gist], Brief, Comparison]:
        """Every answer, and in full the one with this number, or else the first of the worst."""
        with store._snapshot():
            pending = self._pending(store, *asked)
            gists = {
                name: stored.get(name) or each.gist(self._gists)
                for name, each in (pending.items() if len(pending) > 1 else ())
            }
            worst = min(gists, key=lambda name: gists[name].urgency, default=next(iter(pending)))
            shown = dict(enumerate(pending, 1)).get(number, worst)
            whole = pending[shown].whole(self._wholes)
        gists[shown] = brief = stored.get(shown) or brief_of(whole)
        return [*gists.values()], brief, whole

    def _pending(
        self, store: Store, a: str, b: str, selection: Selection, percent: float | None
    ) -> dict[object, _Pending]:
        """That of two revisions is under its host, source and stamp, and those revisions."""
        catalogue = self._suites.of(store)
        if selection.headline and (
            typos := unmatched_rules(store.series(), self.config, catalogue)
        ):
            raise UsageError(typos[0])
        if selection.headline and percent is None:
            percent = self.config.alerts.least_percent
        terms = Terms(self._table.of(store), percent, selection.most_runs, selection.headline)
        ledgers = {key: self._ledger(store, key) for key in origins(store, selection.host)}
        runs = [run for each in ledgers.values() for run in each.chronicle.runs]
        eligible = [run for run in runs if selection.admits(run)]
        first, second = (_side(store, text, runs, eligible, terms.releases) for text in (a, b))
        kinds, pending = (first.kind, second.kind), dict[object, _Pending]()
        for one, other in pairs(first, second):
            sides, ledger = _apart(first.runs[one], second.runs[other]), ledgers[one]
            if selection.source not in (None, one[1], other[1]) or not all(sides):
                continue
            if one == other and {*kinds} <= {"rev", "release"}:
                name = *one, ledger.stamp, *(revision_of(side[-1]) for side in sides)
                pending[name] = ledger.revisions(terms, selection, *sides)
            else:
                both = ledger, ledgers[other]
                work = partial(Terms.runs, ledgers=both, kinds=kinds, candidates=sides)
                pending[one, other] = _Pending(terms, work)
        if not pending:
            source = f", or are not {selection.source}" if selection.source else ""
            raise UsageError(f"{a!r} and {b!r} are the same runs{source}")
        return pending

    def _ledger(self, store: Store, key: Key) -> _StoredLedger:
        """For use within one snapshot."""
        stamp, held = store._stamps()[key].runs, self._hosts.get(key)
        catalogue, releases = self._suites.of(store), self._table.of(store)
        if held and held.chronicle._releases is not releases:
            held = None
        if held is None or held.stamp != stamp or held.catalogue is not catalogue:
            numbered, config = store.numbered_series(*key), self.config
            series, runs = [*numbered.values()], store._runs_of(key)
            headline = partial(headline_series, series, config, catalogue)
            roster = cache(lambda: Roster(series, config.alerts, headline()))
            # Only the stamp of a stored analysis shows that this state grew out of the one held.
            label, since = store._label(key, COSTS), []
            if held and label and (label.runs, numbered) == (held.stamp, held.numbered):
                since = held.since[: unchanged(store, key, runs, label)]
            since += [stamp] * (len(runs) - len(since))
            chronicle = Chronicle(runs, releases)
            held = self._hosts[key] = _StoredLedger(
                store, stamp, since, chronicle, numbered, catalogue, roster
            )
        return replace(held, store=store)


@dataclass
class _StoredLedger:
    """One state of a host and source. Its copies, each with an open store, share what they read."""

    store: Store
    stamp: str
    since: list[str]
    """For each run, the stamp since which it and all before it are known to be as they are."""
    chronicle: Chronicle
    numbered: dict[int, Series]
    """The roster's series, by the store's numbers."""
    catalogue: Catalogue
    _roster: Callable[[], Roster]
    _medians: dict[str, Floats] = field(default_factory=dict)
    _failures: dict[str, list[Gap]] = field(default_factory=dict)
    _inputs: dict[tuple[str, str], tuple[str, int]] = field(default_factory=dict)

    @property
    def roster(self) -> Roster:
        return self._roster()

    def revisions(self, terms: Terms, chosen: Selection, a: list[Run], b: list[Run]) -> _Pending:
        work, runs = partial(Terms.revisions, ledger=self, a=a, b=b), self.chronicle.runs
        # A subclass, such as a sweep's own runs, admits by a rule of its own.
        if chosen.tag or chosen.since or type(chosen) is not Selection:
            own = [*filter(chosen.admits, runs)]
            if chosen.tag or len(own) != sum(map(Selection().admits, runs)):
                return _Pending(terms, partial(work, chronicle=Chronicle(own, terms.releases)))
        if (pair := (revision_of(a[-1]), revision_of(b[-1]))) not in self._inputs:
            self._inputs[pair] = inputs_of(self, *pair)
        digest, last = self._inputs[pair]
        read = digest_of(digest, [r.uuid for r in (*a, *b)])
        key = terms, self.since[last], read, self.roster.headline.tobytes()
        return _Pending(terms, partial(work, chronicle=self.chronicle), key)

    def medians(self, runs: Sequence[Run]) -> Floats:
        known, matrix = self._medians, np.empty((len(self.numbered), len(runs)))
        for column, run in enumerate(runs):
            if run.uuid not in known:
                values = dict(self.store.medians(run.uuid))
                known[run.uuid] = np.array([values.get(n, np.nan) for n in self.numbered])
            matrix[:, column] = known[run.uuid]
        return matrix

    def repetitions(self, run: Run) -> Floats:
        rows = np.array(self.store.repetitions(run.uuid), dtype="i8,i8,f8")
        distinct, columns = np.unique(rows["f1"], return_inverse=True)
        matrix = np.full((len(self.numbered), max(len(distinct), 1)), np.nan)
        matrix[np.searchsorted([*self.numbered], rows["f0"]), columns] = rows["f2"]
        return matrix

    def failures(self, run: Run) -> list[Gap]:
        if run.uuid not in self._failures:
            self._failures[run.uuid] = self.store._failures(run.uuid)
        return self._failures[run.uuid]


def _side(
    store: Store, text: str, runs: list[Run], eligible: list[Run], releases: Releases
) -> Named:
    """A host may go by a former name. An excluded run is refused as such."""
    try:
        return resolve(text, runs, eligible, releases)
    except UsageError:
        name = re.sub("(?i)^(host|run):", "", text.strip()).strip()
        if (present := store._host_named(name)) != name:
            return resolve(f"host:{present}", runs, eligible, releases)
        if len(name) >= 4 and any(uuid.startswith(name.lower()) for uuid in store._excluded()):
            raise UsageError(
                f"the run {name!r} is excluded: `sgxbench curate include` counts it again"
            ) from None
        raise


def _apart(a: list[Run], b: list[Run]) -> tuple[list[Run], list[Run]]:
    """A run that both names match stays with the narrower one."""
    if len(a) > len(b):
        return _apart(b, a)[::-1]
    taken = {run.uuid for run in a}
    return a, [run for run in b if run.uuid not in taken]
