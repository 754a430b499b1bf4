"""What differs between the environments of runs."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Mapping
from typing import Literal

from sgxbench.microcode.revisions import spelled
from sgxbench.records import _in_todays_terms, _same_fact

Cause = Literal["microcode", "confounded", "environment", "unexplained"]
Changed = Mapping[str, tuple[str, str]]

# The kernel's report on each vulnerability changes because the microcode did.
_FOLLOW_MICROCODE = frozenset({"microcode", "mitigations"})
_FROM_BIOS = "bios_microcode"
_OF_MICROCODE = _FOLLOW_MICROCODE | {_FROM_BIOS}
_CODE = "suite_code"
_OF_PROGRAMS = "gramine"
_CODE_OF, _PROGRAM_OF = f"{_CODE}.", "program."
_OF_KERNELS = frozenset({_CODE, "compiler", "compiler_flags", "isa_level", "sgx_sdk", "enclave"})
_COMMIT = "commit"
_NO_VALUE = frozenset({"", "unknown", "n/a"})


def known_facts(environment: Mapping[str, str]) -> dict[str, str]:
    """The facts that have a value, with the revision in one spelling."""
    return {
        name: spelled(value) if name in ("microcode", _FROM_BIOS) else value
        for name, value in _in_todays_terms(environment).items()
        if value.strip().casefold() not in _NO_VALUE
    }


def carried_forward(environments: Iterable[Mapping[str, str]]) -> list[dict[str, str]]:
    """Each run's facts. One that a run does not state is taken to be as it last was."""
    states: list[dict[str, str]] = []
    previous = None
    for environment in environments:
        state = states[-1] if states else {}
        states.append(state if environment == previous else _then(state, known_facts(environment)))
        previous = environment
    return states


def _then(state: dict[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """The BIOS's revision is not carried over to another BIOS or CPU."""
    merged = {**state, **own}
    carried = _FROM_BIOS in state and _FROM_BIOS not in own
    if carried and changed_facts(state, own).keys() & {"bios", "cpu", "cpu_signature"}:
        del merged[_FROM_BIOS]
    return merged


def changed_facts(before: Mapping[str, str], after: Mapping[str, str]) -> Changed:
    """Of known facts. One that only one side states is no change."""
    if before is after:
        return {}
    shared = before.keys() & after.keys()
    differing = sorted(name for name in shared if before[name] != after[name])
    changed = {
        n: (before[n], after[n]) for n in differing if not _same_fact(n, before[n], after[n])
    }
    # The digest of all suites stands in only where a side has none for each suite.
    if _CODE in changed and any(map(_suite_named, shared)):
        del changed[_CODE]
    return changed


def _suite_named(fact: str) -> str | None:
    """The suite whose code this fact is the digest of."""
    return fact.removeprefix(_CODE_OF) if fact.startswith(_CODE_OF) else None


def _program_named(fact: str) -> str | None:
    """The benchmark whose program this fact is the digest of."""
    return fact.removeprefix(_PROGRAM_OF) if fact.startswith(_PROGRAM_OF) and "/" in fact else None


def _code_of(benchmark: str, programs: Container[str]) -> str:
    """What a benchmark runs: its own program, as `SUITE/NAME`, or the kernels of `SUITE`."""
    return benchmark if benchmark in programs else benchmark.partition("/")[0]


def _is_felt(fact: str, codes: Collection[str]) -> bool:
    """Whether it can move a series that runs any of these. See `_code_of`."""
    if code := _suite_named(fact) or _program_named(fact):
        return code in codes
    if fact == _OF_PROGRAMS:
        return any("/" in code for code in codes)
    return fact not in _OF_KERNELS or any("/" not in code for code in codes)


def _felt_by(changed: Changed, codes: Collection[str]) -> Changed:
    return {name: values for name, values in changed.items() if _is_felt(name, codes)}


def _counted(changed: Changed, rolling: Container[str]) -> Changed:
    """A rolling fact is a cause only where nothing else changed."""
    return {name: values for name, values in changed.items() if name not in rolling} or changed


def _besides_microcode(changed: Changed) -> list[str]:
    """Where the BIOS loads the microcode, its revision and the running one are one change."""
    return [
        name
        for name, values in changed.items()
        if name not in _FOLLOW_MICROCODE
        and (name, values) != (_FROM_BIOS, changed.get("microcode"))
    ]


def cause_of(changed: Changed) -> Cause:
    if "microcode" in changed:
        return "confounded" if _besides_microcode(changed) else "microcode"
    return "environment" if changed else "unexplained"
