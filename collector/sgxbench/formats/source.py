"""What every reader is given, and what it gives back."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError
from sgxbench.formats.times import DateOrder
from sgxbench.quantities import format_size
from sgxbench.records import RunResults, Triage, _Curation, _Naming
from sgxbench.store.merging import Form, derived_uuid

MAX_BYTES = 32 * 2**20
"""Of a file that is read whole, and of one line of any other."""

_TABLE = "CSV"
"""The format of a run that came from the CSV table."""

NOT_FINITE = "values that are NaN or infinite"
_Park = Callable[[Iterable[Any]], tuple[Any, ...]]


@dataclass(frozen=True)
class Options:
    """What the user has said about the files to import."""

    host: str | None = None
    """Replaces any host that a file names."""
    microcode: str | None = None
    own_host: str | None = None
    """This machine's lasting name. An export or the authors' files never take it."""
    time: datetime | None = None
    date_order: DateOrder | None = None
    experiment: str | None = None
    setting: str | None = None
    revisions: Mapping[str, Set[int]] = field(default_factory=dict)
    """The microcode that each host is known to have run."""
    park: _Park = tuple
    """Keeps a run's samples, gaps or evidence, in the formats that may exceed the memory."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """Added to each run's environment."""
    ignore_failure: bool = False
    """Whether to keep the times of a command that exited with another status than 0."""


@dataclass(frozen=True)
class SourceFile:
    """A file to import, with what the user has said about where it came from."""

    name: str
    text: str
    catalogue: Catalogue
    host: str | None = None
    microcode: str | None = None


@dataclass(frozen=True)
class Reading:
    """All that one file holds."""

    runs: tuple[RunResults, ...]
    left_out: Mapping[str, int]
    """The number of values that became no sample, by what they are."""
    form: Form = "whole"
    notices: tuple[str, ...] = ()
    triage: tuple[Triage, ...] = ()
    names: tuple[_Naming, ...] = ()
    doubt: str | None = None
    """Why to refuse a file of nothing but failures, unless its cases are known to have worked."""
    curation: tuple[_Curation, ...] = ()


def renamed_uuid(uuid: str, host: str) -> str:
    """A run under another host's name is another run."""
    return derived_uuid(uuid, host)


@contextmanager
def open_lines(path: Path) -> Iterator[Iterator[str]]:
    """The lines, with their ends. A UsageError gives the cause, but not the file's name."""

    def lines() -> Iterator[str]:
        while line := file.readline(MAX_BYTES + 1):
            _check(len(line), "a line of it")
            yield line

    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield lines()
    except OSError as error:
        raise UsageError(str(error.strerror)) from None
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8 text: save it as UTF-8") from None


def whole_text(lines: Iterator[str]) -> str:
    text = io.StringIO()
    for line in lines:
        text.write(line)
        _check(text.tell(), "it")
    if not (whole := text.getvalue()).strip():
        raise UsageError("it is empty")
    return whole


def read_text(path: Path) -> str:
    """Raises a UsageError with the cause, but without the file's name."""
    with open_lines(path) as lines:
        return whole_text(lines)


def _check(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"{what} is larger than the limit of {format_size(MAX_BYTES)}")
