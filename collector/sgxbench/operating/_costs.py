"""How long a sweep's boots take."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from sgxbench.operating.sweep_state import Boot
from sgxbench.records import Case, Run

TWIN_SECONDS = 20
"""What a boot may spend on plain twins, which give an overhead and decide nothing."""
_RECENT_BOOTS = 20


@dataclass(frozen=True)
class Costs:
    """What is known before the first boot."""

    boot_seconds: float
    planned: Mapping[Case, float]
    """The host's estimate of each case's seconds. Empty if it gave none."""

    def planned_seconds(self, cases: Collection[Case]) -> float:
        """With no cases, of all."""
        return sum(self.planned.get(case, 0) for case in cases or self.planned)

    def with_twins(self, cases: Collection[Case]) -> frozenset[Case]:
        """These cases, and the cheapest plain twins of those in an enclave."""
        twins = {
            replace(c, setting=s.control) for c in cases if (s := c.runs_in).on_sgx and s.control
        }
        chosen, left = set(cases), float(TWIN_SECONDS)
        wanted = (twins & self.planned.keys()) - chosen
        for twin in sorted(wanted, key=lambda case: (self.planned[case], repr(case))):
            if (left := left - self.planned[twin]) < 0:
                break
            chosen.add(twin)
        return frozenset(chosen)

    def next_round_seconds(
        self, boots: int, cases: Collection[Case], past: Sequence[Boot]
    ) -> float:
        """By the `past` boots, if there are any. One more boot puts the original pin back."""
        boot, run = self.boot_seconds, self.planned_seconds(cases)
        if done := [each for each in past if each.run]:
            boot = fmean(each.seconds - each.run_seconds for each in done)
            if expected := sum(each.planned_seconds for each in done):
                run *= sum(each.run_seconds for each in done) / expected
            else:
                run = max(each.run_seconds for each in done[-boots:])
        return boots * (boot + run) + boot


def usual_boot_seconds(runs: Iterable[Run], host: str) -> float | None:
    """In the host's latest sweeps."""
    given = (run.steering.sweep_boot_seconds for run in runs if run.host == host)
    seen = [seconds for seconds in given if seconds is not None and 0 <= seconds < math.inf]
    return median(seen[-_RECENT_BOOTS:]) if seen else None
