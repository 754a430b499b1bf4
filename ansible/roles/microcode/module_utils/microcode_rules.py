"""What a host runs, and whether it could run a given revision."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

ICE_LAKE_SP = "06-6a-06"
REVISION_OF_20230214 = 0xD000389
# GRUB puts any of these before the initramfs, and the kernel takes the first microcode it finds.
GRUB_IMAGES = ("intel-uc.img", "intel-ucode.img", "early_ucode.cpio", "microcode.cpio")


class RefusalError(Exception):
    """Its text is the cause, for the operator."""


class UnknownFloorError(RefusalError):
    """The answer depends on the BIOS's revision."""


@dataclass(frozen=True)
class Cpu:
    signature: str
    cpuid: int
    platform: int
    running: tuple[int, ...]
    name: str = ""


def text_of(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.exists() else ""


def object_in(path: Path) -> dict[str, str]:
    """Empty if the file is missing or damaged."""
    try:
        return {name: str(value) for name, value in json.loads(text_of(path)).items()}
    except (ValueError, AttributeError):
        return {}


def read_cpu(root: Path) -> Cpu:
    cpuinfo = (root / "proc/cpuinfo").read_text()
    fields = re.findall(r"^(.+?)[ \t]*:[ \t]*(.*)$", cpuinfo, re.MULTILINE)
    facts = dict(fields)
    flags_file = root / "sys/devices/system/cpu/cpu0/microcode/processor_flags"
    if "hypervisor" in facts.get("flags", "").split():
        raise RefusalError("this host is a guest, and only its hypervisor can load microcode")
    if facts.get("vendor_id") != "GenuineIntel":
        raise RefusalError(f"the CPU's vendor is '{facts.get('vendor_id')}', not Intel")
    if "dis_ucode_ldr" in (root / "proc/cmdline").read_text().split():
        raise RefusalError("dis_ucode_ldr on the kernel's command line turns its loader off")
    if not flags_file.exists():
        raise RefusalError(f"the kernel has no microcode loader: {flags_file} is missing")
    family, model, stepping = (int(facts[name]) for name in ("cpu family", "model", "stepping"))
    base = min(family, 15)
    cpuid = (family - base) << 20 | (model >> 4) << 16 | base << 8 | (model & 15) << 4 | stepping
    running = {int(value, 16) for name, value in fields if name == "microcode"}
    return Cpu(
        f"{family:02x}-{model:02x}-{stepping:02x}",
        cpuid,
        int(flags_file.read_text(), 16),
        tuple(sorted(running)),
        " ".join(facts.get("model name", "").split()),
    )


def identity(cpu: Cpu, root: Path) -> dict[str, str]:
    """What the BIOS's revision holds for, spelled as a run's facts are."""
    parts = (text_of(root / f"sys/class/dmi/id/bios_{x}") for x in ("vendor", "version", "date"))
    bios = " ".join(filter(None, parts)) or "unknown"
    return {"bios": bios, "cpu": cpu.name or "unknown", "cpu_signature": cpu.signature}


def logged_floor(cpu: Cpu, kernel_log: str) -> int | None:
    """None if the log has lost its start, or names only the new revision, as Linux 6.1 does."""
    if old := re.search(r"microcode: updated early(?: from)?: (0x[0-9a-f]+)", kernel_log, re.I):
        return int(old[1], 16) or None
    updated = re.search(r"microcode.*(updated|reload)", kernel_log, re.I)
    return min(cpu.running) if "Linux version" in kernel_log and not updated else None


def given_floor(cpu: Cpu, value: object) -> int | None:
    """YAML reads an unquoted 0xd0003d1 as a number."""
    if value in (None, ""):
        return None
    text = hex(value) if isinstance(value, int) else str(value).strip()
    if not re.fullmatch(r"0x[0-9a-f]{1,8}", text, re.I):
        raise RefusalError(f"microcode_bios_revision '{value}' is no revision, such as 0xd0003d1")
    # The top byte is the same in all of a CPU's revisions.
    if not max(min(cpu.running) & 0xFF000000, 2) <= int(text, 16) <= min(cpu.running):
        raise RefusalError(
            f"microcode_bios_revision {text} cannot be right: the host runs {min(cpu.running):#x}"
        )
    return int(text, 16)


def floor_record(
    host: dict[str, str], logged: int | None, kept: dict[str, str], given: int | None
) -> dict[str, str]:
    """The record to keep of the BIOS's revision, or an empty one. The kernel's word goes first."""
    if logged is not None:
        return host | {"revision": hex(logged), "source": "kernel"}
    readable = re.fullmatch(r"0x[0-9a-f]+", kept.get("revision", ""))
    holds = readable and host.items() <= kept.items()
    if holds and (given is None or kept.get("source") == "kernel"):
        return kept
    # An inventory that still gives the last BIOS's revision says nothing of this one.
    if given is None or (not holds and kept.get("revision") == hex(given)):
        return {}
    return host | {"revision": hex(given), "source": "inventory"}


def check_crossing(cpu: Cpu, revision: int, floor: int | None, *, may_cross: bool) -> None:
    if cpu.signature != ICE_LAKE_SP or revision < REVISION_OF_20230214 or may_cross:
        return
    # The BIOS's revision is at most the running one.
    start = min(cpu.running) if floor is None else floor
    if start < REVISION_OF_20230214:
        raise RefusalError(
            f"going from {start:#x} to {revision:#x} crosses release 20230214, which Intel warns "
            "may hang a host with SGX on: update the BIOS, or set microcode_allow_crossing_20230214"
        )
    if floor is None:
        raise UnknownFloorError(f"loading {revision:#x} may cross release 20230214")


def check_revision(cpu: Cpu, revision: int, floor: int | None, *, may_cross: bool) -> None:
    if floor is not None and revision < floor:
        raise RefusalError(
            f"its revision {revision:#x} is below the BIOS's {floor:#x}, and the kernel never "
            "loads an older one: choose a later release, or install an older BIOS"
        )
    check_crossing(cpu, revision, floor, may_cross=may_cross)
    if floor is None and revision < min(cpu.running):
        raise UnknownFloorError(f"{revision:#x} may be too old to load")


def initramfs_images(boot: Path) -> list[Path]:
    for name in GRUB_IMAGES:
        if (boot / name).exists():
            raise RefusalError(f"GRUB would load {boot / name} in place of the pin: remove it")
    versions = (kernel.name.removeprefix("vmlinuz-") for kernel in sorted(boot.glob("vmlinuz-*")))
    images = [image for each in versions if (image := boot / f"initrd.img-{each}").exists()]
    if not images:
        raise RefusalError(f"{boot} has no kernel with an initramfs to carry the microcode")
    return images
