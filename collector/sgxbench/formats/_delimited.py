"""Tables of separated values, as programs write them and as spreadsheets save them again."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from sgxbench._units import LARGEST
from sgxbench.errors import UsageError
from sgxbench.formats.fields import is_blank
from sgxbench.formats.source import NOT_FINITE

Choice = TypeVar("Choice")

_SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 20
_NUMBERS = {
    mark: re.compile(
        rf"[+−-]?(?=[.,]?\d)(?:\d{{0,120}}(?:[{mark}]\d{{0,120}})?(?:[eE][+-]?\d{{1,3}})?"
        rf"|[1-9]\d{{0,2}}(?P<group>[{other}'’ \xa0\u2000-\u200a\u202f])"
        rf"(?:\d{{3}}(?P=group))*\d{{3}}(?:[{mark}]\d*)?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
"""By decimal mark. The other mark, an apostrophe or a space may set thousands apart."""
_NO_VALUE = re.compile(r"[-–—?]+|n\.a\.?|#(div/0!|value!|num!|nv)|<na>|\\N", re.IGNORECASE)
_MARKS = {".": "point", ",": "comma"}
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class CsvRow:
    """One line's cells, by their columns' names in lower case. A bad one names its line."""

    line: int
    cells: Mapping[str, str]
    decimal_comma: bool
    separator: str = ","

    def bad(self, column: str, expected: str) -> UsageError:
        return UsageError(
            f"line {self.line}: bad value {self.cells[column][:80]!r} for {column}: "
            f"expected {expected}"
        )

    def as_number(self, column: str) -> float | None:
        text = plain(self.cells[column], "," if self.decimal_comma else ".")
        number = float(text or "nan")
        return number if number == 0 or 1 / LARGEST <= abs(number) <= LARGEST else None

    def number(self, column: str, zero: bool = False) -> float:
        """A number above 0, or with `zero` from 0."""
        number = self.as_number(column)
        if number is None:
            raise self.bad(column, "a number")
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


def read_rows(text: str, is_header: Callable[[Set[str]], bool]) -> list[CsvRow] | None:
    """The rows under the header, or None if there is none."""
    if (header := find_header(io.StringIO(text, newline=None), is_header)) is None:
        return None
    return list(with_decimal_mark(rows_under(header, io.StringIO(text, newline=None)), (), None))


def rows_under(header: Header, lines: Iterable[str]) -> Iterator[CsvRow]:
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
            yield CsvRow(line, by_name, False, header.separator)
    if empty:
        raise UsageError("it has a header, but no rows")


def plain(text: str, mark: str) -> str | None:
    """The number as `float` takes it, or None if it is none with that decimal mark."""
    if not (match := _NUMBERS[mark].fullmatch(text)):
        return None
    return text.replace(match["group"] or " ", "").replace(mark, ".").replace("−", "-")


def no_value(text: str) -> str | None:
    """What to count the cell as, if it stands for a measurement that there is not."""
    if re.fullmatch(r"[+-]?(nan|inf|infinity)", text, re.IGNORECASE):
        return NOT_FINITE
    return "values that are empty or n/a" if is_blank(text) or _NO_VALUE.fullmatch(text) else None


def with_decimal_mark(
    rows: Iterable[CsvRow], columns: Sequence[str], notices: dict[str, None] | None
) -> Iterator[CsvRow]:
    """A file has one decimal mark, in these columns or else in all. `1.200` and `1,200` do not
    show which, so their rows wait for a number that does. With no `notices` to say so, neither
    is taken for thousands."""
    mark, shown_in, whole = "", 0, False
    doubts: dict[str, tuple[CsvRow, str]] = {}
    waiting: list[CsvRow] = []
    for row in rows:
        for column in columns or row.cells:
            text = row.cells[column]
            if mark and ("," if mark == "." else ".") not in text:
                continue
            point, comma = plain(text, "."), plain(text, ",")
            if point == comma:
                whole = whole or bool(point)
            elif point and comma and (row.separator != "," or "," in text):
                doubts.setdefault("," if "," in text else ".", (row, column))
            elif not mark:
                mark, shown_in = "." if point else ",", row.line
            elif mark != ("." if point else ","):
                raise row.bad(column, f"a decimal {_MARKS[mark]}, as in line {shown_in}")
        waiting.append(row)
        if mark or not doubts:
            yield from [replace(r, decimal_comma=True) for r in waiting] if mark == "," else waiting
            waiting.clear()
    for own, (row, column) in doubts.items():
        if own == mark:
            continue
        text, cause = row.cells[column], f"its {_MARKS[own]} could mark thousands or decimals"
        # Scripts write three decimals between tabs, but then write them in every number.
        if notices is None or (not mark and (own == "," or whole or row.separator == ";")):
            raise row.bad(column, f"{text.replace(own, '')} or {text}0, since {cause}")
        taken = plain(text, mark or ".")
        notices[f"{text!r} in line {row.line} was read as {taken}, though {cause}."] = None
    yield from waiting


def _records(header: Header, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    below = islice(lines, header.line, None)
    reader = csv.reader(below, delimiter=header.separator, skipinitialspace=True)
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield header.line + reader.line_num, cells
    except csv.Error as error:
        raise UsageError(f"line {header.line + reader.line_num}: {error}") from None
