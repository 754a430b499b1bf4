"""The microcode releases that the store has learned from Intel's repository."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple


class Row(NamedTuple):
    name: str
    signature: str
    platforms: int
    revision: int
    cpu: str
    advisories: str
    """With `;` between them."""


def read(connection: sqlite3.Connection) -> list[Row]:
    return [Row(*row) for row in connection.execute("SELECT * FROM releases ORDER BY 1, 2, 3")]


def signatures(connection: sqlite3.Connection) -> set[str]:
    """Of the CPUs that have runs."""
    query = "SELECT DISTINCT json_extract(environment, '$.cpu_signature') FROM runs"
    return {signature for (signature,) in connection.execute(query) if signature}


def add(connection: sqlite3.Connection, rows: Iterable[Row]) -> int:
    """Each replaces what is held of its release and CPU. Gives how many are new or changed."""
    held = set(read(connection))
    new = [row for row in dict.fromkeys(rows) if row not in held]
    for row in new:
        connection.execute(
            "DELETE FROM releases WHERE name = ? AND signature = ? AND platforms & ?", row[:3]
        )
        connection.execute("INSERT INTO releases VALUES (?, ?, ?, ?, ?, ?)", row)
    if new:
        connection.execute("UPDATE stamps SET records = hex(randomblob(8))")
    return len(new)
