"""Comparisons as JSON. docs/reference/commands.md lists the keys."""

from __future__ import annotations

from sgxbench.analysis.changes.documents import release_document, series_document
from sgxbench.analysis.comparison._advice import next_step
from sgxbench.analysis.comparison.results import Comparison, Outcome, Ratio, Row, Side
from sgxbench.analysis.comparison.wording import notes, ruling
from sgxbench.records import Series


def comparison_document(comparison: Comparison) -> dict[str, object]:
    step = next_step(comparison)
    return {
        **_weighed(comparison),
        "tolerance": comparison.tolerance_percent,
        "next": step and step._asdict(),
        "skipped": [*map(release_document, comparison.skipped)],
        "meetings": [*map(_meeting, comparison.meetings)],
    }


def _meeting(comparison: Comparison) -> dict[str, object]:
    assert comparison.meeting
    run = comparison.meeting.run
    time = run.time.isoformat() if run.time else None
    return {"kind": comparison.meeting.kind, "time": time, "run": run.uuid, **_weighed(comparison)}


def _weighed(comparison: Comparison) -> dict[str, object]:
    outcome, headline = comparison.outcome, comparison.outcome.headline
    counted = [row.series for row in headline.rows] + list(headline.only_a)
    return {
        "verdict": comparison.verdict,
        "reason": ruling(comparison),
        "more_runs": comparison.ruled.more_runs,
        "a": _side(comparison.a),
        "b": _side(comparison.b),
        "changed": comparison.changed,
        "cause": comparison.cause,
        "headline": {
            "verdict": headline.verdict,
            "more_runs": headline.more_runs,
            "series": [] if headline is outcome else [*map(_series, counted)],
        },
        "notes": notes(comparison),
        "series": [_row(outcome, row) for row in outcome.rows],
        **{
            name: [*map(_series, getattr(outcome, name))]
            for name in ("only_a", "only_b", "stopped", "disputed", "odd", "drifting")
        },
    }


def _side(side: Side) -> dict[str, object]:
    return {
        "label": side.label,
        "host": side.host,
        "source": side.source,
        "cpu": side.cpu,
        "release": release_document(side.release),
        "runs": [run.uuid for run in side.runs],
        "available": side.available,
        "varied": side.varied,
    }


def _series(series: Series) -> dict[str, object]:
    return {**series_document(series), "better": series.better}


def _ratio(ratio: Ratio) -> dict[str, object]:
    return {
        "a": ratio.a,
        "b": ratio.b,
        "ratio": ratio.value,
        "interval": ratio.interval,
        "basis": ratio.basis,
    }


def _difference_interval(outcome: Outcome, row: Row) -> tuple[float, ...] | None:
    ends = row.ratio.interval and tuple((end - 1) * row.ratio.a for end in row.ratio.interval)
    return ends or outcome.difference_intervals.get(row.series)


def _row(outcome: Outcome, row: Row) -> dict[str, object]:
    ratio = row.ratio
    return {
        **_series(row.series),
        **_ratio(ratio),
        "difference": ratio.b - ratio.a,
        "difference_interval": _difference_interval(outcome, row),
        "overhead": row.overhead and _ratio(row.overhead),
        "runs": row.runs,
        "outliers": row.outliers,
        "verdict": row.verdict,
        "more_runs": row.more_runs,
    }
