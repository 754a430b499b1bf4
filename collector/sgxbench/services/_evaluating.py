"""The profile `evaluation`: a set time, spent on the claims first and then on other figures.

The next block goes to the open claim that looks soonest decided, which decides the most claims
in a given time. `analysis._looks` has the intervals that allow for this.
"""

from __future__ import annotations

import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from sgxbench._keys import grouped_by
from sgxbench._telling import say
from sgxbench.analysis._looks import FIRST_LOOK, forecast
from sgxbench.analysis.claimed_cases import _OUT_OF_TIME
from sgxbench.analysis.claims import Judgement, judge
from sgxbench.analysis.verdicts import verdict_on
from sgxbench.definitions import Catalogue
from sgxbench.quantities import counted, format_duration
from sgxbench.records import Case, Gap, RunResults
from sgxbench.running.measuring._progress import seconds_left
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._plan import Batch, RunPlan, block_of
from sgxbench.running.planning._preparation import Work, with_twin
from sgxbench.services._testable import jobs_of, testable
from sgxbench.store import Store

SECONDS = 180
MOST_BLOCKS = 200
_FIGURE_BLOCKS = 2
"""The fewest that give an interval, and all that a model needs."""
_SECONDS_A_LINE = 30
_DATA_MARGIN = 3
"""Making a data set cannot be cut short, so its guess is not trusted."""


@dataclass(frozen=True)
class Agenda:
    """What an evaluation could measure on this host."""

    jobs: dict[Case, Job]
    claims: dict[str, frozenset[Case]]
    figures: dict[str, frozenset[Case]]
    """By experiment, its cases of the profile `quick`."""
    useless: dict[Case, str]
    gaps: tuple[Gap, ...]
    modelled: frozenset[str]

    @staticmethod
    def of(catalogue: Catalogue, work: Work) -> Agenda:
        """A claim takes the paper's sizes only if those of `quick` do not test it."""
        plan = work.whole or work.plan
        quick = jobs_of(plan)
        every = {job.case: job for job in plan._at_papers_sizes} | quick
        large = testable(catalogue, work.run, every.values(), plan.gaps)
        small = testable(catalogue, work.run, quick.values(), plan.gaps).cases
        more = (case for name in large.cases if name not in small for case in large.cases[name])
        jobs = quick | {case: every[case] for case in sorted(more, key=repr)}
        claims = testable(catalogue, work.run, jobs.values(), plan.gaps).cases
        figures = {
            n: frozenset(own) for n, own in grouped_by(quick, lambda c: c.experiment).items()
        }
        return Agenda(jobs, {**claims}, figures, {**large.useless}, plan.gaps, plan.modelled)

    def block(self, cases: Collection[Case], number: int, seed: str = "") -> list[Batch]:
        """The cases are of one experiment."""
        jobs = [job for case, job in self.jobs.items() if case in cases]
        name = jobs[0].case.experiment
        by_setting = grouped_by(jobs, lambda job: job.case.setting)
        return list(block_of(name, by_setting, number, random.Random(f"{seed} {name} {number}")))

    def least_blocks(self, claim: str) -> int:
        return _FIGURE_BLOCKS if _experiment(self.claims[claim]) in self.modelled else FIRST_LOOK

    def first_looks(self) -> RunPlan:
        """What it takes to look at each claim once. The rest depends on what that shows."""
        batches = []
        for names in grouped_by(self.claims, lambda n: _experiment(self.claims[n])).values():
            cases = frozenset().union(*(self.claims[name] for name in names))
            for number in range(self.least_blocks(names[0])):
                batches += self.block(cases, number)
        return RunPlan(tuple(batches), self.gaps, self.modelled)

    def intention(self, seconds: float) -> str:
        return (
            f"this host can test {counted(len(self.claims), 'claim')}: measuring until each is "
            f"decided, then other figures, for {format_duration(seconds)} at most"
        )


class Evaluation:
    """The runner's schedule. It reads what is done from the store, so it resumes anywhere."""

    def __init__(
        self,
        catalogue: Catalogue,
        agenda: Agenda,
        work: Work,
        store: Store,
        deadline: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._catalogue, self._agenda, self._run, self._store = catalogue, agenda, work.run, store
        self._deadline, self._clock = deadline, clock
        self._stored: dict[Case, Collection[int]] = {}
        self._closed: set[Case] = set()
        self._judged: dict[str, Judgement] = {}
        self._told: set[str] = set()
        self._said = clock()
        self._guessed: dict[str, float] = defaultdict(float)
        self._taken: dict[str, float] = defaultdict(float)

    def seconds_left(self) -> float:
        return self._deadline - self._clock()

    def batches(self) -> Iterator[Batch]:
        self._read()
        while cases := self._for_a_claim() or self._for_a_figure():
            name, began = _experiment(cases), self._clock()
            # A block that was cut short is never completed, so no ratio spans a pause.
            used = (b for case, own in self._stored.items() if case.experiment == name for b in own)
            block = self._agenda.block(cases, max(used, default=-1) + 1, self._run.uuid)
            making = bool(RunPlan(tuple(block), ()).missing_data)
            yield from block
            if not making:
                self._guessed[name] += _seconds(block)
                self._taken[name] += self._clock() - began
            self._read()
            self._tell()

    def left_out(self) -> tuple[Gap, ...]:
        self._read()
        reasons = dict.fromkeys(self._agenda.jobs, _OUT_OF_TIME) | self._agenda.useless
        known = {*self._stored, *self._closed}
        return tuple(Gap(c, "skipped", why) for c, why in reasons.items() if c not in known)

    def _read(self) -> None:
        stored: Sequence[RunResults] = with_twin(self._store, self._run)
        self._stored = {s.series.case: s.values for each in stored for s in each.samples}
        self._closed = {gap.case for each in stored for gap in each.gaps}
        judged = (one for each in stored for one in judge(self._catalogue, [each]))
        self._judged = {each.id: each for each in judged if each.estimate}

    def _for_a_claim(self) -> frozenset[Case]:
        claims = self._agenda.claims
        wanted = {name: blocks for name in claims if (blocks := self._blocks_wanted(name))}
        # One block alone would show nothing.
        able = [n for n in wanted if self._fits(claims[n], max(1, _FIGURE_BLOCKS - self._n(n)))]
        if not able:
            return frozenset()
        costs = {name: self._cost(claims[name], wanted[name]) for name in able}
        # A forecast may keep promising, so each claim has its first look first, if all can.
        unseen = [name for name in able if self._n(name) < FIRST_LOOK]
        all_can = unseen and sum(costs[name] for name in unseen) < self.seconds_left()
        cases = claims[min(unseen if all_can else able, key=costs.__getitem__)]
        # Inputs often take longer to make than to join, so claims that share them go together.
        for name in able:
            near = _experiment(claims[name]) == _experiment(cases)
            shares = near and self._inputs(claims[name]) <= self._inputs(cases)
            if shares and self._fits(cases | claims[name], min(wanted[name], FIRST_LOOK)):
                cases |= claims[name]
        return cases

    def _blocks_wanted(self, name: str) -> int:
        """How many more should decide it. None would help one that is decided, or has failed."""
        cases, n = self._agenda.claims[name], self._n(name)
        tried = max(len(self._stored.get(case, ())) for case in cases)
        # A claim whose samples give no ratio would otherwise take all the time.
        if cases & self._closed or tried >= (MOST_BLOCKS if n else FIRST_LOOK):
            return 0
        if n < (least := self._agenda.least_blocks(name)):
            return least - n
        claim, estimate = self._judged[name].claim, self._judged[name].estimate
        assert estimate
        if least < FIRST_LOOK or verdict_on(claim, estimate)[0] != "inconclusive":
            return 0
        more = range(1, MOST_BLOCKS - n)
        enough = (
            k for k in more if verdict_on(claim, forecast(estimate, n + k))[0] != "inconclusive"
        )
        return next(enough, MOST_BLOCKS)

    def _for_a_figure(self) -> frozenset[Case]:
        """Those with a claim's cases come first, while there is time to follow up a surprise."""
        claimed = {_experiment(cases) for cases in self._agenda.claims.values()}
        ranked = []
        for name, cases in self._agenda.figures.items():
            if cases := cases - self._closed:
                done = min(len(self._stored.get(case, ())) for case in cases)
                if (blocks := _FIGURE_BLOCKS - done) > 0 and self._fits(cases, blocks):
                    ranked.append((not done, name not in claimed, self._cost(cases, blocks), name))
        return self._agenda.figures[min(ranked)[-1]] - self._closed if ranked else frozenset()

    def _n(self, name: str) -> int:
        estimate = self._judged[name].estimate if name in self._judged else None
        return estimate.n if estimate else 0

    def _inputs(self, cases: Collection[Case]) -> set[str | Case]:
        return {self._agenda.jobs[case].needs.inputs or case for case in cases}

    def _fits(self, cases: Collection[Case], blocks: int) -> bool:
        return self._cost(cases, blocks) < self.seconds_left()

    def _cost(self, cases: Collection[Case], blocks: int) -> float:
        """The driver's guess, at the pace of this experiment so far, or else of them all."""
        block, name = self._agenda.block(cases, 0), _experiment(cases)
        guess = blocks * _seconds(block)
        if self._guessed[name]:
            seconds = guess * self._taken[name] / self._guessed[name]
        else:
            seconds = seconds_left(guess, sum(self._guessed.values()), sum(self._taken.values()))
        data = RunPlan(tuple(block), ()).missing_data
        return seconds + _DATA_MARGIN * sum(each.seconds for each in data)

    def _tell(self) -> None:
        left = format_duration(max(0, self.seconds_left()))
        ended = [name for name in self._agenda.claims if not self._blocks_wanted(name)]
        for name in ended:
            if name in self._judged and name not in self._told:
                verdict, blocks = self._judged[name].verdict, counted(self._n(name), "block")
                modelled = " (modelled)" * (self._judged[name].run.source == "modelled")
                say(f"{name}{modelled}: {verdict} after {blocks}; {left} left")
                self._told.add(name)
                self._said = self._clock()
        if self._clock() > self._said + _SECONDS_A_LINE:
            still = counted(len(self._agenda.claims) - len(ended), "claim")
            begun = counted(len({case.experiment for case in self._stored}), "experiment")
            say(f"{still} open, {begun} begun; {left} left")
            self._said = self._clock()


def _experiment(cases: Collection[Case]) -> str:
    return next(iter(cases)).experiment


def _seconds(block: Sequence[Batch]) -> float:
    return sum(sum(batch.estimates()) for batch in block)
