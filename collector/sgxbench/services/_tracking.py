"""A store's findings, under the operator's configuration."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sgxbench.analysis.changes._names import Names
from sgxbench.analysis.changes.findings import Entry, Finding, findings_of, rule_on
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, unknown
from sgxbench.formats.releases import load_releases
from sgxbench.records import Source, TriageState
from sgxbench.services._finding import found_in, names_in
from sgxbench.store import Store
from sgxbench.store._analyses import Key

if TYPE_CHECKING:
    from sgxbench.services._comparing import Comparer


class Tracker:
    """Joins the store to the analysis, for the commands and the dashboard alike."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.releases = load_releases(map(Path, config.releases))

    @cached_property
    def comparer(self) -> Comparer:
        """Loaded when first used, since it needs SciPy."""
        from sgxbench.services._comparing import Comparer

        return Comparer(self.config)

    def findings(self, store: Store, host: str | None = None) -> list[Finding]:
        """Newest first. It analyses only the runs that are new since the last time."""
        findings = [each for key in origins(store, host) for each in self._of(store, key)[0]]
        return sorted(findings, key=lambda finding: finding.time, reverse=True)

    def _has_searched(self, store: Store, host: str | None) -> bool:
        """Whether any series has enough nights for a change to be sought in it."""
        return any(found_in(store, key)[1].searched for key in origins(store, host))

    def _of(self, store: Store, key: Key) -> tuple[list[Finding], Names]:
        changes = found_in(store, key)[1].changes
        names, triage = names_in(store, key, changes), store.triage()
        runs = {run.uuid: run for run in store._runs_among({each.event for each in changes})}
        alerts = self.config.alerts
        return findings_of(changes, runs, triage, alerts, self.releases, names.held), names

    def _named(self, store: Store, name: str) -> Finding:
        """The finding with that name. If it is merged or withdrawn, the error says so."""
        former = None
        for key in origins(store):
            findings, names = self._of(store, key)
            if finding := next((each for each in findings if each.id == name), None):
                return finding
            former = former or names.former(name, {r.uuid: r for r in store._runs_of(key)})
        if former:
            raise UsageError(f"the finding {name!r} was {former.what}")
        raise UsageError(f"there is no finding {name!r}: `sgxbench regressions` lists them")


def record_ruling(
    store: Store, entries: Sequence[Entry], state: TriageState | None, note: str
) -> None:
    """Stores a ruling on these changes, so that it overrides the earlier ones."""
    time = store.ruling_time(entry.change.series for entry in entries)
    store.add_triage(rule_on(entries, state, note, time))


def origins(store: Store, host: str | None = None) -> list[tuple[str, Source]]:
    """Each host with each of its sources. A `host` that the store lacks is refused."""
    pairs = sorted(store.versions())
    hosts = dict.fromkeys(name for name, _ in pairs)
    if host is not None and host not in hosts:
        raise unknown("host", host, hosts)
    return [pair for pair in pairs if host in (None, pair[0])]
