"""Carries out a plan, and stores each case as it ends."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from sgxbench._telling import gap_lines, say
from sgxbench.errors import UsageError, WorkError
from sgxbench.host import _scratch as scratch
from sgxbench.records import (
    Attestation,
    Case,
    Evidence,
    Gap,
    Run,
    RunResults,
    Samples,
    Series,
    _same_fact,
    _Steering,
)
from sgxbench.running import drivers
from sgxbench.running._commands.programs import require_same_program
from sgxbench.running.drivers import Target, _without_each_suite
from sgxbench.running.measuring._attesting import attest
from sgxbench.running.measuring._progress import Progress
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._plan import Batch, gap_for
from sgxbench.running.planning._preparation import Work, modelled_twin, with_twin
from sgxbench.running.process import NoResultError, _patience_with
from sgxbench.running.replies import Measurement
from sgxbench.running.settings import Settings
from sgxbench.store import Store


class Schedule(Protocol):
    """Chooses each block when the last is stored, in place of a plan's."""

    def batches(self) -> Iterator[Batch]: ...

    def seconds_left(self) -> float:
        """A case that is still running after these is stopped, and has not failed."""

    def left_out(self) -> tuple[Gap, ...]: ...


def carry_out(work: Work, store: Store, schedule: Schedule | None = None) -> RunResults:
    """Runs what is left, and returns all that the store then holds of the run."""
    run = work.run
    _keep(store, work, run, work.plan.gaps)
    try:
        if old := work.replaces:
            old = replace(old, status="interrupted")._steered(_Steering(replaced_by=run.uuid))
            twins = [replace(each.run, status=old.status) for each in with_twin(store, old)[1:]]
            store.add_all(RunResults(each, ()) for each in (*twins, old))
        if schedule:
            ran = _run_batches(work, store, schedule.batches(), None, schedule.seconds_left)
            _keep(store, work, run, schedule.left_out())
        else:
            with Progress(work.plan) as progress:
                ran = _run_batches(work, store, work.plan.batches, progress, lambda: math.inf)
        stored, whole = with_twin(store, run), work.whole or work.plan
        jobs = (*whole._at_papers_sizes, *(job for b in whole.batches for job in b.jobs), *ran)
        attestation, warning = attest(store._as_measured(run.uuid), jobs)
    except BaseException:
        # On a full disk this fails too. The run then stays `running`, and resumes all the same.
        with suppress(WorkError):
            _keep(store, work, replace(run, status="interrupted"))
        raise
    if warning:
        say(f"warning: {warning}")
        run = replace(run, warnings=(*run.warnings, warning))
    failed = any(gap.kind == "failed" for each in stored for gap in each.gaps)
    run = replace(run, status="failed" if failed else "complete")
    _keep(store, work, run, attestation=attestation)
    return store.results(run.uuid)


def _keep(
    store: Store,
    work: Work,
    run: Run,
    gaps: tuple[Gap, ...] = (),
    attestation: Attestation | None = None,
) -> None:
    """Stores the state of the run and of its modelled twin, with each gap in its own."""
    modelled = tuple(gap for gap in gaps if gap.case.experiment in work.plan.modelled)
    measured = tuple(gap for gap in gaps if gap.case.experiment not in work.plan.modelled)
    # The twin comes first, so that the measured run is the host's newest.
    twin = [RunResults(modelled_twin(run), (), modelled)] if work.plan.modelled else []
    store.add_all([*twin, RunResults(run, (), measured, attestation=attestation)])


def _run_batches(
    work: Work,
    store: Store,
    batches: Iterable[Batch],
    progress: Progress | None,
    seconds_left: Callable[[], float],
) -> list[Job]:
    """Returns the jobs that gave a result, in order."""
    run = work.run
    settings = Settings(Target.of(run.environment))
    scratch.choose(work.request.temporary_folder)
    closed: set[Case] = set()
    told: set[str] = set()
    ran: list[Job] = []
    for batch in batches:
        _require_same_build(run)
        if gaps := _prepare_data([j for j in batch.jobs if j.case not in closed], progress):
            closed.update(gap.case for gap in gaps)
            _keep(store, work, run, gaps)
            say("\n".join(gap_lines(gaps)))
        if progress:
            progress.begin(batch)
        with settings._driver_of(batch.setting, batch.jobs[0].benchmark) as driver:
            for job, estimate in zip(batch.jobs, batch.estimates(), strict=True):
                if (left := seconds_left()) <= 0:
                    return ran
                if is_open := job.case not in closed:
                    timeout = work.request.timeout_seconds or _patience_with(job)
                    try:
                        result = driver.run(job, min(timeout, left))
                        require_same_program(job.benchmark, run.environment)
                        _add(store, job, records_of(run, job, batch.block, result))
                    except NoResultError as error:
                        if error.status != "wrong" and left < timeout and seconds_left() <= 0:
                            return ran
                        gaps = (gap_for(job.case, error),)
                        closed.add(job.case)
                        _keep(store, work, run, gaps)
                        if gaps[0].kind == "failed" or gaps[0].reason not in told:
                            say(*gap_lines(gaps))
                        told.add(gaps[0].reason)
                    else:
                        ran.append(job)
                        tell_of_counters(result, told)
                if progress:
                    progress.advance(estimate, ran=is_open)
    return ran


def _add(store: Store, job: Job, records: RunResults) -> None:
    """A user who corrects a metric's unit must not lose the night's other cases."""
    try:
        store.add(records)
    except UsageError as error:
        if not job.benchmark.outside:
            raise
        raise NoResultError("failed", f"{error}: give the corrected metric a new name") from None


def _prepare_data(jobs: list[Job], progress: Progress | None) -> tuple[Gap, ...]:
    """Makes the jobs' data sets before any of them runs. Returns the cases left without one."""
    failures: dict[str, str] = {}
    gaps = []
    for job in jobs:
        if (data_set := job.data_set) is None or data_set.cached:
            continue
        if data_set.name not in failures:
            try:
                data_set.prepare(say)
                if progress:
                    progress.prepared(data_set.seconds)
                continue
            except WorkError as error:
                failures[data_set.name] = str(error)
        gaps.append(Gap(job.case, "failed", failures[data_set.name]))
    return tuple(gaps)


def _require_same_build(run: Run) -> None:
    facts = drivers.build_facts(drivers.describe(), Target.of(run.environment))
    stated = _without_each_suite(facts).items()
    if not all(_same_fact(name, run.environment.get(name), value) for name, value in stated):
        raise WorkError(
            "the driver was rebuilt during the run, so its numbers would be mislabelled. "
            "What was measured is stored: start a new run"
        )


def tell_of_counters(result: Measurement, told: set[str]) -> None:
    """Says once why counters that were asked for are missing."""
    if (proof := result.proofs.get("counters", "counted")) not in {"counted", *told}:
        say(f"counters {proof}")
        told.add(proof)


def records_of(run: Run, job: Job, block: int, result: Measurement) -> RunResults:
    if job.benchmark.source == "modelled":
        run = modelled_twin(run)
    samples = []
    for name, value in result.metrics.items():
        metric = job.benchmark.metrics[name]
        series = Series(run.host, run.source, job.case, name, metric.unit, metric.better)
        samples.append(Samples(series, {block: value}))
    return RunResults(run, tuple(samples), (), (Evidence(job.case, result.answer, result.proofs),))
