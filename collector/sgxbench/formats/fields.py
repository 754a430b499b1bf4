"""What a name, a parameter and a UUID may be, in any format."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from sgxbench.records import Value

LONGEST_NAME = 2000
LARGEST_WHOLE = 2**64
LAST_REPETITION = 10**9

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@lru_cache(maxsize=4096)
def checked_name(text: str) -> str:
    """Raises a ValueError that says what was expected, as do the others here."""
    if not text.strip() or len(text) > LONGEST_NAME or _UNPRINTABLE.search(text):
        raise ValueError(f"a name of 1 to {LONGEST_NAME} printable characters")
    # A table cannot keep spaces around a cell, and macOS spells accents apart.
    return unicodedata.normalize("NFC", text.strip())


def is_blank(fact: str) -> bool:
    return fact.strip().lower() in ("", "unknown", "n/a", "#n/a", "na", "nan", "null", "none", "-")


def checked_uuid(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
        raise ValueError("a UUID in lower case, with its four hyphens")
    return text


def parameter_value(text: str) -> Value:
    """A number where nothing is lost by it: `007` and `1.10` stay text."""
    if re.fullmatch(r"(0|-?[1-9][0-9]{0,19})(\.0+)?", text):
        whole = int(text.partition(".")[0])
        return whole if abs(whole) <= LARGEST_WHOLE else text
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?(e-[0-9]+)?", text) and repr(float(text)) == text:
        return float(text)
    return text
