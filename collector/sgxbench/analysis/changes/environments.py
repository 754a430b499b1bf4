"""What differs between the environments of runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from sgxbench.microcode.revisions import spelled

Cause = Literal["microcode", "confounded", "environment", "unexplained"]
Changed = Mapping[str, tuple[str, str]]

# The kernel's report on each vulnerability changes because the microcode did.
_FOLLOW_MICROCODE = frozenset({"microcode", "mitigations"})
_NO_VALUE = frozenset({"", "unknown", "n/a"})


def known_facts(environment: Mapping[str, str]) -> dict[str, str]:
    """The facts that have a value, with the revision in one spelling."""
    return {
        name: spelled(value) if name == "microcode" else value
        for name, value in environment.items()
        if value.strip().casefold() not in _NO_VALUE
    }


def carried_forward(environments: Iterable[Mapping[str, str]]) -> list[dict[str, str]]:
    """Each run's facts. One that a run does not state is taken to be as it last was."""
    states: list[dict[str, str]] = []
    for environment in environments:
        states.append((states[-1] if states else {}) | known_facts(environment))
    return states


def changed_facts(before: Mapping[str, str], after: Mapping[str, str]) -> Changed:
    """Of known facts. One that only one side states is no change."""
    return {
        name: (before[name], after[name])
        for name in sorted(before.keys() & after.keys())
        if before[name] != after[name]
    }


def cause_of(changed: Changed) -> Cause:
    if "microcode" in changed:
        return "microcode" if changed.keys() <= _FOLLOW_MICROCODE else "confounded"
    return "environment" if changed else "unexplained"
