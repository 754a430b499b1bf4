"""What the user is told while work goes on."""

import sys
from collections import defaultdict
from collections.abc import Iterable

from sgxbench.quantities import counted
from sgxbench.records import Case, Gap


def say(message: str) -> None:
    """One line for the user, apart from the results."""
    print(message, file=sys.stderr, flush=True)


def gap_lines(gaps: Iterable[Gap]) -> list[str]:
    """A line for each failure, and for each reason that cases were skipped."""
    lines = []
    skips: dict[str, list[Case]] = defaultdict(list)
    for gap in gaps:
        case = gap.case
        if gap.kind == "failed":
            where = f"{case.experiment}, {case.setting}"
            lines.append(f"failed {case.benchmark} {case.params} ({where}): {gap.reason}")
        else:
            skips[gap.reason].append(case)
    for reason, cases in skips.items():
        names = dict.fromkeys(case.experiment for case in cases)
        where = ", ".join(names) if len(names) <= 3 else f"{len(names)} experiments"
        settings = ", ".join(dict.fromkeys(case.setting for case in cases))
        lines.append(f"skipped {counted(len(cases), 'case')} of {where} in {settings}: {reason}")
    return lines
