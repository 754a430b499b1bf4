"""Numbers, sizes and times as people write them."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache

_SIZE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = rf"[+-]?(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{{1,2}})?"
_LONGEST_NUMBER = 64
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""), (1e-3, "m"), (1e-6, "u"), (1e-9, "n"))


@lru_cache(maxsize=1024)
def parse_number(text: str) -> Decimal | None:
    """The exact value of `12`, `0.5`, `1e6` or `1_000`; None for anything else."""
    text = text.strip()
    if len(text) > _LONGEST_NUMBER or not re.fullmatch(_NUMBER, text, re.IGNORECASE):
        return None
    return Decimal(text)


def parse_size(text: str) -> Decimal | None:
    """The bytes in `100MB` or `100 MiB`, both binary; None for text with no such unit."""
    match = re.fullmatch(r"([0-9e._+ -]+)(?:([kmgtp])i?)?b", text.strip().lower())
    if not match or (number := parse_number(match[1])) is None:
        return None
    return number * (1 << 10 * " kmgtp".index(match[2] or " "))


def format_size(size_bytes: float) -> str:
    """A size in the largest binary unit that keeps it at 1 or more."""
    power = min((max(int(size_bytes), 1).bit_length() - 1) // 10, len(_SIZE_UNITS) - 1)
    return f"{size_bytes / 1024**power:.4g} {_SIZE_UNITS[power]}"


def format_duration(seconds: float) -> str:
    """A rough length of time, such as `3 min 20 s`."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as `1 node` or `2 nodes`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def percent(fraction: float) -> str:
    """A change with its sign, such as `+3.2%`."""
    return f"{fraction:+.1%}".replace("-", "−")


def format_quantity(value: float, unit: str) -> str:
    """A value of a base unit, such as `1.5 ms` or `12 GiB/s`."""
    if unit in ("B", "B/s"):
        return format_size(value) + unit.removeprefix("B")
    scale, prefix = next((each for each in _PREFIXES if abs(value) >= each[0]), (1, ""))
    space = " " if prefix and unit != "s" else ""
    return f"{value / scale:.4g} {prefix}{space}{unit}"
