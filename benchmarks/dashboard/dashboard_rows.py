"""The benchmark's table, printed a row at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass

_LINE = "{:<54} {:>9} {:>13} {:>10} {:>12}  {}"
HEADER = _LINE.format("", "target", "this checkout", "peer", "peer ÷ this", "").rstrip()


@dataclass(frozen=True)
class Row:
    """Less is better in every row."""

    what: str
    unit: str
    ours: float | None
    """None if it could not be measured, which counts as a miss."""
    peer: float | None
    most: float | None = None
    note: str = ""

    @property
    def missed(self) -> bool:
        return self.ours is None or (self.most is not None and self.ours > self.most)

    def __str__(self) -> str:
        figures = (self._figure(each) for each in (self.most, self.ours, self.peer))
        ratio = _rounded(self.peer / self.ours) if self.ours and self.peer else ""
        verdict = "MISSED" if self.missed else "" if self.most is None else "met"
        line = _LINE.format(self.what, *figures, ratio, verdict).rstrip()
        return "\n    ".join([line, *self.note.splitlines()])

    def _figure(self, value: float | None) -> str:
        return "" if value is None else f"{_rounded(value)} {self.unit}".rstrip()


def _rounded(value: float) -> str:
    """To three digits, and never with an exponent."""
    if value == int(value):
        return f"{value:,.0f}"
    return f"{value:,.{max(2 - math.floor(math.log10(value)), 0)}f}"
