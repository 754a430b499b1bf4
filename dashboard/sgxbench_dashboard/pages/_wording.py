"""How the pages spell numbers and times."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timezone

from sgxbench.analysis.changes._wording import fact_names
from sgxbench.analysis.changes.environments import _suite_named, known_facts
from sgxbench.analysis.statistics import Estimate
from sgxbench.host.warnings import PLACEHOLDER_MICROCODE
from sgxbench.quantities import counted
from sgxbench.records import Run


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


def day(time: datetime | None) -> str:
    return time.astimezone(timezone.utc).date().isoformat() if time else "undated"


def sees_microcode(run: Run) -> bool:
    """False where the revision is not stated, or is a hypervisor's placeholder."""
    return known_facts(run.environment).get("microcode") not in (None, *PLACEHOLDER_MICROCODE)


def _fact_names(facts: Iterable[str]) -> str:
    """Such as `kernel, the code of 11 suites`."""
    names = fact_names([name for name in facts if not _suite_named(name)])
    suites = [*filter(None, map(_suite_named, facts))]
    whose = " and ".join(suites) if len(suites) <= 2 else counted(len(suites), "suite")
    return ", ".join(filter(None, [names, whose and f"the code of {whose}"]))


def ago(time: datetime) -> str:
    hours = int((datetime.now(timezone.utc) - time).total_seconds() / 3600)
    if hours < 1:
        return "in the future" if hours < 0 else "within the hour"
    return f"{counted(hours, 'hour') if hours < 48 else counted(hours // 24, 'day')} ago"
