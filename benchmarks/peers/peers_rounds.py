"""Measures each ratio in rounds of its own, until it is precise or the time is up."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from peers_tables import Column, Report, Target, is_settled

from sgxbench._telling import say

LEAST_ROUNDS = 6
"""The fewest that give an interval."""
_TELL_EVERY_SECONDS = 30


@dataclass
class _Cell:
    target: Target
    column: Column
    values: list[float]
    seconds: float = 0


def measure(
    report: Report,
    columns: Sequence[Column],
    rounds: int | None,
    seconds: float,
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """Fills the report: with exactly `rounds`, or else with as many as each ratio needs."""
    cells = [
        _Cell(target, column, report.ratios[target.title, column])
        for target in report.targets
        for column in columns
        if (sides := target.sides(column))
        and all(name in report.contenders and where in columns for name, where in sides)
    ]
    start = told = clock()
    while cell := _next(random.sample(cells, len(cells)), rounds, clock() - start < seconds):
        began = clock()
        _round(report, cell)
        cell.seconds += clock() - began
        if clock() - told > _TELL_EVERY_SECONDS:
            told, settled = clock(), sum(is_settled(each.values) for each in cells)
            say(f"{report.title}: {settled} of {len(cells)} settled after {told - start:.0f} s")


def _next(cells: Sequence[_Cell], rounds: int | None, time_is_left: bool) -> _Cell | None:
    """First each gets its least rounds in turn. Then the unsettled ones share the time."""
    ratios = [cell for cell in cells if cell.target.denominator]
    owed = [cell for cell in cells if not cell.values]
    owed += [cell for cell in ratios if len(cell.values) < (rounds or LEAST_ROUNDS)]
    if owed or rounds or not time_is_left:
        return min(owed, key=lambda cell: len(cell.values), default=None)
    by_time = sorted(ratios, key=lambda cell: cell.seconds)
    return next((cell for cell in by_time if not is_settled(cell.values)), None)


def _round(report: Report, cell: _Cell) -> None:
    """The two sides run one after the other, so that both meet the machine in the same state."""
    sides = cell.target.sides(cell.column)
    for name, column in random.sample(sides, len(sides)):
        report.samples[name, column].append(report.contenders[name](column))
    above, *below = (report.samples[side][-1] for side in sides)
    cell.values.append(above / below[0] if below else above)
