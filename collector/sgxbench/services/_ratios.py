"""Measures one benchmark across settings and parameters, and gives the ratios."""

from __future__ import annotations

import itertools
import math
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sgxbench._telling import say
from sgxbench.analysis.statistics import Estimate, paired_ratio
from sgxbench.analysis.vocabulary import _notes_on
from sgxbench.definitions import Benchmark
from sgxbench.errors import UsageError, _known
from sgxbench.host._lock import host_lock
from sgxbench.host.environment import _REHEARSAL_WARNING
from sgxbench.quantities import counted, format_duration
from sgxbench.records import Params, Run, RunResults, Value
from sgxbench.running.drivers import Target
from sgxbench.running.measuring._pairing import measure_block
from sgxbench.running.measuring._runner import records_of, tell_of_counters
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._preparation import new_run, resources_for
from sgxbench.running.planning._request import Request
from sgxbench.running.planning._single import insisting, job_for
from sgxbench.running.process import NoResultError
from sgxbench.running.replies import Measurement
from sgxbench.running.settings import Settings
from sgxbench.services._documents.ratios import MetricRatio, RatioDocument
from sgxbench.store import Store

EXPERIMENT = "ratio"
BLOCKS, MOST_BLOCKS = 10, 200
_MOST_CASES = 200
_SECONDS_A_LINE = 2


def is_precise(estimate: Estimate | None, precision: float) -> bool:
    """A few blocks may agree by luck, so it takes ten."""
    return bool(estimate and estimate.n >= BLOCKS and _margin(estimate) <= precision)


def _margin(estimate: Estimate) -> float:
    return estimate.high / estimate.value - 1 if estimate.high else math.inf


@dataclass
class Pairing:
    """The cases in the order given, and each finished block's results in that order."""

    benchmark: Benchmark
    metric: str
    request: Request
    run: Run
    settings: Settings
    jobs: list[Job]
    blocks: list[list[Measurement]]
    stored: int = 0
    """How many of them the store has."""

    def measure(self, precision: float | None, warm_up: int | None, db: Path | None) -> None:
        """Blocks that are finished stay, whatever then goes wrong."""
        most = self.request.blocks or (MOST_BLOCKS if precision else BLOCKS)
        if precision and (len(self.jobs) < 2 or most < BLOCKS):
            raise UsageError(f"--precision needs two cases or more, and {BLOCKS} blocks or more")
        told: set[str] = set()
        with host_lock(say), ExitStack() as stack:
            store = stack.enter_context(self._storing(db)) if db else None
            # A program's first start reads its files from the disk, and perhaps makes its data.
            for _ in range(bool(self.benchmark.command) if warm_up is None else warm_up):
                say("warming up")
                self._block()
            began, said = time.monotonic(), -math.inf
            for block in range(most):
                self.blocks.append(results := self._block())
                for result in results:
                    tell_of_counters(result, told)
                if store:
                    store.add_all(self._records(block))
                    self.stored += 1
                if precision and is_precise(self._widest(), precision):
                    return
                if (now := time.monotonic()) > said + _SECONDS_A_LINE:
                    say(self._progress(most, precision, (said := now) - began))
        if precision:
            say(f"warning: {most} blocks did not reach ±{100 * precision:g}%: raise --blocks")

    def documents(self) -> list[RatioDocument]:
        documents = []
        for place, job in enumerate(self.jobs):
            last = self.blocks[-1][place]
            metrics = {name: self._ratios(place, name) for name in last.metrics}
            documents.append(
                RatioDocument.of(
                    metrics[self.metric],
                    benchmark=self.benchmark.name,
                    setting=job.case.setting,
                    params=dict(job.case.params),
                    metric=self.metric,
                    metrics=metrics,
                    answer=last.answer,
                    proofs=last.proofs,
                    source=self.run.source,
                    simulated=job.case.runs_in.simulated,
                    notes=list(_notes_on(job.case, self.benchmark)),
                    run=self.run.uuid if self.stored else None,
                )
            )
        return documents

    def _block(self) -> list[Measurement]:
        results = measure_block(
            self.jobs, self.settings, self.request.timeout_seconds, self.run.environment
        )
        for job, result in zip(self.jobs, results, strict=True):
            if self.metric not in result.metrics:
                case = f"{job.case.params} in {job.case.setting}".strip()
                raise UsageError(
                    f"{self.benchmark.name} gives no {self.metric!r} with {case}: "
                    + result.proofs.get("counters", "choose another --metric")
                )
        return results

    def _samples(self, place: int, metric: str) -> dict[int, float]:
        found = enumerate(results[place].metrics for results in self.blocks)
        return {block: metrics[metric] for block, metrics in found if metric in metrics}

    def _ratio(self, place: int, to: int, metric: str) -> Estimate | None:
        return paired_ratio(self._samples(place, metric), self._samples(to, metric))

    def _first_setting(self, place: int) -> int:
        return [job.case.params for job in self.jobs].index(self.jobs[place].case.params)

    def _ratios(self, place: int, metric: str) -> MetricRatio:
        keys: dict[str, object] = {"samples": list(self._samples(place, metric).values())}
        for prefix, to in (("", 0), ("setting_", self._first_setting(place))):
            found = self._ratio(place, to, metric)
            keys[f"{prefix}ratio"] = found and found.value
            keys[f"{prefix}interval"] = (found.low, found.high) if found and found.high else None
        return MetricRatio.of(self.benchmark.metrics[metric], **keys)

    def _widest(self) -> Estimate | None:
        found = [
            self._ratio(place, to, self.metric)
            for place in range(1, len(self.jobs))
            for to in {0, self._first_setting(place)}
        ]
        return max(filter(None, found), key=_margin) if found and all(found) else None

    def _progress(self, most: int, precision: float | None, seconds: float) -> str:
        done, widest = len(self.blocks), self._widest()
        text, wanted = f"block {done} of {'at most ' * bool(precision)}{most}", float(most)
        if widest and widest.high:
            text += f": ±{_margin(widest):.1%}"
        if precision:
            enough = done * (_margin(widest) / precision) ** 2 if widest and done > 4 else BLOCKS
            wanted = min(max(enough, BLOCKS), most)
        return f"{text}, about {format_duration(max(wanted - done, 0) * seconds / done)} left"

    @contextmanager
    def _storing(self, db: Path) -> Iterator[Store]:
        if len({job.case for job in self.jobs}) < len(self.jobs):
            say("a case that is given twice is stored once, from its first place")
        with Store.open(db, create=True) as store:
            ended = replace(self.run, status="complete")
            try:
                yield store
            except BaseException as error:
                failed = isinstance(error, Exception)
                ended = replace(ended, status="failed" if failed else "interrupted")
                raise
            finally:
                if self.stored:
                    store.add(RunResults(ended, ()))

    def _records(self, block: int) -> Iterator[RunResults]:
        command, cases = self.benchmark.command, [job.case for job in self.jobs]
        # No suite defines it, so only its words tell it from another use of the same program.
        own = (
            {"command": shlex.join(command.command)} if command and not self.benchmark.suite else {}
        )
        for place, (job, result) in enumerate(zip(self.jobs, self.blocks[block], strict=True)):
            if cases.index(job.case) == place:
                params = Params({**job.case.params, **own})
                case = replace(job.case, experiment=EXPERIMENT, params=params)
                yield records_of(self.run, replace(job, case=case), block, result)


def plan_pairing(
    benchmark: Benchmark,
    grid: Mapping[str, Sequence[Value]],
    metric: str | None,
    request: Request,
    host: str,
) -> Pairing:
    """The first parameter varies slowest, and the setting fastest."""
    benchmark = benchmark._counted() if request.counters else benchmark
    metric = _known("metric", metric or benchmark.headline, benchmark.metrics)
    if (count := math.prod(map(len, grid.values())) * len(request.settings or "1")) > _MOST_CASES:
        raise UsageError(
            f"{counted(count, 'combination')} are more than the limit of {_MOST_CASES}: "
            "write a suite, and use `sgxbench run`"
        )
    points = [
        benchmark.resolve(dict(zip(grid, values, strict=True)))
        for values in itertools.product(*grid.values())
    ]
    run, resources = new_run(host, request, [benchmark]), resources_for(request)
    if run.source == "synthetic":
        say(f"warning: {_REHEARSAL_WARNING}")
    settings = Settings(Target.of(run.environment))
    for setting in request.settings:
        settings._require_for(setting, [benchmark])

    wanted = list(request.settings)
    if not wanted:
        reasons = {}
        for setting in benchmark.settings:
            with insisting(benchmark, points[0]):
                try:
                    job_for(benchmark, points[0], setting, settings, resources)
                except NoResultError as error:
                    if error.status != "skipped":
                        raise
                    reasons[setting] = str(error)
                    continue
            wanted.append(setting)
            if len(points) > 1:
                break
        for reason in dict.fromkeys(reasons.values()):
            say(f"skipped {', '.join(s for s in reasons if reasons[s] == reason)}: {reason}")
        if not wanted:
            raise UsageError(f"this host can measure {benchmark.name} in no setting")
    jobs = []
    for params, setting in itertools.product(points, wanted):
        with insisting(benchmark, params, f"in {setting}"):
            jobs.append(job_for(benchmark, params, setting, settings, resources))
    return Pairing(benchmark, metric, request, run, settings, jobs, [])
