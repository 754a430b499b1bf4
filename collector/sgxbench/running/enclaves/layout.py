"""The heap, stacks and threads of an enclave, which follow from what a case needs."""

from __future__ import annotations

from dataclasses import dataclass
from xml.etree import ElementTree

_MIB = 1 << 20
_STACK_BYTES = _MIB
_FIRST_HEAP_BYTES = _MIB
# The image, and each thread's control and save areas.
_FIXED_BYTES = 8 * _MIB


@dataclass(frozen=True)
class Layout:
    """What is fixed when an enclave is signed."""

    heap_bytes: int
    threads: int
    growing: bool = False

    @staticmethod
    def for_case(memory_bytes: int, threads: int, *, growing: bool, data_outside: bool) -> Layout:
        """Room for the allocator's gaps too, in steps that let similar cases share a signature."""
        # Data outside leaves only bookkeeping in the heap.
        wanted = memory_bytes // 16 + 16 * _MIB + (0 if data_outside else memory_bytes)
        step = 1 << wanted.bit_length() - 5
        return Layout(-(-wanted // step) * step, threads, growing)

    @property
    def total_bytes(self) -> int:
        """The most memory that the enclave takes."""
        return self.heap_bytes + self.threads * _STACK_BYTES + _FIXED_BYTES

    def configuration(self, debug: bool) -> bytes:
        """The file that sgx_sign reads."""
        first_heap = _FIRST_HEAP_BYTES if self.growing else self.heap_bytes
        values = {
            "ProdID": 0,
            "ISVSVN": 0,
            "HeapMinSize": first_heap,
            "HeapInitSize": first_heap,
            "HeapMaxSize": self.heap_bytes,
            "StackMinSize": _STACK_BYTES,
            "StackMaxSize": _STACK_BYTES,
            "TCSNum": self.threads,
            "TCSMaxNum": self.threads,
            "TCSMinPool": self.threads,
            "TCSPolicy": 1,  # A thread gives its place back when it leaves.
            "DisableDebug": int(not debug),
            "MiscSelect": int(self.growing),
            # With bit 0 clear, a host without EDMM would get a static heap in silence.
            "MiscMask": 0xFFFFFFFF,
        }
        root = ElementTree.Element("EnclaveConfiguration")
        for name, value in values.items():
            ElementTree.SubElement(root, name).text = hex(value)
        text: bytes = ElementTree.tostring(root)
        return text
