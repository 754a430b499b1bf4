"""Rows to records."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import starmap
from typing import Any

from sgxbench import records
from sgxbench.records import Case, Evidence, Gap, Params, Run, RunResults, Samples, Series, Source
from sgxbench.store._analyses import COUNTED, HAS_RUNS
from sgxbench.store._damage import check, parsed

RUN_COLUMNS = "uuid, host, time, source, environment, status, profile, tag, warnings, details"
_CASE = "experiment, benchmark, params, setting"
_OF_RUN = "JOIN cases ON cases.id = case_id WHERE run_id = ? ORDER BY case_id"
_OF_HOST = "(host, source) = (?, ?)"
_NUMBER = "(SELECT id FROM runs WHERE uuid = ?)"
_SERIES = f"host, source, metric, unit, better, {_CASE}"
_SAMPLED = f"EXISTS (SELECT 1 FROM summaries WHERE series_id = series.id AND run_id {COUNTED})"
"""An import may bring a ruling or a name of a series, and none of its runs."""


@dataclass(frozen=True)
class _Size:
    """A run's numbers of records. None of them ever falls."""

    samples: int
    gaps: int
    evidence: int


def runs(connection: sqlite3.Connection) -> list[Run]:
    """Every run that is not excluded, oldest first. Undated ones come before all others."""
    return _runs(connection, f"id {COUNTED}")


def _every_run(connection: sqlite3.Connection, host: str | None = None) -> list[Run]:
    """The excluded ones too."""
    return _runs(connection, "host = coalesce(?, host)", host)


def _runs_of(connection: sqlite3.Connection, key: tuple[str, Source]) -> list[Run]:
    return _runs(connection, f"{_OF_HOST} AND id {COUNTED}", *key)


def _runs_among(connection: sqlite3.Connection, uuids: Iterable[str]) -> list[Run]:
    """Those that the store has, excluded or not, oldest first."""
    return _runs(connection, "uuid IN (SELECT value FROM json_each(?))", json.dumps([*uuids]))


def _runs(connection: sqlite3.Connection, where: str, *values: object) -> list[Run]:
    query = f"SELECT {RUN_COLUMNS} FROM runs WHERE {where} ORDER BY time, id"
    return list(map(run_from, connection.execute(query, values)))


def _uuids(connection: sqlite3.Connection, host: str | None, source: str | None) -> list[str]:
    """Of the runs of that host and source, or of any, excluded or not, oldest first."""
    query = """SELECT uuid FROM runs
        WHERE host = coalesce(?, host) AND source = coalesce(?, source) ORDER BY time, id"""
    return [uuid for (uuid,) in connection.execute(query, (host, source))]


def _run(connection: sqlite3.Connection, where: str, *values: object) -> tuple[int, Run] | None:
    """The first that was stored of those that fit, with its number."""
    query = f"SELECT id, {RUN_COLUMNS} FROM runs WHERE {where} ORDER BY id"
    row = connection.execute(query, values).fetchone()
    return (row[0], run_from(row[1:])) if row else None


def _newest_details(
    connection: sqlite3.Connection, key: tuple[str, Source], prefix: str
) -> list[tuple[str, str, str]]:
    """Each detail whose name starts so, from the newest run with it: that time, name and text."""
    query = f"""SELECT max(coalesce(time, '') || ' ' || printf('%012d', runs.id)), each.key, details
        FROM runs, json_each(details) AS each
        WHERE {_OF_HOST} AND instr(details, '"' || ?3) AND json_valid(details) AND runs.id {COUNTED}
        AND instr(each.key, ?3) = 1 GROUP BY each.key"""
    rows = connection.execute(query, (*key, prefix)).fetchall()
    return [(time, name, str(parsed("details", text)[name])) for time, name, text in rows]


def results(connection: sqlite3.Connection, uuid: str) -> RunResults | None:
    """All of one run, in the order in which the store first saw each series and case."""
    if not (found := _run(connection, "uuid = ?", uuid)):
        return None
    run_id, run = found
    values = _values(connection, run_id)
    where = "series.id IN (SELECT series_id FROM summaries WHERE run_id = ?)"
    return RunResults(
        run,
        tuple(Samples(each, values[n]) for n, _, each in _series(connection, where, run_id)),
        gaps(connection, run_id),
        evidence(connection, run_id),
        _attestation(connection, uuid),
    )


def _values(
    connection: sqlite3.Connection, run_id: int, series: Sequence[int] | None = None
) -> dict[int, dict[int, float]]:
    """One run's, by the series' number and the repetition."""
    only = "" if series is None else f"AND series_id IN ({','.join(map(str, series))})"
    query = f"SELECT series_id, repetition, value FROM samples WHERE run_id = ? {only}"
    values: dict[int, dict[int, float]] = defaultdict(dict)
    for number, repetition, value in connection.execute(f"{query} ORDER BY 1, 2", (run_id,)):
        values[number][repetition] = value
    return values


def _series(
    connection: sqlite3.Connection, where: str, *values: object
) -> Sequence[tuple[int, int, Series]]:
    """Each with its number and its case's. As one row, they take the GIL only once."""
    query = f"""SELECT json_group_array(json_array(series.id, case_id, {_SERIES}))
        FROM series JOIN cases ON cases.id = case_id WHERE {where}"""
    return _series_in(connection.execute(query, values).fetchone()[0])


# A host has the same series night after night.
@lru_cache(maxsize=32)
def _series_in(text: str) -> Sequence[tuple[int, int, Series]]:
    return [(row[0], row[1], series_from(tuple(row[2:]))) for row in sorted(json.loads(text))]


def gaps(connection: sqlite3.Connection, run_id: int) -> tuple[Gap, ...]:
    rows = connection.execute(f"SELECT kind, reason, {_CASE} FROM gaps {_OF_RUN}", (run_id,))
    return tuple(starmap(_gap, rows))


# The same cases are skipped in run after run.
@lru_cache(maxsize=4096)
def _gap(kind: Any, reason: str, *case: str) -> Gap:
    check(kind=kind)
    return Gap(_case(*case), kind, reason)


def _failures(connection: sqlite3.Connection, uuid: str) -> list[Gap]:
    query = f"""SELECT kind, reason, {_CASE} FROM gaps JOIN cases ON cases.id = case_id
        WHERE run_id = {_NUMBER} AND kind = 'failed' ORDER BY case_id"""
    return list(starmap(_gap, connection.execute(query, (uuid,))))


def evidence(connection: sqlite3.Connection, run_id: int) -> tuple[Evidence, ...]:
    rows = connection.execute(f"SELECT answer, proofs, {_CASE} FROM evidence {_OF_RUN}", (run_id,))
    return tuple(
        Evidence(_case(*case), None if answer is None else int(answer), {**parsed("proofs", text)})
        for answer, text, *case in rows.fetchall()
    )


def _attestation(connection: sqlite3.Connection, uuid: str) -> records.Attestation | None:
    """A run's quote has a table of its own, so that nothing shows it by accident."""
    query = """SELECT quote, collateral, attestations.time
        FROM attestations JOIN runs ON runs.id = run_id WHERE uuid = ?"""
    row = connection.execute(query, (uuid,)).fetchone()
    return records.Attestation(row[0], row[1], datetime.fromisoformat(row[2])) if row else None


def _size(connection: sqlite3.Connection, uuid: str) -> _Size:
    """It reads none of the samples."""
    query = """SELECT
        (SELECT coalesce(sum(count), 0) FROM summaries WHERE run_id = runs.id),
        (SELECT count(*) FROM gaps WHERE run_id = runs.id),
        (SELECT count(*) FROM evidence WHERE run_id = runs.id)
    FROM runs WHERE uuid = ?"""
    return _Size(*connection.execute(query, (uuid,)).fetchone())


def all_series(connection: sqlite3.Connection) -> list[Series]:
    """Every series that has a sample."""
    return [series for _, _, series in _series(connection, _SAMPLED)]


def _numbered(connection: sqlite3.Connection, host: str, source: Source) -> dict[int, Series]:
    """By the numbers that `medians` and `repetitions` use."""
    rows = _series(connection, f"{_OF_HOST} AND {_SAMPLED}", host, source)
    return {number: series for number, _, series in rows}


def _numbered_in(connection: sqlite3.Connection, uuid: str) -> dict[int, Series]:
    """As `_numbered`, of one run, which may be excluded."""
    where = f"series.id IN (SELECT series_id FROM summaries WHERE run_id = {_NUMBER})"
    return {number: series for number, _, series in _series(connection, where, uuid)}


def _medians(connection: sqlite3.Connection, uuid: str) -> list[tuple[int, float]]:
    query = f"SELECT series_id, median FROM summaries WHERE run_id = {_NUMBER}"
    return connection.execute(query, (uuid,)).fetchall()


def _repetitions(connection: sqlite3.Connection, uuid: str) -> list[tuple[int, int, float]]:
    query = f"SELECT series_id, repetition, value FROM samples WHERE run_id = {_NUMBER}"
    return connection.execute(query, (uuid,)).fetchall()


def _history(connection: sqlite3.Connection, host: str, source: Source) -> records.History:
    """Undated runs come first."""
    return _history_from(connection, (host, source), _runs_of(connection, (host, source)), 0)


def _newest_time(connection: sqlite3.Connection, key: tuple[str, Source]) -> datetime:
    query = f"SELECT max(time) FROM runs WHERE {_OF_HOST}"
    return datetime.fromisoformat(connection.execute(query, key).fetchone()[0])


def _history_from(
    connection: sqlite3.Connection, key: tuple[str, Source], runs: Sequence[Run], start: int
) -> records.History:
    places, values, failures = defaultdict(list), defaultdict(list), []
    for place, run in enumerate(runs[start:], start):
        for number, value in _medians(connection, run.uuid):
            places[number].append(place)
            values[number].append(value)
        failures += [(place, gap) for gap in _failures(connection, run.uuid)]
    series = _numbered(connection, *key)
    tracks = (records.Track(series[n], (*places[n],), (*values[n],)) for n in sorted(places))
    return records.History(tuple(runs), tuple(tracks), tuple(failures))


def versions(connection: sqlite3.Connection) -> dict[tuple[str, Source], int]:
    """For each host and source, a number that grows with every change to its runs."""
    rows = connection.execute(f"SELECT host, source, version FROM versions WHERE {HAS_RUNS}")
    return {(host, source): version for host, source, version in rows}


def case_columns(case: Case) -> tuple[str, str, str, str]:
    """A case as the store spells it."""
    return case.experiment, case.benchmark, json.dumps(dict(case.params)), case.setting


def run_from(row: Sequence[Any]) -> Run:
    uuid, host, time, source, environment, status, profile, tag, warnings, details = row
    check(source=source, status=status)
    when, texts = time and datetime.fromisoformat(time), tuple(parsed("warnings", warnings))
    facts, more = dict(parsed("environment", environment)), dict(parsed("details", details))
    return Run(uuid, host, when, source, facts, status, profile, tag, texts, more)


@lru_cache(maxsize=65536)
def _case(experiment: str, benchmark: str, params: str, setting: str) -> Case:
    return Case(experiment, benchmark, Params(parsed("params", params)), setting)


@lru_cache(maxsize=65536)
def series_from(row: tuple[Any, ...]) -> Series:
    host, source, metric, unit, better, *case = row
    check(source=source, better=better)
    return Series(host, source, _case(*case), metric, unit, better)


def _triage(connection: sqlite3.Connection) -> list[records.Triage]:
    """Oldest first, by when each was made, since an import may bring one late. The newest holds."""
    where = "series.id IN (SELECT series_id FROM triage)"
    series = {number: each for number, _, each in _series(connection, where)}
    rulings = []
    query = "SELECT * FROM triage ORDER BY id"
    for _, key, direction, state, note, *times in connection.execute(query):
        check(direction=direction, state=state)
        start, end, time = map(datetime.fromisoformat, times)
        rulings.append(records.Triage(series[key], direction, (start, end), state, note, time))
    return sorted(rulings, key=lambda ruling: ruling.time)


def _triage_count(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(id), 0) FROM triage").fetchone()[0])


def _names(connection: sqlite3.Connection, origin: tuple[str, Source]) -> list[records._Naming]:
    """Oldest first."""
    where = f"{_OF_HOST} AND series.id IN (SELECT series_id FROM names)"
    series = {number: each for number, _, each in _series(connection, where, *origin)}
    query = f"SELECT * FROM names WHERE series_id IN ({','.join(map(str, series))})"
    names = []
    for key, name, direction, run, drift, *times in connection.execute(query):
        check(direction=direction)
        start, end, time = map(datetime.fromisoformat, times)
        change = series[key], direction, (start, end)
        names.append(records._Naming(name, *change, run, bool(drift), time))
    return sorted(names, key=lambda record: (record.time, record.name))
