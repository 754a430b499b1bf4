"""The facts that can move a number. docs/lab/hosts.md lists them.

A change in any fact starts a new run, so none may vary between reboots of an unchanged host, or
with the process's affinity.
"""

from __future__ import annotations

import json
import os
import platform
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from sgxbench.host.cmdline import public_cmdline
from sgxbench.host.sysfs import CPUS, ROOT, read_fields, read_int, read_text
from sgxbench.host.topology import epc_by_node, online_cpus, online_nodes

UNKNOWN = "unknown"
_REHEARSAL = "/etc/sgxbench/rehearsal"
_REHEARSAL_WARNING = (
    f"this host declares itself a rehearsal in {_REHEARSAL}, so its numbers are synthetic: "
    "do not quote them"
)
_INVARIANT_TSC = {"constant_tsc", "nonstop_tsc"}


def host_name() -> str:
    return platform.node() or UNKNOWN


def _is_rehearsal() -> bool:
    return Path(_REHEARSAL).exists()


def _image_details() -> dict[str, str]:
    """Which build of an image this is, as whoever started its container said. They are no facts."""
    given = {
        f"image_{n}": os.environ.get(f"SGXBENCH_IMAGE_{n.upper()}") for n in ("digest", "commit")
    }
    return {name: value for name, value in given.items() if value}


def read_environment(root: Path = ROOT) -> dict[str, str]:
    cpuinfo = read_fields(root / "proc/cpuinfo")
    flags = set(cpuinfo.get("flags", "").split())
    cpus = online_cpus(root) if read_text(root / CPUS / "online") else ()
    folders = [root / CPUS / f"cpu{cpu.id}" for cpu in cpus]
    sockets = len({read_int(cpu / "topology/physical_package_id") for cpu in folders} - {None})
    cores = len({cpu.core for cpu in cpus})
    cmdline = read_text(root / "proc/cmdline")
    sgx = ("yes" if "sgx" in flags else "no") if flags else None
    intel_turbo = _switch(root / CPUS / "intel_pstate/no_turbo", inverted=True)
    facts: dict[str, str | int | None] = {
        "cpu": " ".join(cpuinfo.get("model name", "").split()),
        "cpu_signature": _signature(cpuinfo),
        "cpu_platform": _platform(root),
        "microcode": _microcode(root),
        "sockets": sockets or None,
        "cores_per_socket": cores // sockets if sockets else None,
        "smt": _on_off(len(cpus) > cores) if cpus else None,
        "numa_nodes": len(online_nodes(root)) if cpus else None,
        "numa_balancing": _switch(root / "proc/sys/kernel/numa_balancing"),
        **_caches(root),
        "turbo": intel_turbo or _switch(root / CPUS / "cpufreq/boost"),
        "governor": _distinct(read_text(cpu / "cpufreq/scaling_governor") for cpu in folders),
        "huge_pages": _huge_pages(root),
        "tsc": ("invariant" if flags >= _INVARIANT_TSC else "variable") if flags else None,
        "sgx": sgx,
        "epc_bytes": 0 if sgx == "no" else sum(epc_by_node(root).values()) or None,
        "hypervisor": _hypervisor(root, flags),
        "bios": _bios(root),
        "os": _os(root),
        "image": _image(root) if flags else None,
        "kernel": read_text(root / "proc/sys/kernel/osrelease"),
        "kernel_cmdline": cmdline and public_cmdline(cmdline),
        "mitigations": _mitigations(root),
        "store_bypass": read_fields(root / "proc/self/status").get("Speculation_Store_Bypass"),
    }
    stated = {name: UNKNOWN if value in (None, "") else str(value) for name, value in facts.items()}
    return stated | {"bios_microcode": _bios_microcode(root, stated)}


def _on_off(state: bool) -> str:
    return "on" if state else "off"


def _switch(path: Path, *, inverted: bool = False) -> str | None:
    value = read_int(path)
    return None if value is None else _on_off(bool(value) != inverted)


def _distinct(values: Iterable[str | None]) -> str:
    """One value if all CPUs agree, and else each of them."""
    return ",".join(sorted({value for value in values if value}))


def _signature(cpuinfo: Mapping[str, str]) -> str | None:
    """Family, model and stepping, as Intel names its microcode files."""
    parts = [cpuinfo.get(name, "") for name in ("cpu family", "model", "stepping")]
    return "-".join(f"{int(part):02x}" for part in parts) if all(map(str.isdigit, parts)) else None


def _platform(root: Path) -> str | None:
    """The bit that a microcode update's mask must have. A guest and an AMD CPU have none."""
    flags = read_text(root / CPUS / "cpu0/microcode/processor_flags")
    return None if flags == "0x0" else flags


def _microcode(root: Path) -> str:
    cpuinfo = read_text(root / "proc/cpuinfo") or ""
    revisions = re.findall(r"^microcode\s*:\s*(0x[0-9a-fA-F]+)", cpuinfo, re.MULTILINE)
    return _distinct(hex(int(revision, 16)) for revision in revisions)


def _bios_microcode(root: Path, facts: Mapping[str, str]) -> str:
    """As the role `microcode` recorded it, if that was under this BIOS and on this CPU."""
    try:
        record = json.loads(read_text(root / "etc/sgxbench/bios-microcode.json") or "")
        holds = all(record[name] == facts[name] for name in ("bios", "cpu", "cpu_signature"))
        return hex(int(record["revision"], 16)) if holds else UNKNOWN
    except (ValueError, LookupError, TypeError):
        return UNKNOWN


def _caches(root: Path) -> dict[str, int | None]:
    sizes: dict[str | None, int] = {}
    for cache in (root / CPUS / "cpu0/cache").glob("index*"):
        size = read_text(cache / "size")
        if size and read_text(cache / "type") != "Instruction":
            sizes[read_text(cache / "level")] = int(size.removesuffix("K")) * 1024
    return {"l1d_bytes": sizes.get("1"), "l2_bytes": sizes.get("2"), "l3_bytes": sizes.get("3")}


def _huge_pages(root: Path) -> str | None:
    policies = read_text(root / "sys/kernel/mm/transparent_hugepage/enabled")
    chosen = re.search(r"\[(\w+)\]", policies or "")
    return chosen[1] if chosen else None


def _hypervisor(root: Path, flags: set[str]) -> str | None:
    if "hypervisor" not in flags:
        return "none" if flags else None
    name = read_text(root / "sys/hypervisor/type")
    return name or read_text(root / "sys/class/dmi/id/sys_vendor") or "unidentified"


def _bios(root: Path) -> str:
    parts = (
        read_text(root / f"sys/class/dmi/id/bios_{part}") for part in ("vendor", "version", "date")
    )
    return " ".join(filter(None, parts))


def _os(root: Path) -> str:
    """In one of our images it is the host's, since `image` has what matters of the image's own."""
    file = "run/host/os-release" if read_text(root / "etc/sgxbench/image") else "etc/os-release"
    return read_fields(root / file, "=").get("PRETTY_NAME", "").strip("\"'")


def _image(root: Path) -> str:
    """Our images describe themselves, in words that stay the same from commit to commit."""
    in_container = any((root / mark).exists() for mark in (".dockerenv", "run/.containerenv"))
    return read_text(root / "etc/sgxbench/image") or ("unidentified" if in_container else "none")


def _mitigations(root: Path) -> str | None:
    """One line for each vulnerability that affects the CPU."""
    files = sorted((root / CPUS / "vulnerabilities").glob("*"))
    # itlb_multihit describes only KVM's guests, and changes whenever one starts.
    states = {file.name: read_text(file) for file in files if file.name != "itlb_multihit"}
    lines = [
        f"{name}: {state or UNKNOWN}" for name, state in states.items() if state != "Not affected"
    ]
    return "\n".join(lines) or ("not affected" if files else None)
