"""Tables of separated values, as programs write them and as spreadsheets save them again."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from sgxbench.errors import UsageError

Choice = TypeVar("Choice")

_SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 20
_NUMBER = re.compile(r"[+-]?(\d{1,30}(\.\d*)?|\.\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
# 1,234 alone could be a thousand and more, so it does not show what a comma means.
_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)-?\d+,\d+")
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Row:
    """One line's cells, by their columns' names in lower case. A bad one names its line."""

    line: int
    cells: Mapping[str, str]
    decimal_comma: bool

    def bad(self, column: str, expected: str) -> UsageError:
        return UsageError(
            f"line {self.line}: bad value {self.cells[column][:80]!r} for {column}: "
            f"expected {expected}"
        )

    def as_number(self, column: str) -> float | None:
        text = self.cells[column]
        if self.decimal_comma:
            text = text.translate({ord(","): ".", ord("."): ","})
        return float(text) if _NUMBER.fullmatch(text) else None

    def number(self, column: str, zero: bool = False) -> float:
        """A number above 0, or with `zero` from 0."""
        number = self.as_number(column)
        if number is None:
            mark = "comma" if self.decimal_comma else "point"
            raise self.bad(column, f"a number, with no separator but a decimal {mark}")
        if number < 0 or (number == 0 and not zero):
            raise self.bad(column, "0 or more" if zero else "a number above 0")
        return number

    def whole(self, column: str, zero: bool = False) -> int:
        number = self.number(column, zero)
        if not number.is_integer():
            raise self.bad(column, "a whole number")
        return int(number)

    def choice(self, column: str, choices: Mapping[str, Choice]) -> Choice:
        """What the cell stands for, in any letter case."""
        text = self.cells[column].lower()
        for name, meaning in choices.items():
            if name.lower() == text:
                return meaning
        raise self.bad(column, f"one of {', '.join(choices)}")

    def word(self, column: str) -> str:
        if not re.fullmatch(r"[\w.-]{1,40}", self.cells[column]):
            raise self.bad(column, "one word")
        return self.cells[column].lower()

    def truth(self, column: str) -> bool:
        """False where the table has no such column."""
        return column in self.cells and self.choice(column, TRUTHS)


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: tuple[str, ...]


def find_header(lines: Iterable[str], is_header: Callable[[Set[str]], bool]) -> Header | None:
    """None if no line near the top is one."""
    for number, line in enumerate(islice(lines, HEADER_WITHIN_LINES), 1):
        for separator in _SEPARATORS:
            names = [cell.strip().strip('"').strip().lower() for cell in line.split(separator)]
            if is_header(set(names) - {""}):
                return Header(number, separator, tuple(names))
    return None


def read_rows(text: str, is_header: Callable[[Set[str]], bool]) -> list[Row] | None:
    """The rows under the header, or None if there is none."""
    if (header := find_header(io.StringIO(text, newline=None), is_header)) is None:
        return None
    rows = list(rows_under(header, io.StringIO(text, newline=None)))
    if any("," in c and _DECIMAL_COMMA.fullmatch(c) for row in rows for c in row.cells.values()):
        return [replace(row, decimal_comma=True) for row in rows]
    return rows


def rows_under(header: Header, lines: Iterable[str]) -> Iterator[Row]:
    """One at a time, from all the file's lines. None knows yet of a decimal comma."""
    names = header.names
    named = Counter(name for name in names if name)
    if (most := named.most_common(1)[0])[1] > 1:
        raise UsageError(f"it has two columns {most[0]!r}")
    width = names.index([*named][-1]) + 1
    empty = True
    for line, cells in _records(header, lines):
        if len(cells) < width or any(cells[width:]):
            raise UsageError(f"line {line}: it has {len(cells)} cells, and the header {width}")
        by_name = dict(zip(names, cells, strict=False))
        by_name.pop("", None)
        # A script that appends to a file repeats the header.
        if any(name != cell.lower() for name, cell in by_name.items()):
            empty = False
            yield Row(line, by_name, False)
    if empty:
        raise UsageError("it has a header, but no rows")


def _records(header: Header, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    below = islice(lines, header.line, None)
    reader = csv.reader(below, delimiter=header.separator, skipinitialspace=True)
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield header.line + reader.line_num, cells
    except csv.Error as error:
        raise UsageError(f"line {header.line + reader.line_num}: {error}") from None
