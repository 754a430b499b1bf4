"""Plans one case, outside any experiment."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sgxbench._settings import PLAIN
from sgxbench._telling import say
from sgxbench.definitions import Benchmark
from sgxbench.errors import UsageError, WorkError
from sgxbench.records import Case, Params
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._resources import Resources, place
from sgxbench.running.process import NoResultError
from sgxbench.running.settings import Settings


def job_for(
    benchmark: Benchmark, params: Params, setting: str, settings: Settings, resources: Resources
) -> Job:
    """Raises NoResultError."""
    placement = place(benchmark, params, resources)
    if placement.node_shortage:
        raise NoResultError("skipped", placement.node_shortage)
    with settings._driver_of(PLAIN, benchmark) as driver:
        needs = driver.needs(benchmark, placement.params, placement.cpus)
    key = benchmark.key(Params({**placement.params, **needs.resolved}))
    if shortage := resources.memory_shortage(needs.memory_bytes, placement.memory_node):
        raise NoResultError("skipped", f"{shortage}; choose a smaller size")
    job = settings.job(
        Case("", benchmark.name, key, setting), benchmark, placement, needs, resources
    )
    if not isinstance(job, Job):
        raise NoResultError("skipped", job)
    if placement.cpu_shortage:
        say(f"warning: {placement.cpu_shortage}, so threads will share CPUs and run slower")
    return job


@contextmanager
def insisting(benchmark: Benchmark, params: Params, where: str = "") -> Iterator[None]:
    """A case that was asked for by name must give a result."""
    try:
        yield
    except NoResultError as error:
        if error.status == "invalid":
            raise UsageError(f"{benchmark.name}: {error}") from None
        title = " ".join(filter(None, (benchmark.name, str(benchmark.key(params)), where)))
        if error.status == "skipped":
            raise UsageError(f"cannot measure {title}: {error}") from None
        raise WorkError(f"{title} failed: {error}") from None
