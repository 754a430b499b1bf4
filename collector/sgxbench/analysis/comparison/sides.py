"""Which runs a name such as `0xd0003d1`, `20240312` or `latest` stands for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sgxbench._keys import grouped_by
from sgxbench.analysis._history import is_finished
from sgxbench.analysis.changes.environments import known_facts
from sgxbench.errors import UsageError, unknown
from sgxbench.microcode.releases import Releases
from sgxbench.microcode.revisions import parse_revision, readings_of
from sgxbench.records import Run, Source

_SideKind = Literal["run", "rev", "release", "host"]
_HostSource = tuple[str, Source]

_KINDS: tuple[_SideKind, ...] = ("run", "rev", "release", "host")
_FROM_THE_END = {"latest": 1, "previous": 2}
_SHORTEST_PREFIX = 4


@dataclass(frozen=True)
class Named:
    """What a name can stand for, on each host and source. Runs are oldest first."""

    text: str
    kind: _SideKind
    runs: dict[_HostSource, list[Run]]


def resolve(text: str, runs: Sequence[Run], eligible: Sequence[Run], releases: Releases) -> Named:
    """A UUID names any of `runs`. Every other name chooses among the `eligible` ones."""
    eligible = [run for run in eligible if not run.is_own_model]
    prefix, colon, rest = text.strip().partition(":")
    kinds = [kind for kind in _KINDS if colon and kind == prefix.lower()]
    name = rest.strip() if kinds else text.strip()
    if back := _FROM_THE_END.get(name.lower()) if kinds in ([], ["run"]) else None:
        ended = _by_origin([run for run in eligible if run.time and is_finished(run)])
        if last := {origin: [own[-back]] for origin, own in ended.items() if len(own) >= back}:
            return Named(text, "run", last)
        raise UsageError(f"no host has enough dated runs for {text!r}")
    shortest = 1 if kinds else _SHORTEST_PREFIX
    start = name.lower()
    readings: dict[_SideKind, list[Run]] = {
        "run": [run for run in runs if len(name) >= shortest and run.uuid.startswith(start)],
        "rev": next(filter(None, (_of_revision(n, eligible) for n in readings_of(name))), [])
        or (_of_revision_text(name, eligible) if kinds else []),
        "release": _of_release(name, eligible, releases),
        "host": [run for run in eligible if run.host == name],
    }
    fitting = [kind for kind in kinds or _KINDS if readings[kind]]
    if not fitting:
        if kinds == ["host"] and eligible:
            raise unknown("host", name, sorted({run.host for run in eligible}))
        raise _no_match(text, eligible, releases)
    if len(fitting) > 1:
        choices = " or ".join(repr(f"{kind}:{name}") for kind in fitting)
        raise UsageError(f"{text!r} is ambiguous: write {choices}")
    kind, found = fitting[0], readings[fitting[0]]
    if kind == "run" and len(found) > 1:
        some = ", ".join(run.uuid for run in found[:3])
        raise UsageError(f"{text!r} begins {len(found)} runs, such as {some}: give more of it")
    return Named(text, kind, _by_origin(found))


def pairs(a: Named, b: Named) -> list[tuple[_HostSource, _HostSource]]:
    """One comparison for each host and source that has both. Only named hosts or runs cross."""
    if shared := sorted(a.runs.keys() & b.runs.keys()):
        return [(origin, origin) for origin in shared]
    crosses = {a.kind, b.kind} <= {"run", "host"}
    found = [(x, y) for x in sorted(a.runs) for y in sorted(b.runs) if crosses or x[0] == y[0]]
    if found:
        return [(x, y) for x, y in found if x[1] == y[1]] or found
    on_a, on_b = (", ".join(sorted({host for host, _ in side.runs})) for side in (a, b))
    raise UsageError(
        f"no host ran both {a.text!r} (on {on_a}) and {b.text!r} (on {on_b}): "
        "to compare hosts, write host:NAME"
    )


def _by_origin(runs: Sequence[Run]) -> dict[_HostSource, list[Run]]:
    return grouped_by(runs, lambda run: (run.host, run.source))


def _of_revision(number: int, runs: Sequence[Run]) -> list[Run]:
    texts = {run.environment.get("microcode", "") for run in runs}
    fitting = {text for text in texts if parse_revision(text) == number}
    return [run for run in runs if run.environment.get("microcode") in fitting]


def _of_revision_text(name: str, runs: Sequence[Run]) -> list[Run]:
    """For what is no number, such as the list of a host whose cores disagree."""
    return [r for r in runs if r.environment.get("microcode", "unknown").strip() == name]


def _of_release(name: str, runs: Sequence[Run], releases: Releases) -> list[Run]:
    name = re.sub(r"^(?:microcode-)?(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)", r"\1\2\3", name.lower())
    uuids = {
        run.uuid
        for release in releases.named(name)
        for run in _of_revision(release.revision, runs)
        if known_facts(run.environment).get("cpu_signature") in (None, release.signature)
    }
    return [run for run in runs if run.uuid in uuids] if uuids else []


def _no_match(text: str, eligible: Sequence[Run], releases: Releases) -> UsageError:
    labels = dict.fromkeys(
        releases.label(facts["microcode"], facts.get("cpu_signature"))
        for facts in (known_facts(run.environment) for run in eligible)
        if "microcode" in facts
    )
    return UsageError(
        f"no run matches {text!r}: give a run's UUID, latest, previous, host:NAME, a revision or "
        f"a release. The runs to choose from have {', '.join(labels) or 'no revision'}. "
        "Trial runs need --tag trial, and a run that did not finish its UUID"
    )
