"""From two sides' values to each series' difference, and its overhead's, with their noise."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sgxbench.analysis.changes.steps import Flags, Floats, Indexes
from sgxbench.analysis.comparison._trend import Nights, trend_of
from sgxbench.analysis.comparison.differences import (
    _FEW_RUNS,
    _OUTLYING,
    LEAST_HISTORY,
    Differences,
    _count,
    _median,
    _moments,
    differences,
)
from sgxbench.analysis.comparison.levels import LEAST_SHIFT, grain_of
from sgxbench.definitions.config import Alerts
from sgxbench.records import Series

SideRuns = tuple[frozenset[str], frozenset[str]]
"""The UUIDs of A and of B."""


class Roster:
    """A host's series, with what every comparison asks of each."""

    def __init__(
        self, series: Sequence[Series], alerts: Alerts, headline: Collection[Series] = frozenset()
    ) -> None:
        self.series = series
        self.keys = [_key(each, each.case.setting) for each in series]
        self.controls = [
            _key(each, own.control) if (own := each.case.runs_in).on_sgx and own.control else None
            for each in series
        ]
        alerting = np.array([alerts.least_change(s) is not None for s in series], dtype=bool)
        self.counts = alerting & ~np.array([s.case.runs_in.simulated for s in series], dtype=bool)
        self.higher = np.array([each.better == "higher" for each in series], dtype=bool)
        # A time or a rate is rounded, where a count is exact.
        self.rounded = np.array([s.unit == "s" or "/" in s.unit for s in series], dtype=bool)
        self.headline = np.array([each in headline for each in series], dtype=bool)


@dataclass(frozen=True)
class Values:
    """A side's matrices, each with a row for each series, and NaN where it has no value."""

    roster: Roster
    medians: Floats
    """A column for each run, oldest first."""
    anchor: int | None
    """The column nearest to the other side. The boots of a sweep alternate, and have none."""
    history: Floats | None = None
    """For one run against one: a column for each other run of its environment, nearest first."""
    repetitions: Callable[[], Floats] | None = None
    """For one run against one: a column for each repetition, read only if it is needed."""
    days: Floats | None = None
    """Each column's time since the meeting."""
    nights: Nights | None = None
    """With `days`, what shows a drift."""


class Pairing:
    """The series that two rosters share. Every estimate has them in this order."""

    def __init__(self, a: Roster, b: Roster, overheads: bool = True) -> None:
        self.rosters = a, b
        of_a = {key: row for row, key in enumerate(a.keys)}
        shared = [(of_a[key], row) for row, key in enumerate(b.keys) if key in of_a]
        self.in_a, self.in_b = np.array(shared, dtype=np.intp).reshape(-1, 2).T
        self.series = [b.series[row] for _, row in shared]
        self.counts, self.higher = b.counts[self.in_b], b.higher[self.in_b]
        self.headline = b.headline[self.in_b]
        places = {b.keys[row]: place for place, (_, row) in enumerate(shared)}
        twins = [
            (place, places[plain])
            for place, (_, row) in enumerate(shared)
            if overheads and (plain := b.controls[row]) in places
        ]
        self.enclaves, self.controls = np.array(twins, dtype=np.intp).reshape(-1, 2).T


@dataclass(frozen=True)
class Contrast:
    """By series."""

    found: Differences
    """Between runs."""
    shown: Differences
    """The same, or between repetitions where nothing else shows any noise."""
    rival: Differences
    """The same, or by a second reading: net of a suspected drift, or from the usual level."""
    signed: Flags
    """Whether a value is below 0, so that a ratio means nothing."""
    drifting: Flags
    odd: Flags


@dataclass(frozen=True)
class Encounter:
    """What one meeting shows, or one comparison of anything else."""

    own: Contrast
    overheads: Contrast
    """Of the pairing's `enclaves`."""
    has: tuple[Flags, Flags]
    """By each roster's rows."""
    stopped: Flags
    """By A's roster: those that fail or have stopped under B."""
    retired: Flags
    """By A's roster: those that had stopped before, so that B does not owe them."""
    is_sweep: bool = False
    is_sequential: bool = False
    runs: SideRuns = (frozenset(), frozenset())


def encounter_of(pairing: Pairing, a: Values, b: Values) -> Encounter:
    rows = pairing.in_a, pairing.in_b
    own, over = ((rows[0][each], rows[1][each]) for each in (pairing.enclaves, pairing.controls))
    has = _count(a.medians) > 0, _count(b.medians) > 0
    none = np.zeros_like(has[0])
    return Encounter(_estimate(a, b, rows), _estimate(a, b, own, over), has, none, none)


def _key(series: Series, setting: str) -> str:
    """It leaves out host and source."""
    case = series.case
    where = (case.experiment, case.benchmark, case.params, setting)
    return repr((*where, series.metric, series.unit, series.better))


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _estimate(
    a: Values, b: Values, rows: tuple[Indexes, Indexes], over: tuple[Indexes, Indexes] | None = None
) -> Contrast:
    """Of these rows of each side, or of their cost against the rows `over`."""
    higher = b.roster.higher[rows[1], None]

    def taken(side: int, matrix: Floats) -> Floats:
        part = matrix[rows[side]]
        if over:
            plain = matrix[over[side]]
            part = np.where(higher, plain / part, part / plain)
        return np.where(np.isfinite(part), part, np.nan)

    sides = taken(0, a.medians), taken(1, b.medians)
    grain = np.zeros(len(higher))
    for of_a, of_b in (rows, *([over] if over else [])):
        grain = np.hypot(grain, grain_of(np.hstack([a.medians[of_a], b.medians[of_b]])))
    grain *= b.roster.rounded[rows[1]]
    history = [taken(i, side.history) for i, side in enumerate((a, b)) if side.history is not None]
    anchors = None if a.anchor is None or b.anchor is None else (a.anchor, b.anchor)
    found = rival = differences(*sides, history, anchors, grain)
    drifting = odd = np.zeros(len(higher), dtype=bool)
    if anchors is None:
        found = rival = _outweighed(found, sides)
    if a.history is not None:
        odd, usual = _against_the_usual(found, history[0])
        rival = found.replaced(odd, usual)
    elif a.nights and b.nights and a.days is not None and b.days is not None and len(higher):
        nights = [Nights(taken(i, n.medians), n.days) for i, n in enumerate((a.nights, b.nights))]
        near = max(len(a.days), len(b.days))
        trend = trend_of(nights, near, found.linear, np.where(found.linear, 0, grain))
        if trend.is_suspected.any():
            level, middles = [], []
            for matrix, days in zip(sides, (a.days, b.days), strict=True):
                drift, linear = trend.slope[:, None] * days, found.linear[:, None]
                level.append(np.where(linear, matrix - drift, matrix / np.exp(drift)))
                middles.append((days * ~np.isnan(matrix)).sum(axis=1) / _count(matrix))
            net = differences(level[0], level[1], (), anchors, grain, found.linear)
            added = trend.added_variance(middles[1] - middles[0])
            net = replace(net, error=np.sqrt(net.error**2 + added))
            known = ~np.isnan(net.error)
            drifting = trend.is_clear & known
            rival = found.replaced(drifting | (trend.is_suspected & known), net)
            # A slope that is only suspected stays in the ratio, but casts doubt on it.
            size = np.where(trend.is_suspected & known, net.size, np.nan)
            aside = np.array([np.fmin(found.aside[0], size), np.fmax(found.aside[1], size)])
            found = replace(found, aside=aside).replaced(drifting, net)
    shown, blind = found, np.isnan(found.error) & ~np.isnan(found.size)
    if blind.any() and a.repetitions and b.repetitions:
        within = differences(taken(0, a.repetitions()), taken(1, b.repetitions()), grain=grain)
        shown = found.replaced(blind & ~np.isnan(within.error), within)
    signed = np.asarray((np.hstack(sides) < 0).any(axis=1))
    return Contrast(found, shown, rival, signed, drifting, odd)


def _outweighed(found: Differences, sides: Sequence[Floats]) -> Differences:
    """A long sweep is bound to meet odd runs. They then count for no more than the interval that
    all its runs give together, or no number of boots could clear them."""
    scaled = (np.where(found.linear[:, None], side, np.log(side)) for side in sides)
    (n_a, mean_a, squares_a), (n_b, mean_b, squares_b) = map(_moments, scaled)
    error = np.sqrt(squares_a / (n_a - 1) / n_a + squares_b / (n_b - 1) / n_b)
    fewest = np.minimum(n_a, n_b)
    whole = replace(found, size=mean_b - mean_a, error=error, freedom=fewest - 1)
    bounded = np.clip(found.aside, whole.size - whole.margin, whole.size + whole.margin)
    return replace(found, aside=np.where(fewest >= _FEW_RUNS, bounded, found.aside))


def _against_the_usual(found: Differences, history: Floats) -> tuple[Flags, Differences]:
    """Where the one run of A is like neither its neighbours nor B, and B less their median."""
    history = np.where(found.linear[:, None], history, np.log(history))
    usual, noise = _median(history), found.error / np.sqrt(2)
    reach = np.maximum(_OUTLYING * noise, LEAST_SHIFT * np.where(found.linear, abs(usual), 1))
    odd = (abs(found.before - usual) > reach) & (abs(found.size) > reach / 2)
    odd &= ~(abs(found.before - history[:, 0]) <= reach / 2) & (_count(history) > LEAST_HISTORY)
    return odd, replace(found, before=usual, size=found.before + found.size - usual)
