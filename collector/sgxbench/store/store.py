"""The store, as the rest of sgxbench sees it."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta, timezone
from functools import wraps
from pathlib import Path
from typing import Concatenate, Literal, ParamSpec, TypeVar

from sgxbench.errors import UsageError, WorkError
from sgxbench.records import Run, RunResults, Series, Triage
from sgxbench.store import (
    _analyses,
    _curation,
    _damage,
    _releases,
    _settling,
    backups,
    browsing,
    merging,
    reading,
    writing,
)
from sgxbench.store._analyses import Key, Stamp
from sgxbench.store.connection import _in_passing, connect, exists, explained, transaction

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Write = bool | Literal["in passing"]
"""A write that a reader makes is in passing: it does not wait long for another writer. Within a
snapshot it is put off until that ends, and then dropped if the store cannot be written."""


def _method(
    query: Callable[Concatenate[sqlite3.Connection, _P], _R], write: bool = False
) -> Callable[Concatenate[Store, _P], _R]:
    """Makes a function of a connection a method, which is one transaction with plain errors."""

    @wraps(query)
    def method(store: Store, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        with store._snapshot(write):
            return query(store._connection, *args, **kwargs)

    return method


def _passing_method(
    query: Callable[Concatenate[sqlite3.Connection, _P], object],
) -> Callable[Concatenate[Store, _P], None]:
    @wraps(query)
    def method(store: Store, /, *args: _P.args, **kwargs: _P.kwargs) -> None:
        def write() -> None:
            with store._snapshot("in passing"):
                query(store._connection, *args, **kwargs)

        if store._put_off is None:
            write()
        else:
            store._put_off.append(write)

    return method


class Store:
    """Every sample of every run. Use it in a `with`, and from one thread."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        self._put_off: list[Callable[[], None]] | None = None

    @classmethod
    def open(cls, path: Path, create: bool = False) -> Store:
        """Opens the store at `path`. With `create` it may be missing, but not read-only."""
        return cls(path, connect(path, create))

    exists = staticmethod(exists)

    @staticmethod
    def back_up(path: Path, target: Path, keep: int | None = None) -> Path:
        """Copies a store of any version to a new file, or into a folder. Gives the copy's path."""
        with closing(connect(path, create=False, as_it_is=True)) as connection:
            return backups.write(connection, target, keep)

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        with closing(self._connection), explained(self.path):
            _damage.blame(self._connection, exception[1] if exception else None)

    @contextmanager
    def _snapshot(self, write: _Write = False) -> Iterator[None]:
        """All that is read within it is of one moment, and all or nothing is written."""
        begin = _in_passing if write == "in passing" else transaction
        outer = self._put_off
        self._put_off = put_off = [] if outer is None else outer
        try:
            with explained(self.path), begin(self._connection, bool(write)):
                try:
                    yield
                except Exception as error:
                    _damage.blame(self._connection, error)
                    raise
        finally:
            self._put_off = outer
        with suppress(WorkError):
            for each in put_off if outer is None else ():
                each()

    runs = _method(reading.runs)
    series = _method(reading.all_series)
    versions = _method(reading.versions)
    size = _method(reading._size)
    attestation = _method(reading._attestation)
    _failures = _method(reading._failures)

    def results(self, uuid: str) -> RunResults:
        """Everything that the store holds of one run."""
        if (results := _method(reading.results)(self, uuid)) is None:
            raise UsageError(f"there is no run {uuid!r} in {str(self.path)!r}")
        return results

    def distinct_results(
        self, runs: Sequence[Run], experiments: Collection[str]
    ) -> list[RunResults]:
        """The samples and gaps of the first of one host's and source's runs, and of the others
        those of the `experiments` whose cases no run before them in `runs` has just the same."""
        with self._snapshot():
            return list(browsing._distinct(self._connection, runs, experiments))

    history = _method(reading._history)
    _runs_of = _method(reading._runs_of)
    _newest_details = _method(reading._newest_details)
    _newest_time = _method(reading._newest_time)
    _history_from = _method(reading._history_from)

    numbered_series = _method(reading._numbered)
    medians = _method(reading._medians)
    repetitions = _method(reading._repetitions)

    summaries = _method(browsing.summaries)
    latest = _method(browsing.latest)
    dated_runs = _method(browsing.dated_runs)
    values = _method(browsing.values)
    outcomes = _method(browsing.outcomes)
    _columns = _method(browsing._columns)
    _run_numbers = _method(browsing._run_numbers)

    triage_count = _method(reading._triage_count)
    add_triage = _method(writing._add_triage, write=True)
    _namings = _method(reading._names)
    _add_namings = _passing_method(writing._add_names)
    triage = _method(reading._triage)

    def ruling_time(self, series: Iterable[Series]) -> datetime:
        """Now, for a new ruling. It follows the others on these series, whatever the clock did."""
        own, tick = set(series), timedelta(microseconds=1)
        later = (ruling.time + tick for ruling in self.triage() if ruling.series in own)
        return max([datetime.now(timezone.utc), *later])

    def add(self, results: RunResults) -> int:
        """Adds the samples that are missing, and returns how many. A conflict adds nothing.

        The run's status and details, and each case's gap and evidence, replace the stored ones.
        """
        return self.add_all([results])[0]

    def add_all(self, runs: Iterable[RunResults]) -> list[int]:
        """As `add` for each run, but a conflict in one adds nothing of any."""
        with self._snapshot(write=True):
            added = list(map(writing._Writer(self._connection).add, runs))
            _settling.exclude(self._connection)
            return added

    _merge = _method(merging._merge, write=True)

    def merge(
        self, runs: Iterable[tuple[RunResults, merging.Form]], rulings: Iterable[Triage] = ()
    ) -> list[int]:
        """As `add_all`, with triage, for imported runs: each first finds what is stored of it."""
        return self._merge(runs, rulings).samples

    _curated = _method(_curation.read)
    _add_curation = _method(_settling.add, write=True)
    _host_named = _method(_curation.host_named)
    _recorded_names = _method(_curation.recorded_names)
    _is_excluded = _method(_curation.is_excluded)
    _recorded_host = _method(_curation.recorded_host)
    _excluded = _method(_curation.excluded)
    _every_run = _method(reading._every_run)
    _numbered_in = _method(reading._numbered_in)

    def _as_measured(self, uuid: str) -> RunResults:
        """As `results`, under the name that its host had then, which its quote covers."""
        return _curation.under(self.results(uuid), self._recorded_host(uuid))

    def _as_recorded(self, records: Iterable[_settling._Record]) -> list[_settling._Record]:
        with self._snapshot():
            return _settling.as_recorded(self._connection, records)

    _signatures = _method(_releases.signatures)
    _add_releases = _method(_releases.add, write=True)
    _learned = _method(_releases.read)

    _uuids = _method(reading._uuids)
    _runs_among = _method(reading._runs_among)
    _size_of = _method(_analyses.size)
    _written_since = _method(_analyses.written_since)
    _label = _method(_analyses.label)
    _document = _method(_analyses.read)
    _keep = _passing_method(_analyses.write)
    _forget = _method(_analyses.forget, write=True)

    def _stamps(self) -> dict[Key, Stamp]:
        return _method(_analyses.stamps)(self, self.path)
