"""Which experiment a file in a join layout holds."""

from __future__ import annotations

from sgxbench.formats.authors.builds import algorithm_of, flags_of
from sgxbench.formats.authors.sheet import OTHER, Sheet, unplaced

_FIGURES = {
    "intro": "join-intro",
    "join-overview": "join-overview",
    "random-access-pht": "pht-size",
    "rho-phases": "rho-phases",
    "scaling-perf": "join-variants",
    "skew": "join-skew",
    "rho-numa": "numa-join",
    "mutex-contention": "queue-contention",
    "slow-malloc": "output-growth",
}
_UNROLLING = "unroll-reorder-improvements-mitigation"
_OTHERS = (
    _UNROLLING,
    "compare-sgxv1",
    "in-depth-join-overheads",
    "in-depth-radix-join-overheads",
    "join-throughput-overview",
    "mutex-impact",
    "mutex-partitioning-impact",
    "no-part-investigation",
    "optimizations-impact",
    "partition-size-exp",
    "pht-unroll-factors",
    "radix-improvements",
    "rho-materialization",
    "scale-r-s",
    "unroll-impact",
)


def experiment_of(sheet: Sheet) -> str:
    """By the name that a script gives the file, or else by what only one script varies."""
    labelled = "flags" not in sheet.rows[0].cells
    if sheet.stem == "intro" and labelled:
        return f"{OTHER}old-intro"
    if sheet.stem in _FIGURES or sheet.stem in _OTHERS:
        stem = sheet.stem
    elif len(fitting := _fitting(sheet, labelled)) == 1:
        stem = fitting[0]
    else:
        raise unplaced(fitting or ["rho-phases", "scaling-perf"])
    return _FIGURES.get(stem, OTHER + stem)


def _fitting(sheet: Sheet, labelled: bool) -> list[str]:
    rows = sheet.rows
    algorithms = {algorithm_of(row) for row in rows}
    if labelled:
        signs = {
            "join-overview": algorithms == {"PHT", "RHO", "MWAY", "INL", "CRKJ"},
            "random-access-pht": algorithms == {"NPO_st"},
            "partition-size-exp": "sort" not in rows[0].cells,
        }
        return [stem for stem, seen in signs.items() if seen]
    flags = {flag for row in rows for flag in flags_of(row)}
    sizes = {(row.whole("size_r"), row.whole("size_s")) for row in rows}
    skewed = any("skew" in row.cells and row.as_number("skew") for row in rows)
    rho = algorithms == {"RHO"}
    plain = flags <= {"UNROLL", "FORCE_2_PHASES"} and not skewed
    both = plain and algorithms == {"RHO", "PHT"}
    signs = {
        "intro": plain and algorithms == {"RHO", "CRKJ"},
        "rho-phases": rho and plain and all(row.whole("threads") == 1 for row in rows),
        "scaling-perf": both and len(sizes) > 1,
        _UNROLLING: both and len(sizes) == 1,
        "skew": skewed,
        "rho-numa": rho and any("init_core" in r.cells and r.as_number("init_core") for r in rows),
        "mutex-contention": rho and "MUTEX_QUEUE" in flags,
        "slow-malloc": rho and "CHUNKED_TABLE_PREALLOC" in flags,
        "pht-unroll-factors": algorithms == {"PHT_un"},
    }
    return [stem for stem, seen in signs.items() if seen]
