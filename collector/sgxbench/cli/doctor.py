"""`sgxbench doctor`: what this host is, and what it can measure."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import click

from sgxbench.cli.options import json_option
from sgxbench.cli.tables import print_table
from sgxbench.definitions import SETTINGS
from sgxbench.errors import WorkError
from sgxbench.host.environment import host_name, read_environment
from sgxbench.host.limits import read_limits
from sgxbench.host.sgx import Check, Sgx, read_sgx
from sgxbench.host.sgx_errors import Symptom, explain
from sgxbench.host.topology import read_topology
from sgxbench.host.warnings import warnings_for
from sgxbench.quantities import counted, format_size
from sgxbench.running import drivers
from sgxbench.running.settings import Settings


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
class _Enclaves:
    obstacle: str | None
    epc_bytes: int
    epc_bytes_by_node: dict[int, int]
    checks: dict[str, Check]


@dataclass(frozen=True)
class _Diagnosis:
    host: str
    environment: dict[str, str]
    limits: _Usable
    levels: tuple[str, ...]
    sgx: _Enclaves | None
    settings: dict[str, _Availability]
    warnings: tuple[str, ...]


@click.command()
@click.option(
    "--explain",
    "symptom",
    is_flag=False,
    flag_value="all",
    default=None,
    metavar="[SYMPTOM]",
    help="Give the cause and the fix of an SGX error, such as 0x2006, or of all known ones.",
)
@json_option
def doctor(symptom: str | None, as_json: bool) -> None:
    """Show this host's facts, limits, SGX, settings and warnings."""
    if symptom is not None:
        _explain(explain(symptom), as_json)
        return
    diagnosis = _diagnose()
    if as_json:
        click.echo(json.dumps(asdict(diagnosis), indent=2))
    else:
        _print(diagnosis)


def _explain(symptoms: list[Symptom], as_json: bool) -> None:
    if as_json:
        rows = [{"name": s.name, "seen": s.seen, "cause": s.cause, "fix": s.fix} for s in symptoms]
        click.echo(json.dumps(rows, indent=2))
        return
    for symptom in symptoms:
        click.secho(symptom.seen, bold=True)
        print_table([("cause", symptom.cause), ("fix", symptom.fix)], indent="  ")


def _diagnose() -> _Diagnosis:
    environment, limits, topology = read_environment(), read_limits(), read_topology()
    sgx = None
    levels: tuple[str, ...] = ()
    try:
        description = drivers.describe()
    except WorkError as error:
        reasons: dict[str, str | None] = dict.fromkeys(SETTINGS, str(error))
    else:
        levels, level = description.levels, drivers.choose_level(description, None)
        environment |= drivers.build_facts(description, drivers.Target(level))
        reasons = {setting: _try(setting, level) for setting in SETTINGS}
        sgx = _enclaves(read_sgx(description.sgx), topology.epc_bytes)
    cpus = [cpu.id for cpu in topology.cpus]
    return _Diagnosis(
        host_name(),
        environment,
        _Usable(cpus, limits.cpu_quota, limits.memory_bytes or None),
        levels,
        sgx,
        {setting: _Availability(reason is None, reason) for setting, reason in reasons.items()},
        warnings_for(environment),
    )


def _enclaves(sgx: Sgx, epc_by_node: Mapping[int, int]) -> _Enclaves:
    if sdk := drivers.installed_sdk():
        check = Check(f"{sdk.version} in {sdk.sdk}")
        if not sdk.sdk.is_dir():
            check = Check(check.found, "the SDK is gone: run `make sdk`, and `make build`")
    else:
        check = Check("none", "this build has no enclaves: run `make sdk`, and `make build`")
    return _Enclaves(sgx.obstacle, sgx.epc_bytes, dict(epc_by_node), {**sgx.checks, "sdk": check})


def _fact_rows(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    shown = drivers._without_each_suite(environment)
    if suites := len(environment) - len(shown):
        shown["suite_code"] += f" (--json also has that of each of {counted(suites, 'suite')})"
    for name, value in shown.items():
        for index, line in enumerate(value.splitlines()):
            yield "" if index else name, line


def _sgx_rows(sgx: _Enclaves | None) -> Iterator[tuple[str, str]]:
    if sgx is None:
        yield "cpu", "unknown, since no driver runs to ask it"
        return
    # Once SGX is absent or off, the later checks fail too, and their fixes would mislead.
    names = list(sgx.checks)
    for last in ("sgx1", "cpu"):
        if sgx.checks[last].problem:
            names = [*names[: names.index(last) + 1], "sdk"]
    for name in names:
        check = sgx.checks[name]
        yield name, f"{check.found} ({check.problem})" if check.problem else check.found
        if name == "epc":
            for node, size in sgx.epc_bytes_by_node.items():
                yield "", f"{format_size(size)} on node {node}"


def _try(setting: str, level: str) -> str | None:
    try:
        return Settings(drivers.Target(level)).obstacle(setting)
    except WorkError as error:
        return str(error)


def _print(diagnosis: _Diagnosis) -> None:
    limits = diagnosis.limits
    sections = {
        f"Facts of {diagnosis.host}": list(_fact_rows(diagnosis.environment)),
        "Limits": [
            ("usable CPUs", str(len(limits.cpus))),
            ("CPU quota", f"{limits.cpu_quota:g} CPUs" if limits.cpu_quota else "none"),
            ("free memory", format_size(limits.memory_bytes) if limits.memory_bytes else "unknown"),
            ("instruction sets", ", ".join(diagnosis.levels) or "unknown"),
        ],
        "SGX": list(_sgx_rows(diagnosis.sgx)),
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
