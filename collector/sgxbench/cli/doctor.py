"""`sgxbench doctor`: what this host is, and what it can measure."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

import click

from sgxbench.cli.options import json_option
from sgxbench.cli.tables import print_table
from sgxbench.definitions import SETTINGS
from sgxbench.errors import WorkError
from sgxbench.host.environment import host_name, read_environment
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.host.warnings import warnings_for
from sgxbench.quantities import format_size
from sgxbench.running import drivers
from sgxbench.running.settings import obstacle

_NEED_SGX = ("sgx", "sgx-outside", "gramine")


@dataclass(frozen=True)
class _Usable:
    cpus: list[int]
    cpu_quota: float | None
    memory_bytes: int | None


@dataclass(frozen=True)
class _Availability:
    available: bool
    reason: str | None


@dataclass(frozen=True)
class _Diagnosis:
    host: str
    environment: dict[str, str]
    limits: _Usable
    levels: tuple[str, ...]
    settings: dict[str, _Availability]
    warnings: tuple[str, ...]


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Show this host's facts, limits, settings and warnings."""
    diagnosis = _diagnose()
    if as_json:
        click.echo(json.dumps(asdict(diagnosis), indent=2))
    else:
        _print(diagnosis)


def _diagnose() -> _Diagnosis:
    environment, limits = read_environment(), read_limits()
    levels: tuple[str, ...] = ()
    try:
        description = drivers.describe()
    except WorkError as error:
        reasons: dict[str, str | None] = dict.fromkeys(SETTINGS, str(error))
    else:
        levels, level = description.levels, drivers.choose_level(description, None)
        environment |= drivers.build_facts(description, level)
        reasons = {setting: _try(setting, level) for setting in SETTINGS}
    if environment["sgx"] == "no":
        reasons |= dict.fromkeys(_NEED_SGX, "this host has no SGX, or has it turned off")
    cpus = [cpu.id for cpu in read_topology().cpus]
    return _Diagnosis(
        host_name(),
        environment,
        _Usable(cpus, limits.cpu_quota, limits.memory_bytes or None),
        levels,
        {setting: _Availability(reason is None, reason) for setting, reason in reasons.items()},
        warnings_for(environment),
    )


def _try(setting: str, level: str) -> str | None:
    try:
        return obstacle(setting, level)
    except WorkError as error:
        return str(error)


def _print(diagnosis: _Diagnosis) -> None:
    limits = diagnosis.limits
    sections = {
        f"Facts of {diagnosis.host}": [
            ("" if index else name, line)
            for name, value in diagnosis.environment.items()
            for index, line in enumerate(value.splitlines())
        ],
        "Limits": [
            ("usable CPUs", str(len(limits.cpus))),
            ("CPU quota", f"{limits.cpu_quota:g} CPUs" if limits.cpu_quota else "none"),
            ("free memory", format_size(limits.memory_bytes) if limits.memory_bytes else "unknown"),
            ("instruction sets", ", ".join(diagnosis.levels) or "unknown"),
        ],
        "Settings": [
            (name, "can run" if setting.available else f"cannot run: {setting.reason}")
            for name, setting in diagnosis.settings.items()
        ],
    }
    for heading, rows in sections.items():
        click.secho(heading, bold=True)
        print_table(rows, indent="  ")
        click.echo()
    click.secho("Warnings", bold=True)
    for warning in diagnosis.warnings or ("none",):
        click.echo(f"  {warning}")
