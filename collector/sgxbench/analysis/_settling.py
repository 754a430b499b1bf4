"""How many blocks would decide an inconclusive claim."""

from __future__ import annotations

import math

from sgxbench.analysis.statistics import Estimate, _t_quantile
from sgxbench.analysis.verdicts import verdict_on
from sgxbench.definitions.claims import Claim

_ROUND_NUMBERS = (10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000)
"""Up to the most that `run` takes."""
_FOR_POWER = 0.84
"""The normal quantile of 80%: the next run's ratio will not be just this one's."""


def blocks_to_settle(claim: Claim, estimate: Estimate) -> tuple[int, bool]:
    """More than it has, and whether so many would do, if its ratio and its noise stay as they are.

    A ratio at the very edge of a verdict's range may take any number. It gets four times its
    blocks, which halves its interval.
    """
    more = [n for n in _ROUND_NUMBERS if n > estimate.n] or [_ROUND_NUMBERS[-1]]
    if not estimate.low or not estimate.high:
        return more[0], True
    error = math.log(estimate.high / estimate.low) / 2 / _t_quantile(estimate.n - 1)
    for n in (n for n in more if n <= max(100, 4 * estimate.n)):
        reach = math.exp((_t_quantile(n - 1) + _FOR_POWER) * error * math.sqrt(estimate.n / n))
        expected = Estimate(estimate.value, estimate.value / reach, estimate.value * reach, n)
        if verdict_on(claim, expected)[0] != "inconclusive":
            return n, True
    return next((n for n in more if n >= 4 * estimate.n), more[-1]), False
