"""The store's tables. A change is a new migration at the end; an old one is never edited."""

from __future__ import annotations

import sqlite3

APPLICATION_ID = int.from_bytes(b"SGXB", "big")

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY,
            uuid TEXT NOT NULL UNIQUE,
            host TEXT NOT NULL,
            time TEXT,
            source TEXT NOT NULL,
            environment TEXT NOT NULL,
            status TEXT NOT NULL,
            profile TEXT,
            tag TEXT,
            warnings TEXT NOT NULL,
            details TEXT NOT NULL
        )""",
        """CREATE TABLE cases (
            id INTEGER PRIMARY KEY,
            experiment TEXT NOT NULL,
            benchmark TEXT NOT NULL,
            params TEXT NOT NULL,
            setting TEXT NOT NULL,
            UNIQUE (experiment, benchmark, params, setting)
        )""",
        """CREATE TABLE series (
            id INTEGER PRIMARY KEY,
            host TEXT NOT NULL,
            source TEXT NOT NULL,
            case_id INTEGER NOT NULL REFERENCES cases,
            metric TEXT NOT NULL,
            unit TEXT NOT NULL,
            better TEXT NOT NULL,
            UNIQUE (host, source, case_id, metric)
        )""",
        """CREATE TABLE samples (
            run_id INTEGER NOT NULL REFERENCES runs,
            series_id INTEGER NOT NULL REFERENCES series,
            repetition INTEGER NOT NULL,
            value REAL NOT NULL,
            PRIMARY KEY (run_id, series_id, repetition)
        ) WITHOUT ROWID""",
        # Derived from the samples, and rewritten with them, so that a history reads one row a run.
        """CREATE TABLE summaries (
            series_id INTEGER NOT NULL REFERENCES series,
            run_id INTEGER NOT NULL REFERENCES runs,
            count INTEGER NOT NULL,
            median REAL NOT NULL,
            least REAL NOT NULL,
            most REAL NOT NULL,
            PRIMARY KEY (series_id, run_id)
        ) WITHOUT ROWID""",
        "CREATE INDEX summaries_by_run ON summaries (run_id, series_id, count, median)",
        # It counts the writes, so that a reader knows when what it has derived is out of date.
        """CREATE TABLE versions (
            host TEXT NOT NULL,
            source TEXT NOT NULL,
            version INTEGER NOT NULL,
            PRIMARY KEY (host, source)
        ) WITHOUT ROWID""",
        """CREATE TABLE triage (
            id INTEGER PRIMARY KEY,
            series_id INTEGER NOT NULL REFERENCES series,
            direction TEXT NOT NULL,
            state TEXT,
            note TEXT NOT NULL,
            window_start TEXT NOT NULL,
            window_end TEXT NOT NULL,
            time TEXT NOT NULL,
            UNIQUE (series_id, window_start, time)
        )""",
        """CREATE TABLE gaps (
            run_id INTEGER NOT NULL REFERENCES runs,
            case_id INTEGER NOT NULL REFERENCES cases,
            kind TEXT NOT NULL,
            reason TEXT NOT NULL,
            PRIMARY KEY (run_id, case_id)
        ) WITHOUT ROWID""",
        # An answer is text, since an unsigned 64-bit count does not fit SQLite's integers.
        """CREATE TABLE evidence (
            run_id INTEGER NOT NULL REFERENCES runs,
            case_id INTEGER NOT NULL REFERENCES cases,
            answer TEXT,
            proofs TEXT NOT NULL,
            PRIMARY KEY (run_id, case_id)
        ) WITHOUT ROWID""",
    ),
    (
        """CREATE TABLE attestations (
            run_id INTEGER PRIMARY KEY REFERENCES runs,
            quote BLOB NOT NULL,
            collateral TEXT,
            time TEXT NOT NULL
        )""",
    ),
    (
        """CREATE TABLE names (
            series_id INTEGER NOT NULL REFERENCES series,
            name TEXT NOT NULL,
            direction TEXT NOT NULL,
            run TEXT NOT NULL,
            drift INTEGER NOT NULL,
            window_start TEXT NOT NULL,
            window_end TEXT NOT NULL,
            time TEXT NOT NULL,
            PRIMARY KEY (series_id, name, direction, run, drift, window_start, window_end, time)
        ) WITHOUT ROWID""",
        # Its host's version at a run's last write. A run with no row is older than any analysis.
        """CREATE TABLE run_versions (
            run_id INTEGER PRIMARY KEY REFERENCES runs,
            version INTEGER NOT NULL
        )""",
        """CREATE TABLE stamps (
            host TEXT NOT NULL,
            source TEXT NOT NULL,
            runs TEXT NOT NULL DEFAULT (hex(randomblob(8))),
            records TEXT NOT NULL DEFAULT (hex(randomblob(8))),
            PRIMARY KEY (host, source)
        ) WITHOUT ROWID""",
        "INSERT INTO stamps (host, source) SELECT host, source FROM versions",
        # Derived from the runs: any row may be deleted, and is then worked out again.
        """CREATE TABLE analyses (
            host TEXT NOT NULL,
            source TEXT NOT NULL,
            part TEXT NOT NULL,
            basis TEXT NOT NULL,
            version INTEGER NOT NULL,
            runs TEXT NOT NULL,
            document BLOB NOT NULL,
            UNIQUE (host, source, part)
        )""",
        "CREATE INDEX runs_by_host ON runs (host, source, time)",
    ),
)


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
