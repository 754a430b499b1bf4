"""Rows to records."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from sgxbench.records import Case, Evidence, Gap, Params, Run, RunResults, Samples, Series, Source
from sgxbench.store import attestations

RUN_COLUMNS = "uuid, host, time, source, environment, status, profile, tag, warnings, details"
_CASE = "experiment, benchmark, params, setting"
_OF_RUN = "JOIN cases ON cases.id = case_id WHERE run_id = ? ORDER BY case_id"
SELECT_SERIES = f"""SELECT series.id, host, source, metric, unit, better, {_CASE}
    FROM series JOIN cases ON cases.id = case_id"""


def runs(connection: sqlite3.Connection) -> list[Run]:
    """Every run, oldest first. Undated ones come before all others."""
    return [
        run_from(row)
        for row in connection.execute(f"SELECT {RUN_COLUMNS} FROM runs ORDER BY time, id")
    ]


def results(connection: sqlite3.Connection, uuid: str) -> RunResults | None:
    """All of one run, in the order in which the store first saw each series and case."""
    row = connection.execute(
        f"SELECT id, {RUN_COLUMNS} FROM runs WHERE uuid = ?", (uuid,)
    ).fetchone()
    if row is None:
        return None
    run_id = (row[0],)
    values: dict[int, dict[int, float]] = defaultdict(dict)
    for series_id, repetition, value in connection.execute(
        "SELECT series_id, repetition, value FROM samples WHERE run_id = ? ORDER BY 1, 2", run_id
    ):
        values[series_id][repetition] = value
    series = connection.execute(
        f"""{SELECT_SERIES}
        WHERE series.id IN (SELECT series_id FROM summaries WHERE run_id = ?) ORDER BY 1""",
        run_id,
    )
    return RunResults(
        run_from(row[1:]),
        tuple(Samples(series_from(each[1:]), values[each[0]]) for each in series),
        gaps(connection, row[0]),
        evidence(connection, row[0]),
        attestations.read(connection, uuid),
    )


def gaps(connection: sqlite3.Connection, run_id: int) -> tuple[Gap, ...]:
    rows = connection.execute(f"SELECT kind, reason, {_CASE} FROM gaps {_OF_RUN}", (run_id,))
    return tuple(Gap(_case(*case), kind, reason) for kind, reason, *case in rows)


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


def all_series(connection: sqlite3.Connection) -> list[Series]:
    """Every series that has a sample."""
    return [series_from(row[1:]) for row in connection.execute(f"{SELECT_SERIES} ORDER BY 1")]


def versions(connection: sqlite3.Connection) -> dict[tuple[str, Source], int]:
    """For each host and source, a number that grows with every change to its runs."""
    rows = connection.execute("SELECT host, source, version FROM versions")
    return {(host, source): version for host, source, version in rows}


def case_columns(case: Case) -> tuple[str, str, str, str]:
    """A case as the store spells it."""
    return case.experiment, case.benchmark, json.dumps(dict(case.params)), case.setting


def run_from(row: Sequence[Any]) -> Run:
    uuid, host, time, source, environment, status, profile, tag, warnings, details = row
    return Run(
        uuid=uuid,
        host=host,
        time=None if time is None else datetime.fromisoformat(time),
        source=source,
        environment=json.loads(environment),
        status=status,
        profile=profile,
        tag=tag,
        warnings=tuple(json.loads(warnings)),
        details=json.loads(details),
    )


# The same cases come back in run after run.
@lru_cache(maxsize=65536)
def _case(experiment: str, benchmark: str, params: str, setting: str) -> Case:
    return Case(experiment, benchmark, Params(json.loads(params)), setting)


@lru_cache(maxsize=65536)
def series_from(row: tuple[Any, ...]) -> Series:
    host, source, metric, unit, better, *case = row
    return Series(host, source, _case(*case), metric, unit, better)
