"""The store's tables. A change is the next file in `migrations/`; an old one is never edited."""

from __future__ import annotations

import re
import sqlite3
from pathlib import Path

APPLICATION_ID = int.from_bytes(b"SGXB", "big")


def _statements(path: Path) -> tuple[str, ...]:
    """One by one, since `executescript` would commit the caller's transaction."""
    script = re.sub("(?m)^--.*", "", path.read_text(encoding="utf-8"))
    return tuple(statement.strip() for statement in script.split(";")[:-1])


_FILES = Path(__file__).with_name("migrations").glob("[0-9]*.sql")
MIGRATIONS = tuple(map(_statements, sorted(_FILES, key=lambda path: int(path.stem))))


def version_of(connection: sqlite3.Connection) -> int:
    """How many of the migrations this store has had."""
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection) -> None:
    """Brings the store up to date, inside the caller's transaction."""
    for migration in MIGRATIONS[version_of(connection) :]:
        for statement in migration:
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _stand_in(connection: sqlite3.Connection) -> None:
    """Lets an older store be read with no write to it: the tables that it lacks are empty."""
    for migration in MIGRATIONS[version_of(connection) :]:
        for statement in migration:
            if statement.startswith("CREATE TABLE"):
                connection.execute(statement.replace("TABLE", "TEMP TABLE", 1))
    connection.execute("PRAGMA query_only = ON")
