"""A store's findings, under the operator's configuration."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sgxbench.analysis.changes.detection import find_changes
from sgxbench.analysis.changes.findings import Entry, Finding, findings_of, rule_on
from sgxbench.definitions.config import Config
from sgxbench.errors import unknown
from sgxbench.formats.releases import load_releases
from sgxbench.records import Source, TriageState
from sgxbench.store import Store


class Tracker:
    """Joins the store to the analysis, for the commands and the dashboard alike."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.releases = load_releases(map(Path, config.releases))

    def findings(self, store: Store, host: str | None = None) -> list[Finding]:
        """Newest first."""
        runs = {run.uuid: run for run in store.runs()}
        changes = [
            change
            for origin in origins(store, host)
            for change in find_changes(store.history(*origin))
        ]
        return findings_of(changes, runs, store.triage(), self.config.alerts, self.releases)


def record_ruling(
    store: Store, entries: Sequence[Entry], state: TriageState | None, note: str
) -> None:
    """Stores a ruling on these changes, so that it overrides the earlier ones."""
    time = store.ruling_time(entry.change.series for entry in entries)
    store.add_triage(rule_on(entries, state, note, time))


def origins(store: Store, host: str | None = None) -> list[tuple[str, Source]]:
    """Each host with each of its sources. A `host` that the store lacks is refused."""
    pairs = sorted({(run.host, run.source) for run in store.runs()})
    hosts = dict.fromkeys(name for name, _ in pairs)
    if host is not None and host not in hosts:
        raise unknown("host", host, hosts)
    return [pair for pair in pairs if host in (None, pair[0])]
