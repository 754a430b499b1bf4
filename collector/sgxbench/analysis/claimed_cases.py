"""Finds the samples of a run that stand for one side of a claim."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

from sgxbench._settings import setting_named
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.definitions import Catalogue, Parameter
from sgxbench.definitions.claims import Claim
from sgxbench.definitions.figures import BENCHMARK, SETTING, Selector
from sgxbench.definitions.parameters import ROW_BYTES, node_ids
from sgxbench.quantities import format_size
from sgxbench.records import Case, RunResults, Samples, Value

_REMEMBERED = 4096
_CACHES_BEYOND = 4
"""Data this many times the last-level cache is taken to be in memory."""


class NotMeasuredError(Exception):
    """The run cannot test the claim, for this reason."""


@dataclass(frozen=True)
class Found:
    samples: Samples
    differences: tuple[str, ...]
    """How its sizes differ from the paper's."""


def find(side: Selector, claim: Claim, results: RunResults, catalogue: Catalogue) -> Found:
    """The case nearest to the paper's. Raises NotMeasuredError if none tests the claim."""
    experiment = catalogue.figures[claim.figure].experiment
    cache = results.run.environment.get("l3_bytes", "")
    wanted = _wanted(tuple(side.items()), tuple(claim.least.items()), claim.paper, cache, catalogue)
    held = {
        case: each
        for each in results.of(experiment, claim.metric)
        if (case := each.series.case).setting == side[SETTING] and wanted.is_kin(case)
    }
    fit = [case for case in held if not wanted.unfit(case)]
    if not fit:
        raise NotMeasuredError(wanted.why_not([*held], experiment, results))
    least = min(map(wanted.distance, fit))
    nearest = [case for case in fit if wanted.distance(case) == least]
    if len(nearest) == 1:
        return Found(held[nearest[0]], wanted.differences(nearest[0]))
    several = {name for name, values in side.items() if isinstance(values, tuple)}
    if unclear := set(vocabulary_of(catalogue).differences(nearest)) - several:
        raise NotMeasuredError(f"several cases fit, which differ in {', '.join(sorted(unclear))}")
    best = max if held[nearest[0]].series.better == "higher" else min
    case = best(nearest, key=lambda each: fmean(held[each].values.values()))
    return Found(held[case], wanted.differences(case))


class _Wanted:
    """One side of a claim, on a host with that cache. It remembers what it made of each case."""

    def __init__(
        self,
        side: tuple[tuple[str, Value | tuple[Value, ...]], ...],
        least: tuple[tuple[str, Value], ...],
        paper: str,
        cache: str,
        catalogue: Catalogue,
    ) -> None:
        self._side, self._least, self._cache = dict(side), dict(least), cache
        self._catalogue, self._words = catalogue, vocabulary_of(catalogue)
        self._paper = catalogue.papers[paper]
        self.is_kin = lru_cache(_REMEMBERED)(self._is_kin)
        self.unfit = lru_cache(_REMEMBERED)(self._unfit)
        self.distance = lru_cache(_REMEMBERED)(self._distance)
        self.differences = lru_cache(_REMEMBERED)(self._differences)

    def _differences(self, case: Case) -> tuple[str, ...]:
        return tuple(self._contrast(case, name) for name in self._off(case))

    def _sizes(self, case: Case) -> dict[str, Parameter]:
        """The parameters that a smaller profile or host changes."""
        benchmark = self._catalogue.benchmarks.get(case.benchmark)
        return {
            name: parameter
            for name, parameter in (benchmark.params.items() if benchmark else ())
            if name in self._side
            and (
                parameter.type in ("bytes", "rows")
                or self._side[name] == "all"
                or name in ("scale", *self._least)
            )
        }

    def _is_kin(self, case: Case) -> bool:
        if case.setting != self._side[SETTING]:
            return False
        sizes = self._sizes(case)
        return all(isinstance(case.params.get(name), int | float) for name in sizes) and (
            self._words.selects({k: v for k, v in self._side.items() if k not in sizes}, case)
        )

    def _papers(self, case: Case, name: str) -> float:
        if self._side[name] != "all":
            return float(self._sizes(case)[name].parse(name, str(self._side[name])))
        cores = self._paper.host["cores_per_socket"]
        return int(cores) * len(node_ids(case.params.get("thread_nodes", 0)))

    def _off(self, case: Case) -> list[str]:
        return [n for n in self._sizes(case) if case.params[n] != self._papers(case, n)]

    def _distance(self, case: Case) -> tuple[float, int]:
        logs = (
            abs(math.log(float(case.params[name]) / self._papers(case, name)))
            for name in self._off(case)
        )
        # Of two cases at one size, the one with no further parameter is the claim's.
        return sum(logs), len(set(case.params) - {*self._side, BENCHMARK, SETTING})

    def _contrast(self, case: Case, name: str) -> str:
        papers = self._papers(case, name)
        shown = self._side[name] if self._side[name] != "all" else f"{papers:g}"
        return f"{self._words.describe(case, [name])} (paper: {shown})"

    def _unfit(self, case: Case) -> str | None:
        benchmark = self._catalogue.benchmarks.get(case.benchmark)
        # An import adds these to a case that is not the one that the figure means.
        if extras := [name for name in case.params if benchmark and name not in benchmark.params]:
            return f"its case has {self._words.describe(case, extras)}, and the paper's has not"
        for name in self._off(case):
            parameter, value = self._sizes(case)[name], float(case.params[name])
            contrast = self._contrast(case, name)
            least = self._least.get(name, 1 if parameter.type == "threads" else None)
            if parameter.type == "threads" and least and value < float(least):
                return f"{contrast} is too few to test it"
            if parameter.type == "threads":
                continue
            if least is None or value < float(parameter.parse(name, least)):
                return f"{contrast} does not test it: use the profile claims"
            if parameter.type not in ("bytes", "rows"):
                continue
            cache = self._cache
            size = value * (ROW_BYTES if parameter.type == "rows" else 1)
            if not cache.isdigit() or size < _CACHES_BEYOND * int(cache):
                known = f"of {format_size(int(cache))}" if cache.isdigit() else "of unknown size"
                return f"{contrast} is too near this host's cache {known}: use the profile claims"
        return None

    def why_not(self, kin: Sequence[Case], experiment: str, results: RunResults) -> str:
        gaps = [
            gap
            for gap in results.gaps
            if gap.case.experiment == experiment and self._is_kin(gap.case)
        ]
        # Without the setting, no other size would help.
        if gaps := [gap for gap in gaps if not kin or not self._unfit(gap.case)]:
            return f"{gaps[0].kind} in {self._side[SETTING]}: {gaps[0].reason}"
        if cases := [case for case in kin if all(case.params[n] for n in self._off(case))]:
            return str(self._unfit(min(cases, key=self.distance)))
        if (
            setting_named(str(self._side[SETTING])).on_sgx
            and results.run.environment.get("sgx") == "no"
        ):
            return "this host has no SGX"
        return f"no run has its case of the experiment {experiment} in {self._side[SETTING]}"


_wanted = lru_cache(maxsize=1024)(_Wanted)
