"""What a file of Intel's updates is for. The format is in its manual, volume 3A."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sgxbench.microcode.releases import _ANY_PLATFORM

_HEADER, _TABLE_HEADER, _TABLE_ENTRY = 48, 20, 12
_OLDEST_SIZE = 2048
"""Of an update whose header states no size."""


class Target(NamedTuple):
    """A revision, and CPUs that take it."""

    signature: str
    platforms: int
    revision: int


def targets_in(data: bytes) -> Iterator[Target]:
    """Raises ValueError for what Linux would not load."""
    if not data:
        raise ValueError("it is empty")
    while data:
        if len(data) < _HEADER:
            raise ValueError("it ends within a header")
        version, revision, _, cpuid, check, loader, mask, size, total = struct.unpack_from(
            "<9I", data
        )
        if (version, loader) != (1, 1):
            raise ValueError("a header is of no known version")
        end, total = (_HEADER + size, total) if size else (_OLDEST_SIZE, _OLDEST_SIZE)
        if not end <= total <= len(data) or end % 4:
            raise ValueError("an update is cut short")
        if _sum(data[:end]):
            raise ValueError("an update's checksum is wrong")
        for own, platforms in (cpuid, mask), *_extended(data[end:total], cpuid + mask + check):
            # The oldest CPUs have no platform, and their mask is 0.
            yield Target(_signature(own), platforms & _ANY_PLATFORM or _ANY_PLATFORM, revision)
        data = data[total:]


def _sum(data: bytes) -> int:
    return int(np.frombuffer(data, "<u4").sum(dtype=np.uint32))


def _extended(table: bytes, header_sum: int) -> list[tuple[int, int]]:
    """Each entry could stand in the header, in place of its signature, mask and checksum."""
    size = _TABLE_HEADER + _TABLE_ENTRY * int.from_bytes(table[:4], "little")
    if table and (len(table) != size or _sum(table)):
        raise ValueError("a table of extended signatures is damaged")
    entries = list(struct.iter_unpack("<3I", table[_TABLE_HEADER:]))
    if any((sum(entry) - header_sum) % 2**32 for entry in entries):
        raise ValueError("an extended signature's checksum is wrong")
    return [(cpuid, mask) for cpuid, mask, _ in entries]


def _signature(cpuid: int) -> str:
    family = (cpuid >> 8 & 15) + (cpuid >> 20 & 255)
    model = (cpuid >> 4 & 15) | (cpuid >> 12 & 0xF0)
    return f"{family:02x}-{model:02x}-{cpuid & 15:02x}"
