"""A few runs' values, by the number of their series, without reading any other run."""

from __future__ import annotations

import sqlite3

from sgxbench.records import Series, Source
from sgxbench.store.reading import SELECT_SERIES, series_from

_OF_RUN = "WHERE run_id = (SELECT id FROM runs WHERE uuid = ?)"


def numbered_series(connection: sqlite3.Connection, host: str, source: Source) -> dict[int, Series]:
    rows = connection.execute(
        f"{SELECT_SERIES} WHERE (host, source) = (?, ?) ORDER BY 1", (host, source)
    )
    return {row[0]: series_from(row[1:]) for row in rows}


def medians(connection: sqlite3.Connection, uuid: str) -> list[tuple[int, float]]:
    query = f"SELECT series_id, median FROM summaries {_OF_RUN}"
    return connection.execute(query, (uuid,)).fetchall()


def repetitions(connection: sqlite3.Connection, uuid: str) -> list[tuple[int, int, float]]:
    query = f"SELECT series_id, repetition, value FROM samples {_OF_RUN}"
    return connection.execute(query, (uuid,)).fetchall()
