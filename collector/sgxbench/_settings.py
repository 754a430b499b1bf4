"""The registry of settings. Each is the `SETTING` of one file in `running/launchers/`.

A record only describes its launcher, which `running.settings` then starts. So every layer can read
the registry without loading what measures.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal

PLAIN = "plain"


class NotGivenError(Exception):
    """This host cannot put a process into the setting, which is then skipped for that reason."""


@dataclass(frozen=True)
class AsProcess:
    """Launches a kernel or a script as an ordinary process, which first calls `enter`."""

    enter: Callable[[], Mapping[str, str]]
    """Applies the setting so that it outlasts exec, and gives what it reads back as proofs."""
    driver_setting: str = PLAIN
    """The native driver's `--setting`. If that is the setting itself, a kernel needs no `enter`."""


@dataclass(frozen=True)
class InEnclave:
    """Launches a kernel in an enclave of the SGX SDK, which reports its own attributes."""

    mode: Literal["hardware", "simulation"]
    data: Literal["inside", "outside"]


@dataclass(frozen=True)
class ByScript:
    """Launches a script, which must start its work under `program` and give the proof `proof`."""

    program: str
    package: str
    proof: str


@dataclass(frozen=True)
class Setting:
    """Where a benchmark runs. docs/suites/settings.md shows how to add one."""

    name: str
    """What commands take and stores keep. The next three are how it is shown."""
    label: str
    summary: str
    colour: str
    order: int
    """Its place in lists and plots. The shipped ones have 10 to 60."""
    launcher: AsProcess | InEnclave | ByScript | None
    """None for a name that a store holds, and no file defines."""
    control: str | None = PLAIN
    """What it is held against, for a change's scope and an enclave's overhead."""
    on_sgx: bool = False
    """Whether it needs SGX, and its numbers are evidence about SGX."""
    simulates: str | None = None
    """What it stands in for in the profile `smoke`. Its numbers are marked so, and never alert."""

    @property
    def simulated(self) -> bool:
        return self.simulates is not None

    @property
    def native(self) -> bool:
        """Whether it is known to be outside any enclave, real or simulated."""
        return bool(self.launcher) and not (self.on_sgx or self.simulated)


@cache
def all_settings() -> tuple[Setting, ...]:
    """In the order in which they are listed and drawn."""
    folder = import_module("sgxbench.running.launchers")
    files = pkgutil.iter_modules(folder.__path__, f"{folder.__name__}.")
    found = [import_module(file.name).SETTING for file in files]
    return tuple(sorted(found, key=lambda each: each.order))


@cache
def setting_named(name: str) -> Setting:
    """An unknown name gets a grey record that comes last, and is no evidence about SGX."""
    unknown = Setting(name, name, "", "#888888", all_settings()[-1].order + 1, None)
    return next((each for each in all_settings() if each.name == name), unknown)
