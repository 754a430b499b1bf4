"""From the samples of `peers.py` to ratios, verdicts and Markdown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from sgxbench.quantities import counted

# A setting, and a number of threads.
Column = tuple[str, int]
# By a row's name and column, one value a round.
Samples = dict[tuple[str, Column], list[float]]

ROW_BYTES = 8


def join_ceiling(read: float, copy: float) -> float:
    """Rows a second, if each row is copied once and read once."""
    return 1 / (ROW_BYTES / copy + ROW_BYTES / read)


def scan_bound(written: float, read: float, copy: float, write: float) -> float:
    """Bytes of the column a second, for a scan that writes `written` bytes for each of them."""
    copied = min(written, 1)
    return 1 / (copied / copy + (1 - copied) / read + (written - copied) / write)


@dataclass(frozen=True)
class Unit:
    base: str
    shown: str
    size: float
    decimals: int


@dataclass(frozen=True)
class Target:
    """A bound on one row, or on its ratio to another. With no `limit` it is only shown."""

    title: str
    numerator: str
    denominator: str | None
    limit: float | None = None
    at_most: bool = False
    threads: int | None = None
    against_plain: bool = False

    def cell(self, samples: Samples, column: Column) -> str:
        setting, threads = column
        if self.threads not in (None, threads) or (self.against_plain and setting == "plain"):
            return ""
        values = samples.get((self.numerator, column), [])
        if self.denominator is not None:
            other = ("plain", threads) if self.against_plain else column
            below = samples.get((self.denominator, other), [])
            values = [a / b for a, b in zip(values, below, strict=True)] if values and below else []
        if not values:
            return "not measured"
        middle = median(values)
        text = f"{middle:.2f}"
        if self.limit is not None and text == f"{self.limit:.2f}":
            text = f"{middle:.4f}"  # Or a miss could read as the very limit.
        if len(values) > 1:
            text += f" ({min(values):.2f} to {max(values):.2f})"
        if self.limit is None:
            return text
        met = middle <= self.limit if self.at_most else middle >= self.limit
        return f"{text} {'met' if met else '**missed**'}"

    @property
    def goal(self) -> str:
        return "none" if self.limit is None else f"{'≤' if self.at_most else '≥'} {self.limit:g}"


@dataclass
class Report:
    """One part. `rows` are the speeds to show; `samples` may hold more."""

    title: str
    unit: Unit
    rows: list[str] = field(default_factory=list)
    samples: Samples = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def markdown(self, columns: Sequence[Column]) -> str:
        heads = [f"{setting}, {counted(threads, 'thread')}" for setting, threads in columns]
        speeds = [
            [name, *(self._speed(name, column) for column in columns)]
            for name in self.rows
            if any((name, column) in self.samples for column in columns)
        ]
        ratios = [
            [target.title, target.goal, *(target.cell(self.samples, each) for each in columns)]
            for target in self.targets
        ]
        tables = (
            _table([self.unit.shown, *heads], speeds),
            _table(["Ratio", "Target", *heads], ratios),
        )
        return "\n\n".join([f"### {self.title}", *tables, *self.notes])

    def _speed(self, name: str, column: Column) -> str:
        values = self.samples.get((name, column))
        return f"{median(values) / self.unit.size:.{self.unit.decimals}f}" if values else ""


def _table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )
