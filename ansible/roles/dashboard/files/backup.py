#!/usr/bin/python3 -I
"""Copies a store that is in use, checks the copy, and only then removes the oldest copies."""

from __future__ import annotations

import argparse
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

_BUSY_SECONDS = 60
_BACKUPS = "results-????????T??????.??????Z.db"


def back_up(store: Path, folder: Path, kept: int) -> Path:
    backup = folder / f"results-{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%f}Z.db"
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unchecked-") as scratch:
        unchecked = Path(scratch, backup.name)
        _copy(store, unchecked)
        _check(unchecked)
        unchecked.rename(backup)
    # The new copy stays even if the clock was set back.
    others = sorted(set(folder.glob(_BACKUPS)) - {backup}, reverse=True)
    for old in others[kept - 1 :]:
        old.unlink()
    return backup


def _copy(store: Path, target: Path) -> None:
    address = f"{store.resolve().as_uri()}?mode=rw"
    with (
        closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as source,
        closing(sqlite3.connect(target)) as copy,
    ):
        # In one step, it reads one snapshot, and a writer can neither restart it nor be held up.
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def _check(path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        (verdict,) = copy.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(f"it is damaged: {verdict}")
        if copy.execute("PRAGMA user_version").fetchone() == (0,):
            raise sqlite3.DatabaseError("it is empty, or not a store")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kept", type=int, help="how many copies to keep")
    given = parser.parse_args()
    if given.kept < 1:
        parser.error(f"cannot keep {given.kept} copies: give 1 or more")
    try:
        print(back_up(given.store, given.folder, given.kept))
    except (sqlite3.Error, OSError) as error:
        sys.exit(f"cannot back up {given.store} ({error}); the earlier backups are kept")


if __name__ == "__main__":
    main()
