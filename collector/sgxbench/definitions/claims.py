"""The `[claim.ID]` and `[paper.NAME]` tables of suite.toml: see docs/results/claims.md."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from pydantic import Field, field_validator

from sgxbench.definitions.benchmarks import Benchmark
from sgxbench.definitions.experiments import Experiment, Point
from sgxbench.definitions.figures import BENCHMARK, SETTING, Selector, alternatives
from sgxbench.definitions.table import Table, _LaxTable
from sgxbench.errors import UsageError, _known
from sgxbench.records import Value


class Paper(Table):
    """A `[paper.NAME]` table: a publication, and the host on which it measured."""

    citation: str
    hardware: str
    """In words that start with `SGXv1:` or `SGXv2:`."""
    host: dict[str, str] = {}
    """Its facts, named as in a run's environment."""

    @field_validator("host")
    @classmethod
    def _counts_are_numbers(cls, host: dict[str, str]) -> dict[str, str]:
        for fact, value in host.items():
            is_count = fact.endswith("_bytes") or fact == "cores_per_socket"
            if is_count and not re.fullmatch(r"[1-9][0-9]{0,17}", value):
                raise ValueError(f"bad value {value!r} for {fact}: expected a whole number above 0")
        return host

    @property
    def generation(self) -> str:
        """The hardware's first words, such as `SGXv1`."""
        return self.hardware.partition(":")[0]


class Claim(_LaxTable):
    """A `[claim.ID]` table: a ratio that a paper states. The profile `paper` must test it."""

    paper: str
    """A `[paper.NAME]` table of any suite."""
    figure: str
    """The figure that shows it. Both sides come from that figure's experiment."""
    ratio: str
    """What is divided by what, in words."""
    value: float = Field(gt=0, allow_inf_nan=False)
    bound: Literal["above", "below"] | None = None
    """With it, the claim is that the ratio lies on this side of `value`."""
    metric: str = "throughput"
    where: Selector = {}
    """What both sides share, at the paper's sizes. Of a list of values, the best case counts."""
    numerator: Selector = Field(min_length=1)
    denominator: Selector = Field(min_length=1)
    over: tuple[Selector, ...] = Field(default=({},), min_length=1)
    """Further selectors, each of which gives one ratio."""
    combine: Literal["mean", "lowest"] = "mean"
    """How those ratios make one. A mean's errors add in squares, and the lowest takes the lowest
    of each end."""
    least: dict[str, Value] = {}
    """The smallest sizes and thread count that still test it. A size below the paper's must also
    be four times the host's last-level cache."""
    note: str = ""

    @property
    def stated(self) -> str:
        return f"{self.bound or ''} {self.value:g}".strip()

    def pairs(self) -> Iterator[tuple[Selector, Selector]]:
        """The numerator and denominator of each ratio that goes into the claim."""
        for case in self.over:
            yield self.where | case | self.numerator, self.where | case | self.denominator

    def sides(self) -> Iterator[Selector]:
        return (side for pair in self.pairs() for side in pair)

    @property
    def settings(self) -> set[str]:
        return {str(side[SETTING]) for side in self.sides()}

    def check_against(self, experiment: Experiment, benchmarks: Mapping[str, Benchmark]) -> None:
        """Refuses a claim that the profile `paper` could never test."""
        for side in self.sides():
            _known("setting", side.get(SETTING), experiment.settings)
            points = [p for p in experiment.points["paper"] if _selects(side, p, benchmarks)]
            if not points:
                raise UsageError(f"the experiment {experiment.name!r} has no case with {side}")
            for benchmark in (benchmarks[point.benchmark] for point in points):
                _known("metric", self.metric, benchmark.metrics)
                benchmark.resolve(self.least)


def _check_whole_host(claim: Claim, paper: Paper, benchmarks: Iterable[Benchmark]) -> None:
    threads = {n for each in benchmarks for n, p in each.params.items() if p.type == "threads"}
    for name in threads if "cores_per_socket" not in paper.host else ():
        if any(side.get(name) == "all" for side in claim.sides()):
            raise UsageError(f"{name}='all' needs host.cores_per_socket in paper.{claim.paper}")


def with_claimed_points(
    experiment: Experiment, claims: Iterable[Claim], benchmarks: Mapping[str, Benchmark]
) -> Experiment:
    """Fills the profile `claims`: the paper's points that a claim needs, in just its settings."""
    sides = [side for claim in claims for side in claim.sides()]
    points = []
    for point in experiment.points["paper"]:
        needed = {side[SETTING] for side in sides if _selects(side, point, benchmarks)}
        if only_in := tuple(setting for setting in point.only_in if setting in needed):
            points.append(replace(point, only_in=only_in))
    return replace(experiment, points={**experiment.points, "claims": tuple(points)})


def _selects(side: Selector, point: Point, benchmarks: Mapping[str, Benchmark]) -> bool:
    parameters = benchmarks[point.benchmark].params
    if point.benchmark not in alternatives(side.get(BENCHMARK, point.benchmark)):
        return False
    return all(
        name in parameters
        and point.params[name] in (parameters[name].parse(name, v) for v in alternatives(wanted))
        for name, wanted in side.items()
        if name not in (BENCHMARK, SETTING)
    )
