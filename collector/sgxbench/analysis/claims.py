"""Judges each published claim on a host's stored samples."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sgxbench._settings import setting_named
from sgxbench.analysis._looks import allowing_for_looks
from sgxbench.analysis._standing import Standing, Weight
from sgxbench.analysis.claimed_cases import NotMeasuredError, find
from sgxbench.analysis.statistics import Estimate, ratio
from sgxbench.analysis.verdicts import VERDICTS, Verdict, verdict_on
from sgxbench.analysis.vocabulary import _declared_notes
from sgxbench.definitions import Catalogue
from sgxbench.definitions.claims import Claim
from sgxbench.errors import UsageError
from sgxbench.quantities import counted, format_size
from sgxbench.records import Case, Run, RunResults

_MAIN_PAPER = "edbt"


@dataclass(frozen=True)
class Judgement:
    """One claim, on one run."""

    id: str
    claim: Claim
    run: Run
    verdict: Verdict
    reason: str
    estimate: Estimate | None = None
    size_differences: tuple[str, ...] = ()
    host_differences: tuple[str, ...] = ()
    sides: tuple[tuple[Case, Case], ...] = ()
    """The numerator and the denominator of each of its ratios."""
    distance: float = 0.0
    """From the paper's sizes."""
    fewer_threads: bool = False
    standing: str = ""
    """Why it is from this run, where another is newer or stronger."""

    @property
    def full_reason(self) -> str:
        """The reason, with each way in which the measurement was not the paper's."""
        differences = "; ".join((*self.size_differences, *self.host_differences))
        return f"{self.reason}. Unlike the paper: {differences}" if differences else self.reason


def by_precedence(oldest_first: Sequence[Run]) -> list[Run]:
    """Newest first, but smoke runs last: their numbers never replace those of another run."""
    return sorted(oldest_first, key=lambda run: run.profile != "smoke")[::-1]


def judge(catalogue: Catalogue, newest_first: Iterable[RunResults]) -> list[Judgement]:
    """Each claim on the run that stands for it. The runs are of one host and source."""
    judgements: dict[str, Judgement] = {}
    tested: dict[str, Standing[Judgement]] = {}
    tried: set[str] = set()
    for results in newest_first:
        cases = [each.series.case for each in results.samples] + [g.case for g in results.gaps]
        experiments = {case.experiment for case in cases}
        for name, claim in catalogue.claims.items():
            experiment = catalogue.experiments[catalogue.figures[claim.figure].experiment]
            attempted, standing = experiment.name in experiments, tested.get(name)
            # A model is not asked what the hardware does, nor hardware what the model says.
            if not attempted and not experiment.belongs_to(results.run.source):
                continue
            if not attempted and name in judgements:
                continue
            if standing and not standing.is_open_to(results.run):
                continue
            judgement = _judge(name, claim, results, catalogue)
            if judgement.estimate:
                weight = Weight(results.run, judgement.estimate.n, judgement.distance)
                benchmarks = {case.benchmark for pair in judgement.sides for case in pair}
                if standing:
                    standing.offer(judgement, weight)
                else:
                    tested[name] = Standing(judgement, weight, benchmarks)
            # The reason for a claim that no run tests is that of the newest run that tried.
            if name not in tried:
                judgements[name] = judgement
            if attempted:
                tried.add(name)
    judgements |= {name: replace(each.held, standing=each.why) for name, each in tested.items()}
    return list(judgements.values())


def summary(judgements: Sequence[Judgement]) -> str:
    """Such as `45 claims: 3 reproduced, 42 not-measured`."""
    return f"{counted(len(judgements), 'claim')}: {_tally(judgements)}"


def _tally(judgements: Sequence[Judgement]) -> str:
    """A count stands under one source's label, so it says how many verdicts are a model's."""
    counts = Counter(each.verdict for each in judgements)
    told = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
    modelled = [each for each in judgements if each.run.source == "modelled"]
    tested = sum(each.estimate is not None for each in modelled)
    return f"{told}; {tested} modelled" if tested and len(modelled) < len(judgements) else told


def _main_share(judgements: Iterable[Judgement]) -> str:
    """Such as `31 of them are the main paper's: 3 reproduced, 28 not-measured`."""
    own = [each for each in judgements if each.claim.paper == _MAIN_PAPER]
    return f"{len(own)} of them are the main paper's: {_tally(own)}" if own else ""


def _of_every_claim(catalogue: Catalogue, *judged: Sequence[Judgement]) -> list[Judgement]:
    """One host's verdicts from several sources as one list, so that its count is always the same.

    The first source that has a claim gives it, and one that none has is not measured.
    """
    found = {each.id: each for own in reversed(judged) for each in own}
    if not (first := next((own[0] for own in judged if own), None)):
        return []
    for name in catalogue.claims.keys() - found:
        claim = catalogue.claims[name]
        why = f"no run has the experiment {catalogue.figures[claim.figure].experiment}"
        found[name] = Judgement(name, claim, first.run, "not-measured", why)
    return [found[name] for name in catalogue.claims]


def host_differences(judgements: Iterable[Judgement]) -> dict[str, list[str]]:
    """For each paper with a tested claim, how the host differs from that paper's."""
    found: dict[str, dict[str, None]] = {}
    for each in judgements:
        if each.estimate:
            found.setdefault(each.claim.paper, {}).update(dict.fromkeys(each.host_differences))
    return {paper: list(texts) for paper, texts in found.items()}


def _judge(name: str, claim: Claim, results: RunResults, catalogue: Catalogue) -> Judgement:
    estimates, sizes, sides, distance, fewer_threads = [], [], [], 0.0, False
    try:
        for pair in claim.pairs():
            above, below = (find(side, claim, results, catalogue) for side in pair)
            same_threads = pair[0].get("thread_nodes") == pair[1].get("thread_nodes")
            if same_threads and above.differences != below.differences:
                raise NotMeasuredError("its two sides were not measured at the same size")
            if not (estimate := ratio(above.samples, below.samples)):
                raise NotMeasuredError("no block has a positive sample of both of its sides")
            estimates.append(allowing_for_looks(estimate, results.run))
            sizes += [*above.differences, *below.differences]
            fewer_threads |= above._fewer_threads or below._fewer_threads
            sides.append((above.samples.series.case, below.samples.series.case))
            distance += above._distance + below._distance
    except NotMeasuredError as reason:
        return Judgement(name, claim, results.run, "not-measured", str(reason))
    except (ValueError, UsageError) as error:
        # An outside suite may give a parameter of its own a name that has a meaning here.
        why = f"its definition does not fit the stored cases: {error}"
        return Judgement(name, claim, results.run, "not-measured", why)
    # Nothing shows a verdict without these.
    cases = [case for pair in sides for case in pair]
    sizes += [note.rstrip(".") for note in _declared_notes(cases, results.run.environment)]
    estimate = _combined(estimates, claim.combine)
    verdict, why = verdict_on(claim, estimate)
    if verdict == "contradicted" and fewer_threads:
        verdict, why = "inconclusive", f"{why}, but only the paper's threads could contradict it"
    hosts = _host_differences(catalogue.papers[claim.paper].host, results.run.environment, claim)
    details = tuple(dict.fromkeys(sizes)), tuple(hosts), tuple(sides), distance, fewer_threads
    return Judgement(name, claim, results.run, verdict, why, estimate, *details)


def _combined(estimates: Sequence[Estimate], how: str) -> Estimate:
    values, n = [each.value for each in estimates], min(each.n for each in estimates)
    value = min(values) if how == "lowest" else sum(values) / len(values)
    if n == 1:
        return Estimate(value, None, None, n)
    lows, highs = [each.low or 0 for each in estimates], [each.high or 0 for each in estimates]
    if how == "lowest":
        return Estimate(value, min(lows), min(highs), n)
    # Independent errors add in squares.
    down, up = (math.dist(values, ends) / len(values) for ends in (lows, highs))
    return Estimate(value, value - down, value + up, n)


def _host_differences(
    papers: Mapping[str, str], ours: Mapping[str, str], claim: Claim
) -> Iterator[str]:
    native = all(setting_named(name).native for name in claim.settings)
    if not native and ours.get("enclave") == "debug":
        yield "a debug enclave"
    for fact, wanted in papers.items():
        found = ours.get(fact, "unknown")
        if native and fact in ("sgx_sdk", "epc_bytes"):
            continue
        # Some of the memory set aside for enclaves is not usable.
        if fact == "epc_bytes" and found.isdigit() and 0.9 < int(found) / int(wanted) <= 1:
            continue
        # The paper gives 6.5 where a host says 6.5.0-26-generic.
        if not re.search(rf"(?<![\w.]){re.escape(wanted)}(?!\w)", found):
            yield f"{fact} {_spelled(fact, found)} (paper: {_spelled(fact, wanted)})"


def _spelled(fact: str, value: str) -> str:
    return format_size(int(value)) if fact.endswith("_bytes") and value.isdigit() else value
