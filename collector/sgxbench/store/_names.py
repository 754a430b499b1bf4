"""The names of findings. Like rulings, they are only ever added."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from datetime import datetime, timezone

from sgxbench.records import _Naming
from sgxbench.store import _analyses
from sgxbench.store.reading import SELECT_SERIES, series_from
from sgxbench.store.writing import series_id


def add(connection: sqlite3.Connection, records: Iterable[_Naming]) -> None:
    for each in records:
        times = (t.astimezone(timezone.utc).isoformat() for t in (*each.window, each.time))
        series = series_id(connection, each.series)
        if connection.execute(
            "INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (series, each.name, each.direction, each.run, each.drift, *times),
        ).rowcount:
            _analyses.note_record(connection, each.series)


def read(connection: sqlite3.Connection, origin: _analyses.Key) -> list[_Naming]:
    """Oldest first."""
    named = f"{SELECT_SERIES} WHERE (host, source) = (?, ?) AND series.id IN names_of"
    rows = connection.execute(f"WITH names_of AS (SELECT series_id FROM names) {named}", origin)
    records = []
    for key, *columns in rows.fetchall():
        series = series_from(tuple(columns))
        for _, name, direction, run, drift, *times in connection.execute(
            "SELECT * FROM names WHERE series_id = ?", (key,)
        ):
            start, end, time = map(datetime.fromisoformat, times)
            records.append(_Naming(name, series, direction, (start, end), run, bool(drift), time))
    return sorted(records, key=lambda record: (record.time, record.name))
