"""Triage, for the command, the form and the API alike."""

from __future__ import annotations

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Literal

from sgxbench.analysis.changes._names import Former
from sgxbench.analysis.changes.findings import Finding, rule_on
from sgxbench.errors import UsageError
from sgxbench.records import TriageState
from sgxbench.services._lab import series_id
from sgxbench.store import Store

NewState = TriageState | Literal["open"]


class NotSavedError(UsageError):
    """The finding is merged or withdrawn, or lacks a series that the ruling names."""


def rule(
    store: Store,
    found: Finding | Former,
    state: NewState,
    note: str,
    series: Collection[str] = (),
    benchmark: str = "*",
) -> int:
    """Overrides earlier rulings on the series with these ids, or on all. Gives how many."""
    if isinstance(found, Former):
        raise NotSavedError(f"the finding {found.name} was {found.what}, so nothing was saved")
    own = [e for e in found.entries if not series or series_id(e.change.series) in series]
    if strangers := {*series} - {series_id(entry.change.series) for entry in own}:
        lacking = f"the finding {found.id} has no series {min(strangers)!r:.80}"
        raise NotSavedError(f"{lacking}, so nothing was saved")
    own = [each for each in own if fnmatchcase(each.change.series.case.benchmark, benchmark)]
    if not own:
        raise NotSavedError(f"the finding {found.id} has no benchmark {benchmark!r}")
    time = store.ruling_time(entry.change.series for entry in own)
    store.add_triage(rule_on(own, None if state == "open" else state, note, time))
    return len(own)
