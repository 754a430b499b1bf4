"""Which of a host's events a step belongs to, and what changed there."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from sgxbench.analysis.changes.environments import (
    Cause,
    Changed,
    carried_forward,
    cause_of,
    changed_facts,
)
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
        self._routine = routine
        stated = [each if own else {} for each, own in zip(environments, routine, strict=True)]
        past, future = carried_forward(stated), carried_forward(stated[::-1])[::-1]
        # A fact as last stated, and as next stated. Its first or last mention is no change.
        self._last = [ahead | behind for behind, ahead in zip(past, future, strict=True)]
        self._next = [behind | ahead for behind, ahead in zip(past, future, strict=True)]
        numbers: dict[frozenset[tuple[str, str]], int] = {}
        self._last_state, self._next_state = (
            np.array([numbers.setdefault(frozenset(s.items()), len(numbers)) for s in states])
            for states in (self._last, self._next)
        )

    def boundaries(self, runs: Indexes) -> Flags:
        """Marks each of these runs whose environment may differ from that of the one before."""
        return np.concatenate([[False], self._last_state[runs[:-1]] != self._next_state[runs[1:]]])

    def between(self, last: int, first: int) -> list[int]:
        """The host's runs after `last`, up to and with `first`."""
        return [run for run in range(last + 1, first + 1) if self._routine[run]]

    def is_boundary(self, run: int) -> bool:
        return bool(self._last_state[run - 1] != self._next_state[run])

    def blame(self, last: int, first: int, settled: int, seen: Collection[int] = ()) -> Blame:
        """For a step between a series' runs `last` and `first`, sure of its level by `settled`.

        `seen` has the events that other series saw in between, while this one did not run.
        """
        # A later boundary can share the blame, but never take it.
        if not changed_facts(self._last[last], self._next[first]):
            settled = first
        changed = changed_facts(self._last[last], self._next[settled])
        if len(seen) == 1 and settled == first:
            [event] = seen
            theirs = changed_facts(self._last[event - 1], self._next[event])
            changed = {k: v for k, v in changed.items() if k != "microcode"} | dict(theirs)
            return Blame(event, dict(sorted(changed.items())), changed.get("microcode", ())[1:])
        if not changed:
            return Blame(first, changed, ())
        fact = "microcode" if "microcode" in changed else next(iter(changed))
        runs = self.between(last, settled)
        values = [changed[fact][0], *(self._next[run][fact] for run in runs)]
        arrivals = tuple(dict.fromkeys([value for value, _ in groupby(values)][1:]))
        event = min(runs[values.index(changed[fact][1]) - 1], first)
        if fact != "microcode":
            return Blame(event, changed, ())
        return Blame(first if len(arrivals) > 1 and event in seen else event, changed, arrivals)
