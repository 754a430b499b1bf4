"""Rows to records."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import starmap
from typing import Any

from sgxbench import records
from sgxbench.records import Case, Evidence, Gap, Params, Run, RunResults, Samples, Series, Source
from sgxbench.store import _damage

RUN_COLUMNS = "uuid, host, time, source, environment, status, profile, tag, warnings, details"
_CASE = "experiment, benchmark, params, setting"
_OF_RUN = "JOIN cases ON cases.id = case_id WHERE run_id = ? ORDER BY case_id"
_SERIES = f"host, source, metric, unit, better, {_CASE}"
_SAMPLED = "EXISTS (SELECT 1 FROM summaries WHERE series_id = series.id)"
"""An import may bring a ruling or a name of a series, and none of its runs."""


@dataclass(frozen=True)
class _Size:
    """A run's numbers of records. None of them ever falls."""

    samples: int
    gaps: int
    evidence: int


def runs(connection: sqlite3.Connection) -> list[Run]:
    """Every run, oldest first. Undated ones come before all others."""
    rows = connection.execute(f"SELECT {RUN_COLUMNS} FROM runs ORDER BY time, id")
    return [run_from(row) for row in rows]


def _run(connection: sqlite3.Connection, where: str, *values: object) -> tuple[int, Run] | None:
    """The first that was stored of those that fit, with its number."""
    query = f"SELECT id, {RUN_COLUMNS} FROM runs WHERE {where} ORDER BY id"
    row = connection.execute(query, values).fetchone()
    return (row[0], run_from(row[1:])) if row else None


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
    _damage.check(kind=kind)
    return Gap(_case(*case), kind, reason)


def _failures(connection: sqlite3.Connection, uuid: str) -> list[Gap]:
    rows = connection.execute(
        f"""SELECT reason, {_CASE} FROM gaps JOIN cases ON cases.id = case_id
        WHERE run_id = (SELECT id FROM runs WHERE uuid = ?) AND kind = 'failed' ORDER BY case_id""",
        (uuid,),
    )
    return [Gap(_case(*case), "failed", reason) for reason, *case in rows]


def evidence(connection: sqlite3.Connection, run_id: int) -> tuple[Evidence, ...]:
    rows = connection.execute(f"SELECT answer, proofs, {_CASE} FROM evidence {_OF_RUN}", (run_id,))
    return tuple(
        Evidence(_case(*case), None if answer is None else int(answer), json.loads(proofs))
        for answer, proofs, *case in rows.fetchall()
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


def versions(connection: sqlite3.Connection) -> dict[tuple[str, Source], int]:
    """For each host and source, a number that grows with every change to its runs."""
    rows = connection.execute("SELECT host, source, version FROM versions")
    return {(host, source): version for host, source, version in rows}


def case_columns(case: Case) -> tuple[str, str, str, str]:
    """A case as the store spells it."""
    return case.experiment, case.benchmark, json.dumps(dict(case.params)), case.setting


def run_from(row: Sequence[Any]) -> Run:
    uuid, host, time, source, environment, status, profile, tag, warnings, details = row
    _damage.check(source=source, status=status)
    when, texts = time and datetime.fromisoformat(time), tuple(_parsed(warnings))
    facts = dict(_parsed(environment))
    return Run(uuid, host, when, source, facts, status, profile, tag, texts, dict(_parsed(details)))


# The same facts and cases come back in run after run.
_parsed = lru_cache(maxsize=64)(json.loads)


@lru_cache(maxsize=65536)
def _case(experiment: str, benchmark: str, params: str, setting: str) -> Case:
    return Case(experiment, benchmark, Params(json.loads(params)), setting)


@lru_cache(maxsize=65536)
def series_from(row: tuple[Any, ...]) -> Series:
    host, source, metric, unit, better, *case = row
    _damage.check(source=source, better=better)
    return Series(host, source, _case(*case), metric, unit, better)
