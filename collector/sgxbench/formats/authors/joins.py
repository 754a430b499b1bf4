"""The join layouts: one row for each repetition and measurement."""

from __future__ import annotations

from statistics import median

from sgxbench.formats._delimited import CsvRow
from sgxbench.formats.authors.builds import TWO_PASSES, algorithm_of, flags_of, other_flags
from sgxbench.formats.authors.sheet import _NAMES, OTHER, Sheet, unplaced
from sgxbench.records import Case, Value

_JOINS = _NAMES["joins"]
_FILES: dict[str, str] = _JOINS["files"]
_MEASUREMENTS = {name: name for name in _JOINS["metrics"] | _JOINS["left_out"]}
_CORES_A_SOCKET = 16


def read(sheet: Sheet) -> None:
    sheet.placement = experiment = _experiment_of(sheet)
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
        metric = _JOINS["metrics"].get(name)
        if name == "throughput":
            sheet.add(case, "throughput", value * 1e6, "rows/s")
            if case not in timed:
                sheet.add(case, "time", _rows(row) / (value * 1e6))
        elif not metric:
            sheet.left_out[_JOINS["left_out"][name]] += 1
        elif case in mixed and metric in ("copy_1", "copy_2"):
            sheet.left_out["copy times under MUTEX_QUEUE that mix the two passes"] += 1
        elif known and metric not in known.metrics:
            sheet.left_out["phases that the join does not have"] += 1
        else:
            sheet.add(case, metric, value / hz)


def _experiment_of(sheet: Sheet) -> str:
    """By the name that a script gives the file, or else by what only one script varies."""
    labelled = "flags" not in sheet.rows[0].cells
    if sheet.stem == "intro" and labelled:
        return f"{OTHER}old-intro"
    fitting = [sheet.stem] if sheet.stem in _FILES else _fitting(sheet, labelled)
    if len(fitting) != 1:
        raise unplaced(fitting or ["rho-phases", "scaling-perf"])
    return _FILES[fitting[0]]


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
        "unroll-reorder-improvements-mitigation": both and len(sizes) == 1,
        "skew": skewed,
        "rho-numa": rho and any("init_core" in r.cells and r.as_number("init_core") for r in rows),
        "mutex-contention": rho and "MUTEX_QUEUE" in flags,
        "slow-malloc": rho and "CHUNKED_TABLE_PREALLOC" in flags,
        "pht-unroll-factors": algorithms == {"PHT_un"},
    }
    return [stem for stem, seen in signs.items() if seen]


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
    benchmark = _JOINS["benchmarks"].get(algorithm, f"authors/{algorithm.lower()}")
    if algorithm == "RHO":
        benchmark = _JOINS["rho_as"].get(experiment, benchmark)
    enclave = row.choice("mode", {"native": False, "sgx": True})
    ours: dict[str, Value] = {
        "build_rows": row.whole("size_r"),
        "probe_rows": row.whole("size_s"),
        "threads": row.whole("threads"),
        **_JOINS["fixed"].get(benchmark, {}),
    }
    extras: dict[str, Value] = {}
    for flag, switch in _JOINS["switches"].items():
        if benchmark in switch["benchmarks"]:
            ours |= switch["given" if flag in flags else "absent"]
            flags.discard(flag)
    usual = set(_JOINS["usual_flags"].get(experiment, [TWO_PASSES]))
    if "flags" not in row.cells:
        usual = usual - {TWO_PASSES}
        if algorithm == "RHO" and experiment != "join-overview":
            extras["authors_passes"] = "unrecorded"
    extras |= other_flags(flags, usual)
    if benchmark == "join/pht" and algorithm != ("NPO_st" if experiment == "pht-size" else "PHT"):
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
