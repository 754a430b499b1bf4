"""From what one meeting shows, or several, to each series' verdict and that of the whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sgxbench.analysis.changes.steps import Flags
from sgxbench.analysis.comparison._estimates import Contrast, Encounter, Pairing
from sgxbench.analysis.comparison._outcomes import Decisions, outcome_from
from sgxbench.analysis.comparison._pooling import Pool, pool_of
from sgxbench.analysis.comparison.equivalence import _Test
from sgxbench.analysis.comparison.results import Outcome


@dataclass(frozen=True)
class Scales:
    """`tolerance` is a fraction. With none there are ratios, and no verdicts."""

    pairing: Pairing
    tolerance: float | None

    def one(self, found: Encounter) -> Outcome:
        return outcome_from(self.pairing, found, self._judged(found.own, found.is_sequential))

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
        return outcome_from(pairing, whole, self._weighed(found, pool))

    def _judged(self, estimate: Contrast, is_sequential: bool = False) -> Decisions | None:
        if self.tolerance is None:
            return None
        p = self.pairing
        test = _Test(estimate.found, p.higher, p.counts, self.tolerance, p.headline, is_sequential)
        rival = test if estimate.rival is estimate.found else replace(test, found=estimate.rival)
        # A drift that is only suspected spares a release the blame. It does not hold it back.
        safe = test.safe & (rival.safe | ~estimate.odd)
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
