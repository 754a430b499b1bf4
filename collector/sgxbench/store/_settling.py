"""Brings the tables into line with the curation, so that no reader has to know of it.

A renamed host's runs and series stand under its present name. Each run keeps the name that it was
measured under, by which it finds its way back, and rulings and names of findings follow their runs.
"""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from sgxbench.errors import UsageError
from sgxbench.records import Series, Triage, _Curation, _Naming
from sgxbench.store import _analyses, _curation, reading, writing
from sgxbench.store._curation import Curated

_Record = TypeVar("_Record", Triage, _Naming)
_RUNS = """SELECT id, runs.host, source, coalesce(recorded_hosts.host, runs.host)
    FROM runs LEFT JOIN recorded_hosts ON run_id = id"""
_AMONG = "IN (SELECT value FROM json_each(?))"


def add(connection: sqlite3.Connection, records: Iterable[_Curation]) -> int:
    """Adds those that are missing, and returns how many."""
    new = []
    for each in records:
        time, at = writing._time(each.time), writing._time(each.at)
        row = (time, each.action, each.host, each.subject, at, each.note)
        if connection.execute("INSERT OR IGNORE INTO curation VALUES (?,?,?,?,?,?)", row).rowcount:
            new.append(each)
    if new:
        curated = _curation.read(connection)
        _rename(connection, curated)
        exclude(connection)
        hosts = {curated.host(each.host) for each in new}
        for key in reading.versions(connection):
            if key[0] in hosts:
                _analyses.mark(connection, key, "records")
    return len(new)


def exclude(connection: sqlite3.Connection) -> None:
    """Call it after runs were added too, since a record may arrive before its run."""
    curated, wanted = _curation.read(connection), set[int]()
    for record in curated._standing("exclude", "include"):
        named = _runs_named(connection, record, curated.host(record.host))
        wanted = wanted | named if record.action == "exclude" else wanted - named
    held = {number for (number,) in connection.execute("SELECT run_id FROM excluded_runs")}
    if wanted != held:
        connection.execute("DELETE FROM excluded_runs")
        connection.executemany("INSERT INTO excluded_runs VALUES (?)", zip(wanted))
        query = f"SELECT DISTINCT host, source FROM runs WHERE id {_AMONG}"
        for key in connection.execute(query, (json.dumps([*wanted ^ held]),)).fetchall():
            _analyses.cut(connection, key)


def _runs_named(connection: sqlite3.Connection, record: _Curation, host: str) -> set[int]:
    """A run that came in a table has a UUID of its own until an export brings the true one."""
    if row := connection.execute(
        "SELECT id FROM runs WHERE uuid = ?", (record.subject,)
    ).fetchone():
        return {row[0]}
    query = "SELECT id, uuid, source FROM runs WHERE (host, time) = (?, ?)"
    return {
        number
        for number, uuid, source in connection.execute(query, (host, writing._time(record.at)))
        if record.at
        and writing._dated_uuid(record.host, record.at, source) in (uuid, record.subject)
    }


def as_recorded(connection: sqlite3.Connection, records: Iterable[_Record]) -> list[_Record]:
    """Each under the name that its runs were measured under, which holds in any store."""
    query = "SELECT DISTINCT runs.host FROM recorded_hosts JOIN runs ON id = run_id"
    renamed = {host for (host,) in connection.execute(query)}
    owners: dict[tuple[str, str, datetime], str] = {}

    def recorded(record: _Record) -> _Record:
        series: Series = record.series
        place: tuple[str, str, datetime] = (series.host, series.source, record.window[1])
        if place not in owners:
            nearest = f"""{_RUNS} WHERE (runs.host, source) = (?, ?)
                ORDER BY time IS NULL, abs(julianday(time) - julianday(?)), id LIMIT 1"""
            row = connection.execute(nearest, (*place[:2], writing._time(place[2]))).fetchone()
            owners[place] = row[3] if row else series.host
        return replace(record, series=replace(series, host=owners[place]))

    return [recorded(each) if each.series.host in renamed else each for each in records]


def _rename(connection: sqlite3.Connection, curated: Curated) -> None:
    if curated.former_hosts == dict(connection.execute("SELECT * FROM former_hosts")):
        return
    keys = connection.execute("SELECT DISTINCT host, source FROM series").fetchall()
    rulings = as_recorded(connection, reading._triage(connection))
    names = as_recorded(connection, (n for key in keys for n in reading._names(connection, key)))
    for table in ("former_hosts", "triage", "names"):
        connection.execute(f"DELETE FROM {table}")
    connection.executemany("INSERT INTO former_hosts VALUES (?, ?)", curated.former_hosts.items())
    moves = defaultdict(list)
    for number, host, source, recorded in connection.execute(_RUNS).fetchall():
        if (new := curated.host(recorded)) != host:
            moves[(host, source), new].append(number)
            writing._record_host(connection, number, recorded, new)
    for (key, new), runs in moves.items():
        _move(connection, key, new, json.dumps(runs))
    for (_, new), runs in moves.items():
        _require_one_history(connection, new, json.dumps(runs))
    writing._add_triage(connection, rulings)
    writing._add_names(connection, names)


def _move(connection: sqlite3.Connection, key: _analyses.Key, host: str, runs: str) -> None:
    """`runs` are their numbers, in JSON."""
    connection.execute(f"UPDATE runs SET host = ? WHERE id {_AMONG}", (host, runs))
    left = connection.execute("SELECT 1 FROM runs WHERE (host, source) = (?, ?)", key).fetchone()
    there = reading._series(connection, reading._OF_HOST, host, key[1])
    if not left and not there:
        # A plain rename rewrites no sample.
        connection.execute(f"UPDATE series SET host = ? WHERE {reading._OF_HOST}", (host, *key))
    else:
        writer = writing._Writer(connection)
        held = {(series.case, series.metric): series for _, _, series in there}
        where = f"series.id IN (SELECT series_id FROM summaries WHERE run_id {_AMONG})"
        for number, _, series in reading._series(connection, where, runs):
            _require_alike(series, held.get((series.case, series.metric), series), host)
            numbers = (writer.series_id(replace(series, host=host)), number, runs)
            for table in ("samples", "summaries"):
                update = f"UPDATE {table} SET series_id = ? WHERE series_id = ? AND run_id {_AMONG}"
                connection.execute(update, numbers)
    _analyses.cut(connection, key)
    _analyses.cut(connection, (host, key[1]))


def _require_one_history(connection: sqlite3.Connection, host: str, runs: str) -> None:
    """`runs` have just come to that host."""
    query = f"""WITH named AS (SELECT id, source, time,
            coalesce(recorded_hosts.host, runs.host) AS name
            FROM runs LEFT JOIN recorded_hosts ON run_id = id WHERE runs.host = ?)
        SELECT one.name, other.name, time FROM named AS one JOIN named AS other USING (source, time)
        WHERE one.id {_AMONG} AND other.id NOT {_AMONG}"""
    if twins := connection.execute(query, (host, runs, runs)).fetchone():
        one, other, time = twins
        raise UsageError(
            f"{one!r} and {other!r} each have a run at {datetime.fromisoformat(time).isoformat()}, "
            "so they are not one host"
        )


def _require_alike(one: Series, other: Series, host: str) -> None:
    if (one.unit, one.better) != (other.unit, other.better):
        raise UsageError(
            f"{one.host!r} cannot join {host!r}: {writing._name(one)} is in {one.unit!r} "
            f"({one.better} is better) on one, and in {other.unit!r} ({other.better} is better) "
            "on the other, so nothing was changed"
        )
