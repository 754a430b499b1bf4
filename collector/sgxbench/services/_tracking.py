"""A store's findings, under the operator's configuration. New runs bring them up to date."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from sgxbench.analysis.changes._change import Change, Searched
from sgxbench.analysis.changes._names import Names
from sgxbench.analysis.changes.findings import Finding, findings_of
from sgxbench.definitions import Catalogue
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, WorkError, unknown
from sgxbench.microcode.releases import Releases
from sgxbench.services import _kept
from sgxbench.services._releases import ReleaseTable
from sgxbench.services._suites import Suites
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Label

if TYPE_CHECKING:
    from sgxbench.services._comparing import Comparer

FOUND = _kept.Part("found", Searched)


class Tracker:
    """Joins the store to the analysis, for the commands and the dashboard alike."""

    def __init__(self, config: Config, catalogue: Catalogue | None = None) -> None:
        self.config, self._suites = config, Suites(config, catalogue)
        self._table = ReleaseTable(config)

    @property
    def releases(self) -> Releases:
        """With those that the store had learned when it was last read."""
        return self._table.latest

    @cached_property
    def comparer(self) -> Comparer:
        """Loaded when first used, since it needs SciPy."""
        from sgxbench.services._comparing import Comparer

        return Comparer(self.config, self._suites, self._table)

    def findings(self, store: Store, host: str | None = None) -> list[Finding]:
        """Newest first. It analyses only the runs that are new since the last time."""
        with store._snapshot():
            findings = [each for key in origins(store, host) for each in self._of(store, key)[0]]
        return sorted(findings, key=lambda finding: finding.time, reverse=True)

    def _of(self, store: Store, key: Key) -> tuple[list[Finding], Names]:
        changes = found_in(store, key)[1].changes
        names, triage = names_in(store, key, changes), store.triage()
        runs = {run.uuid: run for run in store._runs_among({each.event for each in changes})}
        alerts, retired = self.config.alerts, key[0] in store._curated().retired
        releases = self._table.of(store)
        return findings_of(changes, runs, triage, alerts, releases, names.held, retired), names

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


def found_in(store: Store, key: Key) -> tuple[Label, Searched]:
    """As the store has it, once that is brought up to date."""
    basis = _kept.code_digest()
    with store._snapshot():
        stamp = store._stamps()[key]
        label = Label(basis, stamp.version, stamp.runs)
        held = FOUND.read(store, key, basis)
        if held and held[0] == label:
            return held
        # SciPy takes longer to load than ten hosts' stored findings do.
        from sgxbench.analysis.changes._search import search

        runs = store._runs_of(key)
        progress = store._document(key, "progress") if held else b""
        unchanged = _kept.unchanged(store, key, runs, held[0]) if held else 0
        found, progress = search(runs, partial(store._history_from, key, runs), progress, unchanged)
    FOUND.keep(store, key, label, found, progress=progress)
    return label, found


def names_in(store: Store, key: Key, changes: Sequence[Change]) -> Names:
    """Any name that it gives is stored before it is shown, if the store can be written."""
    names = Names(changes, store._namings(key))
    if changes and (due := names.due(store._newest_time(key))):
        with suppress(WorkError):
            store._add_namings(due)
    return names


def origins(store: Store, host: str | None = None) -> list[Key]:
    """Each host with each of its sources. A `host` may be a former name, but not an unknown one."""
    pairs, host = sorted(store.versions()), host and store._host_named(host)
    hosts = dict.fromkeys(name for name, _ in pairs)
    if host is not None and host not in hosts:
        raise unknown("host", host, hosts)
    return [pair for pair in pairs if host in (None, pair[0])]
