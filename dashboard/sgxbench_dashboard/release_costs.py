"""What each microcode release cost one host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sgxbench.analysis.changes.detection import Change
from sgxbench.records import History
from sgxbench.store import Store
from sgxbench.tracking import Tracker


@dataclass(frozen=True)
class ReleaseCosts:
    pass


def release_costs(
    store: Store, history: History, changes: Sequence[Change], tracker: Tracker
) -> ReleaseCosts:
    return ReleaseCosts()
