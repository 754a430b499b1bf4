"""All that the pages show of a host's history: its changes, and what each release cost."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sgxbench.analysis.changes._change import Change, Found
from sgxbench.analysis.releases._costs import ReleaseCosts
from sgxbench.records import Run, Series
from sgxbench.services import _kept
from sgxbench.services._finding import FOUND, found_in
from sgxbench.services._kept import Part
from sgxbench.services._release_costs import _basis, _costs
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Label

_VALUES_AT_ONCE = 30_000
"""A history with fewer values is analysed while the reader waits, and so is never behind."""
_COSTS = Part("costs", ReleaseCosts)


@dataclass(frozen=True)
class Analysis:
    """All that is too slow to work out for each page, of one host and source."""

    version: int
    values: int
    changes: list[Change]
    silent: Mapping[Series, Run]
    """The series that have stopped, each with its last run."""
    releases: ReleaseCosts
    searched: frozenset[Series] = frozenset()
    """The series with enough nights for a change to be sought in them."""
    stamp: str = ""
    """Names the state of the host's runs that it is of, in this store and no other."""

    @property
    def is_small(self) -> bool:
        return self.values < _VALUES_AT_ONCE


def is_quick(store: Store, key: Key) -> bool:
    return store._size_of(key) < _VALUES_AT_ONCE


def analysis_of(store: Store, key: Key, tracker: Tracker) -> Analysis:
    """Of the runs that the store has now. It redoes and stores what new runs have outdated."""
    of_search, found = found_in(store, key)
    with store._snapshot():
        runs, series = store._runs_of(key), list(store.numbered_series(*key).values())
        label = Label(_basis(series, tracker), of_search.version, of_search.runs)
        held = _COSTS.read(store, key, label.basis)
        if held and held[0] == label:
            return _joined(label, found, held[1], runs)
        earlier = held and (held[1], _kept.unchanged(store, key, runs, held[0]))
        costs = _costs(store, key, found.changes, tracker, earlier)
    with _kept.if_possible():
        store._keep(key, label, _COSTS.encoded(costs))
    return _joined(label, found, costs, runs)


def stored_analysis(store: Store, key: Key, tracker: Tracker, runs: list[Run]) -> Analysis | None:
    """As the store has it, perhaps without the newest runs. It works nothing out."""
    with store._snapshot():
        series = list(store.numbered_series(*key).values())
        found = FOUND.read(store, key, _kept.code_digest())
        costs = _COSTS.read(store, key, _basis(series, tracker))
        if not found or not costs:
            return None
        label = min(found[0], costs[0], key=lambda each: each.version)
        return _joined(label, found[1], costs[1], runs)


def stored_stamp(store: Store, key: Key) -> str | None:
    """The `stamp` that a stored analysis would have, without reading it."""
    label = store._label(key, _COSTS.name)
    return label.runs if label else None


def _joined(label: Label, found: Found, costs: ReleaseCosts, runs: list[Run]) -> Analysis:
    # An import can give a run its true UUID, which an older analysis does not have.
    known = {run.uuid: run for run in runs}
    changes = [change for change in found.changes if change.event in known]
    silent = {series: known[uuid] for series, uuid in found.silent if uuid in known}
    searched = frozenset(found.searched)
    return Analysis(label.version, found.values, changes, silent, costs, searched, label.runs)
