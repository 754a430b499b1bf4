"""The TPC-H layouts: one row for each repetition and measurement, with times in microseconds."""

from __future__ import annotations

from sgxbench.formats._delimited import CsvRow
from sgxbench.formats.authors.builds import TWO_PASSES, algorithm_of, flags_of, other_flags
from sgxbench.formats.authors.sheet import _NAMES, OTHER, Sheet
from sgxbench.records import Case, Value

_FIGURES_FILE = "full-query-optimization-impact"
_OTHER_FILES = ("full-queries", "q3-opt-effects")
_USUAL_FLAGS = {TWO_PASSES, "CHUNKED_TABLE", "SIMD"}
_QUERIES = {str(number): f"tpch/q{number}" for number in (3, 10, 12, 19)}


def read(sheet: Sheet) -> None:
    if sheet.stem in _OTHER_FILES:
        sheet.placement = OTHER + sheet.stem
    elif "flags" in sheet.rows[0].cells and (
        sheet.stem == _FIGURES_FILE
        or all(flags_of(row) - {"UNROLL"} == _USUAL_FLAGS for row in sheet.rows)
    ):
        sheet.placement = "tpch-queries"
    else:
        sheet.placement = f"{OTHER}tpch"
    for row in sheet.rows:
        case, metric = _case(sheet, row), row.choice("measurement", _NAMES["tpch"]["metrics"])
        value = row.number("value", zero=metric not in ("throughput", "time"))
        if metric == "throughput":
            sheet.add(case, metric, value * 1e6, "rows/s")
        elif metric:
            sheet.add(case, metric, value / 1e6)
        else:
            sheet.left_out["single steps of a query's selections and joins"] += 1


def _case(sheet: Sheet, row: CsvRow) -> Case:
    flags, newer = flags_of(row), "flags" in row.cells
    ours: dict[str, Value] = {
        "scale": row.number("scale_factor" if newer else "sf"),
        "threads": row.whole("threads"),
        "variant": "unrolled" if "UNROLL" in flags else "naive",
    }
    extras = other_flags(flags - {"UNROLL"}, _USUAL_FLAGS)
    if (algorithm := algorithm_of(row)) != "RHO":
        extras["authors_algorithm"] = algorithm
    # The script of the older layout builds only the enclave.
    setting = row.choice("mode", {"tpch-native": "plain", "tpch": "sgx"}) if newer else "sgx"
    return sheet.case(row, sheet.placement, row.choice("query", _QUERIES), setting, ours, extras)
