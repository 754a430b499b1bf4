"""What every reader is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sgxbench.definitions import Catalogue
from sgxbench.records import RunResults


@dataclass(frozen=True)
class SourceFile:
    """A file to import, with what the user has said about where it came from."""

    name: str
    text: str
    catalogue: Catalogue
    host: str | None = None
    microcode: str | None = None


@dataclass(frozen=True)
class Reading:
    """All that one file holds."""

    runs: tuple[RunResults, ...]
    left_out: Mapping[str, int]
    """The number of values that became no sample, by what they are."""
