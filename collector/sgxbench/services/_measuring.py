"""Measures one case, with no experiment and no store."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sgxbench._telling import say
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.definitions import Benchmark, load_catalogue
from sgxbench.definitions.config import Config
from sgxbench.errors import _known
from sgxbench.host._lock import host_lock
from sgxbench.host.environment import _REHEARSAL_WARNING, _is_rehearsal
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.records import Case, Params, Value
from sgxbench.running.drivers import Target, choose_level, describe
from sgxbench.running.measuring._runner import tell_of_counters
from sgxbench.running.planning._resources import bound, place
from sgxbench.running.planning._single import insisting, job_for
from sgxbench.running.process import _patience_with
from sgxbench.running.replies import Measurement
from sgxbench.running.settings import Settings


@dataclass(frozen=True)
class Repetitions:
    """What one process measured, and the parameters as a series' key would hold them."""

    params: Params
    measurements: tuple[Measurement, ...]


def measure_named(
    name: str,
    written: Mapping[str, Value],
    setting: str,
    counters: bool = False,
    config: Config | None = None,
    **how: Any,
) -> dict[str, Any]:
    """The document of `measure --json`. `how` is the rest of `measure_case`'s arguments."""
    catalogue = load_catalogue(config=config)
    benchmark = catalogue.benchmarks[_known("benchmark", name, catalogue.benchmarks)]
    benchmark = benchmark._counted() if counters else benchmark
    done = measure_case(benchmark, benchmark.resolve(written), setting, **how)
    case, last = Case("", name, done.params, setting), done.measurements[-1]
    if rehearsed := benchmark.source == "measured" and _is_rehearsal():
        say(f"warning: {_REHEARSAL_WARNING}")
    metrics = {
        key: {
            "unit": benchmark.metrics[key].unit,
            "samples": [each.metrics[key] for each in done.measurements if key in each.metrics],
        }
        for key in last.metrics
    }
    return {
        "benchmark": name,
        "setting": setting,
        "params": dict(done.params),
        **metrics[benchmark.headline],
        "answer": last.answer,
        "metrics": metrics,
        "proofs": last.proofs,
        "source": "synthetic" if rehearsed else benchmark.source,
        "simulated": case.runs_in.simulated,
        "note": " ".join(vocabulary_of(catalogue).notes([case])) or None,
    }


def measure_case(
    benchmark: Benchmark,
    params: Params,
    setting: str,
    repeat: int,
    level: str | None,
    debug_enclave: bool,
    timeout_seconds: float | None,
) -> Repetitions:
    """Runs the case `repeat` times in one process."""
    settings = Settings(Target(choose_level(describe(), level), debug_enclave))
    settings._require_for(setting, [benchmark])
    resources = bound(read_topology(), read_limits())
    with insisting(benchmark, place(benchmark, params, resources).params):
        job = job_for(benchmark, params, setting, settings, resources)
        timeout = timeout_seconds or _patience_with(job)
        with host_lock(say), settings._driver_of(setting, benchmark) as driver:
            if data_set := job.data_set:
                data_set.prepare(say)
            results = tuple(driver.run(job, timeout) for _ in range(repeat))
    tell_of_counters(results[-1], set())
    return Repetitions(job.case.params, results)
