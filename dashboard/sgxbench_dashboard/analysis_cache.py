"""Keeps each host's analysis in memory, and redoes it after the store has changed."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes.detection import LEAST_RUNS, Change, find_changes
from sgxbench.analysis.changes.silence import silent_series
from sgxbench.definitions.config import Config
from sgxbench.records import Run, Series, Source
from sgxbench.store import Store
from sgxbench.tracking import Tracker
from sgxbench_dashboard.release_costs import ReleaseCosts, release_costs

Key = tuple[str, Source]

_VALUES_AT_ONCE = 30_000
"""A history with fewer values is analysed while the reader waits, and so is never behind."""


@dataclass(frozen=True)
class Analysis:
    """All that is too slow to work out for each page, of one host and source."""

    version: int
    values: int
    changes: list[Change]
    silent: Mapping[Series, Run]
    """The series that have stopped, each with its last run."""
    releases: ReleaseCosts
    searched: frozenset[Series] = frozenset()
    """The series with enough nights for a change to be sought in them."""

    @property
    def is_small(self) -> bool:
        return self.values < _VALUES_AT_ONCE


def analyse(db: Path, key: Key, config: Config) -> Analysis:
    with Store.open(db) as store:
        version = store.versions()[key]
        history = store.history(*key)
        changes = find_changes(history)
        costs = release_costs(store, history, changes, Tracker(config))
    values = sum(len(track.values) for track in history.tracks)
    nights = Chronicle(history.runs).is_night
    searched = frozenset(t.series for t in history.tracks if nights[[*t.runs]].sum() >= LEAST_RUNS)
    return Analysis(version, values, changes, silent_series(history), costs, searched)


class AnalysisCache:
    """A large history is analysed in another process, so that pages are not held up by it."""

    def __init__(self, db: Path, config: Config) -> None:
        self._db, self._config = db, config
        self._done: dict[Key, Analysis] = {}
        self._pending: dict[Key, Future[Analysis]] = {}
        self._lock = threading.Lock()
        self._worker: ProcessPoolExecutor | None = None

    def get(self, key: Key, version: int) -> Analysis:
        """The newest that there is. Its version is behind while a newer one is under way."""
        with self._lock:
            if key in self._pending and self._pending[key].done():
                self._collect(key)
            known = self._done.get(key)
            if known is None or (known.version != version and known.is_small):
                self._done[key] = analyse(self._db, key, self._config)
            elif known.version != version and key not in self._pending:
                self._worker = self._worker or start_worker()
                self._pending[key] = self._worker.submit(analyse, self._db, key, self._config)
            return self._done[key]

    def _collect(self, key: Key) -> None:
        future = self._pending.pop(key)
        if future.exception():
            # Doing it here shows the error on the page, or gets past a worker that was killed.
            self._worker = None
            self._done.pop(key, None)
        else:
            self._done[key] = future.result()


def start_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_be_a_worker)


def _be_a_worker() -> None:
    def end_with_the_server() -> None:
        if server := multiprocessing.parent_process():
            server.join()
            os._exit(0)

    # Ctrl-C reaches the whole process group, and the server ends its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
