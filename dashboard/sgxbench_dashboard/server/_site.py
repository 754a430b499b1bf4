"""What every page is served from: the store, the definitions, and the newest view of the lab."""

from __future__ import annotations

from pathlib import Path

from flask import abort, current_app, g, has_app_context

from sgxbench.analysis.changes._names import Former
from sgxbench.analysis.changes.findings import Finding
from sgxbench.definitions import Catalogue
from sgxbench.definitions.config import Config
from sgxbench.services._lab import Lab
from sgxbench.services._tracking import Tracker
from sgxbench.services._watching import Watch
from sgxbench.store import Store


class Site:
    """`static` says that the pages are being written to files, and may need no server."""

    def __init__(self, db: Path, catalogue: Catalogue, config: Config, token: str | None) -> None:
        self.db, self.token = db, token
        self.tracker = Tracker(config, catalogue)
        self.static = False
        self._watch = Watch(db, self.tracker)

    @property
    def catalogue(self) -> Catalogue:
        """With the suites that the runs carry. The same one for the whole of a request."""
        if not has_app_context():
            return self.tracker._suites.base
        if "catalogue" not in g:
            origins = g.lab.origins.values() if "lab" in g else ()
            held = next((each.catalogue for each in origins), None)
            g.catalogue = held or self.tracker._suites.of(_store())
        found: Catalogue = g.catalogue
        return found

    def open_store(self) -> Store:
        return Store.open(self.db)

    def newest_lab(self) -> Lab:
        """Also starts whatever analysis is due."""
        with self.open_store() as store:
            return self._watch.lab(store, wait=self.static)


def site() -> Site:
    found: Site = current_app.extensions["sgxbench"]
    return found


def _store() -> Store:
    """The same one for the whole of a request, which closes it."""
    if "store" not in g:
        g.store = g.own_store = site().open_store()
    found: Store = g.store
    return found


def _close_store(error: BaseException | None) -> None:
    if store := g.pop("own_store", None):
        store.__exit__()


def lab() -> Lab:
    """The same one for the whole of a request."""
    if "lab" not in g:
        g.lab = site()._watch.lab(_store(), wait=site().static)
    found: Lab = g.lab
    return found


def _named(known: Lab, name: str) -> Finding | Former:
    formers = (origin._former(name) for origin in known.origins.values())
    found = known.findings.get(name) or next(filter(None, formers), None)
    if not found and known.awaited:
        abort(503, f"{', '.join(known.awaited)} is still being analysed: ask again in a moment.")
    return found or abort(404, f"There is no finding {name!r}.")
