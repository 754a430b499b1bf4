"""The one spelling of a microcode revision."""

from __future__ import annotations

import re
from collections.abc import Container
from functools import lru_cache


@lru_cache(maxsize=1024)
def parse_revision(text: str) -> int | None:
    """The number in `0xD0003D1`, `0d0003d1`, `d0003d1h` or `218104785`; None for other text."""
    text = _bare(text)
    # Intel writes revisions in hexadecimal, where 32 bits never take nine digits.
    if re.fullmatch(r"[1-9][0-9]{8,9}", text):
        return int(text) if int(text) < 2**32 else None
    digits = re.fullmatch(r"(?:0x)?0*([0-9a-f]{1,8})h?", text)
    return int(digits[1], 16) if digits else None


def readings_of(text: str) -> tuple[int, ...]:
    """What it may stand for: bare digits such as `240` are hexadecimal, or else decimal."""
    if (number := parse_revision(text)) is None:
        return ()
    digits = _bare(text)
    return (number, int(digits)) if re.fullmatch(r"[1-9][0-9]{1,7}", digits) else (number,)


def settled(text: str, *known: Container[int]) -> str:
    """As `spelled`, in the reading that the first of `known` to have either has."""
    readings = readings_of(text)
    found = (hex(number) for numbers in known for number in readings if number in numbers)
    return next(found, spelled(text))


def _bare(text: str) -> str:
    # A data frame writes a column of numbers that has a blank as 218104720.0.
    return re.sub(r"^([0-9]+)\.0+$", r"\1", text.strip().lower())


def spelled(text: str) -> str:
    """A revision as `0xd0003d1`. Other text, such as a list of revisions, stays as it is."""
    number = parse_revision(text)
    return text if number is None else hex(number)
