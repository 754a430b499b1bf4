"""The store, as the rest of sgxbench sees it."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

from sgxbench.errors import UsageError
from sgxbench.records import (
    Attestation,
    Evidence,
    Gap,
    History,
    Run,
    RunResults,
    Series,
    Source,
    Triage,
    _Naming,
)
from sgxbench.store import (
    _analyses,
    _names,
    attestations,
    backups,
    browsing,
    distinct,
    histories,
    inventory,
    merging,
    reading,
    summaries,
    triage,
    writing,
)
from sgxbench.store._analyses import Key, Label, Stamp
from sgxbench.store.connection import (
    _in_passing,
    _snapshot,
    connect,
    exists,
    explained,
    transaction,
)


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

    @staticmethod
    def back_up(path: Path, target: Path, keep: int | None = None) -> Path:
        """Copies a store of any version to a new file, or into a folder. Gives the copy's path."""
        with closing(connect(path, create=False, as_it_is=True)) as connection:
            return backups.write(connection, target, keep)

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

    def distinct_results(
        self, runs: Sequence[Run], experiments: Collection[str]
    ) -> list[RunResults]:
        """The samples and gaps of the first of one host's and source's runs, and of the others
        those of the `experiments` whose cases no run before them in `runs` has just the same."""
        with explained(self.path), transaction(self._connection, write=False):
            return list(distinct.results(self._connection, runs, experiments))

    def series(self) -> list[Series]:
        """Every series."""
        with explained(self.path):
            return reading.all_series(self._connection)

    def history(self, host: str, source: Source) -> History:
        """One value a run, for each series of that host and source."""
        with explained(self.path), transaction(self._connection, write=False):
            return histories.history(self._connection, host, source)

    def numbered_series(self, host: str, source: Source) -> dict[int, Series]:
        """That host's and source's series, by the numbers that `medians` and `repetitions` use."""
        with explained(self.path):
            return summaries.numbered_series(self._connection, host, source)

    def medians(self, uuid: str) -> list[tuple[int, float]]:
        """The number and the median of each series of one run."""
        with explained(self.path):
            return summaries.medians(self._connection, uuid)

    def repetitions(self, uuid: str) -> list[tuple[int, int, float]]:
        """The series' number, the repetition and the value of each sample of one run."""
        with explained(self.path):
            return summaries.repetitions(self._connection, uuid)

    def _failures(self, uuid: str) -> list[Gap]:
        """The cases that failed in one run."""
        with explained(self.path):
            return reading._failures(self._connection, uuid)

    def size(self, uuid: str) -> inventory.Size:
        """How many records a stored run has."""
        with explained(self.path):
            return inventory.size(self._connection, uuid)

    def summaries(self, series: Series) -> list[browsing.Summary]:
        """One for each run that has the series, oldest first."""
        with explained(self.path):
            return browsing.summaries(self._connection, series)

    def latest(self, series: Series) -> browsing.Summary | None:
        """Of the series' newest run, and of a tagged one only if it has no other."""
        with explained(self.path):
            return browsing.latest(self._connection, series)

    def dated_runs(self, series: Series) -> int:
        """How many dated runs have the series."""
        with explained(self.path):
            return browsing.dated_runs(self._connection, series)

    def values(self, series: Series, uuids: Iterable[str]) -> list[dict[int, float]]:
        """The series' samples in each of these runs, by repetition."""
        with explained(self.path), transaction(self._connection, write=False):
            return browsing.values(self._connection, series, uuids)

    def outcomes(self, uuid: str) -> tuple[tuple[Gap, ...], tuple[Evidence, ...]]:
        """A stored run's gaps and evidence, without its samples."""
        with explained(self.path), transaction(self._connection, write=False):
            return browsing.outcomes(self._connection, uuid)

    def attestation(self, uuid: str) -> Attestation | None:
        """A stored run's quote, without its samples."""
        with explained(self.path):
            return attestations.read(self._connection, uuid)

    def versions(self) -> dict[tuple[str, Source], int]:
        """For each host and source, a number that grows with every write to its runs."""
        with explained(self.path):
            return reading.versions(self._connection)

    def triage_count(self) -> int:
        """How many rulings there have been."""
        with explained(self.path):
            return triage.count(self._connection)

    def triage(self) -> list[Triage]:
        """Every ruling, oldest first."""
        with explained(self.path), transaction(self._connection, write=False):
            return triage.read(self._connection)

    def ruling_time(self, series: Iterable[Series]) -> datetime:
        """Now, for a new ruling. It follows the others on these series, whatever the clock did."""
        own, tick = set(series), timedelta(microseconds=1)
        later = (ruling.time + tick for ruling in self.triage() if ruling.series in own)
        return max([datetime.now(timezone.utc), *later])

    def add_triage(self, rulings: Iterable[Triage]) -> None:
        """Adds those that are missing."""
        with explained(self.path), transaction(self._connection, write=True):
            triage.add(self._connection, rulings)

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

    def merge(
        self, runs: Iterable[tuple[RunResults, merging.Form]], rulings: Iterable[Triage] = ()
    ) -> list[int]:
        """As `add_all`, with triage, for imported runs: each first finds what is stored of it."""
        with explained(self.path), transaction(self._connection, write=True):
            merger = merging.Merger(self._connection)
            added = [merger.add(results, form) for results, form in runs]
            triage.add(self._connection, rulings)
            return added

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        """All that is read within it is of one moment."""
        with explained(self.path), _snapshot(self._connection):
            yield

    def _runs_of(self, key: Key) -> list[Run]:
        """One host's and source's, oldest first."""
        with explained(self.path):
            return histories._runs_of(self._connection, key)

    def _newest_time(self, key: Key) -> datetime:
        with explained(self.path):
            return histories._newest_time(self._connection, key)

    def _history_from(self, key: Key, runs: Sequence[Run], start: int) -> History:
        """As `history`, with the values and failures of `runs[start:]` alone."""
        with explained(self.path):
            return histories._history_from(self._connection, key, runs, start)

    def _size_of(self, key: Key) -> int:
        """At most how many values its history has."""
        with explained(self.path):
            return _analyses.size(self._connection, key)

    def _stamps(self) -> dict[Key, Stamp]:
        with explained(self.path):
            return _analyses.stamps(self._connection, self.path)

    def _written_since(self, key: Key, version: int) -> set[str]:
        with explained(self.path):
            return _analyses.written_since(self._connection, key, version)

    def _label(self, key: Key, part: str) -> Label | None:
        with explained(self.path):
            return _analyses.label(self._connection, key, part)

    def _document(self, key: Key, part: str) -> bytes:
        with explained(self.path):
            return _analyses.read(self._connection, key, part)

    def _keep(self, key: Key, label: Label, parts: Mapping[str, bytes]) -> None:
        with explained(self.path), _in_passing(self._connection):
            _analyses.write(self._connection, key, label, parts)

    def _namings(self, key: Key) -> list[_Naming]:
        """Oldest first."""
        with self._snapshot():
            return _names.read(self._connection, *key)

    def _add_namings(self, records: Iterable[_Naming]) -> None:
        with explained(self.path), _in_passing(self._connection):
            _names.add(self._connection, records)
