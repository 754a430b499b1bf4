"""Tables of microcode releases: the one that comes with sgxbench, and the user's own."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from sgxbench import microcode
from sgxbench.errors import UsageError, _refusing
from sgxbench.formats._delimited import CsvRow, read_rows
from sgxbench.formats.source import read_text
from sgxbench.microcode.releases import Release, Releases
from sgxbench.microcode.revisions import parse_revision

_OWN = Path(microcode.__file__).with_name("releases.csv")
_COLUMNS = ("release", "cpu", "fms", "revision", "advisories")


def load_releases(more: Iterable[Path] = ()) -> Releases:
    """A later row for the same release and CPU replaces an earlier one."""
    return Releases(_rows_in([_OWN, *more]))


def _rows_in(paths: Iterable[Path]) -> list[Release]:
    releases: list[Release] = []
    for path in paths:
        with _refusing(f"cannot read the releases in {str(path)!r}: "):
            rows = read_rows(read_text(path), lambda names: names >= {*_COLUMNS})
            if rows is None:
                raise UsageError(f"it needs the columns {', '.join(_COLUMNS)}")
            releases += map(_release, rows)
    return releases


def _release(row: CsvRow) -> Release:
    cells = row.cells
    parts = re.fullmatch(
        r"(?:microcode-)?(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)([\w-]*)(?:\.0)?",
        cells["release"],
        re.ASCII,
    )
    try:
        day = date(*map(int, parts.groups()[:3])) if parts else None
    except ValueError:
        day = None
    if not (parts and day):
        raise row.bad("release", "Intel's name for it, which is its date, such as 20240312")
    if not re.fullmatch(r"[0-9a-f]{2}(-[0-9a-f]{2}){2}", cells["fms"].lower()):
        raise row.bad("fms", "family, model and stepping, such as 06-6a-06")
    if (revision := parse_revision(cells["revision"])) is None:
        raise row.bad("revision", "a revision, such as 0xd0003d1")
    advisories = tuple(re.findall(r"[^;,\s]+", cells["advisories"].upper()))
    mask = re.fullmatch(r"(?:0x)?0*([1-9a-f][0-9a-f]?)", (cells.get("platforms") or "ff").lower())
    if not mask:
        raise row.bad("platforms", "Intel's platform mask in hexadecimal, such as 0x87, or nothing")
    name, signature = "".join(parts.groups()), cells["fms"].lower()
    return Release(name, day, cells["cpu"], signature, revision, advisories, int(mask[1], 16))
