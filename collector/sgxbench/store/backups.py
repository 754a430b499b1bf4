"""Copies of a store that may be in use."""

from __future__ import annotations

import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

from sgxbench.errors import UsageError, WorkError
from sgxbench.store import _damage, schema

_DATED = "results-????????T??????.??????Z.db"


def write(connection: sqlite3.Connection, target: Path, keep: int | None) -> Path:
    """Gives the copy's path. In a folder it has a dated name, and `keep` prunes the older ones."""
    if target.is_dir():
        target /= f"results-{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%f}Z.db"
    elif keep:
        raise UsageError(f"--keep needs a folder, and {str(target)!r} is not one")
    if target.name.endswith(("-journal", "-wal", "-shm")):
        raise UsageError(f"SQLite keeps names such as {target.name!r} for itself: name another")
    # SQLite would replay a stray log into the copy.
    for path in (target, Path(f"{target}-wal")):
        if os.path.lexists(path):
            raise UsageError(f"{str(path)!r} exists, and was left as it is: name another")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".unchecked-") as scratch:
            unchecked = Path(scratch, target.name)
            _copy_and_check(connection, unchecked)
            unchecked.rename(target)
        if keep:
            os.sync()  # The new name is on the disk before an old one goes.
            # The new copy stays even if the clock was set back.
            for old in sorted(set(target.parent.glob(_DATED)) - {target})[::-1][keep - 1 :]:
                old.unlink()
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise WorkError(
            f"cannot back up to {str(target)!r} ({cause}); any earlier backups are kept"
        ) from None
    return target


def _copy_and_check(connection: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        # In one step, it reads one snapshot, and a writer can neither restart it nor be held up.
        connection.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        # A later version may keep other things in its columns.
        if schema.version_of(copy) <= len(schema.MIGRATIONS):
            _damage.find(copy)
        _damage.verify(copy)
