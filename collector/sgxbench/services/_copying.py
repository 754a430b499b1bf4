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
from sgxbench.pushing._fetching import fetch_records
from sgxbench.pushing.client import Client, RefusedError
from sgxbench.pushing.protocol import own_token
from sgxbench.pushing.sending import Tally, send_missing
from sgxbench.quantities import counted
from sgxbench.services._curating import host_named
from sgxbench.services._releases_sharing import send_releases
from sgxbench.store import Store


def export(
    db: Path, out: TextIO, table: bool, host: str | None, since: datetime | None, named: bool
) -> list[str]:
    """It holds one run at a time, and says what it left out. `since` chooses only among runs.

    JSON Lines has each run as it was measured, beside the curation. A table has no place for
    that, so it shows the outcome: present names, and no excluded run.
    """
    with Store.open(db) as store:
        host = None if host is None else host_named(store, host)
        every = store._every_run(host)
        chosen = [run.uuid for run in every if not since or (run.time and run.time >= since)]
        if table:
            excluded = store._excluded() & {*chosen}
            write_csv((store.results(uuid) for uuid in chosen if uuid not in excluded), out)
            left = f"Left out: {counted(len(excluded), 'excluded run')}, which JSON Lines has"
            return [left] if excluded else []
        keys = sorted({(run.host, run.source) for run in every})
        rulings = store._as_recorded(r for r in store.triage() if host in (None, r.series.host))
        names = store._as_recorded(name for key in keys if named for name in store._namings(key))
        curation = store._curated().of(host)
        write_jsonl(map(store._as_measured, chosen), out, rulings, names, curation if named else ())
    left = (
        f"Left out: {counted(len(curation), 'record')} of curation, so whoever reads this "
        "counts every run, under the name that it was measured under"
    )
    return [left] if curation and not named else []


def push(db: Path, url: str, host: str | None, tell: Callable[[str], None]) -> Tally:
    """It fetches first, so that a refused upload does not keep the dashboard's rulings away."""
    if not (token := own_token()):
        raise UsageError("SGXBENCH_TOKEN is not set: set it to the server's token")
    with Client(url, token, tell) as client, Store.open(db) as store:

        def hosts() -> list[str]:
            every = sorted({run.host for run in store._every_run()})
            return every if host is None else [host_named(store, host)]

        fetched = fetch_records(store, client, hosts(), tell)
        send_releases(store, client, tell)
        tally = send_missing(store, client, hosts(), tell)
        tally.fetched_rulings, tally.fetched_curation = fetched
        if not tally.sent:
            # An empty upload is refused, but only after its token has been checked.
            with suppress(RefusedError):
                client.upload(b"")
    return tally


def back_up(db: Path, target: str, keep: int | None) -> Path:
    if target.endswith("/") and not Path(target).is_dir():
        raise UsageError(f"there is no folder {target!r}: make it first")
    return Store.back_up(db, Path(target), keep)
