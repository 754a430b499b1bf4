"""All that the pages show of a host's history: its changes, and what each release cost."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sgxbench._keys import digest_of
from sgxbench.analysis.changes._change import Change, Searched
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.analysis.releases._costs import Reckoning, ReleaseCosts
from sgxbench.definitions._headline_series import headline_series
from sgxbench.records import Run, Series
from sgxbench.services import _kept
from sgxbench.services._comparing import COSTS, Selection
from sgxbench.services._tracking import FOUND, Tracker, found_in
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Label

_VALUES_AT_ONCE = 30_000
"""A history with fewer values is analysed while the reader waits, and so is never behind."""
_COSTS = _kept.Part(COSTS, ReleaseCosts)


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
    basis: str = ""
    """Names the definitions and the configuration that it read."""


def is_quick(store: Store, key: Key) -> bool:
    return store._size_of(key) < _VALUES_AT_ONCE


def analysis_of(store: Store, key: Key, tracker: Tracker) -> Analysis:
    """Of the runs that the store has now. It redoes and stores what new runs have outdated."""
    with store._snapshot():
        if key not in store._stamps():
            # Its runs were renamed or excluded since the caller looked.
            return Analysis(0, 0, [], {}, ReleaseCosts([], {}))
        of_search, found = found_in(store, key)
        runs = store._runs_of(key)
        label = Label(basis_of(store, key, tracker), of_search.version, of_search.runs)
        held = _COSTS.read(store, key, label.basis)
        if held and held[0] == label:
            return _joined(label, found, held[1], runs)
        earlier = held and (held[1], _kept.unchanged(store, key, runs, held[0]))
        costs = _costs(store, key, found.changes, tracker, earlier)
    _COSTS.keep(store, key, label, costs)
    return _joined(label, found, costs, runs)


def stored_analysis(store: Store, key: Key, tracker: Tracker, runs: list[Run]) -> Analysis | None:
    """As the store has it, perhaps without the newest runs. It works nothing out."""
    with store._snapshot():
        found = FOUND.read(store, key, _kept.code_digest())
        costs = _COSTS.read(store, key, basis_of(store, key, tracker))
        if not found or not costs:
            return None
        label = min(found[0], costs[0], key=lambda each: each.version)
        return _joined(replace(label, basis=costs[0].basis), found[1], costs[1], runs)


def stored_stamp(store: Store, key: Key) -> str | None:
    """The `stamp` that a stored analysis would have, without reading it."""
    label = store._label(key, _COSTS.name)
    return label.runs if label else None


def _joined(label: Label, found: Searched, costs: ReleaseCosts, runs: list[Run]) -> Analysis:
    # An import can give a run its true UUID, which an older analysis does not have.
    known = {run.uuid: run for run in runs}
    changes = [change for change in found.changes if change.event in known]
    silent = {series: known[uuid] for series, uuid in found.silent if uuid in known}
    searched = frozenset(found.searched)
    own = (label.version, found.values, changes, silent, costs, searched)
    return Analysis(*own, label.runs, label.basis)


def basis_of(store: Store, key: Key, tracker: Tracker) -> str:
    """A digest of all that a host's costs follow from, but its runs."""
    # A rule that says `alert = true` differs from one that leaves it unsaid.
    alerts = tracker.config.alerts.model_dump_json(exclude_unset=True)
    # The suites and `[[headline]]` matter only by the series that they choose.
    series = list(store.numbered_series(*key).values())
    chosen = headline_series(series, tracker.config, tracker._suites.of(store))
    headline = sorted(map(repr, chosen))
    return digest_of(_kept.code_digest(), alerts, headline, tracker._table.of(store).all)


def _costs(
    store: Store,
    key: Key,
    changes: Sequence[Change],
    tracker: Tracker,
    earlier: tuple[ReleaseCosts, int] | None,
) -> ReleaseCosts:
    """`earlier` is the last result, with how many of the runs, from the oldest, are as then."""
    comparer, alerts = tracker.comparer, tracker.config.alerts
    selection = Selection(key[0], source=key[1])

    @cache
    def compared(a: str, b: str) -> Comparison:
        return comparer.compare(store, f"rev:{a}", f"rev:{b}", selection, alerts.least_percent)[0]

    with store._snapshot():
        return Reckoning(comparer._ledger(store, key), compared, earlier).costs(changes, alerts)
