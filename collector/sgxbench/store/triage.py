"""Operators' rulings on changes. A new one is added beside the old, and the newest holds."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from datetime import datetime

from sgxbench.records import Triage
from sgxbench.store import _analyses
from sgxbench.store.reading import SELECT_SERIES, series_from
from sgxbench.store.writing import series_id


def add(connection: sqlite3.Connection, rulings: Iterable[Triage]) -> None:
    for each in rulings:
        times = (moment.isoformat() for moment in (*each.window, each.time))
        if connection.execute(
            "INSERT OR IGNORE INTO triage VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (series_id(connection, each.series), each.direction, each.state, each.note, *times),
        ).rowcount:
            _analyses.note_record(connection, each.series)


def read(connection: sqlite3.Connection) -> list[Triage]:
    """Oldest first, by when each was made: an import may bring an older one later."""
    triaged = f"{SELECT_SERIES} WHERE series.id IN (SELECT series_id FROM triage)"
    series = {row[0]: series_from(row[1:]) for row in connection.execute(triaged)}
    rulings = []
    for key, direction, state, note, *times in connection.execute(
        """SELECT series_id, direction, state, note, window_start, window_end, time
        FROM triage ORDER BY id"""
    ):
        start, end, time = map(datetime.fromisoformat, times)
        rulings.append(Triage(series[key], direction, (start, end), state, note, time))
    return sorted(rulings, key=lambda ruling: ruling.time)


def count(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(id), 0) FROM triage").fetchone()[0])
