"""The `[[headline]]` tables of suite.toml and of sgxbench.toml."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from pydantic import field_validator

from sgxbench._settings import setting_named
from sgxbench.definitions.benchmarks import Benchmark
from sgxbench.definitions.experiments import Experiment, Grid, Point
from sgxbench.definitions.table import Table
from sgxbench.errors import UsageError, _known
from sgxbench.records import Value

PREFERRED_SETTINGS = ("sgx", "ssbd", "plain")
PROFILES_BY_PREFERENCE = ("quick", "paper", "smoke")


def preferred_settings(benchmark: Benchmark | None) -> tuple[str, ...]:
    """A command seldom has `sgx`, so any other enclave stands in for that."""
    own = benchmark.settings if benchmark and benchmark.command else ()
    enclaves = (name for name in own if setting_named(name).on_sgx)
    return tuple(dict.fromkeys((PREFERRED_SETTINGS[0], *enclaves, *PREFERRED_SETTINGS)))


class HeadlineRule(Table):
    """A `[[headline]]` table of sgxbench.toml gives every series that its shell patterns match.
    It may match benchmarks that no suite defines."""

    experiment: str = "*"
    benchmark: str = "*"
    setting: str | None = None
    """With none, the first of `sgx`, `ssbd` and `plain` that a case has, or else all but `sim`."""
    metric: str | None = None
    """With none, the benchmark's first metric, and any that no suite defines."""
    params: dict[str, Value] = {}

    @field_validator("setting")
    @classmethod
    def _not_simulated(cls, setting: str | None) -> str | None:
        if setting and setting_named(setting).simulated:
            raise ValueError(f"{setting!r} says nothing about SGX, so no release is ruled on it")
        return setting


class MarkTable(Table):
    """A `[[headline]]` table marks one point of an experiment, on which a release is ruled
    first."""

    experiment: str
    benchmark: str | None = None
    """Required if the experiment has several."""
    params: Grid = {}
    """Enough to single out one point of the profile `quick`. A list gives values by preference."""
    metric: str | None = None
    """By default the benchmark's first."""


@dataclass(frozen=True)
class Mark:
    """One headline series: the first of these points that a host has, in its best setting."""

    suite: str
    experiment: str
    benchmark: str
    metric: str
    params: Grid
    """As suite.toml writes them."""
    points: tuple[Point, ...]


def resolve_mark(
    suite: str,
    table: MarkTable,
    experiments: Mapping[str, Experiment],
    benchmarks: Mapping[str, Benchmark],
) -> Mark:
    """Refuses a mark unless it singles out a point that the profile `quick` measures."""
    experiment = experiments[_known("experiment", table.experiment, experiments)]
    if experiment.source != "measured":
        raise UsageError(f"{experiment.name!r} is modelled, so no microcode can move it")
    used = sorted({point.benchmark for grid in experiment.points.values() for point in grid})
    if table.benchmark is None and len(used) != 1:
        raise UsageError(f"name one benchmark of {experiment.name!r}: {', '.join(used)}")
    name = used[0] if table.benchmark is None else table.benchmark
    benchmark = benchmarks[_known(f"{experiment.name} benchmark", name, used)]
    metric = benchmark.headline if table.metric is None else table.metric
    _known(f"{name} metric", metric, benchmark.metrics)
    listed = {key: each if isinstance(each, list) else [each] for key, each in table.params.items()}
    wanted = {key: [benchmark.resolve({key: v})[key] for v in each] for key, each in listed.items()}

    def fits(point: Point) -> bool:
        return point.benchmark == name and all(point.params[key] in wanted[key] for key in wanted)

    def preference(point: Point) -> list[int]:
        return [values.index(point.params[key]) for key, values in wanted.items()]

    fitting = {
        profile: sorted(filter(fits, experiment.points[profile]), key=preference)
        for profile in PROFILES_BY_PREFERENCE
    }
    settings = set(preferred_settings(benchmark)) & set(experiment.settings)
    settings -= set(experiment.left_out["quick"])
    nightly = [point for point in fitting["quick"] if settings & set(point.only_in)]
    if not nightly:
        raise UsageError(
            f"the profile 'quick' of {experiment.name!r} has no point of {name} with "
            f"{table.params} in {', '.join(preferred_settings(benchmark))}"
        )
    for one, other in pairwise(nightly):
        if preference(one) == preference(other):
            differing = [key for key in one.params if one.params[key] != other.params[key]]
            raise UsageError(
                f"{table.params} fits several points of {experiment.name!r}: "
                f"add {', '.join(differing)} to params"
            )
    points = dict.fromkeys(point for each in fitting.values() for point in each)
    return Mark(suite, experiment.name, name, metric, table.params, tuple(points))
