"""From a measured ratio to a verdict. docs/results/claims.md states the rule."""

from __future__ import annotations

from typing import Literal, get_args

from sgxbench.analysis.statistics import Estimate
from sgxbench.definitions.claims import Claim

Verdict = Literal["reproduced", "same-direction", "contradicted", "inconclusive", "not-measured"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
TOLERANCE = 0.1


def verdict_on(claim: Claim, estimate: Estimate) -> tuple[Verdict, str]:
    """The verdict, and its reason."""
    low, high = estimate.low, estimate.high
    if low is None or high is None:
        return "inconclusive", "one repetition gives no interval"
    verdict = _at(claim, estimate.value)
    verdicts = {_at(claim, low), verdict, _at(claim, high)}
    covers_the_paper = low <= claim.value <= high
    agreed = len(verdicts) == 1 and (not covers_the_paper or verdicts == {"reproduced"})
    precise = max(high - estimate.value, estimate.value - low) <= TOLERANCE * estimate.value
    if not agreed and not (precise and claim.bound is None and verdict != "contradicted"):
        why = "spans the paper's bound" if claim.bound and covers_the_paper else "is too wide"
        return "inconclusive", f"the interval {why}, so it would take more repetitions to decide"
    doubt = "" if agreed else ", though its interval crosses into another range"
    return verdict, _reason(claim, estimate, verdict) + doubt


def _reason(claim: Claim, estimate: Estimate, verdict: Verdict) -> str:
    if verdict == "reproduced":
        return f"it is {claim.stated}" if claim.bound else "it is within 10% of the paper's"
    if verdict == "same-direction":
        larger = (estimate.value > claim.value) == (claim.value > 1)
        return f"the effect is there, and {'larger' if larger else 'smaller'} than stated"
    if claim.bound:
        return f"it is not {claim.stated}"
    return f"it is {estimate.value / claim.value - 1:+.0%} from the paper's"


def _at(claim: Claim, ratio: float) -> Verdict:
    """The verdict if the ratio were known exactly."""

    def holds(value: float) -> bool:
        if claim.bound:
            return value > claim.value if claim.bound == "above" else value < claim.value
        return abs(value / claim.value - 1) <= TOLERANCE

    if holds(ratio):
        return "reproduced"
    # A claim that a ratio of 1 would satisfy says that there is no effect, so it has no direction.
    effect = ratio > 1 + TOLERANCE if claim.value > 1 else ratio < 1 - TOLERANCE
    return "same-direction" if effect and not holds(1) else "contradicted"
