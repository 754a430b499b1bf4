"""The heap, stacks and threads of an enclave, which follow from what a case needs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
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
        template = Path(__file__).with_name("configuration.xml").read_text("utf-8")
        text = template.format(**vars(self), first=first_heap, stack=_STACK_BYTES, closed=not debug)
        return ElementTree.canonicalize(text, strip_text=True).encode()
