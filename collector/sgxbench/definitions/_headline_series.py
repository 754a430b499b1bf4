"""Which of a host's series are its headline: those on which a release is ruled first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain, product

from sgxbench._keys import grouped_by
from sgxbench.definitions._headline_marks import HeadlineRule, Mark, preferred_settings
from sgxbench.definitions.benchmarks import Benchmark
from sgxbench.definitions.catalogue import Catalogue, _configured
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError
from sgxbench.records import Case, Params, Series, Value

_Candidate = tuple[Case, str]
"""A case, and one of its metrics."""


def headline_series(
    series: Sequence[Series], config: Config, catalogue: Catalogue | None = None
) -> frozenset[Series]:
    """Of one host's series. Each source has its own."""
    catalogue = catalogue or _configured(config)
    histories: dict[tuple[str, str], set[_Candidate]] = defaultdict(set)
    for each in series:
        histories[each.host, each.source].add((each.case, each.metric))
    chosen = {key: _choose(own, config, catalogue) for key, own in histories.items()}
    return frozenset(s for s in series if (s.case, s.metric) in chosen[s.host, s.source])


def headline_cases(
    cases: Iterable[Case], config: Config, catalogue: Catalogue | None = None
) -> frozenset[Case]:
    """The same choice among the cases that a host can run, before any is measured."""
    catalogue = catalogue or _configured(config)
    return frozenset(case for case, _ in _choose(_reported(cases, catalogue), config, catalogue))


def unmatched_rules(
    series: Iterable[Series], config: Config, catalogue: Catalogue | None = None
) -> list[str]:
    """A complaint for each `[[headline]]` that fits none of these series, and no suite's case."""
    if not config.headline:
        return []
    catalogue = catalogue or _configured(config)
    defined = {
        Case(experiment.name, point.benchmark, point.params, setting)
        for experiment in catalogue.experiments.values()
        for point in chain(*experiment.points.values())
        for setting in point.only_in
    }
    candidates = [*_reported(defined, catalogue), *((s.case, s.metric) for s in series)]
    return [
        f"[[headline]] number {number} of the configuration matches nothing: "
        f"{rule.model_dump(exclude_unset=True)}"
        for number, rule in enumerate(config.headline, 1)
        if not any(_by_rule(rule, candidates, catalogue))
    ]


def _reported(cases: Iterable[Case], catalogue: Catalogue) -> list[_Candidate]:
    """A benchmark that no suite defines has the metric "", which stands for any."""
    metrics = {name: list(each.metrics) for name, each in catalogue.benchmarks.items()}
    return [(case, metric) for case in cases for metric in metrics.get(case.benchmark, [""])]


def _choose(
    candidates: Collection[_Candidate], config: Config, catalogue: Catalogue
) -> set[_Candidate]:
    if config.headline:
        return {each for rule in config.headline for each in _by_rule(rule, candidates, catalogue)}
    alike = grouped_by(candidates, lambda each: (each[0].experiment, each[0].benchmark, each[1]))
    chosen = set()
    for mark in catalogue.headline_marks:
        own = [case for case, _ in alike.get((mark.experiment, mark.benchmark, mark.metric), ())]
        if marked := _by_mark(mark, own, catalogue.benchmarks[mark.benchmark]):
            chosen.add((marked, mark.metric))
    return chosen


def _by_mark(mark: Mark, cases: Sequence[Case], benchmark: Benchmark) -> Case | None:
    epcs = {name: str(p.excludes) for name, p in benchmark.params.items() if p.type == "epcs"}
    for setting, point in product(preferred_settings(benchmark), mark.points):
        key = benchmark.key(point.params)
        # The host decides these: `all`, and a size that is a multiple of its EPC.
        free = [name for name in key if _is_all(benchmark, name, key[name])]
        free += [size for name, size in epcs.items() if key.get(name)]
        fixed, own = _without(key, free), (case for case in cases if case.setting == setting)
        if found := [case for case in own if _without(case.params, free) == fixed]:
            return max(found, key=lambda case: _size(case, free))
    return None


def _by_rule(
    rule: HeadlineRule, candidates: Iterable[_Candidate], catalogue: Catalogue
) -> Iterator[_Candidate]:
    rivals: dict[object, list[_Candidate]] = defaultdict(list)
    free = [name for name, value in rule.params.items() if value == "all"]
    for case, metric in candidates:
        benchmark = catalogue.benchmarks.get(case.benchmark)
        if _matches(rule, case, metric, benchmark):
            own = [name for name in free if _is_all(benchmark, name, "all")]
            point = (case.experiment, case.benchmark, _without(case.params, own), metric)
            rivals[point, rule.setting and case.setting].append((case, metric))
    for group in rivals.values():
        settings = {case.setting for case, _ in group}
        preferred = preferred_settings(catalogue.benchmarks.get(group[0][0].benchmark))
        best = [setting for setting in preferred if setting in settings][:1] or settings
        for setting in best:
            alike = (each for each in group if each[0].setting == setting)
            yield max(alike, key=lambda each: _size(each[0], free))


def _matches(rule: HeadlineRule, case: Case, metric: str, benchmark: Benchmark | None) -> bool:
    if rule.metric is not None:
        wanted = not metric or fnmatchcase(metric, rule.metric)
    else:
        # An import may give a suite's benchmark a metric of its own.
        wanted = not benchmark or metric == benchmark.headline or metric not in benchmark.metrics
    return (
        wanted
        and not case.runs_in.simulated
        and fnmatchcase(case.experiment, rule.experiment)
        and fnmatchcase(case.benchmark, rule.benchmark)
        and (rule.setting is None or fnmatchcase(case.setting, rule.setting))
        and all(_has(case, name, value, benchmark) for name, value in rule.params.items())
    )


def _has(case: Case, name: str, wanted: Value, benchmark: Benchmark | None) -> bool:
    value = case.params.get(name)
    if benchmark and (parameter := benchmark.params.get(name)):
        if value is None and parameter.optional:
            value = parameter.default_value
        with suppress(UsageError):  # What is no value may be a pattern.
            wanted = parameter.parse(name, wanted)
    return value is not None and (
        value == wanted
        or any(_is_all(benchmark, name, each) for each in (value, wanted))
        or fnmatchcase(str(value), str(wanted))
    )


def _is_all(benchmark: Benchmark | None, name: str, value: Value) -> bool:
    parameter = benchmark.params.get(name) if benchmark else None
    return value == "all" and parameter is not None and parameter.type == "threads"


def _without(params: Params, names: Collection[str]) -> Params:
    return Params({name: params[name] for name in params if name not in names})


def _size(case: Case, names: Iterable[str]) -> tuple[list[int], str]:
    """Runs with fewer CPUs resolve `all` to less, so the largest stands for the whole host."""
    values = (case.params.get(name) for name in names)
    return [value if isinstance(value, int) else 0 for value in values], str(case.params)
