"""Runs' values by the number of their series, and from them a host's series over time."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from sgxbench.records import History, Run, Series, Source, Track
from sgxbench.store.reading import _SAMPLED, RUN_COLUMNS, _failures, _series, run_from

_OF_HOST = "FROM runs WHERE (host, source) = (?, ?)"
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


def _history(connection: sqlite3.Connection, host: str, source: Source) -> History:
    """Undated runs come first."""
    return _history_from(connection, (host, source), _runs_of(connection, (host, source)), 0)


def _runs_of(connection: sqlite3.Connection, key: tuple[str, Source]) -> list[Run]:
    rows = connection.execute(f"SELECT {RUN_COLUMNS} {_OF_HOST} ORDER BY time, id", key)
    return [run_from(row) for row in rows]


def _newest_time(connection: sqlite3.Connection, key: tuple[str, Source]) -> datetime:
    query = f"SELECT max(time) {_OF_HOST}"
    return datetime.fromisoformat(connection.execute(query, key).fetchone()[0])


def _history_from(
    connection: sqlite3.Connection, key: tuple[str, Source], runs: Sequence[Run], start: int
) -> History:
    places, values, failures = defaultdict(list), defaultdict(list), []
    for place, run in enumerate(runs[start:], start):
        for number, value in medians(connection, run.uuid):
            places[number].append(place)
            values[number].append(value)
        failures += [(place, gap) for gap in _failures(connection, run.uuid)]
    series = numbered_series(connection, *key)
    tracks = (Track(series[n], tuple(places[n]), tuple(values[n])) for n in sorted(places))
    return History(tuple(runs), tuple(tracks), tuple(failures))
