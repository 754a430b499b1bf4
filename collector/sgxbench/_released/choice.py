"""Which of a side's runs stand for it, when much else changed over the months that it ran."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, pairwise

from sgxbench.analysis.changes.environments import changed_facts, known_facts
from sgxbench.records import Run


class Timeline:
    """The store's runs, oldest first, with their known facts."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._places = {run.uuid: place for place, run in enumerate(runs)}
        # Counted within each host and source, so that no other's runs sway which are nearest.
        counters: dict[object, Iterator[int]] = defaultdict(count)
        self._turns = {run.uuid: next(counters[run.host, run.source]) for run in runs}
        self._facts: dict[str, dict[str, str]] = {}
        self._states: dict[frozenset[tuple[str, str]], dict[str, str]] = {}

    def facts(self, run: Run) -> Mapping[str, str]:
        """Runs of one environment share one mapping."""
        if run.uuid not in self._facts:
            state = frozenset(run.environment.items())
            facts = self._states.get(state) or known_facts(run.environment)
            self._facts.setdefault(run.uuid, self._states.setdefault(state, facts))
        return self._facts[run.uuid]

    def boundary(self, a: Sequence[Run], b: Sequence[Run], most: int) -> tuple[Run, Run]:
        """The two runs at which the sides meet, if possible with all but microcode equal."""
        alike: dict[object, tuple[list[Run], list[Run]]] = defaultdict(lambda: ([], []))
        for side, runs in enumerate((a, b)):
            for run in runs:
                rest = {**self.facts(run), "microcode": "", "mitigations": ""}
                alike[frozenset(rest.items())][side].append(run)
        if shared := [sides for sides in alike.values() if all(sides)]:
            # The one with the most evidence, and of those the latest.
            a, b = max(shared, key=lambda s: (min(*map(len, s), most), self._place(s[1][-1])))
        ours = {run.uuid for run in a}
        meetings = [
            (one, other) if one.uuid in ours else (other, one)
            for one, other in pairwise(sorted([*a, *b], key=self._place))
            if (one.uuid in ours) != (other.uuid in ours)
        ]
        return min(reversed(meetings), key=lambda m: len(changed_facts(*map(self.facts, m))))

    def nearest(self, anchor: Run, runs: Sequence[Run], most: int) -> list[Run]:
        """The runs closest to the anchor, oldest first."""
        ranked = sorted(runs, key=lambda run: abs(self._turns[run.uuid] - self._turns[anchor.uuid]))
        return sorted(ranked[:most], key=self._place)

    def alike(self, anchor: Run, runs: Sequence[Run]) -> list[Run]:
        """The runs in the anchor's environment."""
        ours, states = self.facts(anchor), {id(facts): facts for facts in map(self.facts, runs)}
        same = {key for key, facts in states.items() if not changed_facts(ours, facts)}
        return [run for run in runs if id(self.facts(run)) in same]

    def stated(self, anchor: Run, runs: Sequence[Run]) -> dict[str, str]:
        """Each fact as the run nearest to the anchor that gives it has it."""
        turn = self._turns[anchor.uuid]
        furthest_first = sorted(runs, key=lambda run: -abs(self._turns[run.uuid] - turn))
        return {name: value for run in furthest_first for name, value in self.facts(run).items()}

    def varied(self, runs: Sequence[Run]) -> dict[str, tuple[str, ...]]:
        """The facts on which these runs disagree, with their values."""
        values: dict[str, dict[str, None]] = defaultdict(dict)
        for run in runs:
            for name, value in self.facts(run).items():
                values[name][value] = None
        return {name: tuple(seen) for name, seen in sorted(values.items()) if len(seen) > 1}

    def _place(self, run: Run) -> int:
        return self._places[run.uuid]
