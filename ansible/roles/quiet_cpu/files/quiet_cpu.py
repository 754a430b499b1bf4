#!/usr/bin/python3
"""Reads, applies or restores the kernel's settings for steady timing, and reports in JSON."""

from __future__ import annotations

import argparse
import errno
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

CPUS = "sys/devices/system/cpu"
# What the files held before. A boot resets them, so it resets this too.
ORIGINALS = "run/sgxbench-quiet-cpu.json"


@dataclass(frozen=True)
class Setting:
    name: str
    value: str
    files: dict[Path, str] = field(default_factory=dict)
    # Why the host does not offer it, if it does not.
    obstacle: str = ""


def read(path: Path) -> str:
    return path.read_text().strip()


def online_cpus(root: Path) -> list[Path]:
    cpus = sorted((root / CPUS).glob("cpu[0-9]*"))
    return [cpu for cpu in cpus if not (cpu / "online").exists() or read(cpu / "online") == "1"]


def offered(name: str, value: str, files: dict[Path, str], obstacle: str) -> Setting:
    present = {path: text for path, text in files.items() if path.exists()}
    return Setting(name, value, present, "" if present else obstacle)


def turbo(root: Path) -> Setting:
    intel = root / CPUS / "intel_pstate/no_turbo"
    files = {intel: "1"} if intel.exists() else {root / CPUS / "cpufreq/boost": "0"}
    return offered("turbo", "off", files, "the BIOS or a hypervisor controls turbo")


def governor(root: Path, name: str) -> Setting:
    files = {cpu / "cpufreq/scaling_governor": name for cpu in online_cpus(root)}
    return offered("governor", name, files, "the BIOS or a hypervisor controls the clock speed")


def idle_states(root: Path, latency_us: int) -> Setting:
    states = [state for cpu in online_cpus(root) for state in cpu.glob("cpuidle/state*")]
    files = {
        state / "disable": "1" for state in states if int(read(state / "latency")) > latency_us
    }
    obstacle = "" if states else "the BIOS or a hypervisor controls idle states"
    return Setting("idle_states", f"at most {latency_us} us", files, obstacle)


def numa_balancing(root: Path) -> Setting:
    files = {root / "proc/sys/kernel/numa_balancing": "0"}
    return offered("numa_balancing", "off", files, "this kernel has no NUMA balancing")


def smt(root: Path) -> Setting:
    control = root / CPUS / "smt/control"
    state = read(control) if control.exists() else "notimplemented"
    if state == "notimplemented":
        return Setting("smt", "off", obstacle="this kernel cannot switch SMT")
    if state == "notsupported" and "hypervisor" in read(root / "proc/cpuinfo").split():
        return Setting("smt", "off", obstacle="a guest cannot see who shares its cores")
    # The kernel refuses a write where the BIOS or the command line has SMT off.
    return Setting("smt", "off", {} if state in ("forceoff", "notsupported") else {control: "off"})


def settings(root: Path, wanted: dict[str, Any]) -> list[Setting]:
    """SMT comes last, as the files of an offline CPU can be neither written nor restored."""
    latency_us = wanted["max_idle_latency_us"]
    chosen = [
        turbo(root) if wanted["turbo_off"] else None,
        governor(root, wanted["governor"]) if wanted["governor"] else None,
        idle_states(root, int(latency_us)) if latency_us not in (None, "") else None,
        numa_balancing(root) if wanted["numa_balancing_off"] else None,
        smt(root) if wanted["smt_off"] else None,
    ]
    return [setting for setting in chosen if setting]


def differing(setting: Setting) -> dict[Path, str]:
    return {path: text for path, text in setting.files.items() if read(path) != text}


def originals(root: Path) -> dict[str, str]:
    return json.loads(read(root / ORIGINALS)) if (root / ORIGINALS).exists() else {}


def apply(root: Path, wanted: dict[str, Any]) -> dict[str, OSError]:
    """Returns the settings that the kernel refused."""
    saved, refused = originals(root), {}
    for setting in settings(root, wanted):
        for path, text in differing(setting).items():
            before = read(path)
            try:
                path.write_text(text)
            except OSError as error:
                refused[setting.name] = error
                break
            saved.setdefault(str(path), before)
    (root / ORIGINALS).write_text(json.dumps(saved))
    return refused


def restore(root: Path) -> None:
    for name, text in reversed(originals(root).items()):
        path = Path(name)
        path.write_text(text)
        if read(path) != text:
            sys.exit(f"{path} is '{read(path)}' after '{text}' was written: reboot to restore it")
    (root / ORIGINALS).unlink(missing_ok=True)


def report(root: Path, wanted: dict[str, Any], refused: dict[str, OSError]) -> dict[str, Any]:
    result: dict[str, Any] = {"set": {}, "unavailable": {}, "wrong": {}}
    for setting in settings(root, wanted):
        error = refused.get(setting.name)
        if setting.obstacle:
            result["unavailable"][setting.name] = setting.obstacle
        elif error and error.errno == errno.EROFS:
            result["unavailable"][setting.name] = "it is read-only, as in a container"
        elif wrong := differing(setting):
            path, text = next(iter(wrong.items()))
            cause = f" ({error.strerror})" if error else ""
            result["wrong"][setting.name] = f"{path} is '{read(path)}', not '{text}'{cause}"
        else:
            result["set"][setting.name] = setting.value
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["read", "apply", "restore"])
    parser.add_argument("--root", type=Path, default=Path("/"))
    parser.add_argument("--wanted", type=json.loads, help="in place of the host's own file")
    options = parser.parse_args()
    if options.action == "restore":
        restore(options.root)
        return 0
    wanted = options.wanted or json.loads(read(Path("/etc/sgxbench/quiet-cpu.json")))
    before = report(options.root, wanted, {})
    refused = apply(options.root, wanted) if options.action == "apply" else {}
    after = report(options.root, wanted, refused)
    print(json.dumps(after | {"changed": after["set"] != before["set"]}))
    return int(options.action == "apply" and bool(after["wrong"]))


if __name__ == "__main__":
    sys.exit(main())
