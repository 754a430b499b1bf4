"""Sends a dashboard the releases that a store has learned, and asks it for its fleet."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from sgxbench.errors import UsageError, WorkError
from sgxbench.pushing.client import Client, _NotFoundError
from sgxbench.pushing.protocol import own_token
from sgxbench.services._documents.releases import AddedReleasesDocument, FleetDocument
from sgxbench.services._releases import lesson_of
from sgxbench.store import Store


def send_releases(store: Store, client: Client, tell: Callable[[str], None]) -> None:
    if not (lesson := lesson_of(store)).releases:
        return
    try:
        body = lesson.model_dump()
        said = client._ask(AddedReleasesDocument, "POST", "releases", json=body, auth=client._sign)
    except _NotFoundError:
        tell("the microcode releases stay here until the server is upgraded")
    else:
        if said.added:
            tell(f"sent the microcode releases: the server lacked {said.added} of their rows")


def fleet_at(url: str, db: Path, tell: Callable[[str], None]) -> FleetDocument:
    """Once it has what the store has learned. Reading alone needs no token."""
    token = own_token()
    with Client(url, token or "", tell) as client:
        if Store.exists(db):
            with Store.open(db) as store:
                if store._learned() and not token:
                    raise UsageError("SGXBENCH_TOKEN is not set: set it to the server's token")
                send_releases(store, client, tell)
        try:
            return client._ask(FleetDocument, "GET", "fleet")
        except _NotFoundError:
            raise WorkError(f"{client.url} shows no fleet: check the URL, or upgrade it") from None
