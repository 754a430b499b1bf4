"""The compile-time flags behind a row of the join and TPC-H layouts."""

from __future__ import annotations

import re
from collections.abc import Set

from sgxbench.formats._delimited import CsvRow
from sgxbench.formats.authors.sheet import _NAMES
from sgxbench.records import Value

TWO_PASSES = "FORCE_2_PHASES"
_ALGORITHMS = {name: name for name in _NAMES["algorithms"].split()} | {"CrkJoin": "CRKJ"}


def algorithm_of(row: CsvRow) -> str:
    return row.choice("alg", _ALGORITHMS)


def flags_of(row: CsvRow) -> set[str]:
    """The older layouts have labels, which record only some of the flags."""
    if "flags" in row.cells:
        if not re.fullmatch(r"[\w=.\s]*", row.cells["flags"]):
            raise row.bad("flags", "compile-time flags, with spaces between them")
        return set(row.cells["flags"].upper().split())
    columns = _NAMES["labels"] if "sort" in row.cells else ("lock", "unroll")
    flags = {row.choice(column, _NAMES["labels"][column]) for column in columns}
    if "sort" not in row.cells:
        flags.add(f"CACHE_DIVISOR={row.number('part'):g}")
    return flags - {""}


def other_flags(flags: Set[str], usual: Set[str]) -> dict[str, Value]:
    """The extra parameter of a build that is not the usual one."""
    return {} if flags == usual else {"authors_flags": " ".join(sorted(flags)) or "none"}
