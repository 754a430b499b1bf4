"""Finds the samples of a run that stand for one side of a claim."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from statistics import fmean

from sgxbench._settings import setting_named
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.definitions import Catalogue, Parameter
from sgxbench.definitions.claims import Claim
from sgxbench.definitions.figures import BENCHMARK, SETTING, Selector
from sgxbench.definitions.parameters import ROW_BYTES, node_ids
from sgxbench.quantities import format_size
from sgxbench.records import Case, RunResults, Samples, Value

_CACHES_BEYOND = 4
"""Data this many times the last-level cache is taken to be in memory."""
_OUT_OF_TIME = "the time ran out before its turn"
_NO_VERDICT = "it could give no verdict: "
"""A gap's reason that starts so goes on with its claim's reason."""


class NotMeasuredError(Exception):
    """The run cannot test the claim, for this reason."""


@dataclass(frozen=True)
class Found:
    samples: Samples
    differences: tuple[str, ...]
    """How its sizes differ from the paper's."""
    _fewer_threads: bool = False
    _distance: float = 0.0
    """From the paper's sizes, as the sum of the logarithms of the factors between them."""


@dataclass(frozen=True)
class _Fit:
    """How a case stands to a side from which it differs at most in size and further parameters."""

    distance: tuple[float, int]
    differences: tuple[str, ...]
    objection: str | None
    """Why it does not test the claim."""
    fewer_threads: bool


def find(side: Selector, claim: Claim, results: RunResults, catalogue: Catalogue) -> Found:
    """The case nearest to the paper's. Raises NotMeasuredError if none tests the claim."""
    experiment, setting = catalogue.figures[claim.figure].experiment, str(side[SETTING])
    cache = results.run.environment.get("l3_bytes", "")
    fit_of = partial(_fit, (*side.items(),), (*claim.least.items(),), claim.paper, cache, catalogue)
    held = {each.series.case: each for each in results.of(experiment, claim.metric)}
    kin = {case: fit for case in held if case.setting == setting and (fit := fit_of(case))}
    if usable := {case: fit.distance for case, fit in kin.items() if not fit.objection}:
        least = min(usable.values())
        nearest = [case for case in usable if usable[case] == least]
        several = {name for name, values in side.items() if isinstance(values, tuple)}
        if unclear := ", ".join(sorted({*vocabulary_of(catalogue).differences(nearest)} - several)):
            raise NotMeasuredError(f"several cases fit, which differ in {unclear}")
        best = max if held[nearest[0]].series.better == "higher" else min
        case = best(nearest, key=lambda each: fmean(held[each].values.values()))
        # Two threads of one core do not stand for two of the paper's cores.
        cores = results.run.environment.get("cores_per_socket", "")
        papers = catalogue.papers[claim.paper].host.get("cores_per_socket", "0")
        small = "all" in side.values() and cores.isdigit() and int(cores) < int(papers)
        return Found(held[case], kin[case].differences, kin[case].fewer_threads or small, least[0])
    # More time would not help a claim that has another obstacle.
    for gap in sorted(results.gaps, key=lambda gap: gap.reason == _OUT_OF_TIME):
        tried = gap.case.experiment == experiment and gap.case.setting == setting
        # Without the setting, no other size would help.
        if tried and (fit := fit_of(gap.case)) and not (kin and fit.objection):
            if gap.reason.startswith(_NO_VERDICT):
                raise NotMeasuredError(gap.reason.removeprefix(_NO_VERDICT))
            raise NotMeasuredError(f"{gap.kind} in {setting}: {gap.reason}")
    if sized := [fit for fit in kin.values() if fit.distance[0] < math.inf]:
        raise NotMeasuredError(min(sized, key=lambda fit: fit.distance).objection)
    if setting_named(setting).on_sgx and results.run.environment.get("sgx") == "no":
        raise NotMeasuredError("this host has no SGX")
    raise NotMeasuredError(f"no run has its case of the experiment {experiment} in {setting}")


# The same cases come back in run after run.
@lru_cache(maxsize=1 << 15)
def _fit(
    side_items: tuple[tuple[str, Value | tuple[Value, ...]], ...],
    least_items: tuple[tuple[str, Value], ...],
    paper: str,
    cache: str,
    catalogue: Catalogue,
    case: Case,
) -> _Fit | None:
    side, least, words = dict(side_items), dict(least_items), vocabulary_of(catalogue)
    benchmark = catalogue.benchmarks.get(case.benchmark)
    known = benchmark.params if benchmark else {}
    # The parameters that a smaller profile or host changes.
    named = {"scale", *least, *(name for name in side if side[name] == "all")}
    sizes = [n for n in known if n in side and (n in named or known[n].type in ("bytes", "rows"))]
    sizes = [n for n in sizes if known[n].type != "choice" and not isinstance(side[n], tuple)]
    numeric = all(isinstance(case.params.get(name), int | float) for name in sizes)
    if not (numeric and words.selects({k: v for k, v in side.items() if k not in sizes}, case)):
        return None
    distance, differences, objection, fewer_threads = 0.0, [], None, False
    # An import adds these to a case that is not the one that the figure means.
    if extras := [name for name in case.params if benchmark and name not in known]:
        objection = f"its case has {words.describe(case, extras)}, and the paper's has not"
    for name in sizes:
        value, shown = float(case.params[name]), side[name]
        if shown == "all":
            cores = int(catalogue.papers[paper].host["cores_per_socket"])
            shown = cores * len(node_ids(case.params.get("thread_nodes", 0)))
        papers = float(shown if isinstance(shown, int) else known[name].parse(name, str(shown)))
        fewer_threads |= known[name].type == "threads" and value < papers
        if value != papers:
            distance += abs(math.log(value / papers)) if min(value, papers) > 0 else math.inf
            differences.append(f"{words.describe(case, [name])} (paper: {shown})")
            if not objection and (lack := _lack(name, known[name], value, least.get(name), cache)):
                objection = f"{differences[-1]} {lack}"
    # Of two cases at one size, the one with no further parameter is the claim's.
    further = len(set(case.params) - {*side, BENCHMARK, SETTING})
    return _Fit((distance, further), tuple(differences), objection, fewer_threads)


def _lack(name: str, parameter: Parameter, value: float, least: Value | None, cache: str) -> str:
    """Why a size that is not the paper's cannot stand for it, if it cannot."""
    if parameter.type == "threads":
        return "is too few to test it" if value < float(least or 1) else ""
    if least is None or value < float(parameter.parse(name, least)):
        return "does not test it: use the profile claims"
    size = value * (ROW_BYTES if parameter.type == "rows" else 1)
    in_memory = cache.isdigit() and size >= _CACHES_BEYOND * int(cache)
    if in_memory or parameter.type not in ("bytes", "rows"):
        return ""
    known = format_size(int(cache)) if cache.isdigit() else "unknown size"
    return f"is too near this host's cache of {known}: use the profile claims"
