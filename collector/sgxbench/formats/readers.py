"""Finds the files to import, and gives each to the reader of its format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError
from sgxbench.formats.authors.reader import read_authors
from sgxbench.formats.source import Reading, SourceFile
from sgxbench.quantities import format_size

MAX_BYTES = 32 * 2**20
SUFFIXES = (".csv", ".tsv")

_READERS: dict[str, Callable[[SourceFile], Reading | None]] = {
    "a CSV file that the EDBT 2025 authors' scripts write": read_authors,
}
"""Each gives None for a file that is not in its format."""


def find_files(paths: Sequence[Path]) -> tuple[list[Path], int]:
    """The named files and the results in the named folders, and how many others those hold."""
    found: list[Path] = []
    others = 0
    for path in paths:
        try:
            if not path.is_dir():
                found.append(path)
                continue
            files = list(_walk(path))
        except OSError as error:
            raise UsageError(f"cannot read {str(error.filename)!r}: {error.strerror}") from None
        results = [each for each in files if each.suffix.lower() in SUFFIXES]
        if not results:
            raise UsageError(f"there is no {' or '.join(SUFFIXES)} file in {str(path)!r}")
        found += results
        others += len(files) - len(results)
    return list(dict.fromkeys(found)), others


def read_file(path: Path, catalogue: Catalogue, host: str | None, microcode: str | None) -> Reading:
    """Raises a UsageError that names the file, unless all of it can be read."""
    try:
        source = SourceFile(path.name, _text(path), catalogue, host, microcode)
        for reader in _READERS.values():
            if reading := reader(source):
                return reading
        raise UsageError(f"its columns are not those of {', or '.join(_READERS)}")
    except UsageError as error:
        raise UsageError(f"cannot import {str(path)!r}: {error}") from None


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path)
        elif path.is_file():
            yield path


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UsageError(f"it is larger than the limit of {format_size(MAX_BYTES)}")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(str(error.strerror)) from None
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8 text: save it as UTF-8") from None
    if not text.strip():
        raise UsageError("it is empty")
    return text
