"""A run's quote, which has a table of its own so that nothing shows it by accident."""

from __future__ import annotations

import sqlite3
from datetime import datetime

from sgxbench.errors import UsageError
from sgxbench.records import Attestation


def read(connection: sqlite3.Connection, uuid: str) -> Attestation | None:
    row = connection.execute(
        """SELECT quote, collateral, attestations.time
        FROM attestations JOIN runs ON runs.id = run_id WHERE uuid = ?""",
        (uuid,),
    ).fetchone()
    return Attestation(row[0], row[1], datetime.fromisoformat(row[2])) if row else None


def add(connection: sqlite3.Connection, uuid: str, attestation: Attestation) -> None:
    """Inside the caller's transaction, which has stored the run."""
    if read(connection, uuid) not in (None, attestation):
        raise UsageError(
            f"run {uuid!r} is already stored with another attestation, so nothing was added"
        )
    connection.execute(
        "INSERT OR IGNORE INTO attestations SELECT id, ?, ?, ? FROM runs WHERE uuid = ?",
        (attestation.quote, attestation.collateral, attestation.time.isoformat(), uuid),
    )
