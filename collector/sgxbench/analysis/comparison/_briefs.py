"""A comparison in brief: all that is said of it, and a few rows. It is small enough to store."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sgxbench.analysis.comparison._advice import NextStep, is_sweep, next_step
from sgxbench.analysis.comparison._phrases import (
    headline_text,
    interval_text,
    meeting_name,
    worst_text,
)
from sgxbench.analysis.comparison.results import Comparison, Outcome, Row, _Safety
from sgxbench.analysis.comparison.wording import notes, ruling
from sgxbench.microcode.releases import Release
from sgxbench.records import Series

LEAST_RUNS = 3
"""On each side, before one bad night can be told from a change."""
_LEAST_BOOTS = 2
"""The same for a sweep, whose sides take turns."""
_WORST_ROWS = 10


class MeetingBrief(NamedTuple):
    run: str
    name: str
    runs: tuple[int, int]
    verdict: _Safety | None
    few: bool
    also_changed: list[str]
    worst: str


class BriefRow(NamedTuple):
    row: Row
    interval: str
    stopped: bool


@dataclass(frozen=True)
class Brief:
    """Each pair is of A and of B."""

    labels: tuple[str, str]
    cpus: tuple[str | None, str | None]
    releases: tuple[Release | None, Release | None]
    skipped: tuple[Release, ...]
    verdict: _Safety | None
    headline: _Safety | None
    """None where the host has no headline series."""
    few: bool
    confounded: bool
    disputed: bool
    worst: str | None
    worst_in_short: str | None
    step: NextStep | None
    grounds: str | None
    also: str | None
    notes: list[str]
    meetings: list[MeetingBrief]
    worst_rows: list[BriefRow]
    headline_rows: list[BriefRow]
    """None of them if the verdict is the headline's."""
    stopped: tuple[Series, ...]


def brief_of(whole: Comparison) -> Brief:
    a, b, outcome, ruled = whole.a, whole.b, whole.outcome, whole.ruled
    return Brief(
        (a.label, b.label),
        (a.cpu, b.cpu),
        (a.release, b.release),
        whole.skipped,
        whole.verdict,
        None if outcome.headline is outcome else outcome.headline.verdict,
        too_few(whole),
        whole.cause == "confounded",
        bool(ruled.disputed),
        worst_text(ruled),
        worst_text(ruled, with_interval=False),
        next_step(whole),
        ruling(whole),
        headline_text(whole),
        notes(whole),
        [*map(_meeting, whole.meetings)],
        _rows(ruled, _WORST_ROWS),
        [] if outcome.headline is ruled else _rows(outcome.headline, None),
        outcome.stopped,
    )


def _meeting(at: Comparison) -> MeetingBrief:
    assert at.meeting
    others = [fact for fact in at.changed if fact not in ("microcode", "mitigations")]
    runs, worst = (len(at.a.runs), len(at.b.runs)), worst_text(at.ruled, with_interval=False) or ""
    uuid = at.meeting.run.uuid
    return MeetingBrief(uuid, meeting_name(at), runs, at.verdict, too_few(at), others, worst)


def _rows(outcome: Outcome, most: int | None) -> list[BriefRow]:
    rows = outcome.rows[:most]
    return [BriefRow(r, interval_text(outcome, r), r.series in outcome.stopped) for r in rows]


def too_few(comparison: Comparison) -> bool:
    """Whether the verdict on two revisions rests on runs that are too few to go by."""
    if comparison.meetings:
        bearing = [each for each in comparison.meetings if each.verdict == comparison.verdict]
        return all(map(too_few, bearing or comparison.meetings))
    if not comparison.meeting:
        return False
    verdict, least = comparison.verdict, least_runs(comparison)
    runs = [min(row.runs) for row in comparison.ruled.rows if row.verdict == verdict]
    runs = runs or [min(len(comparison.a.runs), len(comparison.b.runs))]
    return (min(runs) if verdict == "safe" else max(runs)) < least


def least_runs(comparison: Comparison) -> int:
    return _LEAST_BOOTS if is_sweep(comparison) else LEAST_RUNS
