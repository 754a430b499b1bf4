"""A comparison in brief: what is said of it, what to do next, and a few rows. It can be stored."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from typing import NamedTuple

from sgxbench.analysis.changes.environments import _besides_microcode
from sgxbench.analysis.comparison import _wording
from sgxbench.analysis.comparison._wording import interval_text, meeting_name, worst_text
from sgxbench.analysis.comparison.results import Comparison, Outcome, Row, _Safety
from sgxbench.microcode.releases import Release
from sgxbench.quantities import counted
from sgxbench.records import Series, Source

LEAST_RUNS = 3
"""On each side, before one bad night can be told from a change."""
_LEAST_BOOTS = 2
"""The same for a sweep, whose sides take turns."""
_WORST_ROWS = 10


class NextStep(NamedTuple):
    text: str
    command: str | None = None
    """The text leads up to it."""

    def __str__(self) -> str:
        return f"{self.text}: {self.command}" if self.command else f"{self.text}."


def next_step(comparison: Comparison) -> NextStep | None:
    """None with no verdict."""
    outcome = comparison.ruled
    if outcome.verdict is None:
        return None
    if comparison.places[0].meeting:
        return _for_a_release(comparison)
    if outcome.odd:
        return NextStep("Compare B with another run than A")
    if outcome.verdict == "undecided":
        lacking = "Measure under B what it lacks" if outcome.lost else "Measure both sides again"
        return NextStep(lacking)
    return NextStep("Look into the worst series") if outcome.verdict == "unsafe" else None


def _for_a_release(comparison: Comparison) -> NextStep:
    outcome, whole = comparison.ruled, comparison.outcome
    swept = {each.verdict for each in comparison.places if each.is_sweep}
    if comparison.is_across_cpus:
        return NextStep("Draw no conclusion on the microcode: the CPU changed with it")
    if outcome.verdict == "unsafe":
        if comparison.skipped:
            return _sweep(comparison, "Hold B back, and find the release that did it", True)
        if "unsafe" in swept:
            return NextStep("Hold B back")
        return _sweep(comparison, "Hold B back, and confirm")
    if outcome.stopped:
        return NextStep("Hold B back, and find out why those series fail or stopped")
    if outcome.disputed:
        if swept:
            return NextStep("Hold B back until you know what else changed between the meetings")
        return _sweep(comparison, "Hold B back. A sweep shows which meeting is right")
    if outcome.verdict == "safe":
        if whole.verdict == "unsafe" or whole.stopped:
            return NextStep("Look at the series beyond the headline before you roll B out")
        if comparison.cause == "confounded":
            return _sweep(comparison, "Rule on the microcode alone")
        if too_few(comparison):
            return _sweep(comparison, "Confirm it on more runs before you roll B out")
        proviso = "" if whole.verdict == "safe" else ", if the headline is what matters"
        return NextStep(f"Roll B out{proviso}")
    # Waiting will do if B's stay is the last thing that happened, and its side has room.
    last, more = comparison.places[-1], outcome.more_runs_of_b
    stays = last.meeting and last.meeting.is_open and last.meeting.run in last.b.runs
    if more and stays and len(last.b.runs) + more <= last.most_runs:
        return _sweep(comparison, f"Wait for about {counted(more, 'more night')} under B, or sweep")
    if swept and not outcome.lost:
        return _sweep(comparison, "See what a longer sweep would need", plan=True)
    return _sweep(comparison, "Sweep")


def _sweep(
    comparison: Comparison, text: str, skipped: bool = False, plan: bool = False
) -> NextStep:
    a, b = comparison.a.release, comparison.b.release
    if not a or not b:
        return NextStep(f"{text} (`sgxbench sweep` needs both revisions in a table of releases)")
    between = sorted(comparison.skipped, key=lambda each: abs(each.revision - a.revision))
    names = [each.name for each in (a, *(between if skipped else ()), b)]
    words = ["--host", comparison.b.host, "--tolerance", f"{comparison.tolerance_percent:.15g}"]
    words += ["--headline"] * comparison.by_headline + ["--plan"] * plan
    return NextStep(text, shlex.join(["sgxbench", "sweep", *names, *words]))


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
class Gist:
    """What a list of hosts shows of each. Each pair is of A and of B."""

    title: str
    sources: tuple[Source, Source]
    verdict: _Safety | None

    @property
    def urgency(self) -> tuple[bool, bool]:
        """Sorts unsafe first, and safe last."""
        return self.verdict != "unsafe", self.verdict == "safe"


@dataclass(frozen=True)
class Brief(Gist):
    labels: tuple[str, str]
    cpus: tuple[str | None, str | None]
    releases: tuple[Release | None, Release | None]
    skipped: tuple[Release, ...]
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
    os_loaded: str | None
    notes: list[str]
    meetings: list[MeetingBrief]
    worst_rows: list[BriefRow]
    headline_rows: list[BriefRow]
    """None of them if the verdict is the headline's."""
    stopped: tuple[Series, ...]


def gist_of(whole: Comparison) -> Gist:
    return Gist(_wording.title(whole), (whole.a.source, whole.b.source), whole.verdict)


def brief_of(whole: Comparison) -> Brief:
    a, b, outcome, ruled = whole.a, whole.b, whole.outcome, whole.ruled
    return Brief(
        _wording.title(whole),
        (a.source, b.source),
        whole.verdict,
        (a.label, b.label),
        (a.cpu, b.cpu),
        (a.release, b.release),
        whole.skipped,
        None if outcome.headline is outcome else outcome.headline.verdict,
        too_few(whole),
        whole.cause == "confounded",
        bool(ruled.disputed),
        worst_text(ruled),
        worst_text(ruled, with_interval=False),
        next_step(whole),
        _wording.ruling(whole),
        _wording.headline_text(whole),
        _wording.os_loaded(whole),
        _wording.notes(whole),
        [_meeting(each, each.meeting.run.uuid) for each in whole.meetings if each.meeting],
        _rows(ruled, _WORST_ROWS),
        [] if outcome.headline is ruled else _rows(outcome.headline, None),
        outcome.stopped,
    )


def _meeting(at: Comparison, uuid: str) -> MeetingBrief:
    others = _besides_microcode(at.changed)
    runs, worst = (len(at.a.runs), len(at.b.runs)), worst_text(at.ruled, with_interval=False) or ""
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
    return _LEAST_BOOTS if comparison.is_sweep else LEAST_RUNS
