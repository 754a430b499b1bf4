"""Files that are never large, such as settings and quotes."""

from __future__ import annotations

import errno
import io
import sys
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 2**20


def read_small(path: Path) -> bytes:
    """Raises an OSError, also for a file past the limit, which it does not read to its end."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise OSError(errno.EFBIG, "it is larger than the limit of 1 MiB")
    return content


def _read_toml(path: Path) -> dict[str, Any]:
    return _parse_toml(_read_text(path))


def _read_text(path: Path) -> str:
    return io.TextIOWrapper(io.BytesIO(read_small(path)), "utf-8-sig").read()


def _parse_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text)


def _own_data(name: str) -> dict[str, Any]:
    """A TOML file of reference data that comes with sgxbench, by its path in the package."""
    return _read_toml(Path(__file__).parent / name)
