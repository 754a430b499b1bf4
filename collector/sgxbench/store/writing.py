"""Records to rows, inside the caller's transaction.

A night takes few statements, since each gives up the GIL, which a busy server is slow to return.
"""

from __future__ import annotations

import json
import math
import sqlite3
import statistics
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from itertools import chain

from sgxbench.errors import UsageError
from sgxbench.records import Attestation, Case, Run, RunResults, Series, Source, Triage, _Naming
from sgxbench.store import _analyses, _curation, reading

_ROWS_AT_ONCE = 250
_FEW_SERIES = 50


class _Writer:
    """For one transaction, through which it remembers the numbers of series and cases."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._cases: dict[Case, int] = {}
        self._series: dict[_analyses.Key, dict[Series, int]] = defaultdict(dict)

    def add(self, results: RunResults) -> int:
        """A run of a host that is renamed is stored under the present name."""
        recorded, connection = results.run.host, self._connection
        results = _curation.under(results, _curation.host_named(connection, recorded))
        run, changes = results.run, connection.total_changes
        run_id = self._run_id(run, recorded)
        added = self._add_samples(results, run_id)
        gaps = [(run_id, self._case_id(gap.case), gap.kind, gap.reason) for gap in results.gaps]
        self._put("gaps", gaps, "kind", "reason")
        evidence = []
        for each in results.evidence:
            answer = None if each.answer is None else str(each.answer)
            evidence.append((run_id, self._case_id(each.case), answer, json.dumps({**each.proofs})))
        self._put("evidence", evidence, "answer", "proofs")
        if results.attestation:
            _add_attestation(connection, run.uuid, results.attestation)
        if connection.total_changes != changes:
            _analyses.note_run(connection, run, run_id)
        return added

    def add_record(self, insert: str, record: Triage | _Naming, *own: object) -> bool:
        """Whether it was new. `insert` gets its series, direction, `own` columns and times."""
        times = (t.astimezone(timezone.utc).isoformat() for t in (*record.window, record.time))
        host = _curation.host_named(self._connection, record.series.host)
        row = (self.series_id(replace(record.series, host=host)), record.direction, *own, *times)
        if new := self._connection.execute(insert, row).rowcount > 0:
            _analyses.mark(self._connection, (host, record.series.source), "records")
        return new

    def _run_id(self, run: Run, recorded_host: str) -> int:
        fixed = (run.host, _time(run.time), run.source)
        texts = (json.dumps(run.warnings), json.dumps({**run.details}))
        state = (run.status, run.profile, run.tag, *texts)
        if not (found := reading._run(self._connection, "uuid = ?", run.uuid)):
            run_id = self._insert("runs", run.uuid, *fixed, json.dumps({**run.environment}), *state)
            _record_host(self._connection, run_id, recorded_host, run.host)
            return run_id
        run_id, old = found
        if (old.host, _time(old.time), old.source, old.environment) != (*fixed, run.environment):
            raise UsageError(
                f"run {run.uuid!r} is already stored with another host, time, source or "
                "environment, so nothing was added"
            )
        if old != run and not _is_late(run.status, old.status):
            self._connection.execute(
                """UPDATE runs SET (status, profile, tag, warnings, details) = (?, ?, ?, ?, ?)
                WHERE id = ?""",
                (*state, run_id),
            )
        return run_id

    def _case_id(self, case: Case) -> int:
        if (number := self._cases.get(case)) is None:
            columns = reading.case_columns(case)
            query = f"SELECT id FROM cases WHERE ({reading._CASE}) = (?, ?, ?, ?)"
            row = self._connection.execute(query, columns).fetchone()
            number = self._cases[case] = row[0] if row else self._insert("cases", *columns)
        return number

    def series_id(self, series: Series) -> int:
        key = (series.host, series.source, self._case_id(series.case), series.metric)
        row = self._connection.execute(
            """SELECT id, unit, better FROM series
            WHERE (host, source, case_id, metric) = (?, ?, ?, ?)""",
            key,
        ).fetchone()
        if row and row[1:] != (series.unit, series.better):
            raise UsageError(
                f"{_name(series)} is stored in {row[1]!r} ({row[2]} is better), not in "
                f"{series.unit!r} ({series.better} is better), so nothing was added"
            )
        number: int = row[0] if row else self._insert("series", *key, series.unit, series.better)
        self._series[key[:2]][series] = number
        return number

    def _add_samples(self, results: RunResults, run_id: int) -> int:
        run = results.run
        known = self._series[run.host, run.source]
        if not known and len(results.samples) > _FEW_SERIES:
            where = "(host, source) = (?, ?)"
            for number, case_id, series in reading._series(
                self._connection, where, run.host, run.source
            ):
                known[series], self._cases[series.case] = number, case_id
        numbered = []
        for each in results.samples:
            if (each.series.host, each.series.source) != (run.host, run.source):
                raise UsageError(
                    f"{_name(each.series)} is {each.series.source} on {each.series.host!r}, but "
                    f"its run is {run.source} on {run.host!r}, so nothing was added"
                )
            if each.values:
                numbered.append((known.get(each.series) or self.series_id(each.series), each))
        stored = reading._values(self._connection, run_id, [number for number, _ in numbered])
        rows: list[tuple[int, int, int, float]] = []
        summaries = []
        for number, each in numbered:
            held, before = stored[number], len(rows)
            for repetition, value in each.values.items():
                if not math.isfinite(value):
                    name = _name(each.series)
                    raise UsageError(f"{name} has the value {value!r}, so nothing was added")
                if repetition not in held:
                    held[repetition] = value
                    rows.append((run_id, number, repetition, value))
                elif held[repetition] != value:
                    raise UsageError(
                        f"run {run.uuid!r} already holds {held[repetition]!r}, not {value!r}, as "
                        f"repetition {repetition} of {_name(each.series)}, so nothing was added"
                    )
            if len(rows) > before:
                values = sorted(held.values())
                middle = statistics.median(values)
                summaries.append((number, run_id, len(values), middle, values[0], values[-1]))
        self._put("samples", rows)
        self._put("summaries", summaries, "count", "median", "least", "most")
        return len(rows)

    def _put(self, table: str, rows: Sequence[tuple[object, ...]], *replaced: str) -> None:
        """A row that is there has its `replaced` columns rewritten, and only if they differ."""
        old, new = ", ".join(replaced), ", ".join(f"excluded.{name}" for name in replaced)
        update = f"ON CONFLICT DO UPDATE SET ({old}) = ({new}) WHERE ({old}) IS NOT ({new})"
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            statement = f"INSERT INTO {table} VALUES {marks} {update if replaced else ''}"
            self._connection.execute(statement, [*chain.from_iterable(some)])

    def _insert(self, table: str, *columns: object) -> int:
        statement = f"INSERT INTO {table} VALUES (NULL{', ?' * len(columns)})"
        row_id = self._connection.execute(statement, columns).lastrowid
        assert row_id is not None
        return row_id


def _record_host(connection: sqlite3.Connection, run_id: int, recorded: str, present: str) -> None:
    connection.execute("DELETE FROM recorded_hosts WHERE run_id = ?", (run_id,))
    if recorded != present:
        connection.execute("INSERT INTO recorded_hosts VALUES (?, ?)", (run_id, recorded))


def _add_attestation(connection: sqlite3.Connection, uuid: str, attestation: Attestation) -> None:
    if reading._attestation(connection, uuid) not in (None, attestation):
        raise UsageError(
            f"run {uuid!r} is already stored with another attestation, so nothing was added"
        )
    connection.execute(
        "INSERT OR IGNORE INTO attestations SELECT id, ?, ?, ? FROM runs WHERE uuid = ?",
        (attestation.quote, attestation.collateral, attestation.time.isoformat(), uuid),
    )


def _add_triage(connection: sqlite3.Connection, rulings: Iterable[Triage]) -> int:
    """Adds those that are missing, and returns how many."""
    writer = _Writer(connection)
    insert = "INSERT OR IGNORE INTO triage VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
    return sum(writer.add_record(insert, r, r.state, r.note) for r in rulings)


def _add_names(connection: sqlite3.Connection, records: Iterable[_Naming]) -> int:
    """Adds those that are missing, and returns of how many names they are."""
    writer = _Writer(connection)
    insert = "INSERT OR IGNORE INTO names VALUES (?1, ?3, ?2, ?4, ?5, ?6, ?7, ?8)"
    return len({r.name for r in records if writer.add_record(insert, r, r.name, r.run, r.drift)})


def _derived_uuid(*parts: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(parts)))


def _dated_uuid(host: str, time: datetime, source: Source) -> str:
    """The UUID of a run that brings none."""
    return _derived_uuid(host, time.astimezone(timezone.utc).isoformat(), source)


def _is_late(status: str, stored: str) -> bool:
    """A late copy of an unfinished run does not reopen the finished one."""
    return stored in ("complete", "failed") and status in ("running", "interrupted")


def _time(time: datetime | None) -> str | None:
    """One width and one offset, so that the order of the text is the order of the times."""
    return time.astimezone(timezone.utc).isoformat(timespec="microseconds") if time else None


def _name(series: Series) -> str:
    case = series.case
    return f"the {series.metric} of {case.benchmark} {case.params} ({case.setting})"
