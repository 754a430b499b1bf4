"""The demo's machines, as they are on its first night."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Host:
    name: str
    environment: Mapping[str, str]
    speed: float
    """Against the levels of levels.py."""
    hour: int
    """When its nightly run starts, in UTC."""
    wide: bool = False
    """Whether it runs the figures' points, besides those of the claims."""


_ICE_LAKE = {
    "cpu": "Intel(R) Xeon(R) Gold 6326 CPU @ 2.90GHz",
    "cpu_signature": "06-6a-06",
    "microcode": "0xd0003b9",
    "sockets": "2",
    "cores_per_socket": "16",
    "smt": "off",
    "numa_nodes": "2",
    "numa_balancing": "off",
    "l1d_bytes": str(48 << 10),
    "l2_bytes": str(1280 << 10),
    "l3_bytes": str(24 << 20),
    "turbo": "off",
    "governor": "performance",
    "huge_pages": "madvise",
    "tsc": "invariant",
    "sgx": "yes",
    "epc_bytes": str(128 << 30),
    "hypervisor": "none",
    "bios": "Demo BIOS 1.4",
    "os": "Ubuntu 22.04.4 LTS",
    "kernel": "6.5.0-26-generic",
    "kernel_cmdline": "ro nosmt",
    "mitigations": "spec_store_bypass: Mitigation: Speculative Store Bypass disabled via prctl",
    "store_bypass": "thread vulnerable",
    "compiler": "GNU 12.3.0",
    "compiler_flags": "-O3",
    "suite_code": "demo",
    "isa_level": "avx512",
    "sgx_sdk": "2.24",
    "sgx_runtime": "2.24",
    "enclave": "production",
}
_SAPPHIRE_RAPIDS = _ICE_LAKE | {
    "cpu": "Intel(R) Xeon(R) Gold 6426Y",
    "cpu_signature": "06-8f-08",
    "microcode": "0x2b000590",
    "sockets": "1",
    "numa_nodes": "1",
    "l2_bytes": str(2 << 20),
    "l3_bytes": str(38400 << 10),
    "epc_bytes": str(64 << 30),
    "bios": "Demo BIOS 2.1",
}

FIRST = Host("demo-icelake-1", _ICE_LAKE, speed=1, hour=3, wide=True)
SECOND = Host("demo-icelake-2", _ICE_LAKE, speed=0.98, hour=2)
THIRD = Host("demo-sapphire", _SAPPHIRE_RAPIDS, speed=1.15, hour=1)
HOSTS = (FIRST, SECOND, THIRD)
