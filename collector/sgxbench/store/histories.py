"""Series over time, read from the summaries that are kept beside the samples."""

from __future__ import annotations

import sqlite3
from itertools import groupby
from operator import itemgetter

from sgxbench.records import History, Source, Track
from sgxbench.store.reading import RUN_COLUMNS, SELECT_SERIES, _failures, run_from, series_from


def history(connection: sqlite3.Connection, host: str, source: Source) -> History:
    """Undated runs come first."""
    key = (host, source)
    rows = connection.execute(
        f"SELECT id, {RUN_COLUMNS} FROM runs WHERE (host, source) = (?, ?) ORDER BY time, id", key
    ).fetchall()
    places = {row[0]: place for place, row in enumerate(rows)}
    series = {
        row[0]: series_from(row[1:])
        for row in connection.execute(f"{SELECT_SERIES} WHERE (host, source) = (?, ?)", key)
    }
    summaries = connection.execute(
        """SELECT series_id, run_id, median FROM summaries
        WHERE series_id IN (SELECT id FROM series WHERE (host, source) = (?, ?))
        ORDER BY series_id""",
        key,
    )
    tracks = []
    for series_id, own in groupby(summaries, itemgetter(0)):
        held, values = zip(*sorted((places[run], value) for _, run, value in own), strict=True)
        tracks.append(Track(series[series_id], held, values))
    runs = tuple(run_from(row[1:]) for row in rows)
    failures = (
        (place, gap) for place, run in enumerate(runs) for gap in _failures(connection, run.uuid)
    )
    return History(runs, tuple(tracks), tuple(failures))
