"""Units, and their conversion to the base units that the store holds."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache

from sgxbench.small_files import _own_data

LARGEST = 1e100
"""No measurement is larger, and sums and squares of smaller ones stay finite."""

_UNITS = _own_data("_units.toml")
_SECONDS = {name: Decimal(factor) for factor, names in _UNITS["seconds"].items() for name in names}
_NOUNS = {name: base for base, names in _UNITS["nouns"].items() for name in (base, *names)}
_RATES = _UNITS["rates"]
# Only a capital B is a byte.
_AMOUNT = re.compile(rf"(?:([kKMGT])(i?) ?)?(B|(?i:{'|'.join(n for n in _NOUNS if n != 'B')}))")
_RATE = re.compile(rf"((?:[kKMGT]i? ?)?)(?:([Bb])(?i:ps)|((?i:{'|'.join(_RATES)})))")


@lru_cache(maxsize=1024)
def base_unit(unit: str) -> tuple[str, Decimal]:
    """The base unit, and how many of it make one `unit`. An unknown unit is its own base."""
    text = re.sub(r"(?i)[ _-]per[ _-]", "/", unit)
    text = re.sub(r"(?i)^[gt](?=flop)", lambda prefix: prefix[0].upper(), text)
    if rate := _RATE.fullmatch(text):
        text = f"{rate[1]}{rate[2] or _RATES[rate[3].lower()]}/s"
    amount, slash, per = (part.strip() for part in text.partition("/"))
    factor = Decimal(1)
    if amount.lower() in _SECONDS:
        amount, factor = "s", _SECONDS[amount.lower()]
    elif match := _AMOUNT.fullmatch(amount):
        prefix, binary, noun = match.groups("")
        factor = Decimal(1024 if binary else 1000) ** " KMGT".index(prefix.upper() or " ")
        amount = _NOUNS.get(noun.lower(), "B")
    if per.lower() in _SECONDS:
        return f"{amount}/s", factor / _SECONDS[per.lower()]
    return f"{amount}{slash}{per}", factor


def has_direction(base: str) -> bool:
    """Whether it is plainly a rate, or a cost in time, bytes or cycles."""
    return base != "s/s" and (base.endswith("/s") or base.partition("/")[0] in ("s", "B", "cycles"))


def _no_direction(unit: str) -> str:
    return f"The unit {unit!r:.80} does not say which way is better, so lower is taken to be."


def in_base_unit(number: str | float, unit: str) -> float:
    """Scales in decimal, so 1.1 ms is exactly 0.0011 s. A ValueError says what was expected."""
    base, factor = base_unit(unit)
    value = float(number) if factor == 1 else float(Decimal(str(number)) * factor)
    if not abs(value) <= LARGEST:
        raise ValueError(f"a number below {LARGEST:g}")
    if value < 0 and (base.partition("/")[0] == "s" or base.endswith("/s")):
        raise ValueError("a time or rate of 0 or more")
    return value


def metric_for(base: str) -> str:
    """The name of a metric that has none."""
    return "time" if base == "s" else "throughput" if base.endswith("/s") else base
