"""Operators' rulings on changes. A new one is added beside the old, and the newest holds."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from datetime import datetime

from sgxbench.records import Triage
from sgxbench.store import _damage, reading, writing


def add(connection: sqlite3.Connection, rulings: Iterable[Triage]) -> int:
    """Adds those that are missing, and returns how many."""
    writer = writing._Writer(connection)
    insert = "INSERT OR IGNORE INTO triage VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
    return sum(writer.add_record(insert, r, r.state, r.note) for r in rulings)


def read(connection: sqlite3.Connection) -> list[Triage]:
    """Oldest first, by when each was made: an import may bring an older one later."""
    triaged = reading._series(connection, "series.id IN (SELECT series_id FROM triage)")
    series = {number: each for number, _, each in triaged}
    rulings = []
    for _, key, direction, state, note, *times in connection.execute(
        "SELECT * FROM triage ORDER BY id"
    ):
        _damage.check(direction=direction, state=state)
        start, end, time = map(datetime.fromisoformat, times)
        rulings.append(Triage(series[key], direction, (start, end), state, note, time))
    return sorted(rulings, key=lambda ruling: ruling.time)


def count(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(id), 0) FROM triage").fetchone()[0])
