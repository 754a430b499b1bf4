"""A host's environment over its routine runs: what changed when, and each microcode's period."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from weakref import WeakKeyDictionary

from sgxbench.analysis.changes.environments import Changed, carried_forward, changed_facts
from sgxbench.records import Run
from sgxbench_dashboard.lab import Lab, Origin
from sgxbench_dashboard.site import lab, site


@dataclass(frozen=True)
class Shift:
    """The first run in a new environment."""

    run: Run
    changed: Changed


@dataclass(frozen=True)
class Timeline:
    facts: Mapping[str, Mapping[str, str]]
    """By the UUID of a routine run, with those that it does not state as they last were."""
    shifts: Sequence[Shift]
    periods: Sequence[tuple[Run, str]]
    """The first run under each microcode, and its label."""


_timelines: WeakKeyDictionary[Lab, dict[str, Timeline]] = WeakKeyDictionary()


def timeline_of(origin: Origin) -> Timeline:
    known = _timelines.setdefault(lab(), {})
    if origin.id not in known:
        known[origin.id] = _timeline(origin.routine)
    return known[origin.id]


def microcode_label(facts: Mapping[str, str]) -> str:
    revision = facts.get("microcode") or "unknown"
    return site().tracker.releases.label(revision, facts.get("cpu_signature"))


def _timeline(runs: Sequence[Run]) -> Timeline:
    states = carried_forward(run.environment for run in runs)
    shifts, periods = [], []
    for run, (before, after) in zip(runs, pairwise([{}, *states]), strict=True):
        if before != after and (changed := changed_facts(before, after)):
            shifts.append(Shift(run, changed))
        if before.get("microcode") != after.get("microcode"):
            periods.append((run, microcode_label(after)))
    return Timeline({r.uuid: state for r, state in zip(runs, states, strict=True)}, shifts, periods)
