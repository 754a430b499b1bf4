"""A `[figure.NAME]` table of suite.toml. The docstrings become docs/reference/toml.md."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field, model_validator

from sgxbench.definitions.benchmarks import Benchmark
from sgxbench.definitions.experiments import SETTINGS, Experiment
from sgxbench.definitions.table import _LaxTable
from sgxbench.errors import UsageError, _known, unknown
from sgxbench.records import Value

BAR = "bar"
PHASE = "phase"
SETTING = "setting"
BENCHMARK = "benchmark"

Selector = dict[str, Value | tuple[Value, ...]]
"""Picks cases: for `benchmark`, `setting` or a parameter, the value or values to keep."""


class Headline(_LaxTable):
    """A ratio of two cases of the figure's experiment, for the report's first page."""

    title: str
    metric: str = "throughput"
    where: Selector = {}
    """Picks cases. Each pair that differs only as the two sides say gives a ratio."""
    numerator: Selector = Field(min_length=1)
    denominator: Selector = Field(min_length=1)
    reads: str
    """What follows the number, such as "times as long with ssbd as in plain"."""


class Bar(_LaxTable):
    """One hand-picked bar, for a figure that is not a grid of cases and settings."""

    label: str
    where: Selector = {}
    settings: tuple[str, ...] = Field(min_length=1)
    """It shows the first of these that the run has, and its label names that one."""


class Reference(_LaxTable):
    """A line across each panel, at a share of the highest of the values that `where` picks."""

    label: str
    where: Selector = {}
    share: float = Field(default=1, gt=0, le=1)


class Figure(_LaxTable):
    """A `[figure.NAME]` table: how one experiment's samples are drawn.

    A dimension is a parameter's name, `benchmark`, `setting` or `phase`. Cases that differ are
    never pooled: if two would land on one point, the figure gains panels.
    """

    experiment: str
    title: str
    caption: str = ""
    """How to read it. It states no result, since those depend on the host."""
    note: str = ""
    """Where the authors' artifact and their text part ways, or our figure and theirs."""
    paper: str | None = None
    """Its numbers in each version of the paper."""
    kind: Literal["bars", "stacked", "lines"] = "bars"
    metric: str = "throughput"
    phases: tuple[str, ...] = ()
    """Several metrics in place of `metric`: stacked, or as the dimension `phase`."""
    x: str
    """The dimension on the x axis, or `bar` with `bars`."""
    x_title: str | None = None
    x_scale: Literal["linear", "log"] = "linear"
    y_scale: Literal["linear", "log"] = "linear"
    traces: tuple[str, ...] = ()
    """Dimensions that get their own line or bar, as every setting does."""
    panels: tuple[str, ...] = ()
    """Dimensions that get their own plot."""
    where: Selector = {}
    """The cases to keep, such as `{ variant = ["naive", "unrolled"] }`."""
    relative_to: str | None = None
    """A setting. Each case is drawn as a ratio to the same case in it."""
    labels: dict[str, dict[str, str]] = {}
    """By dimension, names for its values, in drawing order. The key `none` is for cases without
    that parameter."""
    bars: tuple[Bar, ...] = ()
    shared_y: bool = True
    """Whether the panels share the range of y."""
    name_best: bool = False
    """Whether to name the `x` at which each trace does best."""
    reference: Reference | None = None
    headlines: tuple[Headline, ...] = ()

    @property
    def first_number(self) -> str | None:
        """Its number in the version of the paper that its claims are from."""
        return self.paper and self.paper.split(",")[0]

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.phases or (self.metric,)

    @model_validator(mode="after")
    def _check_that_it_can_be_drawn(self) -> Figure:
        dimensions = [self.x, *self.traces, *self.panels]
        for name in dimensions:
            if dimensions.count(name) > 1:
                raise ValueError(f"{name!r} is in more than one of x, traces and panels")
        if SETTING in self.traces:
            raise ValueError("every setting has its own trace already: take it out of traces")
        if self.phases and "metric" in self.model_fields_set:
            raise ValueError("give either metric or phases, not both")
        stacked = self.kind == "stacked"
        if stacked and PHASE in dimensions:
            raise ValueError("a stacked figure stacks the phases: use another x, trace or panel")
        if bool(self.phases) != (stacked or PHASE in dimensions):
            raise ValueError('phases go with kind = "stacked", or "phase" in x, traces or panels')
        if stacked and self.relative_to:
            raise ValueError("ratios do not add up, so a stacked figure cannot have relative_to")
        if stacked and self.reference:
            raise ValueError("a stacked figure cannot have a reference")
        if bool(self.bars) != (self.x == BAR) or BAR in dimensions[1:]:
            raise ValueError('bars go with x = "bar"')
        for key, scale in (("x_scale", self.x_scale), ("y_scale", self.y_scale)):
            if scale == "log" and self.kind != "lines":
                raise ValueError(f'{key} = "log" needs kind = "lines"')
        return self

    def check_against(
        self, experiments: Mapping[str, Experiment], benchmarks: Mapping[str, Benchmark]
    ) -> None:
        """Refuses a name or value that its experiment lacks, which would draw nothing."""
        profiles = experiments[_known("experiment", self.experiment, experiments)].points.values()
        used = {p.benchmark: benchmarks[p.benchmark] for points in profiles for p in points}
        metrics = {name: None for benchmark in used.values() for name in benchmark.metrics}
        for metric in (*self.metrics, *(headline.metric for headline in self.headlines)):
            _known("metric", metric, metrics)
        params = {name: p for benchmark in used.values() for name, p in benchmark.params.items()}
        for name in (self.x, *self.traces, *self.panels, *self.labels):
            if name not in (BENCHMARK, SETTING, PHASE, BAR, *params):
                raise unknown("parameter", name, params)
        for name, value in self._selected():
            if name in (BENCHMARK, SETTING):
                _known(name, value, SETTINGS if name == SETTING else used)
            elif params[_known("parameter", name, params)].parse(name, value) == "all":
                raise UsageError(f"{name} cannot select 'all': a stored case has the number")

    def _selected(self) -> Iterator[tuple[str, Value]]:
        selectors: list[Selector] = [{SETTING: self.relative_to or ()}, self.where]
        selectors += [self.reference.where] if self.reference else []
        for bar in self.bars:
            selectors += [bar.where, {SETTING: bar.settings}]
        for headline in self.headlines:
            selectors += [headline.where, headline.numerator, headline.denominator]
        return ((name, v) for each in selectors for name in each for v in alternatives(each[name]))


def alternatives(wanted: Value | tuple[Value, ...]) -> tuple[Value, ...]:
    return wanted if isinstance(wanted, tuple) else (wanted,)
