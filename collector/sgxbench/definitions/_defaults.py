"""The figures and headline series of an outside suite that states none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sgxbench._keys import grouped_by
from sgxbench.definitions._headline_marks import PROFILES_BY_PREFERENCE, Mark, preferred_settings
from sgxbench.definitions.benchmarks import Benchmark
from sgxbench.definitions.experiments import Experiment, Point
from sgxbench.definitions.figures import BAR, BENCHMARK, PHASE, SETTING, Figure
from sgxbench.records import Value

_NUMERIC = ("int", "float", "bytes", "rows", "threads", "epcs")
_LEAST_FOR_A_LINE, _MOST_TRACES, _LOG_FROM = 4, 4, 16
_FALLBACKS = 20


def default_figures(
    experiment: Experiment, benchmarks: Mapping[str, Benchmark]
) -> Iterator[tuple[str, Figure]]:
    """Of each benchmark's first metric. Benchmarks that agree in it share a figure."""

    def quantity(point: Point) -> tuple[str, str]:
        benchmark = benchmarks[point.benchmark]
        return benchmark.headline, benchmark.metrics[benchmark.headline].unit

    points = [point for each in experiment.points.values() for point in each]
    for place, ((metric, _), own) in enumerate(grouped_by(points, quantity).items()):
        used = tuple(dict.fromkeys(point.benchmark for point in own))
        figure = Figure(
            experiment=experiment.name,
            title=experiment.title,
            metric=metric,
            where={BENCHMARK: used},
            x=BENCHMARK,
        )
        name = f"{experiment.name}-{place + 1}" if place else experiment.name
        yield name, figure.model_copy(update=_layout(own, benchmarks))


def _layout(points: Sequence[Point], benchmarks: Mapping[str, Benchmark]) -> dict[str, object]:
    """The parameter with most values is x, and the next the traces. Any others become panels."""
    values: dict[str, set[Value]] = {BENCHMARK: {point.benchmark for point in points}}
    params = {}
    for point in points:
        for name in point.params:
            if name not in (BAR, BENCHMARK, PHASE, SETTING):
                values.setdefault(name, set()).add(point.params[name])
                params[name] = benchmarks[point.benchmark].params[name]
    varied = sorted((n for n in values if len(values[n]) > 1), key=lambda n: -len(values[n]))
    x, *others = varied or [BENCHMARK]
    traces = tuple(name for name in others[:1] if len(values[name]) <= _MOST_TRACES)
    layout: dict[str, object] = {"x": x, "traces": traces}
    if x in params and params[x].type in _NUMERIC and len(values[x]) >= _LEAST_FOR_A_LINE:
        numbers = sorted(value for value in values[x] if not isinstance(value, str))
        is_wide = len(numbers) > 1 and 0 < numbers[0] <= numbers[-1] / _LOG_FROM
        layout |= {"kind": "lines", "x_scale": "log" if is_wide else "linear"}
    return layout


def default_marks(experiment: Experiment, benchmarks: Mapping[str, Benchmark]) -> Iterator[Mark]:
    """For each benchmark its last point, as grids end with their largest, or else an earlier."""
    if experiment.source != "measured":
        return
    profiles = [
        grouped_by(reversed(experiment.points[profile]), lambda point: point.benchmark)
        for profile in PROFILES_BY_PREFERENCE
    ]
    for name in reversed(profiles[0]):
        benchmark = benchmarks[name]
        settings = {*preferred_settings(benchmark)} & {*experiment.settings}
        able = ([p for p in each.get(name, ()) if settings & {*p.only_in}] for each in profiles)
        if points := tuple(dict.fromkeys(p for each in able for p in each[:_FALLBACKS])):
            first = points[0].params
            own = {k: first[k] for k in first if any(p.params[k] != first[k] for p in points)}
            yield Mark(experiment.suite, experiment.name, name, benchmark.headline, {**own}, points)
