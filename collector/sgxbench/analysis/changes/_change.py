"""What a search finds. It needs no SciPy, so a command that only reads findings starts quickly."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sgxbench.analysis.changes.environments import Cause, Changed
from sgxbench.records import Direction, Series

Scope = Literal["enclave-only", "all-settings", "unknown"]
ChangeKind = Literal["step", "drift", "failing"]

LEAST_RUNS = 4
TRIAGE_RUNS = 3


@dataclass(frozen=True)
class Change:
    """A step or a drift in one series, or a stretch of nights on which it gave no value."""

    series: Series
    time: datetime
    run: str
    """The UUID of the series' first run at the new level, of its drift, or with no value."""
    event: str
    """The UUID of the host's run at which its cause came in, or else the same as `run`."""
    before: float
    after: float
    """Not a number (NaN) if the series is failing. A drift's leaves out the steps within it."""
    change: float | None
    """New ÷ old − 1. None unless the old level is above 0, and the new one is 0 or more."""
    interval: tuple[float, float] | None
    runs_before: int
    runs_after: int
    cause: Cause
    changed: Changed
    revisions: tuple[str, ...]
    """Each microcode revision that may be the cause: several, if they came during a gap."""
    scope: Scope
    window: tuple[datetime, datetime]
    """Where a later analysis, with more runs, might place it. It crosses no boundary."""
    kind: ChangeKind = "step"
    ended: datetime | None = None
    """The time from which the series was back at its old level."""
    until: datetime | None = None
    """The time of a drift's last run."""
    reason: str | None = None
    """Why a failing series has no value. None if it stopped with no word."""
    difference_interval: tuple[float, float] | None = None
    rolling: tuple[str, ...] = ()
    """Those of the changed facts that change on many nights, and so confound nothing."""
    commits: tuple[str, str] | None = None
    """That of the last run at the old level, and of the first at the new, if they differ."""

    @property
    def difference(self) -> float | None:
        """New − old, in the series' unit."""
        return None if self.kind == "failing" else self.after - self.before

    @property
    def direction(self) -> Direction:
        if self.kind == "failing":
            return "regression"
        rose = self.after > self.before
        return "improvement" if rose == (self.series.better == "higher") else "regression"

    @property
    def magnitude(self) -> float:
        """The size as a share of the old level, by which changes are ranked and alert."""
        if self.change is not None:
            return abs(self.change)
        return abs(self.difference / self.before) if self.difference and self.before else math.inf


@dataclass(frozen=True)
class Searched:
    """What a search of one host and source gives."""

    changes: list[Change]
    silent: list[tuple[Series, str]]
    """The series that have stopped, each with the UUID of its last run."""
    searched: list[Series]
    """The series with enough nights for a change to be sought in them."""
    values: int
