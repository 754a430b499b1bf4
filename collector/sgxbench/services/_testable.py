"""Which of a plan's cases can give a verdict on this host."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from sgxbench.analysis.claimed_cases import _NO_VERDICT, NotMeasuredError, find
from sgxbench.analysis.claims import judge
from sgxbench.definitions import Catalogue
from sgxbench.definitions.claims import Claim
from sgxbench.definitions.figures import Selector, alternatives
from sgxbench.records import Case, Gap, Run, RunResults, Samples, Series
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._plan import RunPlan
from sgxbench.running.planning._preparation import Work, modelled_twin


@dataclass(frozen=True)
class Testable:
    cases: Mapping[str, frozenset[Case]]
    """For each claim that can be tested, the cases that its verdict reads."""
    useless: Mapping[Case, str]
    """The cases that only the other claims read, each with the reason for its gap."""


def testable(
    catalogue: Catalogue, run: Run, jobs: Collection[Job], gaps: Iterable[Gap]
) -> Testable:
    """It asks the judge, as though each job had been measured, so the two cannot disagree."""
    cases, gaps = {}, tuple(gaps)
    useless: dict[Case, str] = {}
    for own in {run.source: run, "modelled": modelled_twin(run)}.values():
        kept = [j for j in jobs if (j.benchmark.source == "modelled") == (own.source == "modelled")]
        results = RunResults(own, tuple(each for job in kept for each in _made_up(own, job)), gaps)
        for each in judge(catalogue, [results]):
            read = frozenset(_read_by(each.claim, results, catalogue))
            if each.estimate:
                cases[each.id] = read
            else:
                useless |= dict.fromkeys(read, _NO_VERDICT + each.reason)
    needed = frozenset().union(*cases.values())
    return Testable(cases, {case: why for case, why in useless.items() if case not in needed})


def without_the_useless(catalogue: Catalogue, work: Work) -> Work:
    """For the profile `claims`: one side of a ratio is no use without the other."""
    whole = work.whole or work.plan
    found = testable(catalogue, work.run, jobs_of(whole).values(), whole.gaps)
    needed = frozenset().union(*found.cases.values())
    gaps = [
        Gap(case, "skipped", found.useless.get(case, _NO_VERDICT + "no claim reads it"))
        for case in jobs_of(work.plan)
        if case not in needed
    ]
    plan = work.plan.without((), gaps)
    return replace(work, plan=replace(plan, gaps=(*plan.gaps, *gaps)))


def jobs_of(plan: RunPlan) -> dict[Case, Job]:
    return {job.case: job for batch in plan.batches for job in batch.jobs}


def _made_up(run: Run, job: Job) -> Iterator[Samples]:
    for name, metric in job.benchmark.metrics.items():
        series = Series(run.host, run.source, job.case, name, metric.unit, metric.better)
        yield Samples(series, {0: 1.0})


def _read_by(claim: Claim, results: RunResults, catalogue: Catalogue) -> Iterator[Case]:
    """Where the best of several cases counts, that is all of them."""
    for side in claim.sides():
        for values in itertools.product(*map(alternatives, side.values())):
            # A list of one, since a single size would let a smaller one stand in.
            one: Selector = {
                name: (value,) if isinstance(side[name], tuple) else value
                for name, value in zip(side, values, strict=True)
            }
            with suppress(NotMeasuredError):
                yield find(one, claim, results, catalogue).samples.series.case
