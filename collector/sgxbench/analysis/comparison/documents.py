"""Comparisons as JSON. docs/commands.md lists the keys."""

from __future__ import annotations

from sgxbench.analysis.changes.documents import release_document, series_document
from sgxbench.analysis.comparison.results import Comparison, Ratio, Row, Side
from sgxbench.analysis.comparison.wording import notes, ruling
from sgxbench.records import Series


def comparison_document(comparison: Comparison) -> dict[str, object]:
    outcome = comparison.outcome
    return {
        "a": _side(comparison.a),
        "b": _side(comparison.b),
        "changed": comparison.changed,
        "cause": comparison.cause,
        "tolerance": comparison.tolerance_percent,
        "verdict": outcome.verdict,
        "reason": ruling(comparison),
        "more_runs": outcome.more_runs,
        "notes": notes(comparison),
        "series": [*map(_row, outcome.rows)],
        "only_a": [*map(_series, outcome.only_a)],
        "only_b": [*map(_series, outcome.only_b)],
    }


def _side(side: Side) -> dict[str, object]:
    return {
        "label": side.label,
        "host": side.host,
        "source": side.source,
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


def _row(row: Row) -> dict[str, object]:
    return {
        **_series(row.series),
        **_ratio(row.ratio),
        "overhead": row.overhead and _ratio(row.overhead),
        "runs": row.runs,
        "outliers": row.outliers,
        "verdict": row.verdict,
        "more_runs": row.more_runs,
    }
