"""A `[figure.NAME]` table of suite.toml. docs/figures.md describes each key."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sgxbench.records import Value

PHASE = "phase"
SETTING = "setting"
BENCHMARK = "benchmark"

Selector = dict[str, Value | tuple[Value, ...]]
"""Picks cases: for `benchmark`, `setting` or a parameter, the value or values to keep."""


class Headline(BaseModel):
    """A ratio of two cases of the figure's experiment, for the report's first page."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    title: str
    metric: str = "throughput"
    where: Selector = {}
    numerator: Selector = Field(min_length=1)
    denominator: Selector = Field(min_length=1)
    reads: str
    """What follows the number, such as "times as long with ssbd as in plain"."""


class Figure(BaseModel):
    """How one experiment's samples are drawn. It holds no number of its own."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    experiment: str
    title: str
    caption: str = ""
    paper: str | None = None
    kind: Literal["bars", "stacked", "lines"] = "bars"
    metric: str = "throughput"
    phases: tuple[str, ...] = ()
    x: str
    x_title: str | None = None
    x_scale: Literal["linear", "log"] = "linear"
    traces: tuple[str, ...] = ()
    panels: tuple[str, ...] = ()
    where: Selector = {}
    relative_to: str | None = None
    labels: dict[str, dict[str, str]] = {}
    headlines: tuple[Headline, ...] = ()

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
        if self.x_scale == "log" and self.kind != "lines":
            raise ValueError('x_scale = "log" needs kind = "lines"')
        return self
