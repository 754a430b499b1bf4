"""What provisioning says a host is, and how the host differs from that."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from sgxbench.errors import UsageError
from sgxbench.microcode.revisions import spelled
from sgxbench.small_files import read_small

DECLARED = "/etc/sgxbench/declared.json"
PIN = "/etc/sgxbench/microcode-release"
# Beside them while a sweep has the host. It holds the pin that the sweep found.
SWEEP_MARK = "/etc/sgxbench/pin-before-sweep"

_FACTS = TypeAdapter(dict[str, str | int | bool])


def parse_declared(text: str, name: str) -> dict[str, str]:
    try:
        facts = _FACTS.validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        where = f" at {problem['loc'][0]!r}" if problem["loc"] else ""
        raise UsageError(
            f'{name!r} is not an object such as {{"turbo": "off"}}{where}: {problem["msg"]}'
        ) from None
    return {fact: str(value) for fact, value in facts.items()}


def read_declared(path: Path) -> dict[str, str]:
    try:
        text = read_small(path).decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(
            f"cannot read the declared state {str(path)!r}: {error.strerror}. "
            "`make provision` writes it, and --declared names another"
        ) from None
    if not (facts := parse_declared(text, str(path))):
        raise UsageError(f"{str(path)!r} declares no fact, so no drift could be seen")
    return facts


def drift(declared: Mapping[str, str], environment: Mapping[str, str]) -> list[str]:
    """A sentence for each fact that is not as declared, or that the host cannot show."""
    lines = []
    for name, wanted in declared.items():
        found = environment.get(name.strip().lower())
        if found is None:
            lines.append(f"{name} is declared {wanted!r}, but this host records no such fact")
        elif _plain(name, found) != _plain(name, wanted):
            lines.append(f"{name} is {found!r}, but is declared {wanted!r}")
    return lines


def _plain(name: str, value: str) -> str:
    return spelled(value) if name.strip().lower() == "microcode" else value.strip().casefold()
