"""Decides which run to work on, a new one or an unfinished one, and what is left of it."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from importlib import metadata
from typing import Literal

from pydantic import TypeAdapter

from sgxbench._telling import say
from sgxbench.definitions import Benchmark, Catalogue, Experiment
from sgxbench.definitions._carried import to_carry
from sgxbench.errors import UsageError, WorkError
from sgxbench.host.environment import (
    _REHEARSAL_WARNING,
    _image_details,
    _is_rehearsal,
    read_environment,
)
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.host.warnings import warnings_for
from sgxbench.records import Case, Run, RunResults, Source, _in_todays_terms, _same_fact, _Steering
from sgxbench.running import drivers
from sgxbench.running._commands.programs import program_facts
from sgxbench.running.drivers import Target, _without_each_suite
from sgxbench.running.planning._plan import RunPlan, make_plan
from sgxbench.running.planning._request import Request
from sgxbench.running.planning._resources import Resources, bound
from sgxbench.store import Store

Mode = Literal["start", "resume", "resume-or-start"]
_RESOURCES = TypeAdapter(Resources)
# Learning it changes nothing on the host, and a new BIOS shows in the fact `bios`.
_LEARNED_LATER = {"bios_microcode"}


@dataclass(frozen=True)
class Work:
    """A run, and what is left to do in it."""

    run: Run
    request: Request
    plan: RunPlan
    replaces: Run | None = None
    """An unfinished run that could not be continued, and that this one repeats."""
    whole: RunPlan | None = None
    """A resumed run's plan, with what is done too."""


def prepare(
    catalogue: Catalogue, store: Store | None, host: str, request: Request, mode: Mode
) -> Work | None:
    """None means that there is nothing left to resume. It writes nothing to the store."""
    runs, present = (store.runs(), store._host_named(host)) if store else ([], host)
    ours = [run for run in runs if run.host == present and run.steering.request is not None]
    if mode != "start" and store and (run := _unfinished(ours, request, mode)):
        work = _resume(catalogue, store, run, request.timeout_seconds)
    elif mode == "resume" and (ours or not request.model_fields_set):
        return None
    else:
        if mode == "resume":
            say(f"{host!r} has no run to resume: starting one")
        work = _start(catalogue, host, request)
    return work if work.whole else replace(work, run=with_clock_checked(work.run, ours, present))


def with_clock_checked(new: Run, stored: Iterable[Run], host: str) -> Run:
    """With a warning if one of its host's own runs is dated later. `host` is the present name."""
    assert new.time
    ours = (run for run in stored if run.host == host and run.steering.request is not None)
    if (latest := max((run.time for run in ours if run.time), default=new.time)) <= new.time:
        return new
    warning = (
        f"the clock is behind this host's run of {latest.isoformat(timespec='seconds')}, so this "
        "run counts as the older, and a change between them would read backwards: set the clock"
    )
    return replace(new, warnings=(*new.warnings, warning))


def modelled_twin(run: Run) -> Run:
    """A run has one source, so this takes the modelled results. Only the code can move them."""
    if run.source == "modelled":
        return run
    return replace(
        run,
        uuid=str(uuid.uuid5(uuid.UUID(run.uuid), "modelled")),
        source="modelled",
        environment={n: v for n, v in run.environment.items() if n.startswith("suite_code")},
        warnings=(),
        details={"beside": run.uuid},
    )._steered(_Steering(sgxbench=run.steering.sgxbench))


def with_twin(store: Store, run: Run) -> list[RunResults]:
    """What is stored of a run, and then of its modelled twin, if it has one."""
    twin = modelled_twin(run).uuid
    has_twin = twin != run.uuid and bool(store._runs_among([twin]))
    return [store.results(each) for each in (run.uuid, twin)[: 1 + has_twin]]


def _unfinished(ours: list[Run], request: Request, mode: Mode) -> Run | None:
    unfinished = [
        run
        for run in reversed(ours)
        if run.status in ("running", "interrupted") and not run.steering.replaced_by
    ]
    # To start afresh is the safe choice, so there the defaults must agree as well.
    wanted = request if mode == "resume" else Request(**request.model_dump())
    for run in unfinished:
        if not wanted.conflicts_with(_request_of(run)):
            return run
    if mode == "resume" and unfinished:
        names = ", ".join(request.conflicts_with(_request_of(unfinished[0])))
        raise UsageError(
            f"the unfinished run {unfinished[0].uuid} began with other options ({names}): "
            "give --resume alone to continue it, or leave it out to start a new run"
        )
    return None


def _request_of(run: Run) -> Request:
    return Request.model_validate(run.steering.request)


def new_run(host: str, request: Request, benchmarks: Sequence[Benchmark]) -> Run:
    """Of this host as it now is."""
    environment = _environment(request, benchmarks)
    run = Run(
        uuid=str(uuid.uuid4()),
        host=host,
        time=datetime.now(timezone.utc),
        source=source_of(benchmarks),
        environment=environment,
        status="running",
        tag=request.tag,
        warnings=(*[_REHEARSAL_WARNING] * _is_rehearsal(), *warnings_for(environment)),
        details=_image_details(),
    )
    return run._steered(_Steering(sgxbench=metadata.version("sgxbench")))


def carrying(run: Run, catalogue: Catalogue, used: Collection[str]) -> Run:
    """With the definitions of the outside suites that these experiments and benchmarks need."""
    details, warnings = to_carry(catalogue, used)
    return replace(run, details={**run.details, **details}, warnings=(*run.warnings, *warnings))


def source_of(measured: Iterable[Benchmark | Experiment]) -> Source:
    if {each.source for each in measured} == {"modelled"}:
        return "modelled"
    return "synthetic" if _is_rehearsal() else "measured"


def _start(catalogue: Catalogue, host: str, request: Request) -> Work:
    experiments, benchmarks = request.select(catalogue), request._benchmarks(catalogue)
    used = [each.name for each in experiments] + [each.name for each in benchmarks]
    run = carrying(new_run(host, request, benchmarks), catalogue, used)
    run = replace(run, profile=request.profile, source=source_of(experiments))
    resources = resources_for(request)
    steering = _Steering(
        request=request.model_dump(mode="json", exclude_unset=True),
        resources=_RESOURCES.dump_python(resources, mode="json"),
        definitions=_digest(catalogue, request),
    )
    plan = make_plan(catalogue, request, resources, Target.of(run.environment), seed=run.uuid)
    return Work(run._steered(steering), request, plan)


def _resume(catalogue: Catalogue, store: Store, run: Run, timeout_seconds: float | None) -> Work:
    request = _request_of(run)
    if timeout_seconds:
        request = request.model_copy(update={"timeout_seconds": timeout_seconds})
    # The run keeps the bounds that it began with, so that `all` and its skips stay as they were.
    then = _RESOURCES.validate_python(run.steering.resources)
    now = resources_for(request)
    changes = _differences(run.environment, _environment(request, request._benchmarks(catalogue)))
    if run.source != source_of(request.select(catalogue)):
        changes.append("whether the host is a rehearsal")
    if run.steering.definitions != _digest(catalogue, request):
        changes.append("the experiments in suite.toml")
    if not set(then.cpus) <= set(now.cpus) or then.max_threads > now.max_threads:
        changes.append("the usable CPUs")
    if changes:
        say(f"starting a new run, since this changed after run {run.uuid}: {'; '.join(changes)}")
        return replace(_start(catalogue, run.host, request), replaces=run)

    stored = with_twin(store, run)
    done = {(s.series.case, block) for each in stored for s in each.samples for block in s.values}
    whole = make_plan(catalogue, request, then, Target.of(run.environment), seed=run.uuid)
    plan = whole.without(done, [gap for each in stored for gap in each.gaps])
    jobs = (job for batch in plan.batches for job in batch.jobs)
    for job in sorted(jobs, key=lambda job: -job.memory_bytes):
        if reason := now.memory_shortage(job.memory_bytes, job.placement.memory_node):
            raise WorkError(
                f"cannot resume run {run.uuid}: {reason}. Free some memory, and try again"
            )
    say(f"resuming run {run.uuid}")
    # An evaluation goes on with a new block.
    split = () if request._is_timed else _split_blocks(done, plan)
    warnings = dict.fromkeys((*run.warnings, *split))
    run = replace(run, status="running", warnings=tuple(warnings))
    return Work(run, request, plan, whole=whole)


def _split_blocks(done: set[tuple[Case, int]], left: RunPlan) -> Iterator[str]:
    begun = {(case.experiment, block) for case, block in done}
    timed = {(b.experiment, b.block) for b in left.batches if b.experiment not in left.modelled}
    for experiment, block in sorted(begun & timed):
        yield (
            f"block {block + 1} of {experiment} was interrupted and resumed, so its ratios "
            "include any drift over the pause: measure again before quoting them"
        )


def _environment(request: Request, benchmarks: Iterable[Benchmark]) -> dict[str, str]:
    description = drivers.describe()
    level = drivers.choose_level(description, request.level)
    read = read_environment() | drivers.build_facts(
        description, Target(level, request.debug_enclave)
    )
    if taken := sorted(request.facts.keys() & {*read, *drivers._SDK_FACTS}):
        raise UsageError(f"the fact {taken[0]!r} is read from the host: give yours another name")
    return read | program_facts(benchmarks) | request.facts


def resources_for(request: Request) -> Resources:
    return bound(read_topology(), read_limits(), request.cpus, request.memory_bytes)


def _differences(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    before, after = (_without_each_suite(_in_todays_terms(facts)) for facts in (before, after))
    if "os" not in before:
        after.pop("os", None)
    return [
        f"{fact}, from {before.get(fact)!r} to {after.get(fact)!r}"
        for fact in sorted({*before, *after} - _LEARNED_LATER)
        if not _same_fact(fact, before.get(fact), after.get(fact))
    ]


def _digest(catalogue: Catalogue, request: Request) -> str:
    grids = [
        (each.name, each.settings, each.points[profile], each.blocks[profile])
        for each in request.select(catalogue)
        for profile in request._grids
    ]
    return hashlib.sha256(repr(grids).encode()).hexdigest()[:16]
