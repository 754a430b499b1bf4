"""Measures a few cases against each other, in shuffled blocks."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence

from sgxbench._telling import say
from sgxbench.running._commands.programs import require_same_program
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._single import insisting
from sgxbench.running.process import _patience_with
from sgxbench.running.replies import Measurement
from sgxbench.running.settings import Settings


def measure_block(
    jobs: Sequence[Job], settings: Settings, timeout_seconds: float | None, facts: Mapping[str, str]
) -> list[Measurement]:
    """Each job once, in a fresh process. The results are in the order of the jobs."""
    results = {}
    for place in random.sample(range(len(jobs)), len(jobs)):
        job = jobs[place]
        if data_set := job.data_set:
            data_set.prepare(say)
        with (
            insisting(job.benchmark, job.placement.params, f"in {job.case.setting}"),
            settings._driver_of(job.case.setting, job.benchmark) as driver,
        ):
            results[place] = driver.run(job, timeout_seconds or _patience_with(job))
            require_same_program(job.benchmark, facts)
    return [results[place] for place in range(len(jobs))]
