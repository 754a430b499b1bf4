"""A host's chronicle as the pages label it: what changed when, and each microcode's stay."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sgxbench.analysis.changes.environments import Changed, _felt_by
from sgxbench.records import Run
from sgxbench.services._lab import Origin
from sgxbench_dashboard.pages._browsing import microcode_label


@dataclass(frozen=True)
class Shift:
    """The first night of a period."""

    run: Run
    changed: Changed


@dataclass(frozen=True)
class Timeline:
    facts: Mapping[str, Mapping[str, str]]
    """By the UUID of a night."""
    shifts: Sequence[Shift]
    periods: Sequence[tuple[Run, str]]
    """The first night of each stay, and its microcode's label."""


def timeline_of(origin: Origin, suite: str | None = None) -> Timeline:
    """With a suite, as its series feel it: they follow no other suite's code."""
    chronicle = origin.chronicle
    shifts = (
        Shift(each.nights[0], each.changed if suite is None else _felt_by(each.changed, [suite]))
        for each in chronicle.periods
    )
    return Timeline(
        {night.uuid: chronicle.facts(night) for night in chronicle.nights},
        [shift for shift in shifts if shift.changed],
        [(night, microcode_label(chronicle.facts(night))) for night in chronicle.arrivals],
    )
