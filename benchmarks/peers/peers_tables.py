"""From the samples of `peers.py` to ratios, their intervals, verdicts and Markdown."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import cast

from scipy.stats import quantile_test

from sgxbench.quantities import counted

# A setting, and a number of threads.
Column = tuple[str, int]
# By a row's or a ratio's name and its column, one value each time that it was measured.
Samples = dict[tuple[str, Column], list[float]]
Contender = Callable[[Column], float]

ROW_BYTES = 8
PRECISION = 0.05


def join_ceiling(read: float, copy: float) -> float:
    """Rows a second, if each row is copied once and read once."""
    return 1 / (ROW_BYTES / copy + ROW_BYTES / read)


def scan_bound(written: float, read: float, copy: float, write: float) -> float:
    """Bytes of the column a second, for a scan that writes `written` bytes for each of them."""
    copied = min(written, 1)
    return 1 / (copied / copy + (1 - copied) / read + (written - copied) / write)


def interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The median's 95% interval, which assumes no distribution and so takes six values."""
    # SciPy's stubs have one number where it returns two.
    low, high = cast(tuple[float, float], quantile_test(values).confidence_interval())
    return None if math.isnan(low) or math.isnan(high) else (float(low), float(high))


def is_settled(values: Sequence[float]) -> bool:
    ends = interval(values) if values else None
    return ends is not None and all(abs(end / median(values) - 1) <= PRECISION for end in ends)


@dataclass(frozen=True)
class Unit:
    base: str
    shown: str
    convert: Callable[[float], float]
    decimals: int


@dataclass(frozen=True)
class Target:
    """One row's ratio to another, or its own value, and the bounds that it should keep."""

    title: str
    numerator: str
    denominator: str | None
    least: float = 0
    most: float = math.inf
    applies: Callable[[Column], bool] = lambda _: True
    against_plain: bool = False

    def mentions(self, text: str) -> bool:
        return text.lower() in f"{self.title}\n{self.numerator}\n{self.denominator or ''}".lower()

    def sides(self, column: Column) -> list[tuple[str, Column]]:
        """What a round of it measures."""
        setting, threads = column
        if not self.applies(column) or (self.against_plain and setting == "plain"):
            return []
        other = ("plain", threads) if self.against_plain else column
        return [
            (self.numerator, column),
            *([(self.denominator, other)] if self.denominator else []),
        ]

    def cell(self, values: Sequence[float]) -> str:
        if not values:
            return "not measured"
        middle = median(values)
        text = f"{middle:.2f}"
        if text in (f"{self.least:.2f}", f"{self.most:.2f}"):
            text = f"{middle:.4f}"  # Or a miss could read as the very limit.
        if self.denominator:
            ends = interval(values)
            spread = "{:.2f} to {:.2f}".format(*ends) if ends else "no interval"
            text += f" ({spread}, n={len(values)}){'' if is_settled(values) else ' †'}"
        if self.goal == "none":
            return text
        return f"{text} {'met' if self.least <= middle <= self.most else '**missed**'}"

    @property
    def goal(self) -> str:
        if self.most == math.inf:
            return f"≥ {self.least:g}" if self.least else "none"
        return f"{self.least:g} to {self.most:g}" if self.least else f"≤ {self.most:g}"


@dataclass
class Report:
    """One part. `samples` has the rows' values, and `ratios` those of the targets."""

    title: str
    unit: Unit
    contenders: Mapping[str, Contender]
    targets: list[Target]
    notes: list[str] = field(default_factory=list)
    samples: Samples = field(default_factory=lambda: defaultdict(list))
    ratios: Samples = field(default_factory=lambda: defaultdict(list))

    def markdown(self, columns: Sequence[Column]) -> str:
        columns = [c for c in columns if any(target.sides(c) for target in self.targets)]
        heads = [f"{setting}, {counted(threads, 'thread')}" for setting, threads in columns]
        no_speeds = {target.numerator for target in self.targets if not target.denominator}
        speeds = [
            [name, *(self._speed(name, column) for column in columns)]
            for name in self.contenders
            if name not in no_speeds and any((name, column) in self.samples for column in columns)
        ]
        ratios = [
            [target.title, target.goal, *self._cells(target, columns)] for target in self.targets
        ]
        tables = (
            _table([self.unit.shown, *heads], speeds),
            _table(["Ratio", "Target", *heads], ratios),
        )
        unsettled = [f"† Its rounds did not bring the interval within {PRECISION:.0%}."]
        notes = [*(unsettled if "†" in tables[1] else []), *self.notes]
        return "\n\n".join([f"### {self.title}", *tables, *notes])

    def _cells(self, target: Target, columns: Sequence[Column]) -> list[str]:
        shown = [each for each in columns if target.sides(each)] or columns
        return [
            target.cell(self.ratios.get((target.title, each), [])) if each in shown else ""
            for each in columns
        ]

    def _speed(self, name: str, column: Column) -> str:
        values = self.samples.get((name, column))
        return f"{self.unit.convert(median(values)):.{self.unit.decimals}f}" if values else ""


def _table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )
