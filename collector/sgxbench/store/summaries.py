"""A few runs' values, by the number of their series, without reading any other run."""

from __future__ import annotations

import sqlite3

from sgxbench.records import Series, Source
from sgxbench.store.reading import _SAMPLED, _series

_OF_RUN = "WHERE run_id = (SELECT id FROM runs WHERE uuid = ?)"


def numbered_series(connection: sqlite3.Connection, host: str, source: Source) -> dict[int, Series]:
    """By the numbers that `medians` and `repetitions` use."""
    rows = _series(connection, f"(host, source) = (?, ?) AND {_SAMPLED}", host, source)
    return {number: series for number, _, series in rows}


def medians(connection: sqlite3.Connection, uuid: str) -> list[tuple[int, float]]:
    query = f"SELECT series_id, median FROM summaries {_OF_RUN}"
    return connection.execute(query, (uuid,)).fetchall()


def repetitions(connection: sqlite3.Connection, uuid: str) -> list[tuple[int, int, float]]:
    query = f"SELECT series_id, repetition, value FROM samples {_OF_RUN}"
    return connection.execute(query, (uuid,)).fetchall()
