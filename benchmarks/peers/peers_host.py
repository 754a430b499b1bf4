"""Runs contenders, and keeps their processes, so that inputs are made once."""

from __future__ import annotations

import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import peers_engines
from peers_launch import launched
from peers_tables import Column, Contender

from sgxbench._telling import say
from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.records import Case, Value
from sgxbench.running.drivers import Target, choose_level, describe
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._resources import bound, place
from sgxbench.running.process import Driver, NoResultError, patience_seconds
from sgxbench.running.replies import Measurement
from sgxbench.running.settings import Settings

Written = Mapping[str, Value]


class Host:
    """This machine, and the processes of the rounds under way."""

    def __init__(self, catalogue: Catalogue, level: str | None) -> None:
        self.level = choose_level(describe(), level)
        self.settings = Settings(Target(self.level))
        self._benchmarks = catalogue.benchmarks
        self._resources = bound(read_topology(), read_limits())
        self._alive = ExitStack()
        self._jobs: dict[tuple[str, str, Column], Job] = {}
        self._drivers: dict[tuple[str, str, Value | None, str], Driver] = {}
        self._engines: dict[tuple[str, Callable[[], object], Column], subprocess.Popen[bytes]] = {}
        self._files: dict[Callable[[], object], str] = {}

    def close(self) -> None:
        """Ends the processes, and frees their inputs."""
        self._alive.close()
        self._drivers.clear()
        self._engines.clear()
        self._files.clear()

    def cpus(self, threads: int) -> tuple[int, ...]:
        """Those that our joins and scans get."""
        benchmark = self._benchmarks["join/rho"]
        placement = place(benchmark, benchmark.resolve({"threads": threads}), self._resources)
        if placement.cpu_shortage:
            raise UsageError(f"cannot run {threads} threads: {placement.cpu_shortage}")
        return placement.cpus

    def run(self, name: str, written: Written, column: Column, level: str = "") -> Measurement:
        """One repetition, in the driver that holds its inputs."""
        job, level = self._job(name, written, column), level or self.level
        key = (column[0], level, job.placement.params.get("pages"), job.needs.inputs)
        self._make_room(job.needs.memory_bytes)
        if key not in self._drivers:
            driver = Settings(Target(level)).driver(column[0])
            self._drivers[key] = self._alive.enter_context(driver)
        return _run(self._drivers[key], job)

    def ours(self, name: str, written: Written, level: str = "") -> Contender:
        return lambda column: self.run(name, written, column, level).metrics["throughput"]

    def peak_bytes(self, name: str, written: Written, column: Column) -> int:
        """The most resident memory of a fresh driver that runs the case once."""
        job = self._job(name, written, column)
        self._make_room(job.needs.memory_bytes)
        with self.settings.driver(column[0]) as driver:
            _run(driver, job)
            status = Path(f"/proc/{driver.start().pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) << 10

    def engine(
        self, name: str, make_data: Callable[[], object], query: str, column: Column
    ) -> tuple[float, tuple[int, ...]]:
        """The seconds and the answer of one query in DuckDB or Polars."""
        setting, threads = column
        key = name, make_data, column
        if key not in self._engines:
            # It holds the tables twice while it loads them.
            self._make_room(2 * Path(self._data(make_data)).stat().st_size)
            file = self._data(make_data)
            words = [sys.executable, peers_engines.__file__, name, str(threads), file]
            command = launched(words, setting, "4k", self.cpus(threads))
            self._engines[key] = self._alive.enter_context(
                subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
        process = self._engines[key]
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(f"{query}\n".encode())
        if not (reply := process.stdout.readline().split()):
            raise WorkError(f"{name} ended with status {process.wait()}")
        return float(reply[0]), tuple(map(int, reply[1:]))

    def _make_room(self, needed_bytes: int) -> None:
        if needed_bytes > (read_limits().memory_bytes or needed_bytes):
            self.close()

    def _data(self, make: Callable[[], object]) -> str:
        """A file of the engines' inputs, which all their processes load."""
        if make not in self._files:
            file = self._alive.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            pickle.dump(make(), file, protocol=5)
            file.flush()
            self._files[make] = file.name
        return self._files[make]

    def _job(self, name: str, written: Written, column: Column) -> Job:
        key = name, repr(written), column
        if key not in self._jobs:
            self._jobs[key] = self._plan(name, written, column)
            if data_set := self._jobs[key].data_set:
                data_set.prepare(say)
        return self._jobs[key]

    def _plan(self, name: str, written: Written, column: Column) -> Job:
        setting, threads = column
        benchmark = self._benchmarks[name]
        params = benchmark.resolve({**written, "threads": threads})
        placement = place(benchmark, params, self._resources)
        try:
            with self.settings.driver(setting) as driver:
                needs = driver.needs(benchmark, params, placement.cpus)
        except NoResultError as error:
            raise WorkError(f"{name} {dict(written)}: {error}") from None
        if shortage := self._resources.memory_shortage(needs.memory_bytes):
            raise UsageError(f"cannot measure {name} {dict(written)}: {shortage}")
        case = Case("", name, benchmark.key(params), setting)
        job = self.settings.job(case, benchmark, placement, needs, self._resources)
        if isinstance(job, str):
            raise UsageError(f"cannot measure {name} {dict(written)}: {job}")
        return job


def _run(driver: Driver, job: Job) -> Measurement:
    try:
        return driver.run(job, patience_seconds(job.needs))
    except NoResultError as error:
        raise WorkError(f"{job.benchmark.name} {job.case.params}: {error}") from None
