"""A figure with its numbers: everything that a renderer needs, and nothing about how it draws."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from sgxbench._settings import setting_named
from sgxbench.analysis.statistics import Estimate
from sgxbench.analysis.vocabulary import Level
from sgxbench.records import Case, Source


@dataclass(frozen=True)
class _ChartPoint:
    x: Level
    estimate: Estimate
    """In the chart's unit."""
    case: Case
    particulars: str
    """How its case differs from others of the chart, beyond what its place in the chart says."""


@dataclass(frozen=True)
class Trace:
    name: str
    setting: str
    group: int
    """Numbers the values of the figure's `traces`, alike in every panel and setting."""
    layer: Level | None
    """Its phase, if it is part of a stack. The lowest rank is at the bottom."""
    points: tuple[_ChartPoint, ...]

    @property
    def full_name(self) -> str:
        return f"{self.name}, {self.layer.label}" if self.layer else self.name


@dataclass(frozen=True)
class ReferenceLine:
    label: str
    value: float
    """In the chart's unit."""


@dataclass(frozen=True)
class Panel:
    title: str
    ticks: tuple[Level, ...]
    """The same in every panel, so that what one lacks shows as a hole."""
    traces: tuple[Trace, ...]
    reference: ReferenceLine | None = None

    @cached_property
    def reach(self) -> tuple[float, float]:
        """The height of its tallest value or stack, and of its highest error bar."""
        top = 0.0
        stacks: dict[object, float] = {}
        for trace in self.traces:
            for point in trace.points:
                bar = (point.x, trace.setting, trace.group)
                base = stacks.get(bar, 0.0)
                top = max(top, base + (point.estimate.high or point.estimate.value))
                stacks[bar] = base + point.estimate.value
        return max(stacks.values()), top

    @property
    def rows(self) -> list[tuple[Trace, _ChartPoint]]:
        """Its points in the order of the x axis."""
        marks = [(trace, point) for trace in self.traces for point in trace.points]
        return sorted(marks, key=lambda mark: mark[1].x)

    @property
    def side_by_side(self) -> bool:
        """Whether any tick has several bars. If none has, each bar stands on its tick."""
        bars = {(p.x, trace.setting, trace.group) for trace in self.traces for p in trace.points}
        return len(bars) > len({tick for tick, _, _ in bars})


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    paper: str | None
    kind: Literal["bars", "stacked", "lines"]
    x_title: str
    x_scale: Literal["category", "linear", "log"]
    y_title: str
    relative_to: str | None
    source: Source
    error_bars: str
    conditions: str
    """What all of its cases share, such as sizes and threads."""
    notes: tuple[str, ...]
    """Labels that must be shown wherever the numbers are."""
    panels: tuple[Panel, ...]
    shared_y: bool
    note: str = ""
    """Where the authors' artifact and their text part ways, or ours and theirs."""
    y_scale: Literal["linear", "log"] = "linear"
    bests: tuple[str, ...] = ()
    """Where each trace does best, if the figure asks."""
    beside: tuple[Panel, ...] = ()
    """Those of another run's chart, which has the same axes."""

    def _on_the_axis_of(self, own: Panel) -> list[Panel]:
        """The panels that share its y axis."""
        partners = [each for each in self.beside if self.shared_y or each.title == own.title]
        return [*(self.panels if self.shared_y else [own]), *partners]

    @property
    def points(self) -> tuple[_ChartPoint, ...]:
        return tuple(p for panel in self.panels for trace in panel.traces for p in trace.points)

    @property
    def simulated(self) -> bool:
        """Whether any of its values comes from the SDK's simulation."""
        settings = {self.relative_to, *(point.case.setting for point in self.points)}
        return any(setting_named(name).simulated for name in settings if name)
