"""The store, as the rest of sgxbench sees it."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from sgxbench.errors import UsageError
from sgxbench.records import Run, RunResults, Samples, Series
from sgxbench.store import reading, writing
from sgxbench.store.connection import connect, exists, explained, transaction


class Store:
    """Every sample of every run. Use it in a `with`, and from one thread."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection

    @classmethod
    def open(cls, path: Path, create: bool = False) -> Store:
        """Opens the store at `path`. With `create` it may be missing, but not read-only."""
        return cls(path, connect(path, create))

    @staticmethod
    def exists(path: Path) -> bool:
        """Whether there is a store at `path`. Any other file there is an error."""
        return exists(path)

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def runs(self) -> list[Run]:
        """Every run, oldest first."""
        with explained(self.path):
            return reading.runs(self._connection)

    def results(self, uuid: str) -> RunResults:
        """Everything that the store holds of one run."""
        with explained(self.path), transaction(self._connection, write=False):
            results = reading.results(self._connection, uuid)
        if results is None:
            raise UsageError(f"there is no run {uuid!r} in {str(self.path)!r}")
        return results

    def series(self) -> list[Series]:
        """Every series."""
        with explained(self.path):
            return reading.all_series(self._connection)

    def history(self, series: Series) -> dict[str, Samples]:
        """One series' samples by the UUID of their run, oldest first."""
        with explained(self.path):
            return reading.history(self._connection, series)

    def add(self, results: RunResults) -> int:
        """Adds the samples that are missing, and returns how many. A conflict adds nothing.

        The run's status and details, and each case's gap and evidence, replace the stored ones.
        """
        with explained(self.path), transaction(self._connection, write=True):
            return writing.add(self._connection, results)

    def add_all(self, runs: Iterable[RunResults]) -> list[int]:
        """As `add` for each run, but a conflict in one adds nothing of any."""
        with explained(self.path), transaction(self._connection, write=True):
            return [writing.add(self._connection, results) for results in runs]
