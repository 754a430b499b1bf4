"""Estimates and verdicts, from arrays to the rows that a comparison shows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison._estimates import Contrast, Encounter, Pairing
from sgxbench.analysis.comparison._forecast import Forecast
from sgxbench.analysis.comparison.differences import _FEW_RUNS
from sgxbench.analysis.comparison.equivalence import _RUNS_TO_SEE_NOISE, _Test
from sgxbench.analysis.comparison.results import Basis, Outcome, Ratio, Row, _Safety
from sgxbench.records import Series


@dataclass(frozen=True)
class Decisions:
    """By series."""

    test: _Test
    """Of the ratios that are shown."""
    safe: Flags
    unsafe: Flags
    disputed: Flags


def outcome_from(pairing: Pairing, found: Encounter, judged: Decisions | None) -> Outcome:
    table = _Tabulation(pairing, found, judged)
    of_a, of_b = (roster.headline & roster.counts for roster in pairing.rosters)
    whole = table.outcome(np.ones_like(of_a), np.ones_like(of_b))
    if not (of_a & found.has[0]).any():
        return whole
    return replace(whole, _headline=table.outcome(of_a, of_b))


class _Tabulation:
    """Flags are by the pairing's places, unless they are named for a side."""

    def __init__(self, pairing: Pairing, found: Encounter, judged: Decisions | None) -> None:
        self._pairing, self._found, self._judged = pairing, found, judged
        roster = pairing.rosters[0]
        self._paired = ~np.isnan(found.own.shown.size)
        self._only_a, self._only_b = (each.copy() for each in found.has)
        self._only_a[pairing.in_a[self._paired]] = self._only_b[pairing.in_b[self._paired]] = False
        self._lost_of_a = self._only_a & roster.counts & ~found.retired
        self._stopped_of_a = roster.counts & found.stopped
        self._stopped = self._stopped_of_a[pairing.in_a]
        self._counts = pairing.counts & self._paired

    def outcome(self, of_a: Flags, of_b: Flags) -> Outcome:
        """Of these rows of each roster."""
        (a, b), own, judged = self._pairing.rosters, self._found.own, self._judged
        places, shared = of_b[self._pairing.in_b] & self._paired, self._pairing.series
        lost, stopped = self._lost_of_a & of_a, self._stopped_of_a & of_a
        outcome = Outcome(
            rows=tuple(row for place, row in self._rows if places[place]),
            only_a=_marked(a.series, self._only_a & of_a),
            only_b=_marked(b.series, self._only_b & of_b),
            lost=int(lost.sum()),
            stepped=int((own.found.stepped & places).sum()),
            doubted=int((judged.test.doubted & ~judged.safe & places).sum()) if judged else 0,
            verdict=None,
            more_runs=None,
            stopped=_marked(a.series, stopped),
            disputed=_marked(shared, judged.disputed & places) if judged else (),
            odd=_marked(shared, own.odd & places),
            drifting=_marked(shared, own.drifting & places),
            difference_intervals=self._difference_intervals,
        )
        if judged is None:
            return outcome
        counts, complete = places & self._counts, not (lost | stopped).any()
        if judged.unsafe[counts].any():
            return replace(outcome, verdict="unsafe")
        if judged.safe[counts].all():
            return replace(outcome, verdict="safe" if counts.any() and complete else "undecided")
        test = judged.test
        # In a sequential sweep a series that is safe gets no more runs, so it stays safe.
        measured = counts & test.known & ~(judged.safe & test.is_sequential)
        # Further runs outweigh one harmful run that was left out, but not several.
        doubted = test.doubted & ~judged.safe & places
        can_be_safe = complete and not (doubted & (test.found.outliers > 1)).any()
        more, more_of_b = (
            each.of_whole(measured, can_be_safe) for each in (test.outlook, self._outlook_for_b)
        )
        least = int((_FEW_RUNS - test.found.count_b[doubted]).max(initial=0))
        if (counts & ~test.known).any():
            least, more_of_b = max(least, _RUNS_TO_SEE_NOISE), None
        more, more_of_b = (each and max(each, least) for each in (more, more_of_b))
        if outcome.disputed or outcome.odd:
            more = more_of_b = None
        elif not measured.any():
            more = _RUNS_TO_SEE_NOISE
        return replace(outcome, verdict="undecided", more_runs=more, more_runs_of_b=more_of_b)

    @cached_property
    def _outlook_for_b(self) -> Forecast:
        assert self._judged
        return self._judged.test.foreseen(of_a=False)

    @cached_property
    def _rows(self) -> list[tuple[int, Row]]:
        pairing, found, judged = self._pairing, self._found.own.found, self._judged
        overheads = dict(
            zip(pairing.enclaves.tolist(), _ratios(self._found.overheads), strict=True)
        )
        verdicts: list[_Safety | None] = [None] * len(pairing.series)
        more, ranks = np.full(len(verdicts), np.nan), np.zeros(len(verdicts))
        if judged:
            safe = judged.safe & ~self._stopped
            named = np.select([safe, judged.unsafe], ["safe", "unsafe"], "undecided")
            verdicts = np.where(self._counts, named.astype(object), np.array(None)).tolist()
            grounds = [judged.unsafe, self._stopped, judged.disputed, self._counts & ~safe]
            ranks = np.select(grounds, range(len(grounds)), len(grounds))
            if (wanting := (ranks == len(grounds) - 1) & ~self._found.own.odd).any():
                more = np.where(wanting, judged.test.more_runs, np.nan)
        numbers = np.array([found.count_a, found.count_b, found.outliers], dtype=int).tolist()
        columns = pairing.series, _ratios(self._found.own), *numbers, verdicts, more.tolist()
        rows = [
            (place, Row(each, ratio, overheads.get(place), (n_a, n_b), outliers, verdict, _runs(n)))
            for place, (each, ratio, n_a, n_b, outliers, verdict, n) in enumerate(
                zip(*columns, strict=True)
            )
            if ratio
        ]
        order = ranks.tolist()
        return sorted(rows, key=lambda each: (order[each[0]], -each[1].harm))

    @cached_property
    def _difference_intervals(self) -> dict[Series, tuple[float, float]]:
        own = self._found.own
        low, high = _ends(own) - own.shown.level(0)
        places = np.flatnonzero(np.isfinite(low + high) & ~_has_ratio(own)).tolist()
        return {self._pairing.series[i]: (float(low[i]), float(high[i])) for i in places}


def _marked(series: Sequence[Series], flags: Flags) -> tuple[Series, ...]:
    return tuple(series[row] for row in np.flatnonzero(flags).tolist())


def _has_ratio(estimate: Contrast) -> Flags:
    shown = estimate.shown
    return ~estimate.signed & (shown.level(0) > 0) & (shown.level(shown.size) >= 0)


def _ends(estimate: Contrast) -> Floats:
    shown, margin = estimate.shown, estimate.shown.margin
    return np.array([shown.level(shown.size + sign * margin) for sign in (-1, 1)])


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _ratios(estimate: Contrast) -> list[Ratio | None]:
    found, shown = estimate.found, estimate.shown
    bases: list[Basis] = np.select(
        [np.isnan(shown.error), np.isnan(found.error), found.count_a + found.count_b == 2],
        ["none", "repetitions", "history"],
        "runs",
    ).tolist()
    before, after = shown.level(0), shown.level(shown.size)
    ratios = np.array([after, *_ends(estimate)]) / np.where(_has_ratio(estimate), before, np.nan)
    return [*map(_ratio, bases, *np.array([before, after, *ratios]).tolist())]


def _ratio(basis: Basis, a: float, b: float, value: float, low: float, high: float) -> Ratio | None:
    if math.isnan(b):
        return None
    interval = (low, high) if math.isfinite(low + high) else None
    return Ratio(a, b, value if math.isfinite(value) else None, interval, basis)


def _runs(number: float) -> int | None:
    return int(number) if math.isfinite(number) else None
