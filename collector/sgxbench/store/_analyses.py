"""What has been worked out from each host's runs, and how to tell whether it still holds."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sgxbench.records import Run, Source

Key = tuple[str, Source]

COUNTED = "NOT IN (SELECT run_id FROM excluded_runs)"
"""Said of a run's number."""
HAS_RUNS = f"""EXISTS (SELECT 1 FROM runs
    WHERE (runs.host, runs.source) = (versions.host, versions.source) AND id {COUNTED})"""


@dataclass(frozen=True)
class Stamp:
    """One state of a host and source. The marks are random, so no other store's state has them."""

    version: int
    runs: str
    """Changes with every write to its runs."""
    records: str
    """Changes with every new ruling, name or curation."""


@dataclass(frozen=True)
class Label:
    """What a stored part of an analysis was worked out from."""

    basis: str
    """A digest of the code, and of what it read beside the store."""
    version: int
    runs: str


def note_run(connection: sqlite3.Connection, run: Run, run_id: int) -> None:
    """Call it after a write that changed a run, and after no other."""
    key = (run.host, run.source)
    _advance(connection, key)
    connection.execute(
        """INSERT OR REPLACE INTO run_versions
        SELECT ?, version FROM versions WHERE (host, source) = (?, ?)""",
        (run_id, *key),
    )


def cut(connection: sqlite3.Connection, key: Key) -> None:
    """Call it when a history has lost or regained runs. It is then analysed from its start."""
    _advance(connection, key)
    query = "INSERT OR REPLACE INTO cuts SELECT * FROM versions WHERE (host, source) = (?, ?)"
    connection.execute(query, key)
    forget(connection, key)


def _advance(connection: sqlite3.Connection, key: Key) -> None:
    connection.execute(
        "INSERT INTO versions VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET version = version + 1", key
    )
    mark(connection, key, "runs")


def mark(connection: sqlite3.Connection, key: Key, column: Literal["runs", "records"]) -> None:
    connection.execute(
        f"""INSERT INTO stamps (host, source) VALUES (?, ?)
        ON CONFLICT DO UPDATE SET {column} = hex(randomblob(8))""",
        key,
    )


def stamps(connection: sqlite3.Connection, path: Path) -> dict[Key, Stamp]:
    """A read-only store of an older version has no marks, so its file's stand for them."""
    file = path.stat()
    own = f"{file.st_ino} {file.st_size} {file.st_mtime_ns}"
    rows = connection.execute(
        f"""SELECT host, source, version, coalesce(runs, version || :mark), coalesce(records, :mark)
        FROM versions LEFT JOIN stamps USING (host, source)
        WHERE {HAS_RUNS} ORDER BY host, source""",
        {"mark": own},
    )
    return {(host, source): Stamp(*rest) for host, source, *rest in rows}


def written_since(connection: sqlite3.Connection, key: Key, version: int) -> set[str]:
    rows = connection.execute(
        f"""SELECT uuid FROM run_versions JOIN runs ON id = run_id
        WHERE version > ? AND (host, source) = (?, ?) AND id {COUNTED}""",
        (version, *key),
    )
    return {uuid for (uuid,) in rows}


def size(connection: sqlite3.Connection, key: Key) -> int:
    """At most how many values its history has."""
    query = """SELECT (SELECT count(*) FROM runs WHERE (host, source) = (?, ?))
        * (SELECT count(*) FROM series WHERE (host, source) = (?, ?))"""
    return int(connection.execute(query, key * 2).fetchone()[0])


def label(connection: sqlite3.Connection, key: Key, part: str) -> Label | None:
    """A reader that began before a cut may store its result after it, which then does not count."""
    query = """SELECT basis, analyses.version, runs
        FROM analyses LEFT JOIN cuts USING (host, source)
        WHERE (host, source, part) = (?, ?, ?) AND analyses.version >= coalesce(cuts.version, 0)"""
    row = connection.execute(query, (*key, part)).fetchone()
    return Label(*row) if row else None


def read(connection: sqlite3.Connection, key: Key, part: str) -> bytes:
    query = "SELECT CAST(document AS BLOB) FROM analyses WHERE (host, source, part) = (?, ?, ?)"
    row = connection.execute(query, (*key, part)).fetchone()
    return bytes(row[0]) if row else b""


def write(connection: sqlite3.Connection, key: Key, of: Label, parts: Mapping[str, bytes]) -> None:
    connection.executemany(
        "INSERT OR REPLACE INTO analyses VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(*key, part, of.basis, of.version, of.runs, data) for part, data in parts.items()],
    )


def forget(connection: sqlite3.Connection, key: Key) -> None:
    connection.execute("DELETE FROM analyses WHERE (host, source) = (?, ?)", key)
