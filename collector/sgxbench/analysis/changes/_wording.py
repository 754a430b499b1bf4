"""Changes in words, for the commands and the pages alike."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence

from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.changes.environments import _COMMIT, _program_named
from sgxbench.quantities import counted, format_quantity, percent


def size_text(change: Change) -> str:
    """Such as `+6.6%`, `+20 dB`, `fails` or `stopped`."""
    if change.difference is None:
        return "fails" if change.reason else "stopped"
    if change.change is None:
        return _signed(change.difference, change.series.unit)
    return percent(change.change)


def interval_text(change: Change) -> str:
    """The 95% interval of `size_text`. A failing series has none."""
    if change.interval:
        return " to ".join(map(percent, change.interval))
    return " to ".join(_signed(end, change.series.unit) for end in change.difference_interval or ())


def what_happened(changes: Sequence[Change], noun: str) -> str:
    """Such as `2 series stopped, 12 got worse, and 1 better`."""
    counts = Counter(map(_verb, changes))
    verbs = sorted(counts, key=lambda verb: ("better" in verb, "worse" in verb, verb))
    parts = [f"{counts[verbs[0]]} {noun} {verbs[0]}"]
    for verb in verbs[1:]:
        follows_worse = verb.endswith("better") and parts[-1].endswith("worse")
        parts.append(f"{counts[verb]} {'better' if follows_worse else verb}")
    return ", and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def commit_range(commits: tuple[str, str]) -> str:
    """As `git log` takes it, with whole hashes cut to twelve digits."""
    return "..".join(c[:12] if re.fullmatch("[0-9a-f]{40,64}", c) else c for c in commits)


def fact_names(facts: Collection[str], commits: tuple[str, str] | None = None) -> str:
    """Such as `commit (3f2a..9c1e), kernel, the program of mine/query`."""
    names = [
        f"{name} ({commit_range(commits)})" if name == _COMMIT and commits else name
        for name in facts
        if not _program_named(name)
    ]
    if programs := [*filter(None, map(_program_named, facts))]:
        whose = " and ".join(programs) if len(programs) <= 2 else f"{len(programs)} benchmarks"
        names.append(f"the program{'s' * (len(programs) > 1)} of {whose}")
    return ", ".join(names)


def what_changed(facts: Collection[str], commits: tuple[str, str] | None = None) -> str:
    """Such as `kernel changed, and the program of mine/query was rebuilt`."""
    programs = [name for name in facts if _program_named(name)]
    others, parts = [name for name in facts if name not in programs], []
    if len(others) > 3:
        parts.append(f"{counted(len(others), 'fact')} changed: {fact_names(others, commits)}")
    elif others:
        parts.append(f"{fact_names(others, commits)} changed")
    if programs:
        parts.append(f"{fact_names(programs)} {'were' if programs[1:] else 'was'} rebuilt")
    return ", and ".join(parts)


def _verb(change: Change) -> str:
    if change.kind == "failing":
        return "began to fail" if change.reason else "stopped"
    way = "worse" if change.direction == "regression" else "better"
    return f"got steadily {way}" if change.kind == "drift" else f"got {way}"


def _signed(difference: float, unit: str) -> str:
    size = format_quantity(float(f"{abs(difference):.3g}"), unit)
    return f"{'−' if difference < 0 else '+'}{size}".strip()
