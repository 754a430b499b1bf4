"""Runs contenders in shuffled rounds, and keeps their processes, so that inputs are made once."""

from __future__ import annotations

import pickle
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import peers_engines
from peers_launch import launched
from peers_tables import Column, Samples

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

Contender = Callable[[Column], float]
Written = Mapping[str, Value]


class Host:
    """This machine, and the processes of the rounds under way."""

    def __init__(
        self,
        catalogue: Catalogue,
        columns: Sequence[Column],
        rounds: int,
        only: Sequence[str],
        level: str | None = None,
    ) -> None:
        self.columns = columns
        self.level = choose_level(describe(), level)
        self._benchmarks = catalogue.benchmarks
        self._rounds = rounds
        self._only = only
        self._settings = Settings(Target(self.level))
        self._resources = bound(read_topology(), read_limits())
        self._alive = ExitStack()
        self._drivers: dict[tuple[str, Value, str], Driver] = {}
        self._engines: dict[tuple[str, Column], subprocess.Popen[bytes]] = {}
        self._files: dict[Callable[[], object], str] = {}
        for setting, threads in columns:
            self._settings.require(setting)
            self.cpus(threads)

    def cpus(self, threads: int) -> tuple[int, ...]:
        """Those that our joins and scans get."""
        benchmark = self._benchmarks["join/rho"]
        placement = place(benchmark, benchmark.resolve({"threads": threads}), self._resources)
        if placement.cpu_shortage:
            raise UsageError(f"cannot run {threads} threads: {placement.cpu_shortage}")
        return placement.cpus

    def wants(self, name: str) -> bool:
        return not self._only or any(text.lower() in name.lower() for text in self._only)

    def interleave(self, title: str, contenders: Mapping[str, Contender]) -> Samples:
        """Each round measures every contender in every column once, in an order of its own."""
        samples: Samples = {
            (name, column): [] for name in filter(self.wants, contenders) for column in self.columns
        }
        with self._alive:
            for done in range(self._rounds if samples else 0):
                start = time.monotonic()
                for name, column in random.sample(list(samples), len(samples)):
                    samples[name, column].append(contenders[name](column))
                seconds = time.monotonic() - start
                say(f"{title}: round {done + 1} of {self._rounds} took {seconds:.0f} s")
        self._drivers.clear()
        self._engines.clear()
        self._files.clear()
        return samples

    def run(self, name: str, written: Written, column: Column) -> Measurement:
        """One repetition, in the driver that holds its inputs."""
        job = self._job(name, written, column)
        key = (column[0], job.placement.params["pages"], job.needs.inputs)
        if key not in self._drivers:
            self._drivers[key] = self._alive.enter_context(self._settings.driver(column[0]))
        return _run(self._drivers[key], job)

    def ours(self, name: str, written: Written) -> Contender:
        return lambda column: self.run(name, written, column).metrics["throughput"]

    def peak_bytes(self, name: str, written: Written, column: Column) -> int:
        """The most resident memory of a fresh driver that runs the case once."""
        with self._settings.driver(column[0]) as driver:
            _run(driver, self._job(name, written, column))
            status = Path(f"/proc/{driver.start().pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) << 10

    def engine(self, name: str, amount: int, make_data: Callable[[], object]) -> Contender:
        """DuckDB or Polars, whose query gets through `amount` rows or bytes."""

        def measure(column: Column) -> float:
            setting, threads = column
            if (name, column) not in self._engines:
                words = [
                    sys.executable,
                    peers_engines.__file__,
                    name,
                    threads,
                    self._data(make_data),
                ]
                command = launched(list(map(str, words)), setting, "4k", self.cpus(threads))
                self._engines[name, column] = self._alive.enter_context(
                    subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                )
            process = self._engines[name, column]
            assert process.stdin
            assert process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(b"\n")
            if not (seconds := process.stdout.readline()):
                raise WorkError(f"{name} ended with status {process.wait()}")
            return amount / float(seconds)

        return measure

    def _data(self, make: Callable[[], object]) -> str:
        """A file of the engines' inputs, which all their processes load."""
        if make not in self._files:
            file = self._alive.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            pickle.dump(make(), file, protocol=5)
            file.flush()
            self._files[make] = file.name
        return self._files[make]

    def _job(self, name: str, written: Written, column: Column) -> Job:
        setting, threads = column
        benchmark = self._benchmarks[name]
        params = benchmark.resolve({**written, "threads": threads})
        placement = place(benchmark, params, self._resources)
        try:
            with self._settings.driver(setting) as driver:
                needs = driver.needs(benchmark, params, placement.cpus)
        except NoResultError as error:
            raise WorkError(f"{name} {dict(written)}: {error}") from None
        if shortage := self._resources.memory_shortage(needs.memory_bytes):
            raise UsageError(f"cannot measure {name} {dict(written)}: {shortage}")
        case = Case("", name, benchmark.key(params), setting)
        spare_bytes = self._resources.spare_bytes(needs.memory_bytes)
        return Job(case, benchmark, placement, needs, spare_bytes)


def _run(driver: Driver, job: Job) -> Measurement:
    try:
        return driver.run(job, patience_seconds(job.needs))
    except NoResultError as error:
        raise WorkError(f"{job.benchmark.name} {job.case.params}: {error}") from None
