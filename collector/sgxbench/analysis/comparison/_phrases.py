"""A comparison's series, sizes and meetings in a few words."""

from __future__ import annotations

from collections.abc import Sequence

from sgxbench.analysis.changes._wording import _signed
from sgxbench.analysis.comparison.results import Comparison, Outcome, Row
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.quantities import percent
from sgxbench.records import Series

_NAMED = 3
_KINDS = {"new-cpu": "change of CPU", "indirect": "closest approach"}


def series_name(series: Series) -> str:
    case = series.case
    words = (case.benchmark, series.metric, str(case.params), f"({setting_label(case.setting)})")
    return " ".join(filter(None, words))


def named(series: Sequence[Series]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(series) - _NAMED} more" if len(series) > _NAMED else ""
    return ", ".join(map(series_name, series[:_NAMED])) + more


def size_text(row: Row) -> str:
    """Such as `−20.1%`, or `+20 dB` where there is no ratio."""
    ratio = row.ratio
    if ratio.value is None:
        return _signed(ratio.b - ratio.a, row.series.unit)
    return percent(ratio.value - 1)


def interval_text(outcome: Outcome, row: Row) -> str:
    """The 95% interval of `size_text`, if there is one."""
    if row.ratio.interval:
        return " to ".join(percent(end - 1) for end in row.ratio.interval)
    ends = outcome.difference_intervals.get(row.series, ())
    return " to ".join(_signed(end, row.series.unit) for end in ends)


def meeting_name(comparison: Comparison) -> str:
    """Such as `rollback of 2025-01-23`."""
    assert comparison.meeting
    kind, time = comparison.meeting.kind, comparison.meeting.run.time
    return _KINDS.get(kind, kind) + (f" of {time.date()}" if time else "")


def worst_text(outcome: Outcome, with_interval: bool = True) -> str | None:
    """The series that speaks most against B, and what happened to it."""
    row = next((row for row in outcome.rows if row.verdict or not outcome.verdict), None)
    if outcome.stopped and outcome.verdict != "unsafe":
        return f"{series_name(outcome.stopped[0])} fails or has stopped"
    if row is None:
        return None
    interval = interval_text(outcome, row) if with_interval else ""
    return f"{series_name(row.series)} {size_text(row)}" + (
        interval and f" (95% interval {interval})"
    )


def headline_text(comparison: Comparison) -> str | None:
    """The verdict on the headline series, or on all if the headline's is that of the whole."""
    whole = comparison.outcome
    if whole.verdict is None:
        return None
    if whole.headline is whole:
        lacking = "No headline series was measured here, so all series stand for the headline."
        return lacking if comparison.by_headline else None
    name, other = ("All", whole) if comparison.by_headline else ("The headline", whole.headline)
    count = sum(row.verdict is not None for row in other.rows) + other.lost
    return f"{name} ({count} series): {other.verdict}."
