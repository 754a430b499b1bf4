"""Finds the samples of a run that stand for one side of a claim."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from sgxbench.analysis.vocabulary import Vocabulary
from sgxbench.definitions import Catalogue, Parameter
from sgxbench.definitions.claims import Claim, Side
from sgxbench.definitions.figures import BENCHMARK, SETTING
from sgxbench.definitions.parameters import ROW_BYTES, node_ids
from sgxbench.quantities import format_size
from sgxbench.records import Case, RunResults, Samples

_CACHES_BEYOND = 4
"""Data this many times the last-level cache is taken to be in memory."""


class NotMeasuredError(Exception):
    """The run cannot test the claim, for this reason."""


@dataclass(frozen=True)
class Found:
    samples: Samples
    differences: tuple[str, ...]
    """How its sizes differ from the paper's."""


class CaseFinder:
    """One claim's view of one run."""

    def __init__(self, claim: Claim, results: RunResults, catalogue: Catalogue) -> None:
        self._claim, self._results, self._catalogue = claim, results, catalogue
        self._words = Vocabulary(catalogue)
        self._experiment = catalogue.figures[claim.figure].experiment
        self._samples = [
            samples
            for samples in results.samples
            if samples.series.case.experiment == self._experiment
            and samples.series.metric == claim.metric
        ]

    def find(self, side: Side) -> Found:
        """The case nearest to the paper's. Raises NotMeasuredError if none tests the claim."""
        kin = [each for each in self._samples if self._is_kin(side, each.series.case)]
        fit = [each for each in kin if not self._unfit(side, each.series.case)]
        if not fit:
            raise NotMeasuredError(self._why_not(side, kin))
        distances = [self._distance(side, each.series.case) for each in fit]
        nearest = [each for each, far in zip(fit, distances, strict=True) if far == min(distances)]
        several = {name for name, wanted in side.items() if isinstance(wanted, tuple)}
        if unclear := set(self._words.differences([s.series.case for s in nearest])) - several:
            raise NotMeasuredError(
                f"several cases fit, which differ in {', '.join(sorted(unclear))}"
            )
        best = max if nearest[0].series.better == "higher" else min
        samples = best(nearest, key=lambda each: fmean(each.values.values()))
        case = samples.series.case
        return Found(samples, tuple(self._contrast(side, case, n) for n in self._off(side, case)))

    def _sizes(self, side: Side, case: Case) -> dict[str, Parameter]:
        """The parameters that a smaller profile or host changes."""
        benchmark = self._catalogue.benchmarks.get(case.benchmark)
        return {
            name: parameter
            for name, parameter in (benchmark.params.items() if benchmark else ())
            if name in side
            and (
                parameter.type in ("bytes", "rows")
                or side[name] == "all"
                or name in ("scale", *self._claim.least)
            )
        }

    def _is_kin(self, side: Side, case: Case) -> bool:
        sizes = self._sizes(side, case)
        return all(isinstance(case.params.get(name), int | float) for name in sizes) and (
            self._words.selects({k: v for k, v in side.items() if k not in sizes}, case)
        )

    def _papers(self, side: Side, case: Case, name: str) -> float:
        if side[name] != "all":
            return float(self._sizes(side, case)[name].parse(name, str(side[name])))
        cores = self._catalogue.papers[self._claim.paper].host["cores_per_socket"]
        return int(cores) * len(node_ids(case.params.get("thread_nodes", 0)))

    def _off(self, side: Side, case: Case) -> list[str]:
        return [n for n in self._sizes(side, case) if case.params[n] != self._papers(side, case, n)]

    def _distance(self, side: Side, case: Case) -> tuple[float, int]:
        logs = (
            abs(math.log(float(case.params[name]) / self._papers(side, case, name)))
            for name in self._off(side, case)
        )
        # Of two cases at one size, the one with no further parameter is the claim's.
        return sum(logs), len(set(case.params) - {*side, BENCHMARK, SETTING})

    def _contrast(self, side: Side, case: Case, name: str) -> str:
        papers = self._papers(side, case, name)
        shown = side[name] if side[name] != "all" else f"{papers:g}"
        return f"{self._words.describe(case, [name])} (paper: {shown})"

    def _unfit(self, side: Side, case: Case) -> str | None:
        benchmark = self._catalogue.benchmarks.get(case.benchmark)
        # An import adds these to a case that is not the one that the figure means.
        if extras := [name for name in case.params if benchmark and name not in benchmark.params]:
            return f"its case has {self._words.describe(case, extras)}, and the paper's has not"
        for name in self._off(side, case):
            parameter, value = self._sizes(side, case)[name], float(case.params[name])
            contrast = self._contrast(side, case, name)
            least = self._claim.least.get(name, 1 if parameter.type == "threads" else None)
            if parameter.type == "threads" and least and value < float(least):
                return f"{contrast} is too few to test it"
            if parameter.type == "threads":
                continue
            if least is None or value < float(parameter.parse(name, least)):
                return f"{contrast} does not test it: use the profile claims"
            if parameter.type not in ("bytes", "rows"):
                continue
            cache = self._results.run.environment.get("l3_bytes", "")
            size = value * (ROW_BYTES if parameter.type == "rows" else 1)
            if not cache.isdigit() or size < _CACHES_BEYOND * int(cache):
                known = f"of {format_size(int(cache))}" if cache.isdigit() else "of unknown size"
                return f"{contrast} is too near this host's cache {known}: use the profile claims"
        return None

    def _why_not(self, side: Side, kin: Sequence[Samples]) -> str:
        gaps = [
            gap
            for gap in self._results.gaps
            if gap.case.experiment == self._experiment and self._is_kin(side, gap.case)
        ]
        # Without the setting, no other size would help.
        if gaps := [gap for gap in gaps if not kin or not self._unfit(side, gap.case)]:
            return f"{gaps[0].kind} in {side[SETTING]}: {gaps[0].reason}"
        cases = [each.series.case for each in kin]
        if cases := [case for case in cases if all(case.params[n] for n in self._off(side, case))]:
            return str(self._unfit(side, min(cases, key=lambda case: self._distance(side, case))))
        if (
            str(side[SETTING]).startswith("sgx")
            and self._results.run.environment.get("sgx") == "no"
        ):
            return "this host has no SGX"
        return f"no run has its case of the experiment {self._experiment} in {side[SETTING]}"
