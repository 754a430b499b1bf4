"""Tells the numbers in a message that are Intel's error codes from its sizes, dates and counts."""

from __future__ import annotations

import re
from collections.abc import Iterator

_ABOUT_SGX = r"sgx|enclave|aesm|quot(e|ing)|dcap|pccs|qcnl|\bqpl\b|\bqe3?\b|[eo]call|attest"
_FAILURE = r"(error|\berr|code|status|\bret|\brc|result|return(s|ed)?|fail(s|ed|ure)?)"
_AFTER_FAILURE = rf"{_FAILURE}( (is|was|with|value))?[ \t:=.,(\[#'\"]*$"
_AFTER_QUANTITY = r"(size|length|addr(ess)?|offset|base|flags|mask|microcode|\bat)[ :=>]*$"
# Not a part of a word, a date, a version or a path, and with no sign or unit.
_NUMBER = (
    r"(?<![\w/-])(?<!\d[.,:])(?P<prefix>(0x)*)(?P<digits>[0-9a-f]{1,8})\b"
    r"(?![-.,:/]\d| ?([kmg]i?b|bytes|[mnu]?s|seconds|rows|pages|times)\b)"
)
# aesmd counts from 1, as do errno, curl and exit statuses, so only its name beside one tells.
_OF_AESMD = (
    r"\baesmd?[ -](\d\d?)$",
    r"aesm[^\n\d\[\]]{0,40}?(?<!curl )(?<!http )(?<!\(os )error(?:[ _]?code|_t)?[ :=(]*(\d\d?)\b"
    r"(?![-.,:/]\d)",
    r"error(?: code)?[ :=]*(\d\d?) from (?:the )?aesm",
)
# libsgx_enclave_common, the loader below the SDK, gives the SDK's numbers other meanings.
_OF_LOADER = r"\benclave_(?:create|initialize|load_data)\b.{0,60}?\berr(?:or)?[ :=]*0x([0-9a-f]+)\b"


def code_name(number: int, error: str = "") -> str:
    """The start of Intel's name for the error tells which table the number is from."""
    if error.startswith("AESM_"):
        return f"aesm-{number}"
    return f"loader-{number:#06x}" if error.startswith("ENCLAVE_") else f"{number:#06x}"


def codes_in(message: str) -> Iterator[tuple[int, str]]:
    """The place and the name of each number that may be a code, in a message in lower case."""
    for pattern in _OF_AESMD:
        for match in re.finditer(pattern, message):
            yield match.start(), code_name(int(match[1]), "AESM_")
    for match in re.finditer(_OF_LOADER, message):
        yield match.start(), code_name(int(match[1], 16), "ENCLAVE_")
    message = re.sub(_OF_LOADER, lambda match: "_" * len(match[0]), message)
    alone = bool(re.fullmatch(rf"({_FAILURE}[ :=]*){{0,3}}{_NUMBER}\.?", message))
    about_sgx = bool(re.search(_ABOUT_SGX, message))
    for match in re.finditer(_NUMBER, message):
        before = message[max(0, match.start() - 30) : match.start()]
        announced = alone or (about_sgx and bool(re.search(_AFTER_FAILURE, before)))
        for number in _readings(match["digits"], bool(match["prefix"]), announced, about_sgx):
            if not re.search(_AFTER_QUANTITY, before):
                yield match.start(), code_name(number)


def _readings(digits: str, prefixed: bool, announced: bool, about_sgx: bool) -> Iterator[int]:
    """The more ordinary a number looks, the more the words around it must say."""
    number = int(digits, 16)
    if prefixed:
        if announced or (number > 0xFF and number % 0x100):
            yield number
    elif len(digits) >= 4:
        if announced or (about_sgx and re.fullmatch(r"0*[bef]0\w\w", digits)):
            yield number
        if announced and digits.isdecimal() and int(digits) > 0xFF:
            yield int(digits)
