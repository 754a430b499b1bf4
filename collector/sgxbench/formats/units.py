"""Units, and their conversion to the base units that the store holds."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache

LARGEST = 1e100
"""No measurement is larger, and sums and squares of smaller ones stay finite."""

_SECONDS = {
    name: Decimal(factor)
    for names, factor in (
        ("s sec secs second seconds", "1"),
        ("ms msec millisecond milliseconds", "1e-3"),
        ("us µs μs usec microsecond microseconds", "1e-6"),
        ("ns nsec nanosecond nanoseconds", "1e-9"),
        ("min minute minutes", "60"),
        ("h hour hours", "3600"),
    )
    for name in names.split()
}
_AMOUNT = re.compile(r"(?:([kKMGT])(i?) ?)?(B|(?i:bytes|rows|items|ops|tuples|accesses))")


@lru_cache(maxsize=1024)
def base_unit(unit: str) -> tuple[str, Decimal]:
    """The base unit, and how many of it make one `unit`. An unknown unit is its own base."""
    if unit.lower() in _SECONDS:
        return "s", _SECONDS[unit.lower()]
    amount, slash, per = (part.strip() for part in unit.partition("/"))
    if slash and per.lower() not in _SECONDS:
        return unit, Decimal(1)
    factor = Decimal(1)
    if match := _AMOUNT.fullmatch(amount):
        prefix, binary, noun = match.groups("")
        factor = Decimal(1024 if binary else 1000) ** " KMGT".index(prefix.upper() or " ")
        amount = "B" if noun.lower() in ("b", "bytes") else noun.lower()
    return (f"{amount}/s", factor / _SECONDS[per.lower()]) if slash else (amount, factor)


def in_base_unit(number: str | float, unit: str) -> float:
    """Scales in decimal, so 1.1 ms is exactly 0.0011 s. A ValueError says what was expected."""
    base, factor = base_unit(unit)
    value = float(number) if factor == 1 else float(Decimal(str(number)) * factor)
    if not abs(value) <= LARGEST:
        raise ValueError(f"a number below {LARGEST:g}")
    if value < 0 and (base == "s" or base.endswith("/s")):
        raise ValueError("a time or rate of 0 or more")
    return value


def metric_for(base: str) -> str:
    """The name of a metric that has none."""
    return "time" if base == "s" else "throughput" if base.endswith("/s") else base
