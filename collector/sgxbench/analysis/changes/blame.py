"""Which of a host's events a step belongs to, and what changed there."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from sgxbench.analysis.changes.environments import (
    Cause,
    Changed,
    _felt_by,
    _suite_named,
    carried_forward,
    cause_of,
    changed_facts,
)

if TYPE_CHECKING:
    from sgxbench.analysis.changes.steps import Flags, Indexes


@dataclass(frozen=True)
class Blame:
    event: int
    """The host's run at which the cause came in."""
    changed: Changed
    revisions: tuple[str, ...]
    """Each microcode revision that may be the cause."""

    @property
    def cause(self) -> Cause:
        return "confounded" if len(self.revisions) > 1 else cause_of(self.changed)


class Surroundings:
    """The facts around each of a host's runs. Only routine runs count."""

    def __init__(self, environments: Sequence[Mapping[str, str]], routine: Flags) -> None:
        self._routine, self._suite = routine, ""
        stated = [each if own else {} for each, own in zip(environments, routine, strict=True)]
        # A suite's digest must not reach back to runs that had only the digest of all suites.
        ahead = ({n: v for n, v in each.items() if not _suite_named(n)} for each in stated[::-1])
        past, future = carried_forward(stated), carried_forward(ahead)[::-1]
        # A fact as last stated, and as next stated. Its first or last mention is no change.
        numbers: dict[frozenset[tuple[str, str]], int] = {}
        self._last_state, self._next_state = (
            np.array(
                [numbers.setdefault(frozenset((x | y).items()), len(numbers)) for x, y in pairs],
                dtype=np.intp,
            )
            for pairs in (zip(future, past, strict=True), zip(past, future, strict=True))
        )
        self._states = [dict(state) for state in numbers]
        self._differences: dict[tuple[str, int, int], Changed] = {}

    def _of_suite(self, suite: str) -> Surroundings:
        """As that suite's series see them."""
        view = copy.copy(self)
        view._suite = suite
        return view

    def _changed(self, last: int, first: int) -> Changed:
        key = _, old, new = self._suite, self._last_state[last], self._next_state[first]
        if key not in self._differences:
            changed = changed_facts(self._states[old], self._states[new])
            self._differences[key] = _felt_by(changed, [self._suite])
        return self._differences[key]

    def boundaries(self, runs: Indexes) -> Flags:
        """Marks each of these runs whose environment may differ from that of the one before."""
        marks = np.concatenate([[False], self._last_state[runs[:-1]] != self._next_state[runs[1:]]])
        for place in np.flatnonzero(marks):
            marks[place] = bool(self._changed(runs[place - 1], runs[place]))
        return marks

    def between(self, last: int, first: int) -> list[int]:
        """The host's runs after `last`, up to and with `first`."""
        return [run for run in range(last + 1, first + 1) if self._routine[run]]

    def is_boundary(self, run: int) -> bool:
        return bool(self._changed(run - 1, run))

    def blame(self, last: int, first: int, settled: int, seen: Collection[int] = ()) -> Blame:
        """For a step between a series' runs `last` and `first`, sure of its level by `settled`.

        `seen` has the events that other series saw in between, while this one did not run.
        """
        # A later boundary can share the blame, but never take it.
        if not self._changed(last, first):
            settled = first
        changed = self._changed(last, settled)
        if len(seen) == 1 and settled == first:
            [event] = seen
            theirs = self._changed(event - 1, event)
            changed = {k: v for k, v in changed.items() if k != "microcode"} | dict(theirs)
            return Blame(event, dict(sorted(changed.items())), changed.get("microcode", ())[1:])
        if not changed:
            return Blame(first, changed, ())
        fact = "microcode" if "microcode" in changed else next(iter(changed))
        runs = self.between(last, settled)
        values = [changed[fact][0], *(self._states[self._next_state[run]][fact] for run in runs)]
        arrivals = tuple(dict.fromkeys([value for value, _ in groupby(values)][1:]))
        event = min(runs[values.index(changed[fact][1]) - 1], first)
        if fact != "microcode":
            return Blame(event, changed, ())
        return Blame(first if len(arrivals) > 1 and event in seen else event, changed, arrivals)
