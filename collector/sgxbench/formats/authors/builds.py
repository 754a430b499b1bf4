"""The compile-time flags behind a row of the join and TPC-H layouts."""

from __future__ import annotations

import re
from collections.abc import Set

from sgxbench.formats._delimited import CsvRow
from sgxbench.records import Value

TWO_PASSES = "FORCE_2_PHASES"
_PARTITIONS = {
    "normal": "",
    "small": "SMALL_PARTITIONS",
    "max": "MAX_PARTITIONS",
    "const": "CONSTANT_RADIX_BITS",
}
_ALGORITHMS = "PHT PHT_no PHT_un PHT_o NPO_st NPO_no NPBC_st NL INL RHO RHT PSM RSM CHT MWAY"
_NAMES = {name: name for name in f"{_ALGORITHMS} CRKJ CRKJF CRKJS".split()} | {"CrkJoin": "CRKJ"}


def algorithm_of(row: CsvRow) -> str:
    return row.choice("alg", _NAMES)


def flags_of(row: CsvRow) -> set[str]:
    """The older layouts have labels, which record only some of the flags."""
    if "flags" in row.cells:
        if not re.fullmatch(r"[\w=.\s]*", row.cells["flags"]):
            raise row.bad("flags", "compile-time flags, with spaces between them")
        return set(row.cells["flags"].upper().split())
    # `mutex` only says that SPIN_LOCK was not given: that queue is lock-free.
    flags = {
        row.choice("lock", {"mutex": "", "spin": "SPIN_LOCK"}),
        row.choice("unroll", {"scalar": "", "unrolled": "UNROLL"}),
    }
    if "sort" in row.cells:
        flags.add(row.choice("sort", {"scalar": "", "simd": "SIMD_SORT"}))
        flags.add(row.choice("part", _PARTITIONS))
    else:
        flags.add(f"CACHE_DIVISOR={row.number('part'):g}")
    return flags - {""}


def other_flags(flags: Set[str], usual: Set[str]) -> dict[str, Value]:
    """The extra parameter of a build that is not the usual one."""
    return {} if flags == usual else {"authors_flags": " ".join(sorted(flags)) or "none"}
