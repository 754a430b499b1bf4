"""How the pages spell numbers and times."""

from __future__ import annotations

from datetime import datetime

from sgxbench.analysis.statistics import Estimate


def number(value: float) -> str:
    """Three significant digits, or all of the whole ones, and never an exponent."""
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(0, 2 - exponent)}f}".replace("-", "−")


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return "no interval"
    return f"{number(estimate.low)} to {number(estimate.high)}"


def moment(time: datetime | None) -> str:
    return time.isoformat(timespec="seconds") if time else "undated"
