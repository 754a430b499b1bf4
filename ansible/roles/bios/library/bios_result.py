#!/usr/bin/python
"""Checks what the kernel got from the BIOS, and says what to set by hand."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

_GIB = 1 << 30
_UNLOCK = "in the BIOS, unlock its policy and allow writes to the launch enclave's key hash"


def read(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""


def epc_by_node(root: Path) -> list[int]:
    return [
        int(read(path)) for path in root.glob("sys/devices/system/node/node*/x86/sgx_total_bytes")
    ]


def sgx_faults(root: Path, epc_gib: int) -> Iterator[str]:
    flags = read(root / "proc/cpuinfo").split()
    if "sgx" not in flags:
        size = f"; then set the PRMRR size to {epc_gib} GB" if epc_gib else ""
        yield (
            "The kernel reports no SGX. In the BIOS, with a reboot after each step: turn off node "
            "interleaving, memory mirroring and UMA-based clustering; turn on memory encryption "
            f"(TME); turn on SGX{size}. Leave SGX Factory Reset off. If SGX is not offered, check "
            "the CPU and the vendor's rules for DIMMs. If it is on already, a locked launch "
            f"control may hide it: {_UNLOCK}. For a host without SGX, set lab_sgx: false."
        )
    elif "sgx_lc" not in flags:
        yield f"Linux starts no enclave while SGX launch control is locked: {_UNLOCK}."
    elif nodes := epc_by_node(root):
        cpus = root.glob("sys/devices/system/cpu/cpu*/topology/physical_package_id")
        each = sum(nodes) / max(len({read(path) for path in cpus}), 1) / _GIB
        # The EPC is the PRMRR less its metadata, and the next smaller PRMRR is half the size.
        if each <= epc_gib / 2:
            yield (
                f"A socket has {each:.1f} GiB of EPC. "
                f"Set the PRMRR size to {epc_gib} GB in the BIOS, or lower bios_epc_gib."
            )


def notes(root: Path, sgx: bool, turbo: bool, smt: bool) -> Iterator[str]:
    """Only warnings, since the OS can turn off turbo and SMT too, and may have."""
    cpu = root / "sys/devices/system/cpu"
    turbo_is = {"0": True, "1": False}.get(read(cpu / "intel_pstate/no_turbo"))
    smt_is = {"1": True, "0": False}.get(read(cpu / "smt/active"))
    for name, found, wanted, how in (
        ("Turbo", turbo_is, turbo, "under a custom system profile"),
        ("SMT", smt_is, smt, "as Logical Processor or Hyper-Threading"),
    ):
        if found is not None and found != wanted:
            state = "on" if wanted else "off"
            yield f"{name} is not {state}. In the BIOS, turn it {state} {how}."
    if sgx and not epc_by_node(root):
        yield "This kernel does not report the EPC's size: check it with `sgxbench doctor`."


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **{name: {"type": "bool", "required": True} for name in ("sgx", "turbo", "smt")},
            "epc_gib": {"type": "int", "required": True},
            "root": {"type": "path", "default": "/"},
        },
        supports_check_mode=True,
    )
    given = module.params
    root = Path(given["root"])
    for note in notes(root, given["sgx"], given["turbo"], given["smt"]):
        module.warn(note)
    if given["sgx"] and (faults := list(sgx_faults(root, given["epc_gib"]))):
        module.fail_json(msg=" ".join(faults))
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
