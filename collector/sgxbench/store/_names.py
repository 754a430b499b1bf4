"""The names of findings. Like rulings, they are only ever added."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from datetime import datetime

from sgxbench.records import _Naming
from sgxbench.store import _analyses, _damage, reading, writing


def add(connection: sqlite3.Connection, records: Iterable[_Naming]) -> int:
    """Adds those that are missing, and returns of how many names they are."""
    writer = writing._Writer(connection)
    insert = "INSERT OR IGNORE INTO names VALUES (?1, ?3, ?2, ?4, ?5, ?6, ?7, ?8)"
    return len({r.name for r in records if writer.add_record(insert, r, r.name, r.run, r.drift)})


def read(connection: sqlite3.Connection, origin: _analyses.Key) -> list[_Naming]:
    """Oldest first."""
    where = "(host, source) = (?, ?) AND series.id IN (SELECT series_id FROM names)"
    series = {number: each for number, _, each in reading._series(connection, where, *origin)}
    query = f"SELECT * FROM names WHERE series_id IN ({','.join(map(str, series))})"
    records = []
    for key, name, direction, run, drift, *times in connection.execute(query):
        _damage.check(direction=direction)
        start, end, time = map(datetime.fromisoformat, times)
        records.append(_Naming(name, series[key], direction, (start, end), run, bool(drift), time))
    return sorted(records, key=lambda record: (record.time, record.name))
