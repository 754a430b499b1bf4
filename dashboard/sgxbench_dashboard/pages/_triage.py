"""The triage form: what it opens with, and what a Save of it may change."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import BadRequest, Conflict

from sgxbench._keys import digest_of, grouped_by
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.records import TRIAGE_STATES
from sgxbench.services._lab import series_id

LONGEST_NOTE = 2000
TICKED = "ticked"


@dataclass(frozen=True)
class Choice:
    """Some of a finding's series, with the ruling that they all hold, if they do."""

    label: str
    series: str
    """Their ids. So a Save covers what its page showed, and no series that has joined since."""
    state: str
    note: str


@dataclass(frozen=True)
class Form:
    choices: Sequence[Choice]
    which: str
    """A choice's series, or TICKED."""
    ticked: frozenset[str]
    state: str
    note: str
    seen: str
    """A mark for each ruling that was held when the form was made."""


def _id(entry: Entry) -> str:
    return series_id(entry.change.series)


def _tidy(note: str) -> str:
    """A browser sends each line's end as CR LF."""
    return note.replace("\r\n", "\n").replace("\r", "\n").strip()


def _held(entry: Entry) -> tuple[str, str]:
    return (entry.state or "open", _tidy(entry.triage.note)) if entry.triage else ("", "")


def _mark(entry: Entry) -> str:
    return digest_of(_id(entry), *_held(entry))[:10]


def _choice(label: str, entries: Sequence[Entry]) -> Choice:
    held = set(map(_held, entries))
    ids = " ".join(sorted(set(map(_id, entries))))
    return Choice(label.format(len(entries)), ids, *(held.pop() if len(held) == 1 else ("", "")))


def opened(finding: Finding) -> Form:
    """As it is, a Save changes nothing: it holds the chosen series' ruling, or asks for one."""
    choices = [
        _choice("All {} series" if finding.entries[1:] else "Its one series", finding.entries)
    ]
    if not choices[0].state and any(entry.triage for entry in finding.entries):
        ruled = grouped_by((entry for entry in finding.entries if entry.state), _held)
        parts = [_choice("The {} open series", finding.open)] if finding.open else []
        parts += (_choice(f"The {{}} ruled {state}", own) for (state, _), own in ruled.items())
        choices[:0] = (each for each in parts if each.series != choices[0].series)
    seen = " ".join(_mark(entry) for entry in finding.entries if entry.triage)
    return Form(choices, choices[0].series, frozenset(), choices[0].state, choices[0].note, seen)


def returned(finding: Finding, sent: MultiDict[str, str]) -> Form:
    """With what was typed, over the rulings that are held now."""
    now, which, ticked = opened(finding), sent.get("which", TICKED), sent.getlist("series")
    if ticked or which not in (each.series for each in now.choices):
        which, ticked = TICKED, ticked or which.split()
    own = frozenset(ticked) & set(map(_id, finding.entries))
    return Form(now.choices, which, own, sent.get("state", ""), sent.get("note", ""), now.seen)


def asked(finding: Finding, sent: MultiDict[str, str]) -> tuple[str, str, set[str]]:
    """The ruling, its note, and the ids of the series that do not hold it already."""
    state, note = sent.get("state", ""), _tidy(sent.get("note", ""))
    if state not in ("open", *TRIAGE_STATES):
        raise BadRequest(
            f"The ruling {state!r:.80} is not one of open, {', '.join(TRIAGE_STATES)}."
        )
    chosen = _chosen(sent) or set(map(_id, finding.entries))
    if gone := chosen - set(map(_id, finding.entries)):
        raise Conflict(f"The finding no longer has {len(gone)} of the chosen series.")
    due = [e for e in finding.entries if _id(e) in chosen and _held(e) != (state, note)]
    if due and len(note) > LONGEST_NOTE:
        raise BadRequest(f"The note has {len(note)} characters, and may have {LONGEST_NOTE}.")
    if "seen" in sent:
        _refuse_to_overwrite(due, set(sent["seen"].split()))
    return state, note, set(map(_id, due))


def _chosen(sent: MultiDict[str, str]) -> set[str]:
    """Empty only for a program, which sends no `which`: with no `series` either, it means all."""
    which, ticked = sent.get("which"), set(sent.getlist("series"))
    if which is None:
        return ticked
    if which != TICKED and ticked:
        raise BadRequest(
            "Some series are ticked, but others were chosen. Save again for the ticked."
        )
    chosen = ticked if which == TICKED else set(which.split())
    if not chosen:
        raise BadRequest("No series is ticked. Tick some, or choose all of them.")
    return chosen


def _refuse_to_overwrite(entries: Iterable[Entry], seen: set[str]) -> None:
    if unseen := [entry for entry in entries if entry.triage and _mark(entry) not in seen]:
        states = " and ".join(dict.fromkeys(_held(entry)[0] for entry in unseen))
        raise Conflict(
            f"Since this form was opened, someone ruled {len(unseen)} of these series {states}. "
            "Read that above, and save again to replace it."
        )
