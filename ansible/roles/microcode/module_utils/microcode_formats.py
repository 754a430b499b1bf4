"""Intel's files of updates (its manual, volume 3A), and the archive that Linux loads them from."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass

_HEADER, _TABLE_HEADER, _TABLE_ENTRY = 48, 20, 12
_CPIO_HEADER = 110
_EARLY_FILE = b"kernel/x86/microcode/GenuineIntel.bin"


@dataclass(frozen=True)
class Update:
    revision: int
    # Each CPUID signature that it is for, with a mask of platforms.
    targets: tuple[tuple[int, int], ...]
    content: bytes

    def fits(self, cpuid: int, platform: int) -> bool:
        return any(each == cpuid and mask & platform for each, mask in self.targets)


def updates_in(data: bytes) -> list[Update]:
    """Raises ValueError for what the kernel would not take."""
    updates = []
    while data:
        if len(data) < _HEADER:
            raise ValueError("it ends within a header")
        version, revision, _, cpuid, _, loader, mask, size, total = struct.unpack_from("<9I", data)
        if (version, loader) != (1, 1):
            raise ValueError("a header is of no known version")
        end, total = (_HEADER + size, total) if size else (2048, 2048)
        if not end <= total <= len(data) or end % 4:
            raise ValueError("an update is cut short")
        if not _adds_up(data[:end]):
            raise ValueError("an update's checksum is wrong")
        targets = (cpuid, mask), *_further_targets(data[end:total])
        updates.append(Update(revision, targets, data[:total]))
        data = data[total:]
    return updates


def _adds_up(data: bytes) -> bool:
    return not sum(struct.unpack(f"<{len(data) // 4}I", data)) % 2**32


def _further_targets(table: bytes) -> list[tuple[int, int]]:
    size = _TABLE_HEADER + _TABLE_ENTRY * int.from_bytes(table[:4], "little")
    if table and (len(table) != size or not _adds_up(table)):
        raise ValueError("a table of extended signatures is damaged")
    return [(cpuid, mask) for cpuid, mask, _ in struct.iter_unpack("<3I", table[_TABLE_HEADER:])]


def early_archive(update: Update) -> bytes:
    """An uncompressed cpio archive, to go before an initramfs."""
    folders = (b"kernel", b"kernel/x86", b"kernel/x86/microcode")
    files = [(name, 0o40755, b"") for name in folders]
    files += [(_EARLY_FILE, 0o100644, update.content), (b"TRAILER!!!", 0, b"")]
    archive = b""
    for inode, (name, mode, content) in enumerate(files, 1):
        # The CPU takes an update only from an address that 16 divides, so zeros lengthen its name.
        gap = -(len(archive) + _CPIO_HEADER + len(name) + 1) % (16 if content else 4)
        name_size = len(name) + 1 + (gap if content else 0)
        fields = inode, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, name_size, 0
        archive += b"070701" + b"%08X" * 13 % fields + name + bytes(1 + gap) + content
    return archive + bytes(-len(archive) % 512)


def _early_entries(image: bytes) -> Iterator[tuple[int, bytes, int]]:
    """The start, content and end of each file of microcode in the image's uncompressed archives."""
    start = 0
    while start < len(image):
        if not image[start]:
            start += 4
            continue
        header = image[start : start + _CPIO_HEADER]
        if header[:6] not in (b"070701", b"070702"):
            return
        size, name_end = int(header[54:62], 16), start + _CPIO_HEADER + int(header[94:102], 16)
        content = name_end + -name_end % 4
        end = content + size + -size % 4
        if image[start + _CPIO_HEADER : name_end].rstrip(b"\0") == _EARLY_FILE:
            yield start, image[content : content + size], end
        start = end


def early_updates(image: bytes) -> list[Update]:
    """What the kernel finds in an initramfs. It looks no further than the first such file."""
    try:
        return next((updates_in(content) for _, content, _ in _early_entries(image)), [])
    except ValueError:
        return []


def without_microcode(image: bytes) -> bytes:
    for start, _, end in reversed(list(_early_entries(image))):
        image = image[:start] + image[end:]
    return image
