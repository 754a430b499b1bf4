"""The join layouts: one row for each repetition and measurement."""

from __future__ import annotations

from statistics import median

from sgxbench.formats._delimited import CsvRow
from sgxbench.formats.authors.builds import TWO_PASSES, algorithm_of, flags_of, other_flags
from sgxbench.formats.authors.join_files import experiment_of
from sgxbench.formats.authors.sheet import Sheet
from sgxbench.records import Case, Value

_COMMON = "mode alg size_r size_s threads measurement value"
LAYOUTS = (
    f"{_COMMON} flags materialize",
    f"{_COMMON} lock unroll part",
)
OPTIONAL = "init_core dynamic_enclave mitigation skew sort"

_CORES_A_SOCKET = 16
_HASH_JOINS = ("PHT", "PHT_no", "PHT_un", "PHT_o", "NPO_st", "NPO_no")
_BENCHMARKS = {
    "RHO": "join/rho",
    "MWAY": "join/mway",
    "INL": "join/inl",
    "CRKJ": "join/crkjoin",
    **dict.fromkeys(_HASH_JOINS, "join/pht"),
}
_RHO_AS = {
    "numa-join": "numa/join",
    "queue-contention": "mutex/queue",
    "output-growth": "edmm/join",
}
_USUAL_FLAGS = {
    "pht-size": set(),
    "queue-contention": {"UNROLL", "CONSTANT_RADIX_BITS"},
    "output-growth": {TWO_PASSES, "CHUNKED_TABLE"},
}
# Despite their names, partition_r and partition_s are pass 1's two steps, each of both inputs.
_PHASES = {
    "partition_r": "histogram_1",
    "partition_s": "copy_1",
    "partition_2_h": "histogram_2",
    "partition_2_c": "copy_2",
    "build": "build",
    "probe": "probe",
}
_SUMS = ("partition", "partition_1", "partition_2", "join_total")
_MISSES = ("build_miss", "probe_miss")
_MEASUREMENTS = {name: name for name in ("throughput", "total", *_PHASES, *_SUMS, *_MISSES)}


def read(sheet: Sheet) -> None:
    sheet.placement = experiment = experiment_of(sheet)
    if experiment == "numa-join" and sheet.rerun:
        sheet.warnings.append("Cores 0 to 15 are taken for one socket, as in the authors' scripts.")
    entries = [
        (row, _case(sheet, row, experiment), row.choice("measurement", _MEASUREMENTS))
        for row in sheet.rows
    ]
    timed = {case for _, case, name in entries if name == "total"}
    hz = sheet.tsc_hz(_implied_hz(entries), tolerance=0.01)
    mixed = _with_mixed_copies(entries)
    for row, case, name in entries:
        value = row.number("value", zero=name not in ("throughput", "total"))
        known = sheet.catalogue.benchmarks.get(case.benchmark)
        metric = _PHASES.get(name, "time")
        if name == "throughput":
            sheet.add(case, "throughput", value * 1e6, "rows/s")
            if case not in timed:
                sheet.add(case, "time", _rows(row) / (value * 1e6))
        elif name in _SUMS:
            sheet.left_out["sums of phases"] += 1
        elif name in _MISSES:
            sheet.left_out["cache-miss counts"] += 1
        elif case in mixed and metric in ("copy_1", "copy_2"):
            sheet.left_out["copy times under MUTEX_QUEUE that mix the two passes"] += 1
        elif known and metric not in known.metrics:
            sheet.left_out["phases that the join does not have"] += 1
        else:
            sheet.add(case, metric, value / hz)


def _with_mixed_copies(entries: list[tuple[CsvRow, Case, str]]) -> set[Case]:
    """With MUTEX_QUEUE the authors' code may count pass 2's copy as pass 1's.

    Such a case has no time for the second copy, though that pass ran.
    """
    cases = {case for row, case, _ in entries if "MUTEX_QUEUE" in flags_of(row)}
    second = [(case, row) for row, case, name in entries if name == "partition_2_c"]
    idle = {case for case, row in second if row.number("value", zero=True) == 0}
    return cases - ({case for case, _ in second} - idle)


def _rows(row: CsvRow) -> int:
    return row.whole("size_r") + row.whole("size_s")


def _implied_hz(entries: list[tuple[CsvRow, Case, str]]) -> float | None:
    """The rate that the authors' program was built with, from which it got its throughput."""
    seconds: dict[Case, float] = {}
    rates = []
    for row, case, name in entries:
        if name == "throughput":
            seconds[case] = _rows(row) / (row.number("value") * 1e6)
        elif name == "total" and case in seconds:
            rates.append(row.number("value") / seconds.pop(case))
    return median(rates) if rates else None


def _case(sheet: Sheet, row: CsvRow, experiment: str) -> Case:
    algorithm, flags = algorithm_of(row), flags_of(row)
    benchmark = _BENCHMARKS.get(algorithm, f"authors/{algorithm.lower()}")
    if algorithm == "RHO":
        benchmark = _RHO_AS.get(experiment, benchmark)
    enclave = row.choice("mode", {"native": False, "sgx": True})
    ours: dict[str, Value] = {
        "build_rows": row.whole("size_r"),
        "probe_rows": row.whole("size_s"),
        "threads": row.whole("threads"),
    }
    extras: dict[str, Value] = {}
    said = _build(benchmark, flags, ours)
    usual = _USUAL_FLAGS.get(experiment, {TWO_PASSES})
    if "flags" not in row.cells:
        usual = usual - {TWO_PASSES}
        if algorithm == "RHO" and experiment != "join-overview":
            extras["authors_passes"] = "unrecorded"
    extras |= other_flags(flags - said, usual)
    if algorithm in _HASH_JOINS and algorithm != ("NPO_st" if experiment == "pht-size" else "PHT"):
        extras["authors_algorithm"] = algorithm
    if "skew" in row.cells:
        if (skew := row.as_number("skew")) is None:
            raise row.bad("skew", "a number")
        if skew > 0:
            ours["skew"] = skew
    if row.truth("materialize") != (benchmark == "edmm/join"):
        extras["authors_materialize"] = "yes" if row.truth("materialize") else "no"
    if row.truth("dynamic_enclave") and enclave and benchmark == "edmm/join":
        ours["heap"] = "growing"
    elif row.truth("dynamic_enclave"):
        extras["authors_dynamic_enclave"] = "yes"
    if row.truth("mitigation") and enclave:
        extras["authors_mitigation"] = "yes"
    core = row.whole("init_core", zero=True) if "init_core" in row.cells else 0
    if benchmark == "numa/join":
        # Our node 0 is the one that holds the data, whichever socket that is.
        both = row.whole("threads") > _CORES_A_SOCKET
        ours["thread_nodes"] = "0+1" if both else "1" if core >= _CORES_A_SOCKET else "0"
        core = 0 if core == _CORES_A_SOCKET and not both else core
    if core:
        extras["authors_init_core"] = core
    setting = "sgx" if enclave else "ssbd" if row.truth("mitigation") else "plain"
    return sheet.case(row, experiment, benchmark, setting, ours, extras)


def _build(benchmark: str, flags: set[str], ours: dict[str, Value]) -> set[str]:
    """Adds the parameters that stand for the authors' build, and gives the flags that they say."""
    said = set()
    if benchmark in ("join/rho", "join/pht", "numa/join", "edmm/join"):
        ours["variant"] = "unrolled" if "UNROLL" in flags else "naive"
        said.add("UNROLL")
    if benchmark == "edmm/join":
        ours["output_memory"] = "preallocated" if "CHUNKED_TABLE_PREALLOC" in flags else "growing"
        said.add("CHUNKED_TABLE_PREALLOC")
    elif benchmark == "mutex/queue":
        ours["queue"] = "mutex" if "MUTEX_QUEUE" in flags else "lock-free"
        said.add("MUTEX_QUEUE")
    elif benchmark == "join/inl":
        ours["index"] = "existing"
    elif benchmark == "join/crkjoin":
        ours["partitions"] = "one-a-thread"
    return said
