"""Steps of a comparison that the product now takes in other ways."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison._equivalence import _Test
from sgxbench.analysis.comparison._estimates import Pairing, Values, encounter_of
from sgxbench.analysis.comparison._weighing import Scales
from sgxbench.analysis.comparison.differences import Differences
from sgxbench.analysis.comparison.results import Outcome
from sgxbench.analysis.releases._costs import ReleaseCosts
from sgxbench.records import History
from sgxbench.services._analysis import _costs
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store


@dataclass(frozen=True)
class Rulings:
    """By series. One that is neither safe nor unsafe is undecided."""

    safe: Flags
    unsafe: Flags
    doubted: Flags
    """It would be safe, but for a harmful run that was left out."""
    leans_unsafe: Flags
    more_runs: Floats
    """For each side, to settle an undecided series. Infinite beyond `MOST_RUNS`."""


def rule(found: Differences, higher: Flags, counts: Flags, tolerance: float) -> Rulings:
    """`higher` marks the series in which more is better, and `counts` those to rule on."""
    test = _Test(found, higher, counts, tolerance, np.zeros(len(counts), dtype=bool))
    return Rulings(test.safe, test.unsafe, test.doubted, test.excess > 0, test.more_runs)


def outcome_of(a: Values, b: Values, tolerance: float | None) -> Outcome:
    """`tolerance` is a fraction."""
    pairing = Pairing(a.roster, b.roster)
    return Scales(pairing, tolerance).one(encounter_of(pairing, a, b))


def release_costs(
    store: Store, history: History, changes: Sequence[Change], tracker: Tracker
) -> ReleaseCosts:
    if not history.runs:
        return ReleaseCosts([], {})
    return _costs(store, (history.runs[0].host, history.runs[0].source), changes, tracker, None)
