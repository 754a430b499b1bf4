"""Finds the entries of advice/symptoms.toml that a message shows, or that a user asks about."""

from __future__ import annotations

import difflib
import re
import textwrap
from dataclasses import dataclass
from typing import Any

from sgxbench.errors import UsageError
from sgxbench.host._error_numbers import code_name, codes_in
from sgxbench.small_files import _own_data


@dataclass(frozen=True)
class Symptom:
    name: str
    seen: str
    cause: str
    fix: str
    pattern: str | None = None
    """Finds the symptom in a program's message. None if no message shows it."""

    @property
    def advice(self) -> str:
        return f"{self.cause}: {self.fix}"


@dataclass(frozen=True)
class _Known:
    symptom: Symptom
    entry: dict[str, Any]
    error: str | None = None
    """Intel's name for it, in lower case."""
    code: str | None = None


def _read() -> dict[str, _Known]:
    known = {}
    for title, entry in _own_data("host/advice/symptoms.toml").items():
        advice = entry["cause"], entry["fix"]
        if "seen" in entry:
            pattern = "|".join(entry.get("pattern", ())) or None
            known[title] = _Known(Symptom(title, entry["seen"], *advice, pattern), entry)
        for error, number in entry.get("errors", {}).items():
            code = code_name(number, error)
            name = error.lower() if code in known else code  # Two tables share a number.
            symptom = Symptom(name, f"{error} ({code})", *advice, rf"\b({error}|{code})\b")
            known[name] = _Known(symptom, entry, error.lower(), code)
    return known


_KNOWN = _read()
_NAMED = {name: known.symptom for name, known in _KNOWN.items()}
SYMPTOMS = tuple(_NAMED.values())


def _places(message: str) -> dict[str, int]:
    """Where the message shows each symptom that it does, by the symptom's name."""
    words = {word[0]: word.start() for word in reversed(list(re.finditer(r"\w+", message)))}
    codes = {code: place for place, code in sorted(codes_in(message), reverse=True)}
    named = {known.code for known in _KNOWN.values() if known.error in words}
    places = {}
    for name, known in _KNOWN.items():
        pattern = None if known.code else known.symptom.pattern
        if known.error in words:
            places[name] = words[known.error]
        elif known.code in codes and known.code not in named:
            places[name] = codes[known.code]
        elif pattern and (match := re.search(pattern, message, re.IGNORECASE)):
            places[name] = match.start()
    return places


def symptoms_in(message: str) -> list[Symptom]:
    """The specific before the vague, and then as in the message, whose first error is the cause."""
    message = message.lower()
    for symptom in SYMPTOMS:  # A failed case's reason has advice, whose words are no symptom.
        message = message.replace(symptom.advice.lower(), "")
    places = _places(message.strip())
    names = [
        name for name in places if places.keys().isdisjoint(_KNOWN[name].entry.get("unless", ()))
    ]
    names.sort(key=lambda name: (_KNOWN[name].entry.get("vague", False), places[name]))
    return [_NAMED[name] for name in names]


def with_advice(message: str) -> str:
    """The message, followed by the cause and the fix of any known symptom in it."""
    advice = dict.fromkeys(symptom.advice for symptom in symptoms_in(message))
    return "; ".join([message, *(each for each in advice if each not in message)])


def explain(question: str) -> list[Symptom]:
    """The symptoms meant by a name, a code, some words of a symptom, or a pasted message."""
    asked = " ".join(question.lower().split())
    if asked in ("", "all"):
        return list(SYMPTOMS)
    found = (
        [k.symptom for name, k in _KNOWN.items() if asked in (name, k.code, k.symptom.seen.lower())]
        or symptoms_in("\n".join(" ".join(line.split()) for line in question.splitlines()))
        or symptoms_in(asked)  # A terminal may have wrapped the line.
        or _with_words(asked)
    )
    if not found:
        raise _unknown(question)
    return found


def _with_words(asked: str) -> list[Symptom]:
    if not re.search("[a-z]", asked):
        return []
    return [symptom for symptom in SYMPTOMS if _words(asked) in _words(symptom.seen)]


def _words(text: str) -> str:
    return f" {' '.join(re.findall('[a-z0-9]+', text.lower()))} "


def _unknown(question: str) -> UsageError:
    shown = textwrap.shorten(question, 80, placeholder="...")
    # A number that is one digit away is another error, so only words are guessed at.
    names = [known.error or name for name, known in _KNOWN.items()]
    near = difflib.get_close_matches(shown.lower(), names, n=1, cutoff=0.8)
    guess = f" did you mean {near[0]!r}? If not," if near else ""
    return UsageError(
        f"unknown symptom {shown!r}:{guess} paste the lines before it too, or give a code such as "
        "0x2006 or aesm-44. `sgxbench doctor` checks this host, and `--explain` alone lists all "
        "that are known"
    )
