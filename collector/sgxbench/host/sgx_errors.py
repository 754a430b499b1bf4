"""Finds the entries of advice/symptoms.toml that a message shows, or that a user asks about."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sgxbench.errors import unknown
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


def _symptom(name: str, error: str | None = None, **fields: str) -> Symptom:
    if error:
        fields |= {"seen": f"{error} ({name})", "pattern": rf"\b({error}|{name})\b"}
    return Symptom(name, **fields)


_NAMED = {n: _symptom(n, **keys) for n, keys in _own_data("host/advice/symptoms.toml").items()}
SYMPTOMS = tuple(_NAMED.values())


def symptoms_in(message: str) -> list[Symptom]:
    return [s for s in SYMPTOMS if s.pattern and re.search(s.pattern, message, re.IGNORECASE)]


def with_advice(message: str) -> str:
    """The message, followed by the cause and the fix of any known symptom in it."""
    advice = [symptom.advice for symptom in symptoms_in(message)]
    return "; ".join([message, *(each for each in advice if each not in message)])


def explain(question: str) -> list[Symptom]:
    """The symptoms meant by a name, a code, some words of a symptom, or a pasted message."""
    asked = " ".join(question.lower().split())
    if asked in ("", "all"):
        return list(SYMPTOMS)
    found = (
        [s for s in SYMPTOMS if s.name in (asked, f"0x{asked}")]
        or symptoms_in(asked)
        or [s for s in SYMPTOMS if re.search(rf"\b{re.escape(asked)}\b", s.seen.lower())]
    )
    if not found:
        raise unknown("symptom", question, _NAMED)
    return found
