"""Files that are never large, such as settings and quotes."""

from __future__ import annotations

import errno
from pathlib import Path

MAX_BYTES = 2**20


def read_small(path: Path) -> bytes:
    """Raises an OSError, also for a file past the limit, which it does not read to its end."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise OSError(errno.EFBIG, "it is larger than the limit of 1 MiB")
    return content
