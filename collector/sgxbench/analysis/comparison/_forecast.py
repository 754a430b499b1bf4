"""How many more runs would settle a comparison.

Among many series, some look harmful or noisy by luck, and more runs would show it. So each
series' effect and noise are first drawn towards the others', by empirical Bayes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from sgxbench.analysis.changes.steps import Flags, Floats
from sgxbench.analysis.comparison.differences import Differences, t_quantile

MOST_RUNS = 200
POWER = 0.8
# A product of many chances leans on their tails, which the normal curve makes too thin.
_POWER_OF_WHOLE = 0.87
_STEPS = np.array([*range(1, 13), 14, 16, 18, 20, 25, 30, 40, 50, 70, 100, 150, MOST_RUNS])
_MANY_SERIES = 8
_MOST_FREEDOM = 1e4

ErrorLevel = Callable[[Floats], Floats]
"""A test's one-sided level, by the runs on the smaller side."""


def shrunk_variances(variances: Floats, freedom: Floats) -> Floats:
    """Smyth's (2004) moderated variances. A 0 or a NaN stays, and so do those of few series."""
    known = (variances > 0) & (freedom > 0)
    if known.sum() < _MANY_SERIES:
        return variances
    half = freedom[known] / 2
    logs = np.log(variances[known]) - scipy.special.digamma(half) + np.log(half)
    excess = logs.var(ddof=1) - scipy.special.polygamma(1, half).mean()
    prior = _MOST_FREEDOM
    if excess > scipy.special.polygamma(1, prior):
        prior = scipy.optimize.brentq(
            lambda each: scipy.special.polygamma(1, each) - excess, 1e-3, prior
        )
    centre = np.exp(logs.mean() + scipy.special.digamma(prior) - np.log(prior))
    shrunk = variances.copy()
    shrunk[known] = (prior * centre + half * variances[known]) / (prior + half)
    return shrunk


@dataclass(frozen=True)
class Forecast:
    """A row for each series, and a column for each number of further runs."""

    safe: Floats
    unsafe: Floats
    """The chance that the series is then ruled so."""

    def by_series(self) -> Floats:
        """Infinite beyond `MOST_RUNS`."""
        enough = self.safe + self.unsafe >= POWER
        return np.where(enough.any(axis=1), _STEPS[enough.argmax(axis=1)], np.inf)

    def of_whole(self, rows: Flags, can_be_safe: bool) -> int | None:
        """One unsafe series settles the whole, but `safe` needs all of them at once."""
        none_unsafe = np.prod(1 - self.unsafe[rows], axis=0)
        settled = 1 - none_unsafe + can_be_safe * np.prod(self.safe[rows], axis=0)
        enough = settled >= _POWER_OF_WHOLE
        return int(_STEPS[np.argmax(enough)]) if enough.any() else None


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def forecast(
    found: Differences, harm: Floats, limit: Floats, levels: Sequence[ErrorLevel], of_a: bool
) -> Forecast:
    """`harm` is NaN where nothing is known. Without `of_a`, only B gets further runs."""
    variance = found.error**2 / found._unit_variance
    # Only logarithms are on one scale.
    alike = ~np.isnan(harm) & ~found.linear & (found.rounding == 0)
    variance[alike] = shrunk_variances(variance[alike], np.fmax(found.freedom[alike], 1))
    effect = harm.copy()
    effect[alike] = _shrunk_effects(harm[alike], (variance * found._unit_variance)[alike])

    added_a, added_b = _STEPS * of_a, _STEPS
    n_a, n_b = found.count_a[:, None] + added_a, found.count_b[:, None] + added_b
    # The runs so far stay in the means, with the luck that they had.
    shares = np.array([found.count_b, found.count_a]) / (found.count_a + found.count_b)
    kept = (shares[0] * found.count_a)[:, None] / n_a + (shares[1] * found.count_b)[:, None] / n_b
    excess = (effect - limit)[:, None] + kept * (harm - effect)[:, None]
    error = np.maximum(np.sqrt(variance[:, None] * (1 / n_a + 1 / n_b)), found.rounding[:, None])
    luck = variance[:, None] * (added_a / n_a**2 + added_b / n_b**2)
    freedom, chances = n_a + n_b - 2, []
    for sign, level in zip((-1, 1), levels, strict=True):
        margin = error * t_quantile(freedom, 1 - level(np.minimum(n_a, n_b)))
        # The margin will be an estimate too.
        spread = np.sqrt(luck + (found.rounding[:, None] == 0) * margin**2 / (2 * freedom))
        chances.append(np.nan_to_num(scipy.special.ndtr((sign * excess - margin) / spread)))
    return Forecast(*chances)


def _shrunk_effects(effects: Floats, variances: Floats) -> Floats:
    """As James and Stein's estimator. One that is further out than luck could put it stays."""
    if len(effects) < _MANY_SERIES:
        return effects
    offsets = effects - np.median(effects)
    usual = offsets**2 <= variances * (2 * np.log(len(effects)) + 3)
    if usual.sum() < _MANY_SERIES:
        return effects
    # The weights keep a few noisy series from deciding how much the others really differ.
    weights = 1 / (variances[usual] + np.median(variances[usual]) + 1e-12) ** 2
    between = max(np.average(offsets[usual] ** 2 - variances[usual], weights=weights), 0)
    pull = np.where(usual & (variances > 0), variances / (variances + between), 0)
    return np.asarray(effects - pull * offsets, dtype=np.float64)
