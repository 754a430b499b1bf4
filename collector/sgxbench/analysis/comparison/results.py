"""A comparison, as the command and the dashboard show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sgxbench.analysis.changes.environments import Cause, Changed, cause_of
from sgxbench.microcode.releases import Release
from sgxbench.records import Run, Series, Source

Verdict = Literal["safe", "unsafe", "undecided"]
Basis = Literal["runs", "history", "repetitions", "none"]


@dataclass(frozen=True)
class Side:
    """The runs that stand for A or for B: all of one host and source, oldest first."""

    label: str
    runs: tuple[Run, ...]
    available: int
    """How many runs the name matched."""
    usable: int
    """How many of those could stand for it, with no limit on their number."""
    varied: Mapping[str, tuple[str, ...]]
    release: Release | None

    @property
    def host(self) -> str:
        return self.runs[0].host

    @property
    def source(self) -> Source:
        return self.runs[0].source


# A comparison has thousands of these and of rows, and a tuple is much the quickest to make.
class Ratio(NamedTuple):
    """B ÷ A with its 95% interval. There is none where A is 0."""

    a: float
    b: float
    value: float | None
    interval: tuple[float, float] | None
    basis: Basis
    """What showed the noise."""


class Row(NamedTuple):
    """A series that both sides have."""

    series: Series
    """B's."""
    ratio: Ratio
    overhead: Ratio | None
    """Of the cost against plain, taken within each run. Above 1 it grew, whatever the unit."""
    runs: tuple[int, int]
    outliers: int
    verdict: Verdict | None
    """None with no tolerance, and for a series that does not count."""
    more_runs: int | None

    @property
    def harm(self) -> float:
        """The fraction by which B is worse. Any change from 0 counts as 1."""
        a, b = self.ratio.a, self.ratio.b
        change = (b - a) / (abs(a) or abs(b) or 1)
        return -change if self.series.better == "higher" else change


@dataclass(frozen=True)
class Outcome:
    """What the values say."""

    rows: tuple[Row, ...]
    """Unsafe ones first, then undecided ones, each from the worst."""
    only_a: tuple[Series, ...]
    only_b: tuple[Series, ...]
    lost: int
    """How many of `only_a` count towards a verdict."""
    stepped: int
    """How many series step inside a side."""
    doubted: int
    """How many are undecided only because a run that was left out shows harm."""
    verdict: Verdict | None
    more_runs: int | None


@dataclass(frozen=True)
class Comparison:
    """B against A."""

    a: Side
    b: Side
    changed: Changed
    tolerance_percent: float | None
    outcome: Outcome
    most_runs: int
    """The limit on each side."""

    @property
    def cause(self) -> Cause:
        cause = cause_of(self.changed)
        within = (self.a.varied.keys() | self.b.varied.keys()) - {"mitigations"}
        return "confounded" if cause == "microcode" and within else cause
