"""A comparison, as the command and the dashboard show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sgxbench.analysis._history import Meeting
from sgxbench.analysis.changes.environments import (
    Cause,
    Changed,
    _code_of,
    _counted,
    _felt_by,
    cause_of,
)
from sgxbench.microcode.releases import Release
from sgxbench.records import Run, Series, Source

_Safety = Literal["safe", "unsafe", "undecided"]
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
    cpu: str | None = None
    rolling: tuple[str, ...] = ()
    """Those of the varied facts that change on many nights."""

    @property
    def mixed(self) -> set[str]:
        """The varied facts that make it more than one environment."""
        return self.varied.keys() - {"mitigations", *self.rolling}

    @property
    def host(self) -> str:
        return self.runs[0].host

    @property
    def source(self) -> Source:
        return self.runs[0].source


# A comparison has thousands of these and of rows, and a tuple is much the quickest to make.
class Ratio(NamedTuple):
    """B ÷ A with its 95% interval. There is none where A is 0, or a value is below 0."""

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
    verdict: _Safety | None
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
    """Unsafe ones first, then stopped, disputed and other undecided ones, each from the worst."""
    only_a: tuple[Series, ...]
    only_b: tuple[Series, ...]
    lost: int
    """How many of `only_a` count towards a verdict."""
    stepped: int
    """How many series step inside a side."""
    doubted: int
    """How many are undecided only because a left-out run, or a suspected drift, shows harm."""
    verdict: _Safety | None
    more_runs: int | None
    more_runs_of_b: int | None = None
    """How many would settle it with no more of A."""
    stopped: tuple[Series, ...] = ()
    """Those that count, and fail or have stopped under B."""
    disputed: tuple[Series, ...] = ()
    """Those on which the meetings disagree."""
    odd: tuple[Series, ...] = ()
    """Those in which A, a single run, is far from the host's usual level."""
    drifting: tuple[Series, ...] = ()
    """Those whose ratio is net of a drift."""
    difference_intervals: Mapping[Series, tuple[float, float]] = field(default_factory=dict)
    """Of B − A, in the series' unit, for those that have no ratio."""
    _headline: Outcome | None = None

    @property
    def headline(self) -> Outcome:
        """Of the headline series alone. Where there are none, all series stand for them."""
        return self._headline or self


@dataclass(frozen=True)
class Comparison:
    """B against A."""

    a: Side
    b: Side
    changed: Changed
    tolerance_percent: float | None
    outcome: Outcome
    most_runs: int
    """The limit on each side of a meeting."""
    meetings: tuple[Comparison, ...] = ()
    """Of two revisions on one host: the same comparison at each place where they meet."""
    meeting: Meeting | None = None
    """The place, if this is one of those."""
    skipped: tuple[Release, ...] = ()
    """The CPU's releases between the two revisions."""
    by_headline: bool = False
    rolling: tuple[str, ...] = ()
    """Those of the changed facts that change on many nights, and so confound nothing."""
    programs: frozenset[str] = frozenset()
    """The benchmarks that run a program of their own."""

    @property
    def counted(self) -> Changed:
        """The changed facts that decide the cause."""
        return _counted(self.changed, self.rolling)

    @property
    def ruled(self) -> Outcome:
        """The series on which the verdict rests."""
        return self.outcome.headline if self.by_headline else self.outcome

    @property
    def verdict(self) -> _Safety | None:
        return self.ruled.verdict

    @property
    def places(self) -> tuple[Comparison, ...]:
        """Its meetings, or else itself."""
        return self.meetings or (self,)

    @property
    def is_sweep(self) -> bool:
        return self.meeting is not None and self.meeting.kind == "sweep"

    @property
    def is_across_cpus(self) -> bool:
        """Whether the revisions met only where the CPU was swapped."""
        return all(each.meeting and each.meeting.kind == "new-cpu" for each in self.places)

    @property
    def cause(self) -> Cause:
        cause = cause_of(changed := self.counted)
        if cause == "confounded":
            # An edit to one suite or program cannot be what made another unsafe.
            unsafe = {r.series.case.benchmark for r in self.ruled.rows if r.verdict == "unsafe"}
            felt = (_felt_by(changed, [_code_of(name, self.programs)]) for name in unsafe)
            if "microcode" in map(cause_of, felt):
                cause = "microcode"
        within = self.a.mixed | self.b.mixed
        return "confounded" if cause == "microcode" and (within or self.is_across_cpus) else cause
