"""What the micro-benchmarks' layouts share: one row a repetition, ending in hardware counters."""

from __future__ import annotations

from sgxbench.formats._delimited import CsvRow
from sgxbench.formats.authors.sheet import _NAMES, Sheet
from sgxbench.records import Value

COUNTERS: str = _NAMES["counters"]
_LONG_MICROSECONDS = 10_000


def tsc_hz(sheet: Sheet) -> float:
    """The wall time encloses the cycles, so the highest quotient of the two is near the rate."""
    rates = [
        row.number("cpucycles") / row.number("timemicrosec") * 1e6
        for row in sheet.rows
        if row.number("timemicrosec") >= _LONG_MICROSECONDS
    ]
    return sheet.tsc_hz(max(rates, default=None), tolerance=0.03)


def setting_of(row: CsvRow, enclave: bool, inside: bool) -> tuple[str, dict[str, Value]]:
    """With the extra parameters of the switches that have no effect in that setting."""
    ssbd = row.truth("ssb_mitigation")
    if enclave:
        return "sgx" if inside else "sgx-outside", {"authors_mitigation": "yes"} if ssbd else {}
    return "ssbd" if ssbd else "plain", {"authors_preload": "yes"} if inside else {}


def leave_out_counters(sheet: Sheet) -> None:
    if columns := set(COUNTERS.split()) & set(sheet.rows[0].cells):
        sheet.left_out["hardware counters"] += len(columns) * len(sheet.rows)
