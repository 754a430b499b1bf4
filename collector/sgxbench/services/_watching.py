"""Follows a store that others write to, for a reader that runs for long."""

from __future__ import annotations

import logging
import threading
from dataclasses import dataclass
from pathlib import Path

from sgxbench.services._analysis import (
    Analysis,
    analysis_of,
    is_quick,
    stored_analysis,
    stored_stamp,
)
from sgxbench.services._finding import names_in
from sgxbench.services._lab import Lab
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Stamp


@dataclass(frozen=True, eq=False)
class _Host:
    stamp: Stamp
    analysis: Analysis | None
    lab: Lab


class Watch:
    """It reads again only the host that changed, and analyses a large one in a thread."""

    def __init__(self, db: Path, tracker: Tracker) -> None:
        self._db, self._tracker = db, tracker
        self._lock = threading.Lock()
        self._hosts: dict[Key, _Host] = {}
        self._lab = Lab._joined([])
        self._analyses: dict[Key, Analysis] = {}
        self._failed: dict[Key, Stamp] = {}
        self._due: list[Key] = []
        """The first is being analysed."""

    def lab(self, wait: bool = False) -> Lab:
        """Unless it may `wait`, a large host's findings can be behind its runs, and it says so."""
        with self._lock, Store.open(self._db) as store:
            stamps = store._stamps()
            hosts = {key: self._host(store, key, stamp, wait) for key, stamp in stamps.items()}
            if hosts != self._hosts:
                self._hosts, self._lab = hosts, Lab._joined([host.lab for host in hosts.values()])
            return self._lab

    def _host(self, store: Store, key: Key, stamp: Stamp, wait: bool) -> _Host:
        analysis, held = self._analysis(store, key, stamp, wait), self._hosts.get(key)
        if held and held.stamp == stamp and held.analysis is analysis:
            return held
        analyses = {key: analysis} if analysis else {}
        names = {key: names_in(store, key, analysis.changes)} if analysis else {}
        same_runs = held and held.stamp.runs == stamp.runs
        runs = list(held.lab.runs.values()) if held and same_runs else store._runs_of(key)
        series = list(store.numbered_series(*key).values())
        behind = not analysis or analysis.stamp != stamp.runs
        lab = Lab(runs, series, store.triage(), analyses, self._tracker, behind, names)
        return _Host(stamp, analysis, lab)

    def _analysis(self, store: Store, key: Key, stamp: Stamp, wait: bool) -> Analysis | None:
        held = self._analyses.get(key)
        if held and held.stamp == stamp.runs:
            return held
        # What failed in the thread is done here, so that the reader is shown why.
        if wait or self._failed.get(key) == stamp or is_quick(store, key):
            held = analysis_of(store, key, self._tracker)
        elif not held or held.stamp != stored_stamp(store, key):
            # What is held may be of a store that has since been replaced.
            held = stored_analysis(store, key, self._tracker)
        if held:
            self._analyses[key] = held
        if (not held or held.stamp != stamp.runs) and key not in self._due:
            self._due.append(key)
            if len(self._due) == 1:
                threading.Thread(target=self._catch_up, daemon=True).start()
        return held

    def _catch_up(self) -> None:
        while True:
            key, stamp, analysis = self._due[0], None, None
            try:
                with Store.open(self._db) as store:
                    stamp = store._stamps()[key]
                    analysis = analysis_of(store, key, self._tracker)
                    if store._stamps()[key].runs != analysis.stamp:
                        continue
            except Exception:
                logging.getLogger(__name__).exception("cannot analyse %r", key[0])
            with self._lock:
                if analysis:
                    self._analyses[key] = analysis
                elif stamp:
                    self._failed[key] = stamp
                del self._due[0]
                if not self._due:
                    return
