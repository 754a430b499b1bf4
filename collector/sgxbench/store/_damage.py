"""Finds stored text that no longer reads. SQLite's own check does not look inside a value."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from types import UnionType
from typing import Any, get_args

from sgxbench import records

_WORDS = {
    "source": get_args(records.Source),
    "status": get_args(records.RunStatus),
    "better": get_args(records.Better),
    "direction": get_args(records.Direction),
    "state": (*records.TRIAGE_STATES, None),
    "action": get_args(records._Action),
    "kind": ("skipped", "failed"),
}
_SHAPES: dict[str, tuple[type, type | UnionType]] = {
    **dict.fromkeys(("params", "proofs"), (dict, records.Value)),
    "environment": (dict, str),
    "details": (dict, object),
    "warnings": (list, str),
}
"""For each column of JSON, what it is and what that holds."""
_READERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("time", "at", "window_start", "window_end"), datetime.fromisoformat),
    **{column: words.index for column, words in _WORDS.items()},
    "answer": int,
}
_OF_RUN = "(SELECT uuid FROM runs WHERE id = run_id)"
_ROWS = {
    "runs": ("run", "uuid"),
    "gaps": ("a gap of run", _OF_RUN),
    "evidence": ("the evidence of run", _OF_RUN),
    "attestations": ("the quote of run", _OF_RUN),
    "cases": ("a case of", "benchmark"),
    "series": ("a series of", "host"),
    "triage": ("the ruling made at", "time"),
    "curation": ("the curation made at", "time"),
    **dict.fromkeys(("recorded_hosts", "former_hosts"), ("a former name of", "host")),
    "names": ("the finding", "name"),
    "releases": ("the release", "name"),
    **dict.fromkeys(("versions", "stamps", "analyses"), ("the analysis of", "host")),
    "sqlite_master": ("the table", "name"),
}
"""For each table, what a row is called, and what tells it from the others."""


def check(**words: str | None) -> None:
    """For columns that hold one of a few words, and would be read without complaint."""
    for column, word in words.items():
        if word not in _WORDS[column]:
            raise ValueError(f"bad {column} {word!r}")


# The same facts come back in run after run.
@lru_cache(maxsize=64)
def parsed(column: str, text: str) -> Any:
    """JSON of the wrong shape is damage too."""
    value, (kind, inner) = json.loads(text), _SHAPES[column]
    items = value.values() if isinstance(value, dict) else value
    if type(value) is not kind or not all(isinstance(item, inner) for item in items):
        raise ValueError(f"bad {column} {text!r}")
    return value


def blame(connection: sqlite3.Connection, error: object) -> None:
    """If damage can cause such an error, and the store has some, it raises that instead."""
    undecoded = isinstance(error, sqlite3.OperationalError) and re.search("UTF-8|JSON", str(error))
    if undecoded or isinstance(error, ValueError | TypeError | LookupError):
        find(connection)
        for table in _ROWS:
            verify(connection, table)


def verify(connection: sqlite3.Connection, table: str = "") -> None:
    """SQLite's own check, of one table and its indexes, or of all."""
    (verdict,) = connection.execute(f"PRAGMA integrity_check({table or 1})").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"malformed file: {verdict}")


def find(connection: sqlite3.Connection) -> None:
    """Raises an error that names the first such value."""
    for table, (what, which) in _ROWS.items():
        query = "SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'"
        for (column,) in connection.execute(query, (table,)).fetchall():
            read = partial(parsed, column) if column in _SHAPES else _READERS.get(column, str)
            value = f"typeof({column}), CAST({column} AS BLOB)"
            # An index has a copy of its own.
            rows = f"FROM {table} NOT INDEXED WHERE typeof({column}) != 'null'"
            for kind, data in connection.execute(f"SELECT DISTINCT {value} {rows}"):
                with suppress(ValueError, RecursionError):
                    read(data.decode())
                    if kind == "text":
                        continue
                query = f"SELECT CAST({which} AS BLOB) {rows} AND ({value}) = (?, ?)"
                name = connection.execute(query, (kind, data)).fetchone()[0] or b""
                owner = f"{what} {name.decode(errors='replace')!r:.80}"
                raise sqlite3.DatabaseError(f"malformed {column} in {owner}")
