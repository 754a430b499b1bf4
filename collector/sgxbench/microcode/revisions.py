"""The one spelling of a microcode revision."""

from __future__ import annotations

import re


def parse_revision(text: str) -> int | None:
    """The number in `0xD0003D1`, `0d0003d1`, `d0003d1h` or `218104785`; None for other text."""
    text = text.strip().lower()
    # Intel writes revisions in hexadecimal, where 32 bits never take nine digits.
    if re.fullmatch(r"[1-9][0-9]{8,9}", text):
        return int(text) if int(text) < 2**32 else None
    digits = re.fullmatch(r"(?:0x)?0*([0-9a-f]{1,8})h?", text)
    return int(digits[1], 16) if digits else None


def spelled(text: str) -> str:
    """A revision as `0xd0003d1`. Other text, such as a list of revisions, stays as it is."""
    number = parse_revision(text)
    return text if number is None else hex(number)
