import random
import subprocess
import sys
from datetime import datetime, timezone
from uuid import UUID

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store

CATALOGUE = load_catalogue()
SCALES = {"rows/s": 2e8, "B/s": 1e10, "s": 0.1}


def synthetic_run(day=1, settings=("plain", "ssbd"), reason="this host has 1 NUMA node", **fields):
    """The quick profile's cases with made-up values, in which ssbd halves every rate."""
    noise = random.Random(day)
    fields = {"host": "lab", "environment": {"sgx": "no"}, "profile": "quick"} | fields
    time = datetime(2025, 1, day, tzinfo=timezone.utc)
    run = Run(uuid=str(UUID(int=day)), time=time, source="synthetic", **fields)
    samples, gaps = {}, {}
    for experiment in CATALOGUE.experiments.values():
        for point in experiment.points["quick"]:
            benchmark = CATALOGUE.benchmarks[point.benchmark]
            params = Params({k: 16 if v == "all" else v for k, v in point.params.items()})
            levels = [noise.gauss(1, 0.03) * noise.choice((1, 1.5)) for _ in range(3)]
            for setting in settings:
                case = Case(experiment.name, benchmark.name, benchmark.key(params), setting)
                if params.get("thread_nodes", "0") != "0":
                    gaps[case] = Gap(case, "skipped", reason)
                    continue
                for name, metric in benchmark.metrics.items():
                    factor = 1 if setting != "ssbd" else 2 if metric.unit == "s" else 0.5
                    series = Series(run.host, run.source, case, name, metric.unit, metric.better)
                    values = [SCALES.get(metric.unit, 100) * factor * level for level in levels]
                    samples[series] = Samples(series, dict(enumerate(values)))
    return RunResults(run, tuple(samples.values()), tuple(gaps.values()))


@pytest.fixture
def store_of(tmp_path):
    """Makes a store with one synthetic run for each dict of `synthetic_run`'s arguments."""

    def make(*runs, name="results.db"):
        with Store.open(tmp_path / name, create=True) as store:
            for day, fields in enumerate(runs, start=1):
                store.add(synthetic_run(**{"day": day} | fields))
        return tmp_path / name

    return make


@pytest.fixture
def serve():
    """Starts `sgxbench serve` on a free loopback port, and gives its URL."""
    servers = []

    def start(db):
        command = [sys.executable, "-m", "sgxbench", "serve", "--port", "0", "--db", db]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        server.terminate()
        server.communicate(timeout=10)
