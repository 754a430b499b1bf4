"""What this host is, and what it can measure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sgxbench.definitions import SETTINGS
from sgxbench.errors import WorkError
from sgxbench.host.environment import host_name, read_environment
from sgxbench.host.limits import read_limits
from sgxbench.host.sgx import Check, Sgx, read_sgx
from sgxbench.host.topology import read_topology
from sgxbench.host.warnings import warnings_for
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
class SgxSupport:
    obstacle: str | None
    epc_bytes: int
    epc_bytes_by_node: dict[int, int]
    checks: dict[str, Check]


@dataclass(frozen=True)
class Diagnosis:
    host: str
    environment: dict[str, str]
    limits: _Usable
    levels: tuple[str, ...]
    sgx: SgxSupport | None
    settings: dict[str, _Availability]
    warnings: tuple[str, ...]


def diagnose() -> Diagnosis:
    environment, limits, topology = read_environment(), read_limits(), read_topology()
    sgx = None
    levels: tuple[str, ...] = ()
    try:
        description = drivers.describe()
    except WorkError as error:
        reasons: dict[str, str | None] = dict.fromkeys(SETTINGS, str(error))
    else:
        levels, target = description.levels, drivers.Target(drivers.choose_level(description, None))
        environment |= drivers.build_facts(description, target)
        reasons = {setting: _try(Settings(target), setting) for setting in SETTINGS}
        sgx = _enclaves(read_sgx(description.sgx), topology.epc_bytes)
    cpus = [cpu.id for cpu in topology.cpus]
    return Diagnosis(
        host_name(),
        environment,
        _Usable(cpus, limits.cpu_quota, limits.memory_bytes or None),
        levels,
        sgx,
        {setting: _Availability(reason is None, reason) for setting, reason in reasons.items()},
        warnings_for(environment),
    )


def _enclaves(sgx: Sgx, epc_by_node: Mapping[int, int]) -> SgxSupport:
    if sdk := drivers.installed_sdk():
        check = Check(f"{sdk.version} in {sdk.sdk}")
        if not sdk.sdk.is_dir():
            check = Check(check.found, "the SDK is gone: run `make sdk`, and `make build`")
    else:
        check = Check("none", "this build has no enclaves: run `make sdk`, and `make build`")
    return SgxSupport(sgx.obstacle, sgx.epc_bytes, dict(epc_by_node), {**sgx.checks, "sdk": check})


def _try(settings: Settings, setting: str) -> str | None:
    try:
        return settings.obstacle(setting)
    except WorkError as error:
        return str(error)
