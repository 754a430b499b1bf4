"""Reads many runs without reading the samples of those that only repeat an earlier one's cases."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from sgxbench.records import Gap, Run, RunResults, Samples
from sgxbench.store import reading, summaries

_OUTLINE = """SELECT id,
    (SELECT group_concat(series_id) || ' ' || sum(count) FROM summaries WHERE run_id = runs.id),
    (SELECT group_concat(case_id) FROM gaps WHERE run_id = runs.id)
    FROM runs WHERE uuid = ?"""


def results(
    connection: sqlite3.Connection, runs: Sequence[Run], experiments: Collection[str]
) -> Iterator[RunResults]:
    series = summaries.numbered_series(connection, runs[0].host, runs[0].source)
    seen: set[object] = set()
    for run in runs:
        run_id, *outline = connection.execute(_OUTLINE, (run.uuid,)).fetchone()
        # The cache's size decides which claims a case tests, and undated files are read together.
        kind = (run.environment.get("l3_bytes"), run.steering.paper, run.time is None)
        if (kind, *outline) in seen:
            continue
        seen.add((kind, *outline))
        counts: dict[str, dict[int, int]] = defaultdict(dict)
        query = "SELECT series_id, count FROM summaries WHERE run_id = ? ORDER BY 1"
        for number, count in connection.execute(query, (run_id,)):
            counts[series[number].case.experiment][number] = count
        gaps: dict[str, list[Gap]] = defaultdict(list)
        for gap in reading.gaps(connection, run_id):
            gaps[gap.case.experiment].append(gap)
        new = []
        for name in dict.fromkeys([*counts, *gaps]):
            held = (kind, tuple(counts[name].items()), tuple(gap.case for gap in gaps[name]))
            if run is runs[0] or (name in experiments and held not in seen):
                new.append(name)
                seen.add(held)
        if new or run is runs[0]:
            numbers = sorted(number for name in new for number in counts[name])
            values = reading._values(connection, run_id, numbers)
            yield RunResults(
                run,
                tuple(Samples(series[n], values[n]) for n in numbers),
                tuple(gap for name in new for gap in gaps[name]),
            )


def _uuids(connection: sqlite3.Connection, host: str | None, source: str | None) -> list[str]:
    """Of the runs of that host and source, or of any, oldest first."""
    query = """SELECT uuid FROM runs
        WHERE host = coalesce(?, host) AND source = coalesce(?, source) ORDER BY time, id"""
    return [uuid for (uuid,) in connection.execute(query, (host, source))]


def _runs_among(connection: sqlite3.Connection, uuids: Iterable[str]) -> list[Run]:
    """Those that the store has, oldest first."""
    query = f"""SELECT {reading.RUN_COLUMNS} FROM runs
        WHERE uuid IN (SELECT value FROM json_each(?)) ORDER BY time, id"""
    return [reading.run_from(row) for row in connection.execute(query, (json.dumps([*uuids]),))]
