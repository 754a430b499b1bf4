"""What each microcode release cost one host of a store, at the configuration's tolerance."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.analysis.releases._costs import Reckoning, ReleaseCosts, digest_of
from sgxbench.definitions._headline_series import headline_series
from sgxbench.records import Series
from sgxbench.services import _kept
from sgxbench.services._comparing import Selection
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store
from sgxbench.store._analyses import Key


def _basis(series: Sequence[Series], tracker: Tracker) -> str:
    """A digest of all that a host's costs follow from, but its runs."""
    # A rule that says `alert = true` differs from one that leaves it unsaid.
    alerts = tracker.config.alerts.model_dump_json(exclude_unset=True)
    # The suites and `[[headline]]` matter only by the series that they choose.
    headline = sorted(map(repr, headline_series(series, tracker.config)))
    return digest_of(_kept.code_digest(), alerts, headline, tracker.releases.all)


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
