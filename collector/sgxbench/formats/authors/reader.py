"""Makes one undated run of one of the authors' files."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Set
from pathlib import Path

from sgxbench.errors import UsageError
from sgxbench.formats._delimited import CsvRow, find_header, no_value, read_rows
from sgxbench.formats.authors import histograms, joins, memory, scans, tpch
from sgxbench.formats.authors.counters import COUNTERS
from sgxbench.formats.authors.sheet import _NAMES, Sheet
from sgxbench.formats.source import Reading, SourceFile
from sgxbench.formats.tool_run import _in_order
from sgxbench.records import Run, RunResults

HOST = "edbt-2025-authors"
_PAPER = "edbt"
_REPOSITORY = "https://github.com/DataManagementLab/sgxv2-analytical-query-processing-benchmarks"
_LICENCES = "Apache-2.0 for the joins and queries, MIT for the rest"
_READERS = {
    "joins": joins.read,
    "tpch": tpch.read,
    "scans": scans.read,
    "histograms": histograms.read,
    "memory": memory.read,
}


def read_authors(source: SourceFile) -> Reading | None:
    rows = read_rows(source.text, _is_header)
    if rows is None:
        return None
    needed, family = _nearest(rows[0].cells.keys())
    optional = set(_NAMES[family]["optional"].split())
    optional.update(COUNTERS.split() if _NAMES[family].get("has_counters") else ())
    if lacking := needed - rows[0].cells.keys():
        raise UsageError(f"it lacks the column {min(lacking)!r}")
    # An unknown column may be all that tells two cases apart.
    if strange := [name for name in rows[0].cells if name not in needed | optional]:
        raise UsageError(f"none of the authors' scripts writes its column {strange[0]!r}")
    host = source.host or HOST
    gaps = [no_value(row.cells.get("value", "0")) for row in rows]
    rows = [row for row, gap in zip(rows, gaps, strict=True) if not gap]
    sheet = Sheet(source.name, rows, source.catalogue, rerun=host != HOST)
    sheet.left_out.update(filter(None, gaps))
    if rows:
        _READERS[family](sheet)
    if not sheet.values:
        raise UsageError("none of its rows is a time or a throughput")

    paper = source.catalogue.papers[_PAPER]
    details = {"file": source.name.encode(errors="replace").decode()}
    environment: dict[str, str] = {}
    if sheet.rerun:
        details["credit"] = f"Measured with the scripts of {paper.citation} ({_REPOSITORY})"
    else:
        details |= {"paper": _PAPER, "credit": f"{paper.citation} ({_REPOSITORY}; {_LICENCES})"}
        environment |= paper.host
    if not sheet.rerun or any(case.setting.startswith("sgx") for case, _, _ in sheet.values):
        environment["sgx"] = "yes"
    if source.microcode:
        environment["microcode"] = source.microcode
    run = Run(
        _identity(host, sheet),
        host,
        None,
        "imported",
        environment,
        warnings=tuple(sheet.warnings),
        details=details,
    )
    return Reading((RunResults(run, _in_order(host, sheet.values)),), sheet.left_out)


def _files_in(folder: Path) -> list[Path]:
    """Those with one of the authors' headers. Their repository holds much else."""
    if not folder.is_dir():
        raise UsageError(f"there is no folder {str(folder)!r}")
    found = []
    for path in sorted(each for each in folder.rglob("*.[cC][sS][vV]") if each.is_file()):
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            found += [path] * bool(find_header(lines, _is_header))
    if not found:
        raise UsageError(
            f"none of the authors' result files is in {str(folder)!r}: "
            f"name a clone of {_REPOSITORY}"
        )
    return found


def _is_header(columns: Set[str]) -> bool:
    return len(_nearest(columns)[0] - columns) <= 1


def _nearest(columns: Set[str]) -> tuple[set[str], str]:
    """The first of the layouts from which the fewest columns are missing, and its family."""
    layouts = ((set(each.split()), name) for name in _READERS for each in _NAMES[name]["layouts"])
    return min(layouts, key=lambda layout: len(layout[0] - columns))


def _identity(host: str, sheet: Sheet) -> str:
    """The same however the file was saved."""
    columns = sorted(set(sheet.rows[0].cells) - set(COUNTERS.split()))
    digest = hashlib.sha256(repr((host, sheet.placement, columns)).encode())
    for row in sheet.rows:
        digest.update(repr([_meaning(row, column) for column in columns]).encode())
    return str(uuid.uuid5(uuid.NAMESPACE_OID, digest.hexdigest()))


def _meaning(row: CsvRow, column: str) -> float | list[str]:
    number = row.as_number(column)
    return sorted(row.cells[column].lower().split()) if number is None else number
