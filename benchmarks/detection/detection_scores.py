"""One rule by which every tool's reports are scored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from detection_model import Scenario

NEAR_RUNS = 2
MOST_FALSE_ALARMS = 0.02

Reports = list[tuple[int, bool]]
"""Of one series: each first run at a new level, and whether the value rose."""


@dataclass(frozen=True)
class Score:
    found: float | None
    false_alarms: float
    """For each series, whether it steps or not."""

    def __str__(self) -> str:
        alarms = f"{self.false_alarms:.4f}"
        return alarms if self.found is None else f"{self.found:.1%}, {alarms}"


def score(scenario: Scenario, reports: Sequence[Reports]) -> Score:
    """`reports` has whole hosts, one after another. A step's second report is a false alarm."""
    stepping = [own for i, own in enumerate(reports) if i % scenario.series < scenario.stepping]
    found = sum(
        any(rose and abs(night - scenario.night) <= NEAR_RUNS for night, rose in own)
        for own in stepping
    )
    others = sum(map(len, reports)) - found
    return Score(found / len(stepping) if stepping else None, others / len(reports))


def merit(scores: Sequence[Score]) -> float:
    """Steps found less false alarms, for each series of a set of hosts."""
    return sum((each.found or 0) / 3 - each.false_alarms for each in scores)


def labels_found(labels: Sequence[int], reports: Reports) -> int:
    """The labels have no direction."""
    return sum(any(abs(run - label) <= NEAR_RUNS for run, _ in reports) for label in labels)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")
