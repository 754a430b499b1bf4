"""Writes a synthetic lab as release 10f4f9d would have stored it. Nothing in it was measured."""

from __future__ import annotations

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from itertools import count, islice
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from sgxbench.definitions import Catalogue, load_catalogue
from sgxbench.demo._story import DISCLAIMER, FIRST, Event, nightly_cases
from sgxbench.demo.levels import levels
from sgxbench.records import Case, Evidence, Params, Run, RunResults, Samples, Series
from sgxbench.store.schema import APPLICATION_ID, MIGRATIONS

HOSTS, NIGHTS, SERIES, REPETITIONS = 10, 1095, 850, 5
SPARE_NIGHTS = 20
"""The lab ends this long ago, so that the nights still to be uploaded are not in the future."""

SCHEMA = 2
# With evidence on every night the store would be twice the size that the targets are set for.
_NIGHTS_WITH_EVIDENCE = 30
_NIGHT_NOISE, _RUN_NOISE, _BLOCK_NOISE = 0.002, 0.013, 0.015
_DRIFTING, _DRIFT = "numa/join", 0.9

_SLOWED = {"join/pht": 0.88, "memory/random": 0.85}
# Nights are those of a full-size lab's first host.
_EVENTS = (
    Event(FIRST, 110, {"microcode": "0xd0003d1"}),
    Event(FIRST, 270, {"microcode": "0xd0003e7"}, _SLOWED, enclave_only=True),
    Event(FIRST, 400, {"kernel": "6.8.0-40-generic"}, {"mutex/queue": 0.9}),
    Event(FIRST, 530, {"microcode": "0xd0003f5"}, {"scan/range": 0.92}, enclave_only=True),
    Event(FIRST, 590, {"microcode": "0xd0003e7"}, {"scan/range": 1 / 0.92}, enclave_only=True),
    Event(FIRST, 700, {"compiler": "GNU 13.2.0"}, {"tpch/q3": 1.07, "tpch/q12": 1.05}),
    Event(FIRST, 820, {"microcode": "0xd000404"}, {"join/histogram": 0.9}, enclave_only=True),
    Event(FIRST, 930, speeds={"numa/scan": 0.91}),
    Event(FIRST, 1010, {"microcode": "0xd000410"}),
)
_ROLLOUT_NIGHTS = 3
"""From one host's update to the next one's."""
_NIGHTS_TO_SHOW = 3
_LATE = tuple(Event(FIRST, 0, speeds={name: 0.7}) for name in ("join/mway", "join/inl"))
"""Steps that only the first and the second night still to come can show."""


@dataclass(frozen=True)
class Planted:
    host: str
    time: datetime
    benchmark: str
    speed: float
    within: timedelta = timedelta(days=2)

    def is_among(self, changes: Iterable[Mapping[str, str]]) -> bool:
        """They are as `regressions --json` gives them."""
        wanted = (self.host, self.benchmark, "regression" if self.speed < 1 else "improvement")
        return any(
            (each["host"], each["benchmark"], each["direction"]) == wanted
            and abs(datetime.fromisoformat(each["time"]) - self.time) <= self.within
            and abs(float(each["change"])) > abs(self.speed - 1) / 2
            for each in changes
        )


class Lab:
    """Hosts and nights count from 0. Nights from `nights` on are still to come."""

    def __init__(self, hosts: int = HOSTS, nights: int = NIGHTS) -> None:
        self.hosts, self.nights = hosts, nights
        found = dict(islice(_series(load_catalogue()), SERIES))
        self.series, self._levels = list(found), np.array(list(found.values()))
        self._cases = list(dict.fromkeys(each.case for each in self.series))
        self._powers = np.array([1 if each.better == "higher" else -1 for each in self.series])
        events = (*_EVENTS, *_LATE)
        self._factors = np.array([[e.factor(s.case) for s in self.series] for e in events])
        self._drifts = np.array([each.case.benchmark == _DRIFTING for each in self.series])
        today = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
        self._first = today - timedelta(days=nights + SPARE_NIGHTS)

    @staticmethod
    def name(host: int) -> str:
        return f"synthetic-{host + 1:02}"

    def time(self, host: int, night: int) -> datetime:
        return self._first + timedelta(days=night, minutes=host)

    def planted(self, host: int) -> Iterator[Planted]:
        """The steps that the lab shows. In a short one, the rollback comes too soon for that."""
        steps = list(zip(_EVENTS, self._dates(host), strict=False))
        for event, night in steps:
            others = (n for e, n in steps if e is not event and e.speeds.keys() & event.speeds)
            if all(abs(other - night) > _NIGHTS_TO_SHOW for other in others):
                for name, speed in event.speeds.items():
                    yield Planted(self.name(host), self.time(host, night), name, speed)

    def shown_by(self, host: int, night: int) -> Planted:
        """The step that this night, one of the next two, turns into a finding."""
        [(name, speed)] = _LATE[night - self.nights].speeds.items()
        time = self.time(host, night + 1 - _NIGHTS_TO_SHOW)
        return Planted(self.name(host), time, name, speed, within=timedelta(0))

    def results(self, host: int, night: int) -> RunResults:
        samples = (
            Samples(replace(series, host=self.name(host)), dict(enumerate(values)))
            for series, values in zip(self.series, self._values(host, night).tolist(), strict=True)
        )
        return RunResults(self._run(host, night), tuple(samples), (), self._evidence(night))

    def write(self, path: Path, hosts: Iterable[int], nights: range | None = None) -> None:
        """Bulk SQL, since the store's own writer would take longer than the benchmark."""
        with closing(sqlite3.connect(path)) as db:
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            for migration in MIGRATIONS[:SCHEMA]:
                db.executescript(";".join(migration))
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {SCHEMA}")
            for case in self._cases:
                params = json.dumps(dict(case.params))
                _insert(db, "cases", case.experiment, case.benchmark, params, case.setting)
            for host in hosts:
                self._write_host(db, host, nights or range(self.nights))
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")

    def _write_host(self, db: sqlite3.Connection, host: int, nights: range) -> None:
        name, cases = self.name(host), {case: n for n, case in enumerate(self._cases, 1)}
        series = [
            _insert(db, "series", name, s.source, cases[s.case], s.metric, s.unit, s.better)
            for s in self.series
        ]
        runs = [_insert(db, "runs", *_columns(self._run(host, night))) for night in nights]
        values = np.array([self._values(host, night) for night in nights])
        one = "(?1, ?2, {0}, ?{1})".format
        rows = ", ".join(one(n, n + 3) for n in range(REPETITIONS))
        for run, night, own in zip(runs, nights, values, strict=True):
            samples = zip([run] * len(series), series, *own.T.tolist(), strict=True)
            db.executemany(f"INSERT INTO samples VALUES {rows}", samples)
            for each in self._evidence(night):
                row = (run, cases[each.case], str(each.answer), json.dumps(each.proofs))
                db.execute("INSERT INTO evidence VALUES (?, ?, ?, ?)", row)
        ordered = np.sort(values).transpose(1, 2, 0)[:, (REPETITIONS // 2, 0, -1)]
        for key, own in zip(series, ordered, strict=True):
            db.executemany(
                f"INSERT INTO summaries VALUES ({key}, ?, {REPETITIONS}, ?, ?, ?)",
                zip(runs, *own.tolist(), strict=True),
            )
        db.execute("INSERT INTO versions VALUES (?, 'synthetic', ?)", (name, len(runs)))

    def _dates(self, host: int) -> list[int]:
        late = host % HOSTS * _ROLLOUT_NIGHTS
        dates = [(event.night + late) * self.nights // NIGHTS for event in _EVENTS]
        return [*dates, *(self.nights + 1 - _NIGHTS_TO_SHOW + n for n in range(len(_LATE)))]

    def _run(self, host: int, night: int) -> Run:
        environment = dict(FIRST.environment)
        for event, date in zip(_EVENTS, self._dates(host), strict=False):
            environment |= event.facts if date <= night else {}
        name = self.name(host)
        key = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{name} {night}"))
        time = self.time(host, night)
        return Run(key, name, time, "synthetic", environment, warnings=(DISCLAIMER,))

    def _values(self, host: int, night: int) -> NDArray[np.float64]:
        """By series and repetition. Every third host has a benchmark that drifts."""
        luck, size = np.random.default_rng((host, night)), len(self.series)
        speed = self._factors[np.array(self._dates(host)) <= night].prod(axis=0) * (1 - host / 200)
        speed *= _DRIFT ** (self._drifts * (host % 3 == 0) * night / self.nights)
        speed *= np.exp(luck.normal(0, _NIGHT_NOISE) + luck.normal(0, _RUN_NOISE, size))
        blocks = speed * np.exp(luck.normal(0, _BLOCK_NOISE, (REPETITIONS, size)))
        return np.asarray(self._levels * blocks**self._powers).T

    def _evidence(self, night: int) -> tuple[Evidence, ...]:
        if night < self.nights - _NIGHTS_WITH_EVIDENCE:
            return ()
        proofs = {"level": "avx512", "pages": "4k", "memory_nodes": "0", "cpus": "0-15"}
        return tuple(Evidence(case, 1 << 20, proofs) for case in self._cases)


def _insert(db: sqlite3.Connection, table: str, *columns: object) -> int | None:
    marks = ", ?" * len(columns)
    return db.execute(f"INSERT INTO {table} VALUES (NULL{marks})", columns).lastrowid


def _columns(run: Run) -> tuple[object, ...]:
    assert run.time
    time, facts = run.time.isoformat(timespec="microseconds"), json.dumps(run.environment)
    state = (run.status, run.profile, run.tag, json.dumps(run.warnings), "{}")
    return (run.uuid, run.host, time, run.source, facts, *state)


def _series(catalogue: Catalogue) -> Iterator[tuple[Series, float]]:
    for case in _cases(catalogue):
        metrics = catalogue.benchmarks[case.benchmark].metrics
        for name, level in levels(case).items():
            unit, better = metrics[name].unit, metrics[name].better
            yield Series("", "synthetic", case, name, unit, better), level


def _cases(catalogue: Catalogue) -> Iterator[Case]:
    """The demo's cases, and then the same with ever more threads. None comes twice."""
    nightly = dict.fromkeys(nightly_cases(catalogue, FIRST))
    yield from nightly
    for threads in count(2):
        wider = (
            replace(case, params=Params({**case.params, "threads": threads}))
            for case in nightly
            if "threads" in case.params
        )
        yield from (case for case in dict.fromkeys(wider) if case not in nightly)


@click.command(help=__doc__)
@click.argument("store", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--hosts", type=click.IntRange(1, 99), default=HOSTS, show_default=True)
@click.option("--nights", type=click.IntRange(1), default=NIGHTS, show_default=True)
def main(store: Path, hosts: int, nights: int) -> None:
    if store.exists():
        raise click.UsageError(f"{str(store)!r} exists already")
    Lab(hosts, nights).write(store, range(hosts))


if __name__ == "__main__":
    main()
