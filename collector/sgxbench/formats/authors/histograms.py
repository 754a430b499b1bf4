"""The layouts of RadixPartitioning's three programs."""

from __future__ import annotations

from sgxbench.formats._delimited import CsvRow
from sgxbench.formats.authors.counters import leave_out_counters, setting_of, tsc_hz
from sgxbench.formats.authors.sheet import OTHER, Sheet, departures
from sgxbench.records import Case, Value

_VARIANTS = {"loop": "unrolled", "simd_loop_unrolled": "simd"}
_BINS_OF_UNROLLING = 32
_DEPTHS = {"loop": (1, 2, 4, 8, 9, 10, 16), "simd_loop_unrolled": (1, 2, 3, 4, 5, 6)}
_VARIANTS_BY_BINS = {1: "naive", 9: "unrolled"}


def read(sheet: Sheet) -> None:
    hz = tsc_hz(sheet)
    for row in sheet.rows:
        seconds = row.number("cpucycles") / hz
        if "d64" in row.cells:
            rows = row.whole("data_size") // (8 if row.truth("d64") else 4)
        else:
            rows = row.whole("rows")
        for case in _cases(sheet, row, rows):
            sheet.add(case, "throughput", rows / seconds, "rows/s")
            sheet.add(case, "time", seconds)
    leave_out_counters(sheet)


def _cases(sheet: Sheet, row: CsvRow, rows: int) -> list[Case]:
    """A row that both figures show is a case of both experiments."""
    setting, extras = setting_of(row, row.truth("sgx"), row.truth("preload"))
    sizes = {"rows": rows, "bins": row.whole("num_bins")}
    if "d64" in row.cells or "mode" not in row.cells:
        name = "simple" if "d64" in row.cells else "partitioning"
        return [
            sheet.case(row, OTHER + name, f"authors/{name}", setting, sizes, extras | _own(row))
        ]

    def case(experiment: str, **ours: Value) -> Case:
        return sheet.case(row, experiment, "join/histogram", setting, {**sizes, **ours}, extras)

    mode, depth = row.word("mode"), row.whole("unroll_factor")
    if mode not in _VARIANTS or row.word("workload") != "hist":
        extras |= _own(row)
        return [sheet.case(row, f"{OTHER}histograms", "authors/histogram", setting, sizes, extras)]
    extras |= departures({"authors_keys": row.whole("num_keys")}, {"authors_keys": 2**30})
    cases = []
    if mode == "loop" and depth in _VARIANTS_BY_BINS:
        cases.append(case("histogram-bins", variant=_VARIANTS_BY_BINS[depth]))
    if sizes["bins"] == _BINS_OF_UNROLLING and depth in _DEPTHS[mode]:
        cases.append(case("histogram-unrolling", variant=_VARIANTS[mode], unroll=depth))
    return cases or [case(f"{OTHER}histograms", variant=_VARIANTS[mode], unroll=depth)]


def _own(row: CsvRow) -> dict[str, Value]:
    """The parameters of a kernel that we do not have, under the authors' names."""
    words = [name for name in ("workload", "mode", "random_mode") if name in row.cells]
    numbers = [name for name in ("num_keys", "unroll", "unroll_factor") if name in row.cells]
    switches = [name for name in ("cache_preheat", "d64") if name in row.cells]
    return {
        **{name: row.word(name) for name in words},
        **{name: row.whole(name, zero=True) for name in numbers},
        **{name: int(row.truth(name)) for name in switches},
    }
