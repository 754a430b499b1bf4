"""An emulated Ice Lake server. QEMU cannot execute microcode, so this stands in for the loader."""

from __future__ import annotations

import re
import shlex
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from disk import ADMIN
from programs import RehearsalError, free_port, output, require, start, wait_until

SERIAL = "SERIAL-1"
CONTROLLER = "10.0.2.2"
"""QEMU's name, in the guest, for the controller's loopback."""
DASHBOARD_PORT = 8050
BIOS_ROOT = "/run/pretended-bios"
_SIGNATURE_AND_PLATFORM = "0x606a6,0x1"
# With ERMS, Linux copies and clears memory with an instruction that QEMU runs a byte at a time.
_CPU = "Icelake-Server,model=106,stepping=6,hypervisor=off,la57=off,erms=off,fsrm=off,check=off"
_KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 "
    # These save time. With random addresses, QEMU translates a library again for every process.
    "norandmaps mitigations=off cryptomgr.notests init_on_alloc=0 audit=0"
)


@dataclass(frozen=True)
class Boot:
    in_initramfs: int | None
    revision: int


class Guest:
    """Each boot is a new QEMU, with the revision that a real CPU would then run."""

    def __init__(self, disk: Path, key: Path, bios_revision: int, log: Path) -> None:
        self.disk, self.key, self.bios_revision, self.log = disk, key, bios_revision, log
        self.ssh_port, self.dashboard_port = free_port(), free_port()
        self.has_sgx: Callable[[], bool] = lambda: False
        """What the BIOS's settings say, asked at each boot."""
        self.boots: list[Boot] = []
        self._qemu: subprocess.Popen[bytes] | None = None
        self._power: threading.Thread | None = None
        self._reboots = False
        self._lock = threading.Lock()

    @property
    def is_on(self) -> bool:
        return self._power is not None and self._power.is_alive()

    @property
    def ssh_options(self) -> list[str]:
        options = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR"]
        return ["-F", "/dev/null", *(f"-o{each}" for each in [*options, "IdentitiesOnly=yes"])]

    def turn_on(self) -> None:
        self._reboots = True
        self._qemu = self._boot()
        self._power = threading.Thread(target=self._keep_on, daemon=True)
        self._power.start()

    def press_power_button(self) -> None:
        self._tell("system_powerdown")

    def pull_plug(self) -> None:
        self._tell("quit")
        if self._power:
            self._power.join()

    def shell(self, script: str) -> str:
        """As root."""
        login = "-i", self.key, "-p", str(self.ssh_port), f"{ADMIN}@127.0.0.1"
        options = *self.ssh_options, "-oBatchMode=yes", "-oConnectTimeout=20"
        return (
            output("ssh", *options, *login, f"sudo sh -ec {shlex.quote(script)}").decode().strip()
        )

    def wait_until_up(self) -> None:
        def answers() -> bool:
            require(self.is_on, f"the guest is off: see {self.log}")
            try:
                return self.shell("echo up") == "up"
            except RehearsalError:
                return False

        wait_until(f"the guest, whose console is in {self.log}", 600, answers)

    def running_revision(self) -> int:
        return int(self.shell("cat /sys/devices/system/cpu/cpu0/microcode/version"), 16)

    def _tell(self, command: str) -> None:
        with self._lock:
            self._reboots = False
            if self._qemu and self._qemu.stdin and self._qemu.poll() is None:
                self._qemu.stdin.write(f"{command}\n".encode())
                self._qemu.stdin.flush()

    def _keep_on(self) -> None:
        while self._qemu and self._qemu.wait() == 0:
            with self._lock:
                if not self._reboots:
                    return
                self._qemu = self._boot()

    def _boot(self) -> subprocess.Popen[bytes]:
        kernel, initramfs = self._read("/vmlinuz"), self._read("/initrd.img")
        blob = _early_revision(initramfs)
        boot = Boot(blob, max(blob or 0, self.bios_revision))
        self.boots.append(boot)
        firmware = self.disk.with_name("firmware.sh")
        firmware.write_text(self._firmware(boot))
        forwards = (
            f"hostfwd=tcp:127.0.0.1:{self.ssh_port}-:22,"
            f"hostfwd=tcp:127.0.0.1:{self.dashboard_port}-:{DASHBOARD_PORT}"
        )
        return start(
            *("qemu-system-x86_64", "-accel", "tcg,tb-size=1024", "-m", "3G"),
            *("-cpu", f"{_CPU},ucode-rev={boot.revision << 32}"),
            *("-nodefaults", "-display", "none", "-no-reboot", "-monitor", "stdio"),
            *("-chardev", f"file,id=console,append=on,path={_escaped(self.log)}"),
            *("-serial", "chardev:console", "-smbios", f"type=1,serial={SERIAL}"),
            *("-drive", f"if=virtio,format=raw,cache=unsafe,file={_escaped(self.disk)}"),
            *("-nic", f"user,model=virtio-net-pci,ipv6=off,{forwards}"),
            *("-fw_cfg", f"name=opt/rehearsal/firmware,file={_escaped(firmware)}"),
            *("-kernel", kernel, "-initrd", initramfs, "-append", _KERNEL_OPTIONS),
            log=self.log.with_name("qemu.log"),
            stdin=subprocess.PIPE,
        )

    def _firmware(self, boot: Boot) -> str:
        flags = "sgx sgx_lc" if self.has_sgx() else ""
        lines = [f"mkdir -p {BIOS_ROOT}/proc", f"echo flags : {flags} >{BIOS_ROOT}/proc/cpuinfo"]
        lines.append(f"/usr/lib/klibc/bin/ipconfig 10.0.2.15::{CONTROLLER}:255.255.255.0::eth0:off")
        if boot.revision > self.bios_revision:
            # As Linux 6.1 says it, without the revision that it found.
            said = f"microcode: microcode updated early to revision {boot.revision:#x}"
            lines.append(f"echo '{said}, date = 2025-01-01' >/dev/kmsg")
        return "\n".join([*lines, ""])

    def _read(self, link: str) -> Path:
        """What one of Debian's links to the newest kernel's files leads to, on the disk."""
        about = output("debugfs", "-R", f"stat {link}", self.disk).decode()
        target = re.search(r'Fast link dest: "(.*)"', about)
        assert target, about
        copy = self.disk.with_name(link.lstrip("/"))
        copy.write_bytes(output("debugfs", "-R", f"cat /{target[1]}", self.disk))
        return copy


def _early_revision(initramfs: Path) -> int | None:
    """The newest for this CPU among the blobs that lie uncompressed, where the kernel looks."""
    listed = output("iucode_tool", "-s", _SIGNATURE_AND_PLATFORM, "--list", "-tr", initramfs)
    return max((int(each, 16) for each in re.findall(rb", rev (0x\w+)", listed)), default=None)


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")
