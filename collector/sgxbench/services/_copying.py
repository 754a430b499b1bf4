"""Copies what a store holds: to an export, to a central dashboard, or to a backup."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TextIO

from sgxbench.errors import UsageError
from sgxbench.formats._jsonl import write_jsonl
from sgxbench.formats.csv_table import write_csv
from sgxbench.pushing.client import Client, RefusedError
from sgxbench.pushing.protocol import own_token
from sgxbench.pushing.sending import Tally, send_missing
from sgxbench.services._releases_sharing import send_releases
from sgxbench.services._tracking import origins
from sgxbench.store import Store


def export(
    db: Path, out: TextIO, table: bool, host: str | None, since: datetime | None, named: bool
) -> None:
    """It holds one run at a time. `since` chooses among runs, not rulings or names."""
    with Store.open(db) as store:
        keys = origins(store, host)
        runs = (
            store.results(run.uuid)
            for run in store.runs()
            if host in (None, run.host) and (not since or (run.time and run.time >= since))
        )
        if table:
            write_csv(runs, out)
        else:
            rulings = [each for each in store.triage() if host in (None, each.series.host)]
            names = [name for key in keys if named for name in store._namings(key)]
            write_jsonl(runs, out, rulings, names)


def push(db: Path, url: str, host: str | None, tell: Callable[[str], None]) -> Tally:
    if not (token := own_token()):
        raise UsageError("SGXBENCH_TOKEN is not set: set it to the server's token")
    with Client(url, token, tell) as client, Store.open(db) as store:
        send_releases(store, client, tell)
        tally = send_missing(store, client, [*dict(origins(store, host))], tell)
        if not tally.sent:
            # An empty upload is refused, but only after its token has been checked.
            with suppress(RefusedError):
                client.upload(b"")
    return tally


def back_up(db: Path, target: str, keep: int | None) -> Path:
    if target.endswith("/") and not Path(target).is_dir():
        raise UsageError(f"there is no folder {target!r}: make it first")
    return Store.back_up(db, Path(target), keep)
