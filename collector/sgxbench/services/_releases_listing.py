"""`sgxbench releases`: learns, and then lists the table with the fleet."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from sgxbench.definitions.config import Config
from sgxbench.services import _releases
from sgxbench.services._documents.releases import FleetDocument, ReleasesDocument
from sgxbench.services._fleet import fleet
from sgxbench.services._releases_sharing import fleet_at
from sgxbench.services._tracking import Tracker
from sgxbench.services._watching import Watch
from sgxbench.store import Store


def list_releases(
    db: Path, config: Config, folder: Path | None, url: str | None, tell: Callable[[str], None]
) -> ReleasesDocument:
    """With no store it has the shipped and configured rows, and no host of its own."""
    tracker = Tracker(config)
    update = _releases.update(db, folder) if folder else None
    hosts = fleet_at(url, db, tell) if url is not None else None
    if Store.exists(db):
        with Store.open(db) as store:
            hosts = hosts or fleet(store, tracker, Watch(db, tracker).lab(store, wait=True))
            tracker._table.of(store)
    rows = _releases.documents(tracker.releases.all)
    hosts = hosts or FleetDocument(known_until=rows[-1].name, hosts=[])
    return ReleasesDocument.of(hosts, releases=rows, update=update)
