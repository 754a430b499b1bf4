"""Records to rows, inside the caller's transaction."""

from __future__ import annotations

import json
import math
import sqlite3
import statistics
from datetime import timezone

from sgxbench.errors import UsageError
from sgxbench.records import Case, Run, RunResults, Samples, Series
from sgxbench.store import _analyses, attestations
from sgxbench.store.reading import case_columns


def add(connection: sqlite3.Connection, results: RunResults) -> int:
    """Adds the samples that are missing, and returns how many. A conflict adds nothing.

    The run's status and details, and each case's gap and evidence, replace the stored ones.
    """
    run = results.run
    run_id = _run_id(connection, run)
    added = sum(_add_samples(connection, run, run_id, samples) for samples in results.samples)
    for gap in results.gaps:
        connection.execute(
            "INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?)",
            (run_id, _case_id(connection, gap.case), gap.kind, gap.reason),
        )
    for evidence in results.evidence:
        answer = None if evidence.answer is None else str(evidence.answer)
        connection.execute(
            "INSERT OR REPLACE INTO evidence VALUES (?, ?, ?, ?)",
            (run_id, _case_id(connection, evidence.case), answer, json.dumps({**evidence.proofs})),
        )
    if results.attestation:
        attestations.add(connection, run.uuid, results.attestation)
    _analyses.note_run(connection, run, run_id)
    return added


def _run_id(connection: sqlite3.Connection, run: Run) -> int:
    # One width and one offset, so that the order of the text is the order of the times.
    time = run.time and run.time.astimezone(timezone.utc).isoformat(timespec="microseconds")
    environment = json.dumps(dict(run.environment))
    state = (
        run.status,
        run.profile,
        run.tag,
        json.dumps(run.warnings),
        json.dumps({**run.details}),
    )
    row = connection.execute(
        "SELECT id, host, time, source, environment FROM runs WHERE uuid = ?", (run.uuid,)
    ).fetchone()
    if row is None:
        return _insert(
            connection, "runs", (run.uuid, run.host, time, run.source, environment, *state)
        )
    if (*row[1:4], json.loads(row[4])) != (run.host, time, run.source, dict(run.environment)):
        raise UsageError(
            f"run {run.uuid!r} is already stored with another host, time, source or environment, "
            "so nothing was added"
        )
    # A late copy of an unfinished run does not reopen the finished one.
    connection.execute(
        """UPDATE runs SET (status, profile, tag, warnings, details) = (?, ?, ?, ?, ?)
        WHERE id = ? AND (status IN ('running', 'interrupted') OR ? IN ('complete', 'failed'))""",
        (*state, row[0], run.status),
    )
    return int(row[0])


def _case_id(connection: sqlite3.Connection, case: Case) -> int:
    columns = case_columns(case)
    row = connection.execute(
        "SELECT id FROM cases WHERE (experiment, benchmark, params, setting) = (?, ?, ?, ?)",
        columns,
    ).fetchone()
    return int(row[0]) if row else _insert(connection, "cases", columns)


def series_id(connection: sqlite3.Connection, series: Series) -> int:
    """Adds the series if it is new."""
    key = (series.host, series.source, _case_id(connection, series.case), series.metric)
    row = connection.execute(
        "SELECT id, unit, better FROM series WHERE (host, source, case_id, metric) = (?, ?, ?, ?)",
        key,
    ).fetchone()
    if row is None:
        return _insert(connection, "series", (*key, series.unit, series.better))
    if row[1:] != (series.unit, series.better):
        raise UsageError(
            f"{_name(series)} is stored in {row[1]!r} ({row[2]} is better), not in "
            f"{series.unit!r} ({series.better} is better), so nothing was added"
        )
    return int(row[0])


def _add_samples(connection: sqlite3.Connection, run: Run, run_id: int, samples: Samples) -> int:
    series = samples.series
    if (series.host, series.source) != (run.host, run.source):
        raise UsageError(
            f"{_name(series)} is {series.source} on {series.host!r}, but its run is "
            f"{run.source} on {run.host!r}, so nothing was added"
        )
    if not samples.values:
        return 0
    key = (run_id, series_id(connection, series))
    stored = dict(
        connection.execute(
            "SELECT repetition, value FROM samples WHERE (run_id, series_id) = (?, ?)", key
        )
    )
    for repetition, value in samples.values.items():
        if not math.isfinite(value):
            raise UsageError(f"{_name(series)} has the value {value!r}, so nothing was added")
        if stored.get(repetition, value) != value:
            raise UsageError(
                f"run {run.uuid!r} already holds {stored[repetition]!r}, not {value!r}, as "
                f"repetition {repetition} of {_name(series)}, so nothing was added"
            )
    rows = [(*key, *sample) for sample in samples.values.items() if sample[0] not in stored]
    connection.executemany("INSERT INTO samples VALUES (?, ?, ?, ?)", rows)
    if rows:
        values = list({**stored, **samples.values}.values())
        connection.execute(
            "INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?)",
            (key[1], run_id, len(values), statistics.median(values), min(values), max(values)),
        )
    return len(rows)


def _insert(connection: sqlite3.Connection, table: str, columns: tuple[object, ...]) -> int:
    marks = ", ".join("?" * len(columns))
    row_id = connection.execute(f"INSERT INTO {table} VALUES (NULL, {marks})", columns).lastrowid
    assert row_id is not None
    return row_id


def _name(series: Series) -> str:
    case = series.case
    return f"the {series.metric} of {case.benchmark} {case.params} ({case.setting})"
