"""Which of a host's events a step belongs to, and what changed there."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from sgxbench.analysis.changes._rolling import is_mark, rolling_among, steadied
from sgxbench.analysis.changes.environments import (
    _COMMIT,
    _OF_MICROCODE,
    Cause,
    Changed,
    _counted,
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
    rolling: tuple[str, ...] = ()
    """Those of the changed facts that change on many nights."""

    @property
    def cause(self) -> Cause:
        several = len(self.revisions) > 1
        return "confounded" if several else cause_of(_counted(self.changed, self.rolling))


class _States:
    """The facts of each run, as last stated and as next stated."""

    def __init__(self, stated: Sequence[Mapping[str, str]]) -> None:
        # A suite's digest must not reach back to runs that had only the digest of all suites.
        ahead = ({n: v for n, v in each.items() if not _suite_named(n)} for each in stated[::-1])
        past, future = carried_forward(stated), carried_forward(ahead)[::-1]
        # A fact's first or last mention is no change.
        numbers: dict[frozenset[tuple[str, str]], int] = {}
        self.last, self.next = (
            np.array(
                [numbers.setdefault(frozenset((x | y).items()), len(numbers)) for x, y in pairs],
                dtype=np.intp,
            )
            for pairs in (zip(future, past, strict=True), zip(past, future, strict=True))
        )
        self._states = [dict(state) for state in numbers]
        self._differences: dict[tuple[str, int, int], Changed] = {}

    def until(self, run: int) -> Mapping[str, str]:
        return self._states[int(self.last[run])]

    def since(self, run: int) -> Mapping[str, str]:
        return self._states[int(self.next[run])]

    def changed(self, code: str, last: int, first: int) -> Changed:
        key = code, self.last[last], self.next[first]
        if key not in self._differences:
            changed = changed_facts(self.until(last), self.since(first))
            self._differences[key] = _felt_by(changed, [code])
        return self._differences[key]


class Surroundings:
    """The facts around each of a host's runs. Only routine runs count.

    A rolling change is no boundary, and has no say in which event a step belongs to.
    """

    def __init__(self, environments: Sequence[Mapping[str, str]], routine: Flags) -> None:
        self._routine, self._code = routine, ""
        stated = [each if own else {} for each, own in zip(environments, routine, strict=True)]
        self._stated, steady = _States(stated), steadied(stated)
        self._steady = self._stated if steady is stated else _States(steady)

    def _of_code(self, code: str) -> Surroundings:
        """As the series of that suite's kernels, or of that program, see them."""
        view = copy.copy(self)
        view._code = code
        return view

    def _changed(self, last: int, first: int) -> Changed:
        return self._steady.changed(self._code, last, first)

    def _commits(self, last: int, first: int) -> tuple[str, str] | None:
        return self._stated.changed(self._code, last, first).get(_COMMIT)

    def boundaries(self, runs: Indexes) -> Flags:
        """Marks each of these runs whose environment may differ from that of the one before."""
        steady = self._steady
        marks = np.concatenate([[False], steady.last[runs[:-1]] != steady.next[runs[1:]]])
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
        blame = self._event(last, first, settled, seen)
        end = settled if self._stated.changed(self._code, last, first) else first
        own = self._stated.changed(self._code, last, end)
        marked = rolling_among([self._steady.until(last), self._steady.since(end)])
        rolling = sorted(marked & own.keys() - blame.changed.keys())
        # The revision may be that of another series' event. The rest spans this one's own runs.
        changed = {n: pair for n, pair in blame.changed.items() if not any(map(is_mark, pair))}
        changed |= {n: own[n] for n in own.keys() & {*blame.changed, *rolling} - _OF_MICROCODE}
        return replace(blame, changed=dict(sorted(changed.items())), rolling=tuple(rolling))

    def _event(self, last: int, first: int, settled: int, seen: Collection[int]) -> Blame:
        # A later boundary can share the blame, but never take it.
        if not self._changed(last, first):
            settled = first
        changed = self._changed(last, settled)
        if len(seen) == 1 and settled == first:
            [event] = seen
            theirs = self._changed(event - 1, event)
            changed = {k: v for k, v in changed.items() if k != "microcode"} | dict(theirs)
            return Blame(event, changed, changed.get("microcode", ())[1:])
        if not changed:
            return Blame(first, changed, ())
        fact = "microcode" if "microcode" in changed else next(iter(changed))
        runs = self.between(last, settled)
        values = [changed[fact][0], *(self._steady.since(run)[fact] for run in runs)]
        arrivals = tuple(dict.fromkeys([value for value, _ in groupby(values)][1:]))
        event = min(runs[values.index(changed[fact][1]) - 1], first)
        if fact != "microcode":
            return Blame(event, changed, ())
        return Blame(first if len(arrivals) > 1 and event in seen else event, changed, arrivals)
