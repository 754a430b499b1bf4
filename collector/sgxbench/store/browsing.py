"""One series over its runs, and parts of runs, without reading the rest."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from sgxbench._keys import grouped_by
from sgxbench.records import Evidence, Gap, Run, RunResults, Samples, Series
from sgxbench.store import reading
from sgxbench.store._analyses import COUNTED

_SERIES = """(SELECT series.id FROM series JOIN cases ON cases.id = case_id
    WHERE host = ? AND source = ? AND metric = ?
    AND experiment = ? AND benchmark = ? AND params = ? AND setting = ?)"""
_SUMMARIES = f"""SELECT uuid, count, median, least, most
    FROM summaries CROSS JOIN runs ON runs.id = run_id
    WHERE series_id = {_SERIES} AND run_id {COUNTED}"""
_OUTLINE = """SELECT id,
    (SELECT group_concat(series_id) || ' ' || sum(count) FROM summaries WHERE run_id = runs.id),
    (SELECT group_concat(case_id) FROM gaps WHERE run_id = runs.id)
    FROM runs WHERE uuid = ?"""


class Summary(NamedTuple):
    """A series' samples in one run."""

    run: str
    samples: int
    median: float
    least: float
    most: float


def _key(series: Series) -> tuple[str, ...]:
    return series.host, series.source, series.metric, *reading.case_columns(series.case)


def summaries(connection: sqlite3.Connection, series: Series) -> list[Summary]:
    rows = connection.execute(f"{_SUMMARIES} ORDER BY time, runs.id", _key(series))
    return list(map(Summary._make, rows.fetchall()))


def latest(connection: sqlite3.Connection, series: Series) -> Summary | None:
    """Of the series' newest run, and of a tagged one only if it has no other."""
    # From the host's newest run backwards, so that it seldom reads more than one.
    query = f"""SELECT uuid, count, median, least, most
        FROM runs CROSS JOIN summaries ON run_id = runs.id AND series_id = {_SERIES}
        WHERE (host, source) = (?, ?) AND runs.id {COUNTED}
        AND (? OR tag IS NULL AND status IN ('complete', 'failed'))
        ORDER BY time DESC, runs.id DESC LIMIT 1"""
    key = _key(series)
    rows = (connection.execute(query, (*key, *key[:2], any_run)).fetchone() for any_run in (0, 1))
    return next(map(Summary._make, filter(None, rows)), None)


def _columns(connection: sqlite3.Connection, series: Series) -> list[tuple[int, ...]]:
    """As `summaries`, in no order, and with each run's number in place of its UUID."""
    query = f"""SELECT run_id, count, median, least, most FROM summaries
        WHERE series_id = {_SERIES} AND run_id {COUNTED}"""
    return connection.execute(query, _key(series)).fetchall()


def _run_numbers(connection: sqlite3.Connection, key: tuple[str, str]) -> list[tuple[int, str]]:
    query = f"SELECT id, uuid FROM runs WHERE (host, source) = (?, ?) AND id {COUNTED}"
    return connection.execute(query, key).fetchall()


def values(
    connection: sqlite3.Connection, series: Series, uuids: Iterable[str]
) -> list[dict[int, float]]:
    """The series' samples in each of these runs, by repetition."""
    query = f"""SELECT repetition, value FROM samples
        WHERE run_id = (SELECT id FROM runs WHERE uuid = ?) AND series_id = {_SERIES} ORDER BY 1"""
    key = _key(series)
    return [dict(connection.execute(query, (uuid, *key)).fetchall()) for uuid in uuids]


def dated_runs(connection: sqlite3.Connection, series: Series, most: int = -1) -> int:
    """How many have the series. It stops counting at `most`."""
    query = f"SELECT count(*) FROM ({_SUMMARIES} AND time IS NOT NULL LIMIT ?)"
    return int(connection.execute(query, (*_key(series), most)).fetchone()[0])


def outcomes(
    connection: sqlite3.Connection, uuid: str
) -> tuple[tuple[Gap, ...], tuple[Evidence, ...]]:
    (run_id,) = connection.execute("SELECT id FROM runs WHERE uuid = ?", (uuid,)).fetchone()
    return reading.gaps(connection, run_id), reading.evidence(connection, run_id)


def _distinct(
    connection: sqlite3.Connection, runs: Sequence[Run], experiments: Collection[str]
) -> Iterator[RunResults]:
    """It does not read the samples of a run that only repeats an earlier one's cases."""
    series = reading._numbered(connection, runs[0].host, runs[0].source)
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
        gaps = grouped_by(reading.gaps(connection, run_id), lambda gap: gap.case.experiment)
        new = []
        for name in dict.fromkeys([*counts, *gaps]):
            held = (kind, tuple(counts[name].items()), *(gap.case for gap in gaps.get(name, ())))
            if run is runs[0] or (name in experiments and held not in seen):
                new.append(name)
                seen.add(held)
        if new or run is runs[0]:
            numbers = sorted(number for name in new for number in counts[name])
            values = reading._values(connection, run_id, numbers)
            yield RunResults(
                run,
                tuple(Samples(series[n], values[n]) for n in numbers),
                tuple(gap for name in new for gap in gaps.get(name, ())),
            )
