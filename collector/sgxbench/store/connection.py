"""Opens the store's file, and says in plain words why SQLite could not use it."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sgxbench.errors import UsageError, WorkError
from sgxbench.store import schema

_BUSY_SECONDS, _PASSING_SECONDS = 30, 2
_in_transaction: set[sqlite3.Connection] = set()


class _DamagedError(UsageError):
    """The fault is in the store, and not in what was given to it."""


def connect(path: Path, create: bool, as_it_is: bool = False) -> sqlite3.Connection:
    """A connection to an up-to-date store. `create` also says that the caller will write.

    With `as_it_is` the store may be of any version, and is not migrated.
    """
    if not exists(path) and not create:
        raise UsageError(
            f"there is no store at {str(path)!r}: make one with `sgxbench run`, "
            "or name another with --db"
        )
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)

    real = path.resolve()
    writable = os.access(real.parent, os.W_OK) and (not real.exists() or os.access(real, os.W_OK))
    if create and not writable:
        raise _read_only(path)
    mode = "mode=rwc"
    if not writable:
        # Reading in WAL mode makes files beside the store. With no log there is no writer, so
        # the file can be read as it is.
        mode = "mode=ro" if Path(f"{real}-wal").exists() else "immutable=1"

    with explained(path):
        connection = sqlite3.connect(
            f"{real.as_uri()}?{mode}", uri=True, isolation_level=None, timeout=_BUSY_SECONDS
        )
        try:
            if not as_it_is:
                _prepare(connection, path, writable)
        except BaseException:
            connection.close()
            raise
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection, write: bool) -> Iterator[None]:
    """All or nothing for a writer, and one consistent view for a reader. Only reads nest."""
    if not write and connection in _in_transaction:
        yield
        return
    # Ctrl-C can land where no `with` would end the previous transaction.
    connection.rollback()
    try:
        _in_transaction.add(connection)
        with connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield
    finally:
        _in_transaction.discard(connection)


@contextmanager
def _in_passing(connection: sqlite3.Connection, write: bool) -> Iterator[None]:
    """As `transaction`, with a short wait."""
    connection.execute(f"PRAGMA busy_timeout = {_PASSING_SECONDS * 1000}")
    try:
        with transaction(connection, write):
            yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {round(_BUSY_SECONDS * 1000)}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into ours. Python 3.10 gives only their text, not their codes."""
    name = repr(str(path))
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot use {name} as the store: {error.strerror}. Name another with --db"
        ) from None
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        # SQLite's message may quote a damaged byte.
        text = repr(error.object[:200]) if isinstance(error, UnicodeDecodeError) else str(error)
        if "readonly" in text:
            raise _read_only(path) from None
        if "disk is full" in text or "disk I/O" in text:
            raise WorkError(
                f"cannot write to the store {name} ({text}): the disk is full or failing. "
                "What was stored is safe; free some space, and try again"
            ) from None
        if "locked" in text:
            raise WorkError(
                f"another program has held the store {name} for {_BUSY_SECONDS} s: "
                "close it, and try again"
            ) from None
        if "malformed" in text or "not a database" in text:
            raise _DamagedError(
                f"the store {name} is damaged or cut short ({text}): restore it from a copy"
            ) from None
        raise WorkError(f"cannot use the store {name}: {text}") from None


def exists(path: Path) -> bool:
    """Whether `path` is a store. An empty file is none yet, and any other file is refused."""
    with explained(path):
        if not path.exists() or (path.is_file() and path.stat().st_size == 0):
            return False
        if path.is_file() and _application_id(path) == schema.APPLICATION_ID:
            return True
    raise UsageError(
        f"{str(path)!r} is not an sgxbench store, and was left as it is: name another with --db"
    )


def _application_id(path: Path) -> int | None:
    # As `immutable`, SQLite neither replays another program's journal nor leaves files beside
    # it. Reading the header by hand would not do: closing a file drops every lock that the
    # process has on it, those of its other connections included.
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as peek:
        # This skips the check of the file's length, which is short during a checkpoint.
        peek.execute("PRAGMA writable_schema = ON")
        try:
            return int(peek.execute("PRAGMA application_id").fetchone()[0])
        except sqlite3.DatabaseError:
            return None


def _prepare(connection: sqlite3.Connection, path: Path, writable: bool) -> None:
    version = schema.version_of(connection)
    if version > len(schema.MIGRATIONS):
        raise UsageError(
            f"the store {str(path)!r} has version {version}, and this sgxbench reads up to "
            f"{len(schema.MIGRATIONS)}: upgrade sgxbench"
        )
    connection.execute("PRAGMA foreign_keys = ON")
    if not writable:
        schema._stand_in(connection)
    elif version < len(schema.MIGRATIONS):
        with transaction(connection, write=True):
            schema.migrate(connection)
    # After the first migration, so that the application id is in the file and not in its log.
    if writable:
        connection.execute("PRAGMA journal_mode = WAL")


def _read_only(path: Path) -> WorkError:
    return WorkError(
        f"the store {str(path)!r} or its folder is read-only: make it writable, "
        "or name another with --db"
    )
