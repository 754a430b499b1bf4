"""Makes one undated run of one of the authors' files."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Callable, Set

from sgxbench.definitions.benchmarks import better_for
from sgxbench.errors import UsageError
from sgxbench.formats.authors import histograms, joins, memory, scans, tpch
from sgxbench.formats.authors.counters import COUNTERS
from sgxbench.formats.authors.sheet import Sheet
from sgxbench.formats.delimited import Row, read_rows
from sgxbench.formats.source import Reading, SourceFile
from sgxbench.records import Run, RunResults, Samples, Series

HOST = "edbt-2025-authors"
_PAPER = "edbt"
_REPOSITORY = "https://github.com/DataManagementLab/sgxv2-analytical-query-processing-benchmarks"
_LICENCES = "Apache-2.0 for the joins and queries, MIT for the rest"

_FAMILIES: tuple[tuple[tuple[str, ...], str, Callable[[Sheet], None]], ...] = (
    (joins.LAYOUTS, joins.OPTIONAL, joins.read),
    (tpch.LAYOUTS, "", tpch.read),
    (scans.LAYOUTS, COUNTERS, scans.read),
    (histograms.LAYOUTS, f"{histograms.OPTIONAL} {COUNTERS}", histograms.read),
    (memory.LAYOUTS, COUNTERS, memory.read),
)
"""The columns that each layout needs, those that it may have, and its reader."""


def read_authors(source: SourceFile) -> Reading | None:
    rows = read_rows(source.text, lambda columns: len(_lacking(columns)) <= 1)
    if rows is None:
        return None
    if (family := _family(rows[0].cells.keys())) is None:
        raise UsageError(f"it lacks the column {min(_lacking(rows[0].cells.keys()))!r}")
    known, read = family
    # An unknown column may be all that tells two cases apart.
    if strange := [name for name in rows[0].cells if name not in known]:
        raise UsageError(f"none of the authors' scripts writes its column {strange[0]!r}")
    host = source.host or HOST
    sheet = Sheet(source.name, rows, source.catalogue, rerun=host != HOST)
    read(sheet)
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
    samples = tuple(
        Samples(
            Series(host, "imported", case, metric, unit, better_for(unit)), dict(enumerate(all_))
        )
        for (case, metric, unit), all_ in sheet.values.items()
    )
    return Reading((RunResults(run, samples),), sheet.left_out)


def _family(columns: Set[str]) -> tuple[set[str], Callable[[Sheet], None]] | None:
    for layouts, optional, read in _FAMILIES:
        for layout in layouts:
            if (needed := set(layout.split())) <= columns:
                return needed | set(optional.split()), read
    return None


def _lacking(columns: Set[str]) -> set[str]:
    """The columns that are missing from the nearest layout."""
    layouts = (layout for family in _FAMILIES for layout in family[0])
    return min((set(layout.split()) - set(columns) for layout in layouts), key=len)


def _identity(host: str, sheet: Sheet) -> str:
    """The same however the file was saved."""
    columns = sorted(set(sheet.rows[0].cells) - set(COUNTERS.split()))
    digest = hashlib.sha256(repr((host, sheet.placement, columns)).encode())
    for row in sheet.rows:
        digest.update(repr([_meaning(row, column) for column in columns]).encode())
    return str(uuid.uuid5(uuid.NAMESPACE_OID, digest.hexdigest()))


def _meaning(row: Row, column: str) -> float | list[str]:
    number = row.as_number(column)
    return sorted(row.cells[column].lower().split()) if number is None else number
