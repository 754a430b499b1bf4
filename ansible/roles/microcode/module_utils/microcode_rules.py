"""What a host runs, and whether it could run a given revision."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ICE_LAKE_SP = "06-6a-06"
REVISION_OF_20230214 = 0xD000389
# GRUB puts any of these before the initramfs, and the kernel takes the first microcode it finds.
GRUB_IMAGES = ("intel-uc.img", "intel-ucode.img", "early_ucode.cpio", "microcode.cpio")


class RefusalError(Exception):
    """Its text is the cause, for the operator."""


@dataclass(frozen=True)
class Cpu:
    signature: str
    # As iucode_tool's -s takes it: the CPUID signature, and the platform's flag.
    selector: str
    running: tuple[int, ...]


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
        f"{cpuid:#x},{flags_file.read_text().strip()}",
        tuple(sorted(running)),
    )


def bios_revision(cpu: Cpu, kernel_log: str) -> int | None:
    """None if the log has lost its start, or names only the new revision, as older kernels do."""
    if old := re.search(r"microcode: updated early(?: from)?: (0x[0-9a-f]+)", kernel_log, re.I):
        return int(old[1], 16)
    updated = re.search(r"microcode.*(updated|reload)", kernel_log, re.I)
    return min(cpu.running) if "Linux version" in kernel_log and not updated else None


def iucode_tool(cpu: Cpu, *arguments: str | Path) -> str:
    command = ["iucode_tool", "-s", cpu.selector, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RefusalError(f"the file is not Intel microcode: {done.stderr.strip()}")
    return done.stdout


def revision_in(cpu: Cpu, file: Path, kind: str = "b") -> int | None:
    """The newest for this CPU. With none, iucode_tool succeeds and lists nothing.

    Kind `r` searches any file, such as an initramfs.
    """
    listed = re.findall(r", rev (0x[0-9a-f]+)", iucode_tool(cpu, "--list", f"-t{kind}", file))
    return max((int(revision, 16) for revision in listed), default=None)


def check_revision(cpu: Cpu, revision: int, floor: int | None, *, may_cross: bool) -> None:
    if floor is not None and revision < floor:
        raise RefusalError(
            f"its revision {revision:#x} is below the BIOS's {floor:#x}, and the kernel never "
            "loads an older one: choose a later release, or install an older BIOS"
        )
    # With the floor unknown, a host that runs a later revision has shown that it can.
    start = min(cpu.running) if floor is None else floor
    if cpu.signature == ICE_LAKE_SP and start < REVISION_OF_20230214 <= revision and not may_cross:
        raise RefusalError(
            f"going from {start:#x} to {revision:#x} crosses release 20230214, which Intel warns "
            "may hang a host with SGX on: update the BIOS, or set microcode_allow_crossing_20230214"
        )


def check_unpinned(cpu: Cpu, root: Path, floor: int | None, *, may_cross: bool) -> None:
    """Without a pin, the package intel-microcode loads the newest revision that it finds."""
    files = [
        *root.glob(f"lib/firmware/intel-ucode/{cpu.signature}*"),
        *root.glob("usr/share/misc/intel-microcode*.bin"),
    ]
    newest = max((revision_in(cpu, file) or 0 for file in files), default=0)
    if newest > max(cpu.running):
        check_revision(cpu, newest, floor, may_cross=may_cross)


def initramfs_images(boot: Path) -> list[Path]:
    for name in GRUB_IMAGES:
        if (boot / name).exists():
            raise RefusalError(f"GRUB would load {boot / name} in place of the pin: remove it")
    versions = (kernel.name.removeprefix("vmlinuz-") for kernel in sorted(boot.glob("vmlinuz-*")))
    images = [image for each in versions if (image := boot / f"initrd.img-{each}").exists()]
    if not images:
        raise RefusalError(f"{boot} has no kernel with an initramfs to carry the microcode")
    return images
