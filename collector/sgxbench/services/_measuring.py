"""Measures one case, with no experiment and no store."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sgxbench._settings import PLAIN
from sgxbench._telling import say
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.definitions import Benchmark, load_catalogue
from sgxbench.errors import UsageError, WorkError, _known
from sgxbench.host._lock import host_lock
from sgxbench.host.environment import _REHEARSAL_WARNING, _is_rehearsal
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.records import Case, Params, Value
from sgxbench.running.drivers import Target, choose_level, describe
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._resources import bound, place
from sgxbench.running.process import NoResultError, patience_seconds
from sgxbench.running.replies import Measurement
from sgxbench.running.settings import Settings


@dataclass(frozen=True)
class Repetitions:
    """What one process measured, and the parameters as a series' key would hold them."""

    params: Params
    measurements: tuple[Measurement, ...]


def measure_named(
    name: str, written: Mapping[str, Value], setting: str, **how: Any
) -> dict[str, Any]:
    """The document of `measure --json`. `how` is the rest of `measure_case`'s arguments."""
    catalogue = load_catalogue()
    benchmark = catalogue.benchmarks[_known("benchmark", name, catalogue.benchmarks)]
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
    settings.require(setting)
    resources = bound(read_topology(), read_limits())
    placement = place(benchmark, params, resources)
    params, cpus = placement.params, placement.cpus
    try:
        if placement.node_shortage:
            raise NoResultError("skipped", placement.node_shortage)
        with settings.driver(PLAIN, benchmark.script) as driver:
            needs = driver.needs(benchmark, params, cpus)
        case = Case(
            "", benchmark.name, benchmark.key(Params({**params, **needs.resolved})), setting
        )
        if shortage := resources.memory_shortage(needs.memory_bytes, placement.memory_node):
            raise NoResultError("skipped", f"{shortage}; choose a smaller size")
        if not isinstance(job := settings.job(case, benchmark, placement, needs, resources), Job):
            raise NoResultError("skipped", job)
        if placement.cpu_shortage:
            say(f"warning: {placement.cpu_shortage}, so threads will share CPUs and run slower")
        timeout = timeout_seconds or patience_seconds(needs)
        with host_lock(say), settings.driver(setting, benchmark.script) as driver:
            if data_set := job.data_set:
                data_set.prepare(say)
            results = tuple(driver.run(job, timeout) for _ in range(repeat))
    except NoResultError as error:
        if error.status == "invalid":
            raise UsageError(f"{benchmark.name}: {error}") from None
        title = f"{benchmark.name} {benchmark.key(params)}"
        if error.status == "skipped":
            raise UsageError(f"cannot measure {title}: {error}") from None
        raise WorkError(f"{title} failed: {error}") from None
    return Repetitions(case.params, results)
