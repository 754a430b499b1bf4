"""Facts that change so often, such as a nightly commit, that one more change marks no event.

A change is *rolling* if it lies within twelve runs in a row, of those that state the fact, at five
of which the fact changed and the microcode did not. What such changes do is in a series' noise.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from sgxbench.analysis.changes.environments import (
    _OF_MICROCODE,
    carried_forward,
    changed_facts,
    known_facts,
)

_CHANGES, _RUNS = 5, 12
_NEVER = _OF_MICROCODE | {"cpu", "cpu_signature", "cpu_platform"}
_MARK = "\0"


def steadied(stated: Sequence[Mapping[str, str]]) -> Sequence[Mapping[str, str]]:
    """These nights' facts, with one mark for all the values that only rolling changes part.

    Marks are for comparing, and never for showing. If nothing rolls, this is `stated` itself.
    """
    states = carried_forward(stated)
    changes = [{}, *(changed_facts(old, new) for old, new in pairwise(states))]
    counts = Counter(name for changed in changes for name in changed if name not in _NEVER)
    marks: dict[int, dict[str, str]] = defaultdict(dict)
    for name in (name for name, count in counts.items() if count >= _CHANGES):
        stating = (n for n, own in enumerate(stated) if known_facts({name: own.get(name, "")}))
        nights = [night for night in stating if name in states[night]]
        moved = [name in changes[night] for night in nights]
        revisions = [states[night].get("microcode") for night in nights]
        for stretch in _stretches(moved, revisions):
            for place in stretch:
                marks[nights[place]][name] = f"{_MARK}{stretch.start}"
    if not marks:
        return stated
    return [known_facts(own) | marks[night] for night, own in enumerate(stated)]


def is_mark(value: str) -> bool:
    return value.startswith(_MARK)


def rolling_among(steady: Sequence[Mapping[str, str]]) -> set[str]:
    """The facts in which these steadied runs differ by rolling changes at most."""
    marks = {(name, value) for own in steady for name, value in own.items() if is_mark(value)}
    return {name for name, mark in marks if all(own.get(name, mark) == mark for own in steady)}


def _stretches(moved: Sequence[bool], revisions: Sequence[str | None]) -> Iterator[range]:
    """Those in which a fact rolls, each from one change that is not rolling to the next."""
    changes = [place for place, has_moved in enumerate(moved) if has_moved]
    alone = [place for place in changes if revisions[place] == revisions[place - 1]]
    rolling = {
        place
        for first, last in zip(alone, alone[_CHANGES - 1 :], strict=False)
        if last - first < _RUNS
        for place in range(last - _RUNS + 1, first + _RUNS)
    }
    edges = [0, *(place for place in changes if place not in rolling), len(moved)]
    return (range(start, end) for start, end in pairwise(edges) if any(moved[start + 1 : end]))
