"""Follows a store that others write to, for a reader that runs for long."""

from __future__ import annotations

import logging
import threading
from contextlib import suppress
from pathlib import Path

from sgxbench.analysis.changes.findings import findings_of
from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.services._analysis import (
    Analysis,
    analysis_of,
    basis_of,
    is_quick,
    stored_analysis,
    stored_stamp,
)
from sgxbench.services._claims import judged
from sgxbench.services._lab import _AWAITED, Lab, Origin, _name
from sgxbench.services._tracking import Tracker, names_in
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Stamp


class Watch:
    """It reads again only the host that changed, and analyses a large one in a thread."""

    def __init__(self, db: Path, tracker: Tracker) -> None:
        self._db, self._tracker = db, tracker
        self._lock, self._working, self._queued = (threading.Lock() for _ in range(3))
        self._hosts: dict[Key, tuple[Stamp, Origin]] = {}
        self._lab = Lab([])
        self._done: dict[Key, Analysis] = {}
        """From the thread, and not yet in `_hosts`."""
        self._failed: dict[tuple[Key, str], Exception] = {}

    def lab(self, store: Store, wait: bool = False) -> Lab:
        """Unless it may `wait`, a large host's findings can be behind its runs, and it says so."""
        lab, faults = self.sound_part(store, wait)
        for error in faults.values():
            raise error
        return lab

    def sound_part(self, store: Store, wait: bool = False) -> tuple[Lab, dict[str, Exception]]:
        """As `lab`, without the hosts that cannot be analysed, and with what each one raised."""
        lab, due, faults = self._read(store, wait)
        if due:
            self.catch_up()
        faults |= {each[0][0]: error for each in due if (error := self._failed.get(each))}
        if faults:
            lab = Lab(each for each in lab.origins.values() if each.host not in faults)
        return lab, faults

    def catch_up(self) -> None:
        """Starts whatever analysis is due, and returns at once."""
        if self._queued.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        # A store that cannot be read fails the next reader too, who is shown why.
        with self._working, suppress(UsageError, WorkError):
            self._queued.release()
            with Store.open(self._db) as store:
                due = self._read(store)[1]
                for key, _ in due:
                    # What fails here fails again for whoever asks for claims, and no one else.
                    with suppress(Exception):
                        judged(store, key, self._tracker._suites.of(store))
            for key, runs in due:
                with Store.open(self._db) as store:
                    try:
                        analysis = analysis_of(store, key, self._tracker)
                        # Here, since storing a name may have to wait for another writer.
                        names_in(store, key, analysis.changes)
                    except Exception as error:
                        logging.getLogger(__name__).exception("cannot analyse %r", key[0])
                        self._failed[key, runs] = error
                    else:
                        self._failed.pop((key, runs), None)
                        self._done[key] = analysis
                        self._read(store)

    def _read(
        self, store: Store, wait: bool = False
    ) -> tuple[Lab, list[tuple[Key, str]], dict[str, Exception]]:
        """With each host whose analysis is due and the stamp of its runs, and each that raised."""
        with self._lock, store._snapshot():
            stamps, catalogue = store._stamps(), self._tracker._suites.of(store)
            hosts, faults = {}, {}
            for key, stamp in stamps.items():
                try:
                    # A snapshot of its own puts damage into plain words.
                    with store._snapshot():
                        hosts[key] = self._host(store, key, stamp, catalogue, wait)
                except Exception as error:
                    faults[key[0]] = error
            if hosts != self._hosts:
                self._hosts, self._lab = hosts, Lab(origin for _, origin in hosts.values())
            due = [(key, s.runs) for key, (s, each) in hosts.items() if each.behind]
            return self._lab, due, faults

    def _host(
        self, store: Store, key: Key, stamp: Stamp, catalogue: Catalogue, wait: bool
    ) -> tuple[Stamp, Origin]:
        was, held = self._hosts.get(key) or (None, Origin(_name(*key), *key, [], _AWAITED))
        # Another host's run may have brought a new definition.
        is_same = was == stamp and held.catalogue is catalogue
        if is_same and key not in self._done and not (wait and held.behind):
            return stamp, held
        analysis, tracker = self._done.pop(key, held.analysis), self._tracker
        wanted = stamp.runs, basis_of(store, key, tracker)
        if (analysis.stamp, analysis.basis) != wanted and (wait or is_quick(store, key)):
            analysis = analysis_of(store, key, tracker)
        # Read after the analysis, so that they have every run that it names.
        unchanged = was and was.runs == store._stamps()[key].runs
        runs = list(held.runs if unchanged else store._runs_of(key))
        known = {run.uuid: run for run in runs}
        # What is held may be of a store that has been replaced, or name a run by an old UUID.
        is_of_store = analysis.stamp in (stamp.runs, stored_stamp(store, key))
        if not is_of_store or any(change.event not in known for change in analysis.changes):
            analysis = stored_analysis(store, key, tracker, runs) or _AWAITED
        names, alerts = names_in(store, key, analysis.changes), tracker.config.alerts
        triage, series = store.triage(), list(store.numbered_series(*key).values())
        curated = store._curated()
        retired, notes = curated.retired.get(key[0]), curated.notes(key[0])
        found = findings_of(
            analysis.changes, known, triage, alerts, tracker.releases, names.held, bool(retired)
        )
        behind = (analysis.stamp, analysis.basis) != wanted
        kept = None if analysis is _AWAITED else names
        return stamp, Origin(
            held.id, *key, runs, analysis, series, found, kept, behind, catalogue, retired, notes
        )
