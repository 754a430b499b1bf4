"""From a request to the cases that this host will run, and those that it cannot."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from sgxbench._settings import PLAIN, all_settings
from sgxbench._telling import say
from sgxbench.definitions import SETTINGS, Benchmark, Catalogue, Experiment, Point
from sgxbench.errors import UsageError
from sgxbench.quantities import counted, format_duration, format_size
from sgxbench.records import Case, Gap, Params
from sgxbench.running.data_sets.cache import DataSet
from sgxbench.running.drivers import Target, installed_sdk
from sgxbench.running.planning._job import Job, share_enclaves
from sgxbench.running.planning._request import Request, unpack
from sgxbench.running.planning._resources import Placement, Resources, place
from sgxbench.running.process import Driver, NoResultError
from sgxbench.running.replies import Needs
from sgxbench.running.settings import Settings


@dataclass(frozen=True)
class Batch:
    """The jobs of one driver process: one experiment's grid, in one block and setting."""

    experiment: str
    block: int
    setting: str
    jobs: tuple[Job, ...]

    def estimates(self) -> Iterator[float]:
        """The seconds that each job should take. Neighbours with the same inputs share them."""
        previous = None
        for job in self.jobs:
            yield job.needs.seconds + (0 if job.follows(previous) else job.setup_seconds)
            previous = job


@dataclass(frozen=True)
class RunPlan:
    """The batches in the order in which they run, and the cases that will not."""

    batches: tuple[Batch, ...]
    gaps: tuple[Gap, ...]
    modelled: frozenset[str] = frozenset()
    """Those of its experiments whose results are modelled."""
    _at_papers_sizes: tuple[Job, ...] = ()
    """For an evaluation, whose batches are those of `quick`: the jobs of `claims`."""

    @property
    def seconds(self) -> float:
        making = sum(data_set.seconds for data_set in self.missing_data)
        return making + sum(sum(batch.estimates()) for batch in self.batches)

    @property
    def missing_data(self) -> tuple[DataSet, ...]:
        """The data sets that have to be made first."""
        used = {d.name: d for batch in self.batches for job in batch.jobs if (d := job.data_set)}
        return tuple(data_set for data_set in used.values() if not data_set.cached)

    @property
    def memory_bytes(self) -> int:
        return max((job.memory_bytes for batch in self.batches for job in batch.jobs), default=0)

    @property
    def case_seconds(self) -> dict[Case, float]:
        """Each case that will run, with its estimate over all blocks."""
        seconds: dict[Case, float] = defaultdict(float)
        for batch in self.batches:
            for job, estimate in zip(batch.jobs, batch.estimates(), strict=True):
                seconds[job.case] += estimate
        return seconds

    @property
    def totals(self) -> str:
        cases = counted(len(self.case_seconds), "case")
        disk = sum(data_set.disk_bytes for data_set in self.missing_data)
        return (
            f"{cases} to run: about {format_duration(self.seconds)}, "
            f"with a peak of {format_size(self.memory_bytes)} of memory"
        ) + (f", and up to {format_size(disk)} of disk for new data" if disk else "")

    def without(self, done: Collection[tuple[Case, int]], gaps: Sequence[Gap]) -> RunPlan:
        """What is left after the (case, block) pairs that are done, and the known gaps."""
        closed = {gap.case for gap in gaps}
        batches = []
        for batch in self.batches:
            jobs = [j for j in batch.jobs if j.case not in closed]
            if jobs := [j for j in jobs if (j.case, batch.block) not in done]:
                batches.append(Batch(batch.experiment, batch.block, batch.setting, tuple(jobs)))
        left = tuple(gap for gap in self.gaps if gap.case not in closed)
        return RunPlan(tuple(batches), left, self.modelled)


def make_plan(
    catalogue: Catalogue, request: Request, resources: Resources, target: Target, seed: str
) -> RunPlan:
    """Plans a run. The same seed gives the same order."""
    experiments = request.select(catalogue)
    host = Settings(target)
    for setting in request.settings:
        host._require_for(setting, request._benchmarks(catalogue))
    grids = (request.model_copy(update={"profile": profile}) for profile in request._grids)
    (batches, gaps), *others = (_grid(catalogue, each, resources, host, seed) for each in grids)
    more = {job.case: job for own, _ in others for batch in own for job in batch.jobs}
    gaps = list({gap.case: gap for gap in (*gaps, *(g for _, own in others for g in own))}.values())
    cases = {*more, *(job.case for batch in batches for job in batch.jobs), *(g.case for g in gaps)}
    if not cases:
        raise UsageError(
            f"the chosen experiments have no case in the profile {request.profile!r} and "
            "the chosen settings: see `sgxbench list`"
        )
    for setting in sorted({*request.settings} - {case.setting for case in cases}):
        say(f"warning: the profile {request.profile!r} has none of the chosen cases in {setting}")
    planned = {case.experiment for case in cases}
    modelled = (e.name for e in experiments if e.name in planned and e.source == "modelled")
    return RunPlan(tuple(batches), tuple(gaps), frozenset(modelled), tuple(more.values()))


def _grid(
    catalogue: Catalogue, request: Request, resources: Resources, host: Settings, seed: str
) -> tuple[list[Batch], list[Gap]]:
    batches: list[Batch] = []
    gaps: list[Gap] = []
    with ExitStack() as stack:
        assessors: dict[object, Driver] = {}
        for experiment in request.select(catalogue):
            wanted = _wanted(experiment, request)
            jobs: dict[str, list[Job]] = {}
            for point, benchmark, placement in _placed(catalogue, experiment, request, resources):
                if (kind := (benchmark.script, benchmark.command is None)) not in assessors:
                    assessors[kind] = stack.enter_context(host._driver_of(PLAIN, benchmark))
                needs = _assess(assessors[kind], experiment, benchmark, placement, resources)
                resolved = needs.resolved if isinstance(needs, Needs) else {}
                key = benchmark.key(Params({**placement.params, **resolved}))
                for setting in (each for each in wanted if each in point.only_in):
                    case = Case(experiment.name, benchmark.name, key, setting)
                    if reason := host._obstacle_to(benchmark, setting):
                        gaps.append(Gap(case, "skipped", reason))
                    elif not isinstance(needs, Needs):
                        gaps.append(gap_for(case, needs))
                    elif isinstance(
                        job := host.job(case, benchmark, placement, needs, resources), Job
                    ):
                        jobs.setdefault(setting, []).append(job)
                    else:
                        gaps.append(Gap(case, "skipped", job))
            blocks = request.blocks or experiment.blocks[request.profile]
            shuffler = random.Random(f"{seed} {experiment.name}")
            for block in range(blocks):
                batches += block_of(experiment.name, jobs, block, shuffler)
    if request.cases:
        return _chosen(unpack(request.cases), batches, gaps, catalogue, request)
    return batches, gaps


def gap_for(case: Case, error: NoResultError) -> Gap:
    """The record of a case that gave no result."""
    return Gap(case, "skipped" if error.status == "skipped" else "failed", str(error))


def _chosen(
    cases: list[Case], batches: list[Batch], gaps: list[Gap], catalogue: Catalogue, request: Request
) -> tuple[list[Batch], list[Gap]]:
    """Cut from the whole grid's plan, so that a case keeps the enclave that it would share."""
    planned = {job.case for batch in batches for job in batch.jobs} | {gap.case for gap in gaps}
    selected = {experiment.name: experiment for experiment in request.select(catalogue)}

    def why_missing(case: Case) -> str:
        if case.experiment not in catalogue.experiments:
            return f"no suite defines the experiment {case.experiment!r}"
        if case.experiment not in selected:
            return "its experiment is not among those that were named"
        if case.setting not in _wanted(selected[case.experiment], request):
            return f"this run does not have its experiment in the setting {case.setting!r}"
        return f"the profile {request.profile!r} has no such benchmark and parameters on this host"

    chosen = set(cases)
    cut = (replace(b, jobs=tuple(job for job in b.jobs if job.case in chosen)) for b in batches)
    missing = [Gap(case, "skipped", why_missing(case)) for case in cases if case not in planned]
    return [b for b in cut if b.jobs], [gap for gap in gaps if gap.case in chosen] + missing


def _wanted(experiment: Experiment, request: Request) -> tuple[str, ...]:
    if request.settings:
        return tuple(setting for setting in SETTINGS if setting in request.settings)
    settings = [s for s in experiment.settings if s not in experiment.left_out[request.profile]]
    # Simulation shows that the enclave works, which is what the smoke profile is for.
    if request.profile == "smoke" and installed_sdk():
        settings += [each.name for each in all_settings() if each.simulates in settings]
    return tuple(dict.fromkeys(settings))


def _placed(
    catalogue: Catalogue, experiment: Experiment, request: Request, resources: Resources
) -> Iterator[tuple[Point, Benchmark, Placement]]:
    """Points that are one case on this host come once, with the settings of them all."""
    placed: dict[tuple[str, Params], tuple[Point, Benchmark, Placement]] = {}
    for point in experiment.points[request.profile]:
        if request.profile == "claims" and request.settings:
            point = _with_simulations(point, experiment)
        benchmark = catalogue.benchmarks[point.benchmark]
        benchmark = benchmark._counted() if request.counters else benchmark
        placement = place(benchmark, point.params, resources)
        if (key := (benchmark.name, placement.params)) in placed:
            point = replace(point, only_in=(*placed[key][0].only_in, *point.only_in))
        placed[key] = point, benchmark, placement
    return iter(placed.values())


def _with_simulations(point: Point, experiment: Experiment) -> Point:
    """No claim reads a simulation, but one may be asked for, to try the claim's own case."""
    same = (p for p in experiment.points["paper"] if replace(p, only_in=point.only_in) == point)
    able = {setting for each in same for setting in each.only_in}
    more = (s.name for s in all_settings() if s.simulates in point.only_in and s.name in able)
    return replace(point, only_in=(*point.only_in, *more))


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
    if reason := resources.memory_shortage(needs.memory_bytes, placement.memory_node):
        return NoResultError("skipped", reason)
    return needs


def block_of(
    experiment: str, jobs: dict[str, list[Job]], block: int, shuffler: random.Random
) -> Iterator[Batch]:
    """One block of the jobs, which are given by setting."""
    cases = {(job.case.benchmark, job.case.params): job for each in jobs.values() for job in each}
    inputs = list(dict.fromkeys(job.needs.inputs for job in cases.values()))
    # Cases are compared too, so none may always come first. Those that share inputs stay
    # together, and every setting has the same order.
    places = {
        key: (inputs.index(job.needs.inputs), shuffler.random()) for key, job in cases.items()
    }
    for setting in shuffler.sample(list(jobs), len(jobs)):
        order = sorted(jobs[setting], key=lambda j: places[j.case.benchmark, j.case.params])
        yield Batch(experiment, block, setting, share_enclaves(order))
