"""Measures one case, with no experiment and no store."""

from __future__ import annotations

from dataclasses import dataclass

from sgxbench.definitions import Benchmark
from sgxbench.errors import UsageError, WorkError
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.records import Params
from sgxbench.running import drivers, settings
from sgxbench.running.lock import host_lock
from sgxbench.running.process import NoResultError, patience_seconds
from sgxbench.running.progress import say
from sgxbench.running.replies import Measurement
from sgxbench.running.resources import bound, place


@dataclass(frozen=True)
class Repetitions:
    """What one process measured, and the parameters as a series' key would hold them."""

    params: Params
    measurements: tuple[Measurement, ...]


def measure_case(
    benchmark: Benchmark,
    params: Params,
    setting: str,
    repeat: int,
    level: str | None,
    timeout_seconds: float | None,
) -> Repetitions:
    """Runs the case `repeat` times in one process."""
    level = drivers.choose_level(drivers.describe(), level)
    settings.require(setting, level)
    resources = bound(read_topology(), read_limits())
    placement = place(benchmark, params, resources)
    params, cpus = placement.params, placement.cpus
    try:
        if placement.node_shortage:
            raise NoResultError("skipped", placement.node_shortage)
        with settings.driver_for("plain", level, settings.Demand()) as driver:
            needs = driver.needs(benchmark, params, cpus)
        params_seen = benchmark.key(Params({**params, **needs.resolved}))
        if shortage := resources.memory_shortage(needs.memory_bytes):
            raise NoResultError("skipped", f"{shortage}; choose a smaller size")
        if placement.cpu_shortage:
            say(f"warning: {placement.cpu_shortage}, so threads will share CPUs and run slower")
        timeout = timeout_seconds or patience_seconds(needs)
        demand = settings.Demand(needs.memory_bytes, placement.threads)
        with host_lock(say), settings.driver_for(setting, level, demand) as driver:
            spare = resources.spare_bytes(needs.memory_bytes)
            results = tuple(
                driver.run(benchmark, params, cpus, timeout, spare) for _ in range(repeat)
            )
    except NoResultError as error:
        if error.status == "invalid":
            raise UsageError(f"{benchmark.name}: {error}") from None
        case = f"{benchmark.name} {benchmark.key(params)}"
        if error.status == "skipped":
            raise UsageError(f"cannot measure {case}: {error}") from None
        raise WorkError(f"{case} failed: {error}") from None
    return Repetitions(params_seen, results)
