"""Steps of a search and of triage that the product now takes in other ways."""

from __future__ import annotations

from collections.abc import Sequence

from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.changes._outages import find_outages
from sgxbench.analysis.changes._turns import seen_in
from sgxbench.analysis.changes.detection import _explained
from sgxbench.analysis.changes.findings import Entry, rule_on
from sgxbench.records import History, Run, Series, TriageState
from sgxbench.store import Store


def silent_series(history: History) -> dict[Series, Run]:
    """Each that is failing or has stopped, with its last good night. In time, it is forgotten."""
    outages = find_outages(history, Chronicle(history.runs))
    return {each.track.series: history.runs[each.last] for each in outages if each.is_silent}


def record_ruling(
    store: Store, entries: Sequence[Entry], state: TriageState | None, note: str
) -> None:
    """Stores a ruling on these changes, so that it overrides the earlier ones."""
    time = store.ruling_time(entry.change.series for entry in entries)
    store.add_triage(rule_on(entries, state, note, time))


def find_changes(history: History) -> list[Change]:
    """Oldest first. They depend on nothing but the history."""
    chronicle = Chronicle(history.runs)
    seen, _ = seen_in(history.tracks, chronicle, [])
    return _explained(seen, find_outages(history, chronicle), chronicle)
