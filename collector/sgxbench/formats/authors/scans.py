"""The layout of SimdScanMulti."""

from __future__ import annotations

import re

from sgxbench.formats._delimited import CsvRow
from sgxbench.formats.authors.counters import leave_out_counters, setting_of, tsc_hz
from sgxbench.formats.authors.sheet import _NAMES, OTHER, Sheet, departures, unplaced
from sgxbench.records import Case, Value

_FILES: dict[str, str] = _NAMES["scans"]["files"]
_OUTPUTS = {"bitvector": "bitmap", "noindex": "row-ids"}


def read(sheet: Sheet) -> None:
    stem = sheet.stem if sheet.stem in _FILES else _by_content(sheet)
    bits = 16 if re.search("16.?bit", sheet.stem) else 8
    sheet.placement = f"{stem} {bits}"
    hz = tsc_hz(sheet)
    for row in sheet.rows:
        case = _case(sheet, row, _FILES[stem], bits)
        scans = row.whole("numruns") * row.whole("reruns")
        seconds = row.number("cpucycles") / hz / scans
        sheet.add(case, "throughput", row.whole("entries") / seconds, "B/s")
    leave_out_counters(sheet)


def _by_content(sheet: Sheet) -> str:
    def varies(column: str) -> bool:
        return len({row.number(column, zero=True) for row in sheet.rows}) > 1

    if any(row.truth("numa") for row in sheet.rows):
        return "cross-numa"
    varied = [column for column in ("numthreads", "selectivity", "entries") if varies(column)]
    if varied == ["numthreads"]:
        return "scale-up"
    if varied == ["selectivity"]:
        return "write-rate"
    if varied != ["entries"]:
        raise unplaced(list(_FILES))
    # No column gives the width of a value.
    if re.search("16.?bit", sheet.stem):
        return "single-thread-16bit"
    if re.search("(?<![0-9])8.?bit", sheet.stem):
        return "single-thread"
    raise unplaced(["single-thread", "single-thread-16bit"])


def _case(sheet: Sheet, row: CsvRow, experiment: str, bits: int) -> Case:
    setting, extras = setting_of(
        row,
        row.choice("enclavemode", {"native": False, "enclave": True}),
        row.choice("dataloading", {"noPreload": False, "preload": True}),
    )
    size, mode = row.whole("entries"), row.word("writemode")
    ours: dict[str, Value] = {
        "bytes": size,
        "bits": bits,
        "threads": row.whole("numthreads"),
        "selectivity": row.number("selectivity", zero=True),
    }
    repeated = experiment == "scan-size"
    usual = {
        "scans": (1000 if size <= 2**30 else 100) if repeated else 1,
        "authors_warmup": 10 if repeated else 0,
        "authors_unique": int(not repeated),
        "authors_reruns": 1,
    }
    found = {
        "scans": row.whole("numruns"),
        "authors_warmup": row.whole("warmup", zero=True),
        "authors_unique": int(row.truth("unique")),
        "authors_reruns": row.whole("reruns"),
    }
    extras |= departures(found, usual)
    benchmark = "scan/range"
    if row.truth("numa") or experiment == "numa-scan":
        benchmark, experiment = "numa/scan", "numa-scan"
        ours["thread_nodes"] = "1" if row.truth("numa") else "0"
    if mode in _OUTPUTS:
        ours["output"] = _OUTPUTS[mode]
    else:
        benchmark, extras["authors_mode"] = "authors/scan", mode
        experiment = OTHER + experiment
    return sheet.case(row, experiment, benchmark, setting, ours, extras)
