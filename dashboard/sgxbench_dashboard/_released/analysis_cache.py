"""Keeps each host's analysis in memory, and redoes it after the store has changed."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

from sgxbench.definitions.config import Config
from sgxbench.services import _analysis
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store
from sgxbench.store._analyses import Key


class Analysis(_analysis.Analysis):
    @property
    def is_small(self) -> bool:
        return self.values < _analysis._VALUES_AT_ONCE


def analyse(db: Path, key: Key, config: Config) -> Analysis:
    with Store.open(db) as store:
        return Analysis(**vars(_analysis.analysis_of(store, key, Tracker(config))))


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
