"""Measures what Intel SGXv2 costs a database."""

from os import PathLike
from typing import TYPE_CHECKING

from sgxbench import _forwarding

if TYPE_CHECKING:
    from sgxbench._notebook import Tables

# `from sgxbench import *` must not replace the built-in `open`.
__all__: list[str] = []


def open(path: str | PathLike[str], config: str | PathLike[str] | None = None) -> "Tables":
    """A store's runs, samples, regressions, claims and comparisons, as Arrow tables."""
    from sgxbench._notebook import Tables

    return Tables(path, config)


_forwarding.serve(__name__)
