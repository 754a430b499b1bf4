"""From what one meeting shows, or several, to each series' row and verdict, and the whole's.

One meeting's `unsafe` stands, and so does `safe` in a sweep or at all meetings. Meetings that
differ by more than their noise give the worst one's ratio. If they disagree, the series is never
`safe`, and is `unsafe` only if a sweep finds it so, or if one meeting does and none is safe.

A left-out run of B with more harm than the tolerance bars `safe` if it is B's latest, if B has
fewer than seven, or if another was left out too. So does A's run at the boundary, if it was left
out and B is that much worse than it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison._equivalence import _RUNS_TO_SEE_NOISE, _Test
from sgxbench.analysis.comparison._estimates import Contrast, Encounter, Pairing
from sgxbench.analysis.comparison._pooling import Pool, pool_of
from sgxbench.analysis.comparison.differences import _FEW_RUNS, Differences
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

    @property
    def doubted(self) -> Flags:
        return self.test.doubted & ~self.safe

    def ruled(self, outcome: Outcome, places: Flags, forecasts: bool) -> Outcome:
        """With the verdict on the whole of these series, or the runs that it needs."""
        test, found, complete = self.test, self.test.found, not (outcome.lost or outcome.stopped)
        counts, doubted = places & test.counts, places & self.doubted
        if self.unsafe[counts].any():
            return replace(outcome, verdict="unsafe")
        if self.safe[counts].all():
            return replace(outcome, verdict="safe" if counts.any() and complete else "undecided")
        if not forecasts or outcome.disputed or outcome.odd or test.safe[counts].all():
            return replace(outcome, verdict="undecided")
        # In a sequential sweep a series that is safe gets no more runs, so it stays safe.
        measured = counts & test.known & ~(self.safe & test.is_sequential)
        # Further runs outweigh one harmful run that was left out, but not several, nor a step.
        can_be_safe = complete and not (doubted & ((found.outliers > 1) | found.stepped)).any()
        more, of_b = (test.outlook(of_a).of_whole(measured, can_be_safe) for of_a in (True, False))
        least = int((_FEW_RUNS - found.count_b[doubted]).max(initial=0))
        if (counts & ~test.known).any():
            least, of_b = max(least, _RUNS_TO_SEE_NOISE), None
        more, of_b = (each and max(each, least) for each in (more, of_b))
        more = more if measured.any() else _RUNS_TO_SEE_NOISE
        return replace(outcome, verdict="undecided", more_runs=more, more_runs_of_b=of_b)


@dataclass(frozen=True)
class Scales:
    """`tolerance` is a fraction. With none there are ratios, and no verdicts."""

    pairing: Pairing
    tolerance: float | None
    can_clear: bool = True
    """Not across a change of CPU, which can make up for any harm."""
    in_full: bool = True
    """Or else with no rows and no forecast of further runs."""

    def one(self, found: Encounter) -> Outcome:
        return _outcome(self, found, self._judged(found.own, found.is_sequential))

    def all(self, found: Sequence[Encounter], owed: Flags) -> Outcome:
        """`owed` marks further series of A, which no meeting may have measured."""
        if len(found) == 1:
            return self.one(replace(found[0], has=(found[0].has[0] | owed, found[0].has[1])))
        runs, pairing = [each.runs for each in found], self.pairing
        pool = pool_of([each.own for each in found], runs, pairing.higher)
        costs = np.zeros(len(pairing.enclaves), dtype=bool)
        has_a, has_b = np.any([each.has for each in found], axis=0)
        live = [each.has[0] & ~each.retired for each in found]
        whole = Encounter(
            pool.estimate,
            pool_of([each.overheads for each in found], runs, costs).estimate,
            (has_a | owed, has_b),
            stopped=np.any([each.stopped for each in found], axis=0),
            retired=~np.any([owed, *live], axis=0),
        )
        return _outcome(self, whole, self._weighed(found, pool))

    def _judged(self, estimate: Contrast, is_sequential: bool = False) -> Decisions | None:
        if self.tolerance is None:
            return None
        p = self.pairing
        test = _Test(estimate.found, p.higher, p.counts, self.tolerance, p.headline, is_sequential)
        rival = test if estimate.rival is estimate.found else replace(test, found=estimate.rival)
        safe = test.safe & (rival.safe | ~estimate.odd) & self.can_clear
        return Decisions(test, safe, test.unsafe & rival.unsafe, np.zeros(len(safe), dtype=bool))

    def _weighed(self, found: Sequence[Encounter], pool: Pool) -> Decisions | None:
        if (pooled := self._judged(pool.estimate)) is None:
            return None
        each = [*filter(None, (self._judged(one.own, one.is_sequential) for one in found))]
        safe, unsafe = np.array([e.safe for e in each]), np.array([e.unsafe for e in each])
        sweeps, series = np.array([one.is_sweep for one in found]), np.arange(safe.shape[1])
        agreed = safe[pool.worst, series] | (unsafe[pool.worst, series] & unsafe[pool.best, series])
        disputed = (safe.any(axis=0) & unsafe.any(axis=0)) | (pool.heterogeneous & ~agreed)
        disputed &= self.pairing.counts
        # Only in a sweep can nothing else have come with the release, so there harm is proof.
        harmful = (unsafe.any(axis=0) | (pooled.unsafe & ~pool.heterogeneous)) & ~safe.any(axis=0)
        harmful |= unsafe[sweeps].any(axis=0)
        # A series that one meeting alone measured has that meeting's verdict, at its levels.
        measured = np.array([~np.isnan(one.own.found.size) for one in found])
        alone = measured.sum(axis=0) == 1
        harmless = np.where(alone, safe.any(axis=0), pooled.safe | safe[sweeps].any(axis=0))
        harmless |= (safe | ~measured).all(axis=0) & measured.any(axis=0)
        harmful = np.where(alone, unsafe.any(axis=0), harmful)
        return Decisions(pooled.test, harmless & ~harmful & ~disputed, harmful, disputed)


def _outcome(scales: Scales, found: Encounter, judged: Decisions | None) -> Outcome:
    """Flags are by the pairing's places, unless they are of one side's roster."""
    pairing = scales.pairing
    (a, b), own, shared = pairing.rosters, found.own, pairing.series
    paired, (only_a, only_b) = ~np.isnan(own.shown.size), (each.copy() for each in found.has)
    only_a[pairing.in_a[paired]] = only_b[pairing.in_b[paired]] = False
    rows = _rows(pairing, found, judged, pairing.counts & paired) if scales.in_full else []
    low, high = _ends(own.shown) - own.shown.level(0)
    spanned = np.flatnonzero(np.isfinite(low + high) & ~_has_ratio(own)).tolist()
    intervals = {shared[place]: (float(low[place]), float(high[place])) for place in spanned}

    def among(of_a: Flags, of_b: Flags) -> Outcome:
        places = of_b[pairing.in_b] & paired
        outcome = Outcome(
            rows=tuple(row for place, row in rows if places[place]),
            only_a=_marked(a.series, only_a & of_a),
            only_b=_marked(b.series, only_b & of_b),
            lost=int((only_a & of_a & a.counts & ~found.retired).sum()),
            stepped=int((own.found.stepped & places).sum()),
            doubted=int((judged.doubted & places).sum()) if judged else 0,
            verdict=None,
            more_runs=None,
            stopped=_marked(a.series, found.stopped & of_a & a.counts),
            disputed=_marked(shared, judged.disputed & places) if judged else (),
            odd=_marked(shared, own.odd & places),
            drifting=_marked(shared, own.drifting & places),
            difference_intervals=intervals,
        )
        return judged.ruled(outcome, places, scales.in_full) if judged else outcome

    whole = among(np.ones_like(only_a), np.ones_like(only_b))
    of_a, of_b = a.headline & a.counts, b.headline & b.counts
    return replace(whole, _headline=among(of_a, of_b)) if (of_a & found.has[0]).any() else whole


def _rows(
    pairing: Pairing, found: Encounter, judged: Decisions | None, counts: Flags
) -> list[tuple[int, Row]]:
    """Each with its place, in the order of `Outcome.rows`."""
    overheads = dict(zip(pairing.enclaves.tolist(), _ratios(found.overheads), strict=True))
    verdicts: list[_Safety | None] = [None] * len(counts)
    own, more, ranks = found.own.found, np.full(len(counts), np.nan), np.zeros(len(counts))
    if judged:
        stopped = (found.stopped & pairing.rosters[0].counts)[pairing.in_a]
        safe = judged.safe & ~stopped
        named = np.select([safe, judged.unsafe], ["safe", "unsafe"], "undecided")
        verdicts = np.where(counts, named.astype(object), np.array(None)).tolist()
        grounds = [judged.unsafe, stopped, judged.disputed, counts & ~safe]
        ranks = np.select(grounds, range(len(grounds)), len(grounds))
        if (wanting := (ranks == len(grounds) - 1) & ~found.own.odd).any():
            more = np.where(wanting, judged.test.more_runs, np.nan)
    runs = [int(each) if math.isfinite(each) else None for each in more.tolist()]
    numbers = np.array([own.count_a, own.count_b, own.outliers], dtype=int).tolist()
    columns = zip(pairing.series, _ratios(found.own), *numbers, verdicts, runs, strict=True)
    rows = [
        (place, Row(series, ratio, overheads.get(place), (n_a, n_b), outliers, verdict, further))
        for place, (series, ratio, n_a, n_b, outliers, verdict, further) in enumerate(columns)
        if ratio
    ]
    order = ranks.tolist()
    return sorted(rows, key=lambda each: (order[each[0]], -each[1].harm))


def _marked(series: Sequence[Series], flags: Flags) -> tuple[Series, ...]:
    return tuple(series[row] for row in np.flatnonzero(flags).tolist())


def _has_ratio(estimate: Contrast) -> Flags:
    shown = estimate.shown
    return ~estimate.signed & (shown.level(0) > 0) & (shown.level(shown.size) >= 0)


def _ends(shown: Differences) -> Floats:
    return shown.level(shown.size + np.outer((-1, 1), shown.margin))


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _ratios(estimate: Contrast) -> list[Ratio | None]:
    found, shown = estimate.found, estimate.shown
    bases: list[Basis] = np.select(
        [np.isnan(shown.error), np.isnan(found.error), found.count_a + found.count_b == 2],
        ["none", "repetitions", "history"],
        "runs",
    ).tolist()
    before, after = shown.level(0), shown.level(shown.size)
    ratios = np.array([after, *_ends(shown)]) / np.where(_has_ratio(estimate), before, np.nan)
    return [*map(_ratio, bases, *np.array([before, after, *ratios]).tolist())]


def _ratio(basis: Basis, a: float, b: float, value: float, low: float, high: float) -> Ratio | None:
    if math.isnan(b):
        return None
    interval = (low, high) if math.isfinite(low + high) else None
    return Ratio(a, b, value if math.isfinite(value) else None, interval, basis)
