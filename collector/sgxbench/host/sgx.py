"""What this host has of SGX, from the CPU up to Intel's runtime: see docs/lab/hosts.md."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sgxbench.host import sgx_errors as known
from sgxbench.host.sysfs import ROOT, read_fields, read_text
from sgxbench.quantities import format_size

_RUNTIME = "libsgx_urts.so.2"
_LIBRARY_FOLDERS = ("lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu", "usr/lib64", "usr/lib")
_AESMD_SOCKET = "var/run/aesmd/aesm.socket"
# No enclave starts without these. The others serve only EDMM or quotes.
_NEEDED = ("cpu", "sgx1", "sgx2", "launch_control", "epc", "driver", "device", "exec", "runtime")


@dataclass(frozen=True)
class Check:
    found: str
    problem: str | None = None
    """The cause and the fix, in one sentence. None if the check passed."""


@dataclass(frozen=True)
class Sgx:
    checks: Mapping[str, Check]
    """Each rests on those before it, so the first problem is the one to fix."""
    epc_bytes: int
    """Of all nodes together."""

    @property
    def obstacle(self) -> str | None:
        """Why an SGX2 enclave would not start; None if it should."""
        return next(filter(None, (self.checks[name].problem for name in _NEEDED)), None)


def read_sgx(cpuid: Mapping[str, int], root: Path = ROOT) -> Sgx:
    """`cpuid` has the driver's registers, named as in `12.0.eax`. One that is absent is zero."""
    epc_bytes = _epc_bytes(cpuid)
    device = _first(root, "dev/sgx_enclave", "dev/sgx/enclave")
    checks = {
        **_instructions(cpuid),
        "launch_control": _launch_control(cpuid, root),
        "epc": _epc(epc_bytes),
        "driver": _driver(root, device),
        "device": _device(root, device),
        "exec": _exec(root, device),
        "runtime": _runtime(root),
        "edmm_kernel": _edmm_kernel(root),
        "provision": _provision(root),
        "aesmd": _yes_or((root / _AESMD_SOCKET).is_socket(), known.NO_AESMD.advice),
    }
    return Sgx(checks, epc_bytes)


def _yes_or(passed: bool, problem: str) -> Check:
    return Check("yes") if passed else Check("no", problem)


def _bit(cpuid: Mapping[str, int], register: str, bit: int) -> bool:
    return bool(cpuid.get(register, 0) >> bit & 1)


def _first(root: Path, *names: str) -> Path | None:
    return next((root / name for name in names if os.access(root / name, os.F_OK)), None)


def _shown(root: Path, path: Path) -> str:
    return f"/{path.relative_to(root)}"


def _instructions(cpuid: Mapping[str, int]) -> dict[str, Check]:
    return {
        "cpu": _yes_or(
            _bit(cpuid, "7.0.ebx", 2),
            "this host has no SGX, or its BIOS or hypervisor hides it: "
            "turn it on there, or use a Xeon with SGX2 (Ice Lake or later)",
        ),
        "sgx1": _yes_or(
            _bit(cpuid, "12.0.eax", 0),
            "the CPU has SGX, but it is off: turn on memory encryption and then SGX in the BIOS",
        ),
        "sgx2": _yes_or(
            _bit(cpuid, "12.0.eax", 1),
            "the CPU lacks SGX2, without which an enclave may not read the clock: "
            "use a Xeon with SGX2 (Ice Lake or later)",
        ),
    }


def _launch_control(cpuid: Mapping[str, int], root: Path) -> Check:
    if not _bit(cpuid, "7.0.ecx", 30):
        return Check(
            "no",
            "the CPU has no flexible launch control, which the kernel's driver needs: "
            "turn it on in the BIOS or the hypervisor, or use another host",
        )
    # The kernel withdraws its flag when the BIOS has locked the launch key's registers.
    flags = read_fields(root / "proc/cpuinfo").get("flags", "").split()
    if "sgx" in flags and "sgx_lc" not in flags:
        return Check("locked", "launch control is locked: unlock it in the BIOS")
    return Check("yes")


def _epc_bytes(cpuid: Mapping[str, int]) -> int:
    """Sections count whatever their property: it is 1 on client CPUs, and 2 on Ice Lake Xeons."""
    total = 0
    for subleaf in count(2):
        eax, ecx, edx = (cpuid.get(f"12.{subleaf}.{name}", 0) for name in ("eax", "ecx", "edx"))
        if eax & 0xF != 1:
            break
        total += (edx & 0xFFFFF) << 32 | ecx & 0xFFFFF000
    return total


def _epc(epc_bytes: int) -> Check:
    if epc_bytes:
        return Check(format_size(epc_bytes))
    return Check(
        "none",
        "no memory is set aside for enclaves: set the PRMRR size in the BIOS, "
        "or give the guest an EPC section",
    )


def _driver(root: Path, device: Path | None) -> Check:
    # A container sees the host's list of drivers, even without their devices.
    if device or "sgx_enclave" in (read_text(root / "proc/misc") or "").split():
        return Check("yes")
    if _first(root, "dev/isgx"):
        return Check(
            "isgx",
            "only Intel's retired driver isgx is loaded: remove it, and boot Linux 6.0 or later",
        )
    return Check(
        "no",
        "the kernel's SGX driver is not running: boot Linux 6.0 or later with CONFIG_X86_SGX "
        "and without nosgx; `dmesg | grep -i sgx` shows whether the BIOS is at fault",
    )


def _device(root: Path, device: Path | None) -> Check:
    if device is None:
        return Check("absent", f"/dev/sgx_enclave is not here: {known.PASS_DEVICE}")
    name = _shown(root, device)
    if os.access(device, os.R_OK | os.W_OK):
        return Check(name)
    return Check(
        "no permission",
        f"this user may not open {name}: {known.JOIN_SGX}, "
        f"or give a container `--device {name}` and `--group-add` with that group's number",
    )


def _exec(root: Path, device: Path | None) -> Check:
    path = Path(_shown(root, device) if device else "/dev")
    lines = map(str.split, (read_text(root / "proc/self/mounts") or "").splitlines())
    # Of several mounts on one point the last is in effect.
    options = {Path(line[1]): line[3].split(",") for line in lines if len(line) > 3}
    nearest = next((options[at] for at in (path, *path.parents) if at in options), [])
    return _yes_or("noexec" not in nearest, known.NOEXEC.advice)


def _runtime(root: Path) -> Check:
    """Looks where the loader does, in its order."""
    chosen = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    cache = read_text(root / "etc/ld.so.cache") or ""
    cached = re.findall(rf"\0(/[^\0]*)/{re.escape(_RUNTIME)}(?=\0)", cache)
    for folder in (*(str(Path(each).absolute()) for each in chosen), *cached, *_LIBRARY_FOLDERS):
        library = root / folder.lstrip("/") / _RUNTIME
        with suppress(OSError):
            stub = known.STUB_RUNTIME_SAYS.encode() in library.read_bytes()
            return Check(_shown(root, library), known.STUB_RUNTIME.advice if stub else None)
    return Check("absent", known.NO_RUNTIME.advice)


def runtime_version(root: Path = ROOT) -> str | None:
    """The file behind Intel's runtime, whose name ends in its version. It is updated by itself."""
    check = _runtime(root)
    return None if check.problem else (root / check.found.lstrip("/")).resolve().name


def _edmm_kernel(root: Path) -> Check:
    release = read_text(root / "proc/sys/kernel/osrelease") or "unknown"
    major = release.partition(".")[0]
    if major.isdecimal() and int(major) >= 6:
        return Check(release)
    return Check(
        release,
        "an enclave's heap cannot grow (EDMM) before Linux 6.0, and before 5.17 a host with "
        "several NUMA nodes skips every enclave, as their EPC is unknown: boot a later one",
    )


def _provision(root: Path) -> Check:
    device = _first(root, "dev/sgx_provision", "dev/sgx/provision")
    if device is None:
        return Check(
            "absent",
            "a quote made without aesmd needs /dev/sgx_provision: "
            "start the container with `--device /dev/sgx_provision`",
        )
    name = _shown(root, device)
    if os.access(device, os.R_OK | os.W_OK):
        return Check(name)
    return Check("no permission", f"a quote made without aesmd needs {name}: {known.JOIN_SGX_PRV}")
