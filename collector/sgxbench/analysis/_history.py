"""The one model of a host's history: its nights, their periods, and where revisions meet.

It is built from the runs alone, in milliseconds, and names everything by a run. A new night
lengthens the last period or begins one, and touches no meeting but the last, unless it shows that
a fact is rolling. So what is worked out from a meeting can be kept while its periods stay the same.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from sgxbench._keys import grouped_by
from sgxbench.analysis.changes._rolling import is_mark, rolling_among, steadied
from sgxbench.analysis.changes.blame import Surroundings
from sgxbench.analysis.changes.environments import (
    Changed,
    _code_of,
    _counted,
    _is_felt,
    _program_named,
    carried_forward,
    cause_of,
    changed_facts,
    known_facts,
)
from sgxbench.microcode.releases import Releases
from sgxbench.microcode.revisions import parse_revision
from sgxbench.records import Run, Series

MeetingKind = Literal["rollout", "rollback", "sweep", "new-cpu", "indirect"]
RunFacts = Mapping[str, str]

_BETWEEN_SWEEPS = timedelta(days=2)


def is_finished(run: Run) -> bool:
    return run.status in ("complete", "failed")


def is_night(run: Run) -> bool:
    """Whether a run belongs to the nightly history."""
    return run.time is not None and run.tag is None and is_finished(run) and not run.is_own_model


def suite_of(series: Series) -> str:
    return series.case.benchmark.partition("/")[0]


@dataclass(frozen=True)
class Period:
    """Consecutive nights in one environment, but for its rolling facts."""

    nights: tuple[Run, ...]
    facts: RunFacts
    """As `Chronicle.steady` gives them."""
    changed: Changed
    """Since the period before."""

    @property
    def revision(self) -> str | None:
        return self.facts.get("microcode")


@dataclass(frozen=True)
class Meeting:
    """A place where one revision follows another. An `indirect` one has other runs in between."""

    kind: MeetingKind
    before: str
    after: str
    old: tuple[Run, ...]
    new: tuple[Run, ...]
    """Each side's runs in the environment that it has here, from the nearest to the other side."""
    changed: Changed
    """Without the rolling facts."""
    events: frozenset[str] = frozenset()
    """The UUIDs of the nights at which a change counts as this meeting's."""
    is_open: bool = False
    """Whether the next night, if nothing changes, joins the new side."""

    @property
    def run(self) -> Run:
        """The first under the new revision."""
        return self.new[0]

    @property
    def is_sequential(self) -> bool:
        """Whether it is a sweep that could stop after any round."""
        return self.kind == "sweep" and self.run.steering.sweep_rule == "sequential"


class Chronicle:
    """All runs of one host and source, oldest first. `releases` can show that a CPU was swapped."""

    def __init__(self, runs: Sequence[Run], releases: Releases | None = None) -> None:
        self.runs, self._releases = runs, releases or Releases(())
        self.is_night = np.array([is_night(run) for run in runs], dtype=bool)
        self.nights = [run for run in runs if is_night(run)]
        self.places = {run.uuid: place for place, run in enumerate(runs)}

    def facts(self, run: Run) -> RunFacts:
        """What a night does not state is as it last was. Any other run speaks for itself."""
        steady = self._nightly_facts.get(run.uuid)
        if not steady:
            return known_facts(run.environment)
        if not self._rolled:
            return steady
        return {n: self._rolled[run.uuid][n] if is_mark(v) else v for n, v in steady.items()}

    def steady(self, run: Run) -> RunFacts:
        """Its facts, in a form in which rolling changes make no difference. Not for showing."""
        return self._nightly_facts.get(run.uuid) or self._as_last_night(run)

    def stated(self, run: Run) -> RunFacts:
        """As `steady`, but only those that the run itself states."""
        marks = self.steady(run).items() if self._rolled else ()
        return {
            **run.environment,
            **{n: v for n, v in marks if is_mark(v) and n in run.environment},
        }

    def rolling(self, runs: Sequence[Run]) -> set[str]:
        """The facts in which these runs differ by rolling changes at most."""
        return rolling_among([*map(self.steady, runs)]) if self._rolled else set()

    def changed(self, old: Run, new: Run) -> Changed:
        """Without the rolling facts."""
        if not (changed := changed_facts(self.steady(old), self.steady(new))):
            return changed
        stated = changed_facts(self.facts(old), self.facts(new))
        return {name: values for name, values in stated.items() if name in changed}

    @cached_property
    def programs(self) -> frozenset[str]:
        """The benchmarks that run a program of their own, and none of our kernels."""
        facts = set[str]().union(*(run.environment for run in self.runs))
        return frozenset(filter(None, map(_program_named, facts)))

    def code_of(self, series: Series) -> str:
        return _code_of(series.case.benchmark, self.programs)

    def is_shared(self, fact: str) -> bool:
        """Whether it can move every series of the host."""
        return _is_felt(fact, () if self.programs else [""])

    def surroundings(self, series: Series | None = None) -> Surroundings:
        """For one series, which follows no code but what it runs."""
        return self._surroundings._of_code(self.code_of(series) if series else "")

    @cached_property
    def periods(self) -> list[Period]:
        if not self.nights:
            return []
        states = [self.steady(run) for run in self.nights]
        changes = [{}, *(self.changed(old, new) for old, new in pairwise(self.nights))]
        edges = [0, *(place for place, changed in enumerate(changes) if changed), len(states)]
        return [
            Period(tuple(self.nights[start:end]), states[end - 1], changes[start])
            for start, end in pairwise(edges)
        ]

    @cached_property
    def stays(self) -> list[list[Run]]:
        """Consecutive nights under one known revision."""
        stays = groupby(self.nights, lambda run: self.steady(run).get("microcode"))
        return [list(nights) for revision, nights in stays if revision]

    @property
    def arrivals(self) -> list[Run]:
        return [stay[0] for stay in self.stays]

    def stay_of(self, night: Run) -> list[Run]:
        place = self.places[night.uuid]
        return next((s for s in reversed(self.stays) if self.places[s[0].uuid] <= place), [])

    @cached_property
    def sweeps(self) -> list[list[Run]]:
        """The boots of each. Those that do not name their sweep belong to the boot before them,
        unless a night, two days or a change of environment parts them."""
        sweeps: dict[str, list[Run]] = {}
        name, last = "", None
        for run in self.runs:
            if is_night(run):
                last = None
            elif run.tag == "sweep" and run.time and is_finished(run) and revision_of(run):
                if not (last and _continues(last, run)):
                    name = run.uuid
                sweeps.setdefault(run.steering.sweep or name, []).append(run)
                last = run
        return list(sweeps.values())

    @cached_property
    def meetings(self) -> list[Meeting]:
        """Oldest first. In a sweep, each revision meets the first."""
        found = list(self._nightly_meetings)
        for boots in self.sweeps:
            first, *others = dict.fromkeys(map(revision_of, boots))
            found += filter(None, (_in_sweep(boots, {first, other}) for other in others))
        return self._in_order(found)

    def meetings_of(self, a: Sequence[Run], b: Sequence[Run]) -> list[Meeting]:
        """Every meeting of the two revisions that these runs have, in either order, oldest first.

        Where they never met with all else equal, the closest that they came is one too.
        """
        pair = {revision_of(a[0]), revision_of(b[0])}
        found = [each for each in self._nightly_meetings if {each.before, each.after} == pair]
        found += filter(None, (_in_sweep(boots, pair) for boots in self.sweeps))
        if not any(map(_is_clean, found)):
            sides = adjoining(a, b, self.places, self.stated)
            old, new = sorted(sides, key=lambda side: self.places[side[0].uuid])
            nearest = _meeting("indirect", old, new, self.rolling([*old, *new]))
            if not found or _is_clean(nearest):
                found.append(nearest)
        return self._in_order(found)

    def nights_like(self, run: Run) -> list[Run]:
        """The other nights with this run's environment and profile, from the nearest."""
        facts, place = self.steady(run), self.places.get(run.uuid, len(self.runs))
        periods = (each for each in self.periods if not changed_facts(facts, each.facts))
        nights = [n for each in periods for n in each.nights if n.profile == run.profile]
        others = (night for night in nights if night.uuid != run.uuid)
        return sorted(others, key=lambda night: abs(self.places[night.uuid] - place))

    @cached_property
    def _surroundings(self) -> Surroundings:
        return Surroundings([run.environment for run in self.runs], self.is_night)

    @cached_property
    def _steadied(self) -> Sequence[RunFacts]:
        return steadied([run.environment for run in self.nights])

    @cached_property
    def _rolled(self) -> dict[str, RunFacts]:
        """The values that each night's marks stand for. Empty if no fact rolls."""
        stated = [run.environment for run in self.nights]
        if stated == self._steadied:
            return {}
        return dict(zip((run.uuid for run in self.nights), carried_forward(stated), strict=True))

    def _as_last_night(self, run: Run) -> RunFacts:
        """Another run is part of a rolling stretch only if it has the value of the night before."""
        own = known_facts(run.environment)
        earlier = self.runs[: self.places.get(run.uuid, 0)] if self._rolled else ()
        if not (night := next(filter(is_night, reversed(earlier)), None)):
            return own
        facts, steady = self.facts(night), self.steady(night)
        return {n: steady[n] if facts.get(n) == value else value for n, value in own.items()}

    @cached_property
    def _nightly_facts(self) -> dict[str, RunFacts]:
        stated = self._steadied
        ahead = carried_forward(stated[::-1])[::-1]
        states: list[RunFacts] = []
        for place, environment in enumerate(stated):
            state = states[-1] if states else {}
            if not place or environment != stated[place - 1]:
                own = known_facts(environment)
                # What is blank on a night of change, and differs when next stated, changed with it.
                later = ahead[place] if changed_facts(state, own) else {}
                state = {**{name: later.get(name, value) for name, value in state.items()}, **own}
            states.append(state)
        return {run.uuid: state for run, state in zip(self.nights, states, strict=True)}

    @cached_property
    def _nightly_meetings(self) -> list[Meeting]:
        stays = [list(own) for _, own in groupby(self.periods, lambda each: each.revision)]
        found: list[Meeting] = []
        for left, right in pairwise(stays):
            if meeting := self._between(left, right, {each.before for each in found}):
                found.append(meeting)
        return found

    def _between(self, left: list[Period], right: list[Period], past: set[str]) -> Meeting | None:
        changed = right[0].changed
        # `compare` cannot tell apart two names that differ only in the spaces around them.
        if len({text.strip() for text in changed.get("microcode", ())}) < 2:
            return None
        before, after = changed["microcode"]
        # Code moves no series but those that run it, so it does not end a side.
        ends = [[any(map(self.is_shared, p.changed)) for p in side[1:]] for side in (left, right)]
        earlier, later = [*ends[0][::-1], True].index(True), [*ends[1], True].index(True)
        old, new = _stating(left[::-1][: earlier + 1], -1), _stating(right[: later + 1], 1)
        # Where no two runs are alike, their differences are part of the noise.
        if cause_of(changed) != "microcode" and len(old) == len(new) == 1:
            old, new = _stating(left[::-1], -1), _stating(right, 1)
        if not old or not new:
            return None
        numbers = parse_revision(before), parse_revision(after)
        back = numbers[1] < numbers[0] if numbers[0] and numbers[1] else after in past
        kind: MeetingKind = "rollback" if back else "rollout"
        if changed.keys() & {"cpu", "cpu_signature"} or self._are_of_two_cpus(*numbers):
            kind = "new-cpu"
        # A change may begin on a night before the first that states the new revision.
        between = self.runs[self.places[old[0].uuid] + 1 : self.places[new[0].uuid] + 1]
        events = frozenset(run.uuid for run in between if is_night(run))
        return Meeting(kind, before, after, old, new, changed, events, new[-1] is self.nights[-1])

    def _are_of_two_cpus(self, *revisions: int | None) -> bool:
        one, other = (
            {r.signature for r in self._releases.all if r.revision == n} for n in revisions
        )
        return bool(one and other and not one & other)

    def _in_order(self, meetings: list[Meeting]) -> list[Meeting]:
        return sorted(meetings, key=lambda meeting: self.places[meeting.run.uuid])


def adjoining(
    a: Sequence[Run],
    b: Sequence[Run],
    places: Mapping[str, int],
    stated: Callable[[Run], RunFacts],
    latest: bool = False,
) -> tuple[tuple[Run, ...], tuple[Run, ...]]:
    """Of any two sets of runs, those of one environment each that lie closest, from the nearest.

    If it can, it takes an environment that both had but for microcode. `places` orders the runs.
    """
    known = cache(lambda items: known_facts(dict(items)))
    facts = {run.uuid: known(frozenset(stated(run).items())) for run in (*a, *b)}

    def differences(one: Run, other: Run) -> Changed:
        return changed_facts(facts[one.uuid], facts[other.uuid])

    def rest(run: Run) -> object:
        blanks = dict.fromkeys(("microcode", "mitigations", "bios_microcode"), "")
        return frozenset((facts[run.uuid] | blanks).items())

    anchors = a[-1], b[-1]
    if not latest:
        ours, shared = {run.uuid for run in a}, set(map(rest, a)) & set(map(rest, b))
        merged = sorted([*a, *b], key=lambda run: places[run.uuid])
        lines = [[run for run in merged if rest(run) == each] for each in shared] or [merged]
        neighbours = [
            (x, y) if x.uuid in ours else (y, x)
            for line in lines
            for x, y in pairwise(line)
            if (x.uuid in ours) != (y.uuid in ours)
        ]
        anchors = min(neighbours, key=lambda n: (len(differences(*n)), -places[n[1].uuid]))
    ranked = [_from(anchor, side) for anchor, side in zip(anchors, (a, b), strict=True)]
    one, other = (tuple(r for r in side if not differences(side[0], r)) for side in ranked)
    if cause_of(differences(*anchors)) != "microcode" and len(one) == len(other) == 1:
        return ranked[0], ranked[1]
    return one, other


def stated_by(runs: Sequence[Run]) -> dict[str, str]:
    """Each fact as the first of these runs that gives it has it."""
    return carried_forward(run.environment for run in reversed(runs))[-1]


def varied_in(runs: Sequence[Run]) -> dict[str, tuple[str, ...]]:
    """The facts on which these runs disagree, with their values."""
    states = carried_forward(run.environment for run in runs)
    names = sorted({name for old, new in pairwise(states) for name in changed_facts(old, new)})
    return {name: tuple(dict.fromkeys(s[name] for s in states if name in s)) for name in names}


def revision_of(run: Run) -> str:
    return known_facts({"microcode": run.environment.get("microcode", "")}).get("microcode", "")


def _from(anchor: Run, runs: Sequence[Run]) -> tuple[Run, ...]:
    place = runs.index(anchor)
    return tuple(runs[i] for i in sorted(range(len(runs)), key=lambda i: abs(i - place)))


def _stating(periods: Sequence[Period], way: int) -> tuple[Run, ...]:
    return tuple(run for period in periods for run in period.nights[::way] if revision_of(run))


def _continues(last: Run, run: Run) -> bool:
    assert last.time
    assert run.time
    changed = changed_facts(known_facts(last.environment), known_facts(run.environment))
    alike = not changed or cause_of(changed) == "microcode"
    return alike and run.time - last.time <= _BETWEEN_SWEEPS


def _in_sweep(boots: Sequence[Run], pair: set[str]) -> Meeting | None:
    # A sequential sweep goes on without a release that is ruled on. The rounds after that are
    # not balanced against its boots.
    rounds = [{r.steering.sweep_round for r in boots if revision_of(r) == n} for n in pair]
    shared = set.intersection(*rounds)
    own = (r for r in boots if revision_of(r) in pair and r.steering.sweep_round in shared)
    sides = grouped_by(own, revision_of)
    if len(sides) != 2:
        return None
    old, new = map(tuple, sides.values())
    return _meeting("sweep", old, new)


def _meeting(
    kind: MeetingKind, old: tuple[Run, ...], new: tuple[Run, ...], rolling: Container[str] = ()
) -> Meeting:
    changed = _counted(changed_facts(stated_by(old), stated_by(new)), rolling)
    return Meeting(kind, revision_of(old[0]), revision_of(new[0]), old, new, changed)


def _is_clean(meeting: Meeting) -> bool:
    return cause_of(meeting.changed) == "microcode"
