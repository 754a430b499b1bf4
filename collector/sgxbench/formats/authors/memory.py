"""The layout of WriteBench."""

from __future__ import annotations

from sgxbench.formats.authors.counters import leave_out_counters, setting_of
from sgxbench.formats.authors.sheet import OTHER, Sheet
from sgxbench.records import Value

_ACCESSES = {"read": "read", "write_u": "write", "write": "write"}


def read(sheet: Sheet) -> None:
    for row in sheet.rows:
        setting, extras = setting_of(row, row.truth("sgx"), row.truth("preload"))
        workload, pattern, width = row.word("workload"), row.word("pattern"), row.whole("writesize")
        accesses = row.whole("writeops")
        ours: dict[str, Value] = {"bytes": row.whole("totaldatasize"), "accesses": accesses}
        if workload in _ACCESSES and (pattern, width) == ("random", 8):
            ours |= {"access": _ACCESSES[workload], "pages": "4k"}
            if workload == "write":
                extras["authors_workload"] = "write"  # The figure's writes are unrolled.
            case = sheet.case(row, "random-access", "memory/random", setting, ours, extras)
        else:
            extras |= {"workload": workload, "pattern": pattern, "access_bytes": width}
            case = sheet.case(row, f"{OTHER}memory", "authors/memory", setting, ours, extras)
        # The authors' figure uses the wall time, not the cycles.
        seconds = row.number("timemicrosec") / 1e6
        sheet.add(case, "time", seconds)
        sheet.add(case, "throughput", accesses / seconds, "accesses/s")
    leave_out_counters(sheet)
