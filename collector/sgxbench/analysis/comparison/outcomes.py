"""From two sides' values to each series' ratio, overhead and verdict."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sgxbench.analysis.changes.steps import Flags, Floats, Indexes
from sgxbench.analysis.comparison.differences import Differences, differences
from sgxbench.analysis.comparison.equivalence import Rulings, rule
from sgxbench.analysis.comparison.levels import grain_of
from sgxbench.analysis.comparison.results import Basis, Outcome, Ratio, Row, Verdict
from sgxbench.analysis.vocabulary import HARDWARE_SETTINGS, SIMULATION
from sgxbench.definitions.config import Alerts
from sgxbench.records import Series


class Roster:
    """A host's series, with what every comparison asks of each."""

    def __init__(self, series: Sequence[Series], alerts: Alerts) -> None:
        self.series = series
        self.keys = [_key(each, each.case.setting) for each in series]
        self.controls = [
            _key(each, "plain") if each.case.setting in HARDWARE_SETTINGS else None
            for each in series
        ]
        self.counts = np.array([_counts(each, alerts) for each in series], dtype=bool)
        self.higher = np.array([each.better == "higher" for each in series], dtype=bool)
        # A time or a rate is rounded, where a count is exact.
        self.rounded = np.array([s.unit == "s" or "/" in s.unit for s in series], dtype=bool)


@dataclass(frozen=True)
class Values:
    """A side's matrices, each with a row for each series, and NaN where it has no value."""

    roster: Roster
    medians: Floats
    """A column for each run, oldest first."""
    anchor: int
    """The column nearest to the other side."""
    history: Floats | None = None
    """For one run against one: a column for each other run of this run's environment."""
    repetitions: Callable[[], Floats] | None = None
    """For one run against one: a column for each repetition, read only if it is needed."""


def outcome_of(a: Values, b: Values, tolerance: float | None) -> Outcome:
    """`tolerance` is a fraction."""
    of_a, of_b = _rows(a), _rows(b)
    shared = [key for key in of_b if key in of_a]
    in_a, in_b = (np.array([rows[key] for key in shared], dtype=np.intp) for rows in (of_a, of_b))
    series = [b.roster.series[row] for row in in_b.tolist()]
    missing = [row for key, row in of_a.items() if key not in of_b]
    only_a = tuple(a.roster.series[row] for row in missing)
    only_b = tuple(b.roster.series[row] for key, row in of_b.items() if key not in of_a)
    lost = int(a.roster.counts[missing].sum())

    found, ratios = _ratios(a, b, in_a, in_b)
    places = {key: place for place, key in enumerate(shared)}
    twins = {
        place: places[plain]
        for place, row in enumerate(in_b.tolist())
        if (plain := b.roster.controls[row]) in places
    }
    own, control = (np.array(list(each), dtype=np.intp) for each in (twins, twins.values()))
    _, quotients = _ratios(a, b, in_a[own], in_b[own], (in_a[control], in_b[control]))
    overheads = dict(zip(twins, quotients, strict=True))

    verdicts: list[Verdict | None] = [None] * len(series)
    more = np.full(len(series), np.nan)
    whole: tuple[Verdict | None, int | None] = (None, None)
    doubted = 0
    if tolerance is not None:
        counts = b.roster.counts[in_b]
        rulings = rule(found, b.roster.higher[in_b], counts, tolerance)
        verdicts = [*map(_verdict, counts.tolist(), rulings.safe.tolist(), rulings.unsafe.tolist())]
        more, whole = rulings.more_runs, _whole(rulings, counts, lost)
        doubted = int(rulings.doubted.sum())
    numbers = np.array([found.count_a, found.count_b, found.outliers], dtype=int).tolist()
    rows = [
        Row(each, ratio, overheads.get(place), (n_a, n_b), outliers, verdict, _runs(runs))
        for place, (each, ratio, n_a, n_b, outliers, verdict, runs) in enumerate(
            zip(series, ratios, *numbers, verdicts, more.tolist(), strict=True)
        )
        if ratio
    ]
    rows.sort(key=lambda row: (row.verdict != "unsafe", row.verdict != "undecided", -row.harm))
    return Outcome(tuple(rows), only_a, only_b, lost, int(found.stepped.sum()), doubted, *whole)


def _counts(series: Series, alerts: Alerts) -> bool:
    return series.case.setting != SIMULATION and alerts.least_change(series) is not None


def _key(series: Series, setting: str) -> str:
    """It leaves out host and source."""
    case = series.case
    where = (case.experiment, case.benchmark, case.params, setting)
    return repr((*where, series.metric, series.unit, series.better))


def _rows(side: Values) -> dict[str, int]:
    """The row of each series that has a value, by its key."""
    present = np.flatnonzero(~np.isnan(side.medians).all(axis=1)).tolist()
    return {side.roster.keys[row]: row for row in present}


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _ratios(
    a: Values, b: Values, in_a: Indexes, in_b: Indexes, over: tuple[Indexes, Indexes] | None = None
) -> tuple[Differences, list[Ratio | None]]:
    """Of these rows, or of their cost against the rows `over`. The differences are between runs."""
    higher = b.roster.higher[in_b, None]

    def taken(*matrices: Floats | None) -> list[Floats]:
        parts = []
        for side, (matrix, rows) in enumerate(zip(matrices, (in_a, in_b), strict=True)):
            if matrix is not None:
                part = matrix[rows]
                if over:
                    plain = matrix[over[side]]
                    part = np.where(higher, plain / part, part / plain)
                parts.append(np.where(np.isfinite(part), part, np.nan))
        return parts

    first, second = taken(a.medians, b.medians)
    grain = np.zeros(len(in_b))
    for of_a, of_b in ((in_a, in_b), *([over] if over else [])):
        grain = np.hypot(grain, grain_of(np.hstack([a.medians[of_a], b.medians[of_b]])))
    grain *= b.roster.rounded[in_b]
    history = taken(a.history, b.history)
    found = shown = differences(first, second, history, (a.anchor, b.anchor), grain)
    blind, single = np.isnan(found.error), found.count_a + found.count_b == 2
    if blind.any() and a.repetitions and b.repetitions:
        samples = taken(a.repetitions(), b.repetitions())
        within = differences(samples[0], samples[1], grain=grain)
        shown = found.replaced(blind & ~np.isnan(within.error), within)
    bases: list[Basis] = np.select(
        [np.isnan(shown.error), blind, single], ["none", "repetitions", "history"], "runs"
    ).tolist()
    before, after, margin = shown.level(0), shown.level(shown.size), shown.margin
    ends = np.sort([shown.level(shown.size + sign * margin) / before for sign in (-1, 1)], axis=0)
    return found, [*map(_ratio, bases, *np.array([before, after, after / before, *ends]).tolist())]


def _ratio(basis: Basis, a: float, b: float, value: float, low: float, high: float) -> Ratio | None:
    if math.isnan(b):
        return None
    interval = (low, high) if math.isfinite(low + high) else None
    return Ratio(a, b, value if math.isfinite(value) else None, interval, basis)


def _verdict(counts: bool, safe: bool, unsafe: bool) -> Verdict | None:
    if not counts:
        return None
    return "safe" if safe else "unsafe" if unsafe else "undecided"


def _runs(number: float) -> int | None:
    return int(number) if math.isfinite(number) else None


def _whole(rulings: Rulings, counts: Flags, lost: int) -> tuple[Verdict, int | None]:
    if rulings.unsafe.any():
        return "unsafe", None
    undecided = counts & ~rulings.safe
    if not undecided.any():
        return ("safe" if counts.any() and not lost else "undecided"), None
    # One unsafe series settles the whole, but `safe` waits for the last.
    if rulings.leans_unsafe.any():
        return "undecided", _runs(rulings.more_runs[rulings.leans_unsafe].min())
    return "undecided", None if lost else _runs(rulings.more_runs[undecided].max())
