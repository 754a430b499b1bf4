"""Intervals for a run that adds blocks until it can decide.

A t interval that is looked at after every block, until it suits, misses far more often than one
time in twenty. So from the first look on it is widened to a confidence sequence (Wang and
Ramdas, arXiv 2310.03722): the means that a Gaussian mixture of the t statistic's likelihood
ratios has not put at odds of 20 to 1.

With 95% confidence it holds the true value after every block at once, so it does not matter when
the run stopped, or why. It follows from the count of blocks alone, so stored samples give the same
verdict again. Before the first look the samples cannot have chosen their own number, and the t
interval stands.
"""

from __future__ import annotations

import math

from sgxbench.analysis.statistics import CONFIDENCE, Estimate, _t_quantile
from sgxbench.definitions.experiments import _EVALUATION
from sgxbench.records import Run

FIRST_LOOK = 5
# The mixture's variance, in units of a block's. Any value is valid; this suits 5 to 30 blocks.
_MIXTURE = 4


def had_looks(run: Run, blocks: int) -> bool:
    """Whether that number of blocks may have depended on what they showed."""
    return run.profile == _EVALUATION and blocks >= FIRST_LOOK


def allowing_for_looks(estimate: Estimate, run: Run) -> Estimate:
    """A t interval of that run's blocks, widened if the run was looking at them."""
    if not had_looks(run, n := estimate.n):
        return estimate
    return _stretched(estimate, _critical(n) / _t_quantile(n - 1), n)


def forecast(estimate: Estimate, blocks: int) -> Estimate:
    """What an interval that is already widened would shrink to, with that many blocks."""
    factor = _critical(blocks) / _critical(estimate.n) * math.sqrt(estimate.n / blocks)
    return _stretched(estimate, factor, blocks)


def _stretched(estimate: Estimate, factor: float, n: int) -> Estimate:
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None:
        return estimate
    # An interval that is not even about its value was made in logarithms.
    if low > 0 and not math.isclose(low + high, 2 * value):
        return Estimate(value, value * (low / value) ** factor, value * (high / value) ** factor, n)
    return Estimate(value, value - factor * (value - low), value + factor * (high - value), n)


def _critical(n: int) -> float:
    """The t statistic at which the likelihood ratio is 1 / (1 - CONFIDENCE)."""
    spread = 1 + n * _MIXTURE
    k = (math.sqrt(spread) / (1 - CONFIDENCE)) ** (2 / n)
    return math.sqrt((n - 1) * (k - 1) / (1 - k / spread))
