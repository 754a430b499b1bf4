"""Whether B is worse than A by more than a tolerance, for many series at once.

`safe` is a non-inferiority test. The whole is safe only if every series is, which makes it an
intersection-union test that needs no correction. `unsafe` is Holm's weighted procedure.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import scipy

from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison._forecast import Forecast, forecast
from sgxbench.analysis.comparison._sequential import safe_level, unsafe_level
from sgxbench.analysis.comparison.differences import Differences, t_quantile
from sgxbench.analysis.statistics import CONFIDENCE

ERROR_RATE = (1 - CONFIDENCE) / 2
_ROUNDING = 1e-12
_RUNS_TO_SEE_NOISE = 2


@dataclass(frozen=True)
class _Test:
    """Each part is worked out when it is first asked for."""

    found: Differences
    higher: Flags
    counts: Flags
    tolerance: float
    headline: Flags
    """These share half of the error rate for `unsafe`, however many the others are."""
    is_sequential: bool = False

    @cached_property
    def known(self) -> Flags:
        return self.counts & ~np.isnan(self.found.error + self.found.size)

    @cached_property
    def limit(self) -> Floats:
        with np.errstate(divide="ignore"):
            fall, rise = -np.log1p(-min(self.tolerance, 1)), np.log1p(self.tolerance)
        linear = self.tolerance * abs(self.found.before)
        return np.where(self.found.linear, linear, np.where(self.higher, fall, rise)) + _ROUNDING

    @cached_property
    def harm(self) -> Floats:
        return np.where(self.known, np.where(self.higher, -1, 1) * self.found.size, np.nan)

    @property
    def excess(self) -> Floats:
        return self.harm - self.limit

    @cached_property
    def within(self) -> Flags:
        quantile = t_quantile(self.found.freedom, 1 - self._safe_level(self._runs))
        return np.asarray(self.excess + quantile * self.found.error <= 0)

    @cached_property
    def harm_left_out(self) -> Flags:
        worst = np.where(self.higher, -self.found.aside[0], self.found.aside[1])
        return np.asarray(worst > self.limit)

    @property
    def doubted(self) -> Flags:
        return self.within & self.harm_left_out

    @property
    def safe(self) -> Flags:
        return self.within & ~self.harm_left_out

    @cached_property
    def unsafe(self) -> Flags:
        with np.errstate(divide="ignore", invalid="ignore"):
            p = scipy.special.stdtr(np.fmax(self.found.freedom, 1), -self.excess / self.found.error)
            scaled = p / self._unsafe_level(self._runs) / self._weights
        scaled[~self.known] = np.inf
        order = np.argsort(scaled)[: self.known.sum()]
        remaining = self._weights[order][::-1].cumsum()[::-1]
        rejected = np.zeros(len(scaled), dtype=bool)
        rejected[order] = np.logical_and.accumulate(scaled[order] * remaining <= 1)
        return rejected

    @cached_property
    def outlook(self) -> Callable[[bool], Forecast]:
        """By whether A gets further runs too, or only B."""
        levels = self._safe_level, lambda runs: self._unsafe_level(runs) * self._weights[:, None]
        return cache(partial(forecast, self.found, self.harm, self.limit, levels))

    @property
    def more_runs(self) -> Floats:
        more = np.where(self.known, self.outlook(True).by_series(), _RUNS_TO_SEE_NOISE)
        return np.where(self.counts & ~self.within & ~self.unsafe, more, np.nan)

    @cached_property
    def _weights(self) -> Floats:
        first, rest = self.known & self.headline, self.known & ~self.headline
        groups = max(int(first.any()) + int(rest.any()), 1)
        if first.sum() >= rest.sum():
            return np.full(len(first), 1 / max(self.known.sum(), 1))
        return np.where(first, 1 / max(first.sum(), 1), 1 / rest.sum()) / groups

    @property
    def _runs(self) -> Floats:
        """A run that was left out still was a look."""
        found = self.found
        fewest, total = np.minimum(found.count_a, found.count_b), found.count_a + found.count_b
        return np.fmin(fewest + found.outliers, (total + found.outliers) / 2)

    def _safe_level(self, runs: Floats) -> Floats:
        return safe_level(runs) if self.is_sequential else np.full(runs.shape, ERROR_RATE)

    def _unsafe_level(self, runs: Floats) -> Floats:
        return unsafe_level(runs) if self.is_sequential else np.full(runs.shape, ERROR_RATE)
