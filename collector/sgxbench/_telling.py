"""What the user is told while work goes on."""

import sys
from collections.abc import Iterable

from sgxbench._keys import grouped_by
from sgxbench.quantities import counted
from sgxbench.records import Gap


def say(message: str) -> None:
    """One line for the user, apart from the results."""
    print(message, file=sys.stderr, flush=True)


def gap_lines(gaps: Iterable[Gap]) -> list[str]:
    """A line for each failure, and for each reason that cases were skipped."""
    kinds, lines = grouped_by(gaps, lambda gap: gap.kind), []
    for gap in kinds.get("failed", ()):
        where = f"{gap.case.experiment}, {gap.case.setting}"
        lines.append(f"failed {gap.case.benchmark} {gap.case.params} ({where}): {gap.reason}")
    for reason, own in grouped_by(kinds.get("skipped", ()), lambda gap: gap.reason).items():
        names = dict.fromkeys(gap.case.experiment for gap in own)
        where = ", ".join(names) if len(names) <= 3 else f"{len(names)} experiments"
        settings = ", ".join(dict.fromkeys(gap.case.setting for gap in own))
        lines.append(f"skipped {counted(len(own), 'case')} of {where} in {settings}: {reason}")
    return lines
