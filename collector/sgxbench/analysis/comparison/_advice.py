"""What would settle a comparison, and what to do next."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from sgxbench.analysis.comparison._forecast import MOST_RUNS
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.quantities import counted


class NextStep(NamedTuple):
    text: str
    command: str | None = None
    """The text leads up to it."""

    def __str__(self) -> str:
        return f"{self.text}: {self.command}" if self.command else f"{self.text}."


def advice(comparison: Comparison) -> str:
    """The further runs that an undecided comparison needs, if runs are what it lacks."""
    outcome, more = comparison.ruled, comparison.ruled.more_runs
    if outcome.verdict != "undecided" or outcome.disputed or outcome.odd:
        return ""
    if not more and (outcome.lost or outcome.stopped):
        return ""
    if not any(row.verdict == "undecided" for row in outcome.rows):
        return ""
    limited = [c for c in comparison.meetings or [comparison] if not is_sweep(c)]
    sides = [side for each in limited for side in (each.a, each.b)]
    usable, spare = max((side.usable for side in sides), default=0), ""
    if any(side.usable > len(side.runs) for side in sides):
        spare = f"`compare --runs {usable}` uses the further runs that the store has."
    if not more:
        hopeless = f"Even {MOST_RUNS} more runs of each side may not settle it."
        return f"{'' if outcome.doubted else hopeless} {spare}".strip()
    text = f"About {counted(more, 'more run')} of each side may settle it"
    if spare and all(side.usable >= len(side.runs) + more for side in sides):
        return f"{text}: {spare}"
    needed = max((len(side.runs) for side in sides), default=0) + more
    if not spare and any(side.available > 1 for side in sides) and needed > limited[0].most_runs:
        text += f", with `compare --runs {needed}`"
    return f"{text}. {spare}".rstrip()


def next_step(comparison: Comparison) -> NextStep | None:
    """None with no verdict."""
    if comparison.verdict is None:
        return None
    if comparison.meetings or comparison.meeting:
        return _for_a_release(comparison)
    outcome = comparison.ruled
    if outcome.odd:
        return NextStep("Compare B with another run than A")
    if outcome.verdict == "undecided":
        lacking = "Measure under B what it lacks" if outcome.lost else "Measure both sides again"
        return NextStep(lacking)
    return NextStep("Look into the worst series") if outcome.verdict == "unsafe" else None


def _for_a_release(comparison: Comparison) -> NextStep:
    outcome, whole = comparison.ruled, comparison.outcome
    places = comparison.meetings or [comparison]
    swept = any(is_sweep(each) and each.verdict == outcome.verdict for each in places)
    if any(each.meeting and each.meeting.kind == "new-cpu" for each in places):
        return NextStep("Draw no conclusion on the microcode: the CPU changed with it")
    if outcome.verdict == "unsafe":
        if comparison.skipped:
            return _sweep(comparison, "Hold B back, and find the release that did it", True)
        return NextStep("Hold B back") if swept else _sweep(comparison, "Hold B back, and confirm")
    if outcome.stopped:
        return NextStep("Hold B back, and find out why those series fail or stopped")
    if outcome.disputed:
        if any(map(is_sweep, places)):
            return NextStep("Hold B back until you know what else changed between the meetings")
        return _sweep(comparison, "Hold B back. A sweep shows which meeting is right")
    if outcome.verdict == "safe":
        if whole.verdict == "unsafe" or whole.stopped:
            return NextStep("Look at the series beyond the headline before you roll B out")
        if comparison.cause == "confounded":
            return _sweep(comparison, "Rule on the microcode alone")
        return NextStep(
            "Roll B out"
            if whole is outcome or whole.verdict == "safe"
            else "Roll B out, if the headline is what matters"
        )
    if _waiting_will_do(comparison):
        nights = counted(outcome.more_runs_of_b or 0, "more night")
        return _sweep(comparison, f"Wait for about {nights} under B, or sweep")
    if any(map(is_sweep, places)) and not outcome.lost:
        return _sweep(comparison, "See what a longer sweep would need", plan=True)
    return _sweep(comparison, "Sweep")


def _waiting_will_do(comparison: Comparison) -> bool:
    """Whether B's stay is the last thing that happened, and its side has room for enough nights."""
    last, more = (comparison.meetings or [comparison])[-1], comparison.ruled.more_runs_of_b
    if not (more and last.meeting and last.meeting.is_open and last.meeting.run in last.b.runs):
        return False
    return len(last.b.runs) + more <= last.most_runs


def is_sweep(comparison: Comparison) -> bool:
    return comparison.meeting is not None and comparison.meeting.kind == "sweep"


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
