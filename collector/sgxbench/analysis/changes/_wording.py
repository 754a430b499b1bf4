"""Changes in words, for the commands and the pages alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sgxbench.analysis.changes._change import Change
from sgxbench.quantities import format_quantity, percent


def size_text(change: Change) -> str:
    """Such as `+6.6%`, `+20 dB`, `fails` or `stopped`."""
    if change.difference is None:
        return "fails" if change.reason else "stopped"
    if change.change is None:
        return _signed(change.difference, change.series.unit)
    return percent(change.change)


def interval_text(change: Change) -> str:
    """The 95% interval of `size_text`. A failing series has none."""
    if change.interval:
        return " to ".join(map(percent, change.interval))
    return " to ".join(_signed(end, change.series.unit) for end in change.difference_interval or ())


def what_happened(changes: Sequence[Change], noun: str) -> str:
    """Such as `2 series stopped, 12 got worse, and 1 better`."""
    counts = Counter(map(_verb, changes))
    verbs = sorted(counts, key=lambda verb: ("better" in verb, "worse" in verb, verb))
    parts = [f"{counts[verbs[0]]} {noun} {verbs[0]}"]
    for verb in verbs[1:]:
        follows_worse = verb.endswith("better") and parts[-1].endswith("worse")
        parts.append(f"{counts[verb]} {'better' if follows_worse else verb}")
    return ", and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _verb(change: Change) -> str:
    if change.kind == "failing":
        return "began to fail" if change.reason else "stopped"
    way = "worse" if change.direction == "regression" else "better"
    return f"got steadily {way}" if change.kind == "drift" else f"got {way}"


def _signed(difference: float, unit: str) -> str:
    size = format_quantity(float(f"{abs(difference):.3g}"), unit)
    return f"{'−' if difference < 0 else '+'}{size}".strip()
