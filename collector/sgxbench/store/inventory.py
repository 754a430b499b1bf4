"""How much the store holds of its runs, without reading their samples."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    """A run's numbers of records. None of them ever falls."""

    samples: int
    gaps: int
    evidence: int


def size(connection: sqlite3.Connection, uuid: str) -> Size:
    query = """SELECT
        (SELECT coalesce(sum(count), 0) FROM summaries WHERE run_id = runs.id),
        (SELECT count(*) FROM gaps WHERE run_id = runs.id),
        (SELECT count(*) FROM evidence WHERE run_id = runs.id)
    FROM runs WHERE uuid = ?"""
    return Size(*connection.execute(query, (uuid,)).fetchone())
