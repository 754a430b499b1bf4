"""What this host has of SGX, from the CPU up to Intel's runtime: see docs/lab/hosts.md."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sgxbench.host.sgx_errors import _NAMED
from sgxbench.host.sysfs import ROOT, read_fields, read_text
from sgxbench.quantities import format_size
from sgxbench.small_files import _own_data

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
    device = _first(root, "/dev/sgx_enclave", "/dev/sgx/enclave")
    provision = _first(root, "/dev/sgx_provision", "/dev/sgx/provision")
    runtime, is_stub = _runtime(root)
    release = read_text(root / "proc/sys/kernel/osrelease") or "unknown"
    found = {
        "cpu": _yes(_bit(cpuid, "7.0.ebx", 2)),
        "sgx1": _yes(_bit(cpuid, "12.0.eax", 0)),
        "sgx2": _yes(_bit(cpuid, "12.0.eax", 1)),
        "launch_control": _launch_control(cpuid, root),
        "epc": format_size(epc_bytes) if epc_bytes else "none",
        "driver": _driver(root, device),
        "device": _access(root, device),
        "exec": _yes(_may_execute(root, Path(device or "/dev"))),
        "runtime": runtime or "absent",
        "edmm_kernel": release,
        "provision": _access(root, provision),
        "aesmd": _yes((root / _AESMD_SOCKET).is_socket()),
    }
    # What was found names the problem, but for a stub and a kernel's release.
    major = release.partition(".")[0]
    states = found | {
        "runtime": "stub" if is_stub else found["runtime"],
        "edmm_kernel": _yes(major.isdecimal() and int(major) >= 6),
    }
    words = {name: symptom.advice for name, symptom in _NAMED.items()}
    checks = {}
    for name, problems in _own_data("host/advice/checks.toml").items():
        problem = problems.get(states[name], "")
        problem = problem.format(**words, enclave_path=device, provision_path=provision)
        checks[name] = Check(found[name], problem or None)
    return Sgx(checks, epc_bytes)


def _yes(passed: bool) -> str:
    return "yes" if passed else "no"


def _bit(cpuid: Mapping[str, int], register: str, bit: int) -> bool:
    return bool(cpuid.get(register, 0) >> bit & 1)


def _first(root: Path, *names: str) -> str | None:
    return next((name for name in names if os.access(root / name.lstrip("/"), os.F_OK)), None)


def _launch_control(cpuid: Mapping[str, int], root: Path) -> str:
    if not _bit(cpuid, "7.0.ecx", 30):
        return "no"
    # The kernel withdraws its flag when the BIOS has locked the launch key's registers.
    flags = read_fields(root / "proc/cpuinfo").get("flags", "").split()
    return "locked" if "sgx" in flags and "sgx_lc" not in flags else "yes"


def _epc_bytes(cpuid: Mapping[str, int]) -> int:
    """Sections count whatever their property: it is 1 on client CPUs, and 2 on Ice Lake Xeons."""
    total = 0
    for subleaf in count(2):
        eax, ecx, edx = (cpuid.get(f"12.{subleaf}.{name}", 0) for name in ("eax", "ecx", "edx"))
        if eax & 0xF != 1:
            break
        total += (edx & 0xFFFFF) << 32 | ecx & 0xFFFFF000
    return total


def _driver(root: Path, device: str | None) -> str:
    # A container sees the host's list of drivers, even without their devices.
    if device or "sgx_enclave" in (read_text(root / "proc/misc") or "").split():
        return "yes"
    return "isgx" if _first(root, "/dev/isgx") else "no"


def _access(root: Path, device: str | None) -> str:
    if device is None:
        return "absent"
    return device if os.access(root / device.lstrip("/"), os.R_OK | os.W_OK) else "no permission"


def _may_execute(root: Path, path: Path) -> bool:
    lines = map(str.split, (read_text(root / "proc/self/mounts") or "").splitlines())
    # Of several mounts on one point the last is in effect.
    options = {Path(line[1]): line[3].split(",") for line in lines if len(line) > 3}
    return "noexec" not in next((options[at] for at in (path, *path.parents) if at in options), [])


def _runtime(root: Path) -> tuple[str | None, bool]:
    """The library that the loader would take, and whether it is the SDK's stub."""
    chosen = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    cache = read_text(root / "etc/ld.so.cache") or ""
    cached = re.findall(rf"\0(/[^\0]*)/{re.escape(_RUNTIME)}(?=\0)", cache)
    for folder in (*(str(Path(each).absolute()) for each in chosen), *cached, *_LIBRARY_FOLDERS):
        library = root / folder.lstrip("/") / _RUNTIME
        with suppress(OSError):
            is_stub = _NAMED["stub"].seen.encode() in library.read_bytes()
            return f"/{library.relative_to(root)}", is_stub
    return None, False


def runtime_version(root: Path = ROOT) -> str | None:
    """The file behind Intel's runtime, and its release, since several give the file one name."""
    library, is_stub = _runtime(root)
    if not library or is_stub:
        return None
    file = (root / library.lstrip("/")).resolve()
    content = file.read_bytes()
    if stated := re.search(rb"SGX_URTS_VERSION_(\d[\d.]*)", content):
        return f"{file.name} (release {stated[1].decode()})"
    return f"{file.name} (digest {hashlib.sha256(content).hexdigest()[:12]})"


def _asks_no_pccs(root: Path = ROOT) -> bool:
    """Whether Intel's quote provider keeps to its own cache, as provisioned without a PCCS."""
    configuration = read_text(root / "etc/sgx_default_qcnl.conf") or ""
    return bool(re.search(r'^[\s{,]*"local_cache_only"\s*:\s*true', configuration, re.MULTILINE))
