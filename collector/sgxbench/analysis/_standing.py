"""Which of a host's runs stands for a claim or a figure, where several have it.

The newest does, unless an older one is stronger evidence of the same thing:

- Stronger is, in this order: three blocks or more, since two give almost no interval; nearer to
  the paper's sizes; more blocks. The values play no part, so no run is chosen for its outcome.
  Of two runs that added blocks until they could decide, more blocks mean only more noise, so
  there the blocks play no part either.
- The same thing is the same environment, at most 90 days before the newest. So new microcode is
  judged at once, and one long run does not speak for a year of nights.

The search goes back in time, and ends at a stronger run from another environment. A run that only
repeats a newer one's cases and blocks is never stronger, so it need not be read.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, TypeVar

from sgxbench.analysis._history import is_finished
from sgxbench.analysis._looks import had_looks
from sgxbench.analysis.changes._wording import fact_names
from sgxbench.analysis.changes.environments import (
    _code_of,
    _felt_by,
    _program_named,
    changed_facts,
    known_facts,
)
from sgxbench.quantities import counted
from sgxbench.records import Run

_Held = TypeVar("_Held")
_ENOUGH_BLOCKS = 3
_LASTS = timedelta(days=90)


@dataclass(frozen=True)
class Weight:
    """How much one run says."""

    run: Run
    blocks: int
    distance: float = 0.0
    """From the paper's sizes."""

    def exceeds(self, newer: Weight) -> bool:
        chosen = had_looks(self.run, self.blocks) and had_looks(newer.run, newer.blocks)
        if chosen and is_finished(newer.run):
            return self.distance < newer.distance
        return self._rank > newer._rank

    @property
    def _rank(self) -> tuple[int, float, int]:
        return min(self.blocks, _ENOUGH_BLOCKS), -self.distance, self.blocks

    def against(self, other: Weight) -> str:
        """Such as `2 blocks, further from the paper's sizes`."""
        side = "nearer to" if self.distance < other.distance else "further from"
        sizes = f", {side} the paper's sizes" * (self.distance != other.distance)
        return counted(self.blocks, "block") + sizes


class Standing(Generic[_Held]):
    """Begins with the newest run, and is offered the older ones in turn."""

    def __init__(self, held: _Held, weight: Weight, benchmarks: Collection[str]) -> None:
        self.held, self._weight, self._newest = held, weight, weight
        programs = {*filter(None, map(_program_named, weight.run.environment))}
        self._codes = {_code_of(each, programs) for each in benchmarks}
        self._replaced = ""

    def is_open_to(self, older: Run) -> bool:
        newest = self._newest.run
        if self._replaced or not (newest.time and older.time):
            return False
        return newest.time - older.time <= _LASTS and older.profile != "smoke"

    def offer(self, held: _Held, older: Weight) -> None:
        if not (self.is_open_to(older.run) and older.exceeds(self._weight)):
            return
        then, now = (known_facts(each.run.environment) for each in (older, self._newest))
        if changed := _felt_by(changed_facts(then, now), self._codes):
            self._replaced = (
                f"it replaces an older run of {older.against(self._weight)}, "
                f"since {fact_names(changed)} changed"
            )
        else:
            self.held, self._weight = held, older

    @property
    def why(self) -> str:
        """Empty if the newest run is also the strongest."""
        newer = f"it stands over a newer run of {self._newest.against(self._weight)}"
        return "; ".join(filter(None, (newer * (self._weight is not self._newest), self._replaced)))
