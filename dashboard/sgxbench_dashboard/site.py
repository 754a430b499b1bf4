"""What every page is served from: the store, the definitions, and the newest view of the lab."""

from __future__ import annotations

import threading
from pathlib import Path

from flask import current_app, g

from sgxbench.definitions import Catalogue
from sgxbench.definitions.config import Config
from sgxbench.store import Store
from sgxbench.tracking import Tracker
from sgxbench_dashboard.analysis_cache import AnalysisCache
from sgxbench_dashboard.lab import Lab


class Site:
    """`static` says that the pages are being written to files, and may need no server."""

    def __init__(self, db: Path, catalogue: Catalogue, config: Config, token: str | None) -> None:
        self.db, self.catalogue, self.token = db, catalogue, token
        self.tracker = Tracker(config)
        self.static = False
        self._analyses = AnalysisCache(db, config)
        self._lock = threading.Lock()
        self._held: tuple[object, Lab] | None = None

    def open_store(self) -> Store:
        return Store.open(self.db)

    def newest_lab(self) -> Lab:
        """Also starts whatever analysis is due."""
        if self.static and self._held:
            return self._held[1]
        with self._lock, self.open_store() as store:
            versions = store.versions()
            analyses = {key: self._analyses.get(key, version) for key, version in versions.items()}
            analysed = {key: analysis.version for key, analysis in analyses.items()}
            stamp = (versions, analysed, store.triage_count())
            if self._held is None or self._held[0] != stamp:
                parts = (store.runs(), store.series(), store.triage())
                self._held = stamp, Lab(*parts, analyses, self.tracker, versions != analysed)
            return self._held[1]


def site() -> Site:
    found: Site = current_app.extensions["sgxbench"]
    return found


def lab() -> Lab:
    """The same one for the whole of a request."""
    if "lab" not in g:
        g.lab = site().newest_lab()
    found: Lab = g.lab
    return found
