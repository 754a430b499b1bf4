"""Follows a store that others write to, for a reader that runs for long."""

from __future__ import annotations

import logging
import threading
from contextlib import suppress
from pathlib import Path

from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.services._analysis import (
    Analysis,
    analysis_of,
    is_quick,
    stored_analysis,
    stored_stamp,
)
from sgxbench.services._claims import judged
from sgxbench.services._lab import Lab
from sgxbench.services._tracking import Tracker, names_in
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Stamp


class Watch:
    """It reads again only the host that changed, and analyses a large one in a thread."""

    def __init__(self, db: Path, tracker: Tracker, catalogue: Catalogue) -> None:
        self._db, self._tracker, self._catalogue = db, tracker, catalogue
        self._lock, self._working, self._queued = (threading.Lock() for _ in range(3))
        self._hosts: dict[Key, tuple[Stamp, Analysis | None, Lab]] = {}
        self._lab = Lab._joined([])
        self._done: dict[Key, Analysis] = {}
        """From the thread, and not yet in `_hosts`."""
        self._failed: dict[tuple[Key, str], Exception] = {}

    def lab(self, store: Store, wait: bool = False) -> Lab:
        """Unless it may `wait`, a large host's findings can be behind its runs, and it says so."""
        lab, due = self._read(store, wait)
        if due:
            self.catch_up()
        for error in filter(None, map(self._failed.get, due)):
            raise error
        return lab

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
                        judged(store, key, self._catalogue)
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

    def _read(self, store: Store, wait: bool = False) -> tuple[Lab, list[tuple[Key, str]]]:
        """With each host whose analysis is due, and the stamp of its runs."""
        with self._lock:
            stamps = store._stamps()
            hosts = {key: self._host(store, key, stamp, wait) for key, stamp in stamps.items()}
            if hosts != self._hosts:
                self._hosts, self._lab = hosts, Lab._joined([lab for *_, lab in hosts.values()])
            return self._lab, [(key, s.runs) for key, (s, _, lab) in hosts.items() if lab.behind]

    def _host(
        self, store: Store, key: Key, stamp: Stamp, wait: bool
    ) -> tuple[Stamp, Analysis | None, Lab]:
        was, analysis, lab = self._hosts.get(key, (None, None, self._lab))
        if was == stamp and key not in self._done and not (wait and lab.behind):
            return stamp, analysis, lab
        analysis = self._done.pop(key, analysis)
        is_behind = not analysis or analysis.stamp != stamp.runs
        if is_behind and (wait or is_quick(store, key)):
            analysis = analysis_of(store, key, self._tracker)
        # Read after the analysis, so that they have every run that it names.
        unchanged = was and was.runs == store._stamps()[key].runs
        runs = lab.runs if unchanged else {run.uuid: run for run in store._runs_of(key)}
        # What is held may be of a store that has been replaced, or name a run by an old UUID.
        if not (
            analysis
            and analysis.stamp in (stamp.runs, stored_stamp(store, key))
            and all(change.event in runs for change in analysis.changes)
        ):
            analysis = stored_analysis(store, key, self._tracker, list(runs.values()))
        analyses = {key: analysis} if analysis else {}
        names = {key: names_in(store, key, analysis.changes)} if analysis else {}
        series = list(store.numbered_series(*key).values())
        behind = not analysis or analysis.stamp != stamp.runs
        triage = store.triage()
        lab = Lab(list(runs.values()), series, triage, analyses, self._tracker, behind, names)
        return stamp, analysis, lab
