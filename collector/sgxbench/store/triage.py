"""Operators' rulings on changes, and the names of findings. Both are only ever added."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from datetime import datetime

from sgxbench.records import Triage, _Naming
from sgxbench.store import _analyses, _damage, reading, writing


def add(connection: sqlite3.Connection, rulings: Iterable[Triage]) -> int:
    """Adds those that are missing, and returns how many."""
    writer = writing._Writer(connection)
    insert = "INSERT OR IGNORE INTO triage VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
    return sum(writer.add_record(insert, r, r.state, r.note) for r in rulings)


def read(connection: sqlite3.Connection) -> list[Triage]:
    """Oldest first, by when each was made, since an import may bring one late. The newest holds."""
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


def _add_names(connection: sqlite3.Connection, records: Iterable[_Naming]) -> int:
    """Adds those that are missing, and returns of how many names they are."""
    writer = writing._Writer(connection)
    insert = "INSERT OR IGNORE INTO names VALUES (?1, ?3, ?2, ?4, ?5, ?6, ?7, ?8)"
    return len({r.name for r in records if writer.add_record(insert, r, r.name, r.run, r.drift)})


def _names(connection: sqlite3.Connection, origin: _analyses.Key) -> list[_Naming]:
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
