"""What this host is, and what it can measure."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from sgxbench.definitions import SETTINGS
from sgxbench.errors import WorkError
from sgxbench.host.environment import _REHEARSAL_WARNING, _is_rehearsal, host_name, read_environment
from sgxbench.host.limits import read_limits
from sgxbench.host.sgx import Check, read_sgx
from sgxbench.host.topology import read_topology
from sgxbench.host.warnings import warnings_for
from sgxbench.running import drivers
from sgxbench.running.settings import Settings


def diagnose() -> dict[str, Any]:
    """The document of `doctor --json`."""
    environment, limits, topology = read_environment(), read_limits(), read_topology()
    enclaves = None
    levels: tuple[str, ...] = ()
    try:
        description = drivers.describe()
    except WorkError as error:
        reasons: dict[str, str | None] = dict.fromkeys(SETTINGS, str(error))
    else:
        levels, target = description.levels, drivers.Target(drivers.choose_level(description, None))
        environment |= drivers.build_facts(description, target)
        reasons = {setting: _try(Settings(target), setting) for setting in SETTINGS}
        sgx = read_sgx(description.sgx)
        enclaves = {
            "obstacle": sgx.obstacle,
            "epc_bytes": sgx.epc_bytes,
            "epc_bytes_by_node": topology.epc_bytes,
            "checks": {name: asdict(each) for name, each in {**sgx.checks, "sdk": _sdk()}.items()},
        }
    return {
        "host": host_name(),
        "environment": environment,
        "limits": {
            "cpus": [cpu.id for cpu in topology.cpus],
            "cpu_quota": limits.cpu_quota,
            "memory_bytes": limits.memory_bytes or None,
        },
        "levels": levels,
        "sgx": enclaves,
        "settings": {name: {"available": not why, "reason": why} for name, why in reasons.items()},
        "rehearsal": _is_rehearsal(),
        "warnings": (*[_REHEARSAL_WARNING] * _is_rehearsal(), *warnings_for(environment)),
    }


def _sdk() -> Check:
    if not (sdk := drivers.installed_sdk()):
        return Check("none", "this build has no enclaves: run `make sdk`, and `make build`")
    problem = None if sdk.sdk.is_dir() else "the SDK is gone: run `make sdk`, and `make build`"
    return Check(f"{sdk.version} in {sdk.sdk}", problem)


def _try(settings: Settings, setting: str) -> str | None:
    try:
        return settings.obstacle(setting)
    except WorkError as error:
        return str(error)
