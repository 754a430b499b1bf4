"""From a request to the cases that this host will run, and those that it cannot."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from sgxbench.definitions import Benchmark, Catalogue, Experiment
from sgxbench.errors import UsageError
from sgxbench.records import Case, Gap, Params
from sgxbench.running import settings
from sgxbench.running.process import Driver, NoResultError
from sgxbench.running.replies import Needs
from sgxbench.running.request import Request
from sgxbench.running.resources import Placement, Resources, place


@dataclass(frozen=True)
class Job:
    """A case that can run, with all that its driver must be told."""

    case: Case
    benchmark: Benchmark
    placement: Placement
    needs: Needs
    spare_bytes: int


@dataclass(frozen=True)
class Batch:
    """The jobs of one driver process: one experiment's grid, in one block and setting."""

    experiment: str
    block: int
    setting: str
    jobs: tuple[Job, ...]

    @property
    def demand(self) -> settings.Demand:
        return settings.Demand(
            max(job.needs.memory_bytes for job in self.jobs),
            max(job.placement.threads for job in self.jobs),
        )

    def estimates(self) -> Iterator[float]:
        """The seconds that each job should take. Neighbours with the same inputs share them."""
        inputs = None
        for job in self.jobs:
            shared = job.needs.inputs and job.needs.inputs == inputs
            yield job.needs.seconds + (0 if shared else job.needs.setup_seconds)
            inputs = job.needs.inputs


@dataclass(frozen=True)
class Plan:
    """The batches in the order in which they run, and the cases that will not."""

    batches: tuple[Batch, ...]
    gaps: tuple[Gap, ...]

    @property
    def seconds(self) -> float:
        return sum(sum(batch.estimates()) for batch in self.batches)

    @property
    def memory_bytes(self) -> int:
        return max((batch.demand.memory_bytes for batch in self.batches), default=0)

    def without(self, done: Collection[tuple[Case, int]], gaps: Sequence[Gap]) -> Plan:
        """What is left after the (case, block) pairs that are done, and the known gaps."""
        closed = {gap.case for gap in gaps}
        batches = []
        for batch in self.batches:
            jobs = [j for j in batch.jobs if j.case not in closed]
            if jobs := [j for j in jobs if (j.case, batch.block) not in done]:
                batches.append(Batch(batch.experiment, batch.block, batch.setting, tuple(jobs)))
        return Plan(tuple(batches), tuple(gap for gap in self.gaps if gap.case not in closed))


def make_plan(
    catalogue: Catalogue, request: Request, resources: Resources, level: str, seed: str
) -> Plan:
    """Plans a run. The same seed gives the same order."""
    experiments = request.select(catalogue)
    for setting in request.settings:
        settings.require(setting, level)
    wanted = request.settings or {setting for each in experiments for setting in each.settings}
    obstacles = {setting: settings.obstacle(setting, level) for setting in wanted}

    batches: list[Batch] = []
    gaps: list[Gap] = []
    with settings.driver_for("plain", level, settings.Demand()) as driver:
        for experiment in experiments:
            jobs: dict[str, list[Job]] = {}
            for benchmark, placement in _placed(catalogue, experiment, request.profile, resources):
                needs = _assess(driver, experiment, benchmark, placement, resources)
                resolved = needs.resolved if isinstance(needs, Needs) else {}
                key = benchmark.key(Params({**placement.params, **resolved}))
                for setting in (each for each in experiment.settings if each in wanted):
                    case = Case(experiment.name, benchmark.name, key, setting)
                    if reason := obstacles[setting]:
                        gaps.append(Gap(case, "skipped", reason))
                    elif isinstance(needs, Needs):
                        spare = resources.spare_bytes(needs.memory_bytes)
                        job = Job(case, benchmark, placement, needs, spare)
                        jobs.setdefault(setting, []).append(job)
                    else:
                        gaps.append(gap_for(case, needs))
            blocks = request.blocks or experiment.blocks[request.profile]
            batches += _blocks(experiment.name, jobs, blocks, seed)
    if not batches and not gaps:
        raise UsageError(
            f"the chosen experiments have no case in the profile {request.profile!r} and "
            "the chosen settings: see `sgxbench list`"
        )
    return Plan(tuple(batches), tuple(gaps))


def gap_for(case: Case, error: NoResultError) -> Gap:
    """The record of a case that gave no result."""
    return Gap(case, "skipped" if error.status == "skipped" else "failed", str(error))


def _placed(
    catalogue: Catalogue, experiment: Experiment, profile: str, resources: Resources
) -> Iterator[tuple[Benchmark, Placement]]:
    seen = set()
    for point in experiment.points[profile]:
        benchmark = catalogue.benchmarks[point.benchmark]
        placement = place(benchmark, point.params, resources)
        if (benchmark.name, placement.params) not in seen:
            seen.add((benchmark.name, placement.params))
            yield benchmark, placement


def _assess(
    driver: Driver,
    experiment: Experiment,
    benchmark: Benchmark,
    placement: Placement,
    resources: Resources,
) -> Needs | NoResultError:
    if reason := placement.node_shortage or placement.cpu_shortage:
        return NoResultError("skipped", reason)
    try:
        needs = driver.needs(benchmark, placement.params, placement.cpus)
    except NoResultError as error:
        if error.status == "invalid":
            raise UsageError(
                f"the experiment {experiment.name!r} has a bad case of {benchmark.name}: {error}"
            ) from None
        return error
    if reason := resources.memory_shortage(needs.memory_bytes):
        return NoResultError("skipped", reason)
    return needs


def _blocks(experiment: str, jobs: dict[str, list[Job]], blocks: int, seed: str) -> Iterator[Batch]:
    shuffler = random.Random(f"{seed} {experiment}")
    cases = {(job.case.benchmark, job.case.params): job for each in jobs.values() for job in each}
    inputs = list(dict.fromkeys(job.needs.inputs for job in cases.values()))
    for block in range(blocks):
        # Cases are compared too, so none may always come first. Those that share inputs stay
        # together, and every setting has the same order.
        places = {
            key: (inputs.index(job.needs.inputs), shuffler.random()) for key, job in cases.items()
        }
        for setting in shuffler.sample(list(jobs), len(jobs)):
            order = sorted(jobs[setting], key=lambda j: places[j.case.benchmark, j.case.params])
            yield Batch(experiment, block, setting, tuple(order))
