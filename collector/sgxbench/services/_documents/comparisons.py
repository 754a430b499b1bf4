"""A comparison. docs/reference/commands.md explains the keys."""

from __future__ import annotations

from collections.abc import Iterable

from pydantic import Field

from sgxbench.analysis._history import MeetingKind
from sgxbench.analysis.comparison._briefs import next_step
from sgxbench.analysis.comparison._wording import notes, ruling
from sgxbench.analysis.comparison.results import Basis, Comparison, Outcome, Row, _Safety
from sgxbench.records import Series, Source
from sgxbench.services._documents import common
from sgxbench.services._documents.common import Bounds, Document, Finite, MetricDocument

_LISTS = ("only_a", "only_b", "stopped", "disputed", "odd", "drifting")


class SideDocument(Document):
    label: str
    host: str
    source: Source
    cpu: str | None
    release: common.ReleaseDocument | None
    runs: list[str]
    available: int
    varied: dict[str, list[str]]


class RatioDocument(Document):
    a: float
    b: float
    ratio: Finite = Field(description="B ÷ A.")
    interval: Bounds
    basis: Basis


class RowDocument(RatioDocument, MetricDocument):
    difference: Finite = Field(description="B − A.")
    difference_interval: Bounds
    overhead: RatioDocument | None
    runs: tuple[int, int]
    outliers: int
    verdict: _Safety | None
    more_runs: int | None


class HeadlineDocument(Document):
    verdict: _Safety | None
    more_runs: int | None
    series: list[MetricDocument]


class _WeighedKeys(Document):
    verdict: _Safety | None
    reason: str | None
    more_runs: int | None
    a: SideDocument
    b: SideDocument
    changed: common.FactChanges
    cause: str | None
    headline: HeadlineDocument
    notes: list[str]
    series: list[RowDocument]
    only_a: list[MetricDocument]
    only_b: list[MetricDocument]
    stopped: list[MetricDocument]
    disputed: list[MetricDocument]
    odd: list[MetricDocument]
    drifting: list[MetricDocument]


class MeetingDocument(_WeighedKeys):
    kind: MeetingKind
    time: common.Moment | None
    run: str


class NextStepDocument(Document):
    text: str
    command: str | None


class ComparisonDocument(_WeighedKeys):
    tolerance: float | None
    next: NextStepDocument | None
    skipped: list[common.ReleaseDocument]
    meetings: list[MeetingDocument]


def comparison_document(whole: Comparison) -> ComparisonDocument:
    meetings = [
        MeetingDocument.of(each, place, place.run, run=place.run.uuid, **_weighed(each))
        for each in whole.meetings
        if (place := each.meeting)
    ]
    own = {"tolerance": whole.tolerance_percent, "next": next_step(whole), "meetings": meetings}
    return ComparisonDocument.of(whole, **own, **_weighed(whole))


def _weighed(comparison: Comparison) -> dict[str, object]:
    outcome, headline = comparison.outcome, comparison.outcome.headline
    counted = [] if headline is outcome else [*(r.series for r in headline.rows), *headline.only_a]
    return {
        "reason": ruling(comparison),
        "more_runs": comparison.ruled.more_runs,
        **{
            name: SideDocument.of(side, runs=[run.uuid for run in side.runs])
            for name, side in (("a", comparison.a), ("b", comparison.b))
        },
        "headline": HeadlineDocument.of(headline, series=_metrics(counted)),
        "notes": notes(comparison),
        "series": [_row(outcome, row) for row in outcome.rows],
        **{name: _metrics(getattr(outcome, name)) for name in _LISTS},
    }


def _metrics(series: Iterable[Series]) -> list[MetricDocument]:
    return [MetricDocument.of(each, each.case) for each in series]


def _difference_interval(outcome: Outcome, row: Row) -> tuple[float, ...] | None:
    ends = row.ratio.interval and tuple((end - 1) * row.ratio.a for end in row.ratio.interval)
    return ends or outcome.difference_intervals.get(row.series)


def _row(outcome: Outcome, row: Row) -> RowDocument:
    ratio = row.ratio
    return RowDocument.of(
        *(row, ratio, row.series, row.series.case),
        ratio=ratio.value,
        difference=ratio.b - ratio.a,
        difference_interval=_difference_interval(outcome, row),
        overhead=row.overhead and RatioDocument.of(row.overhead, ratio=row.overhead.value),
    )
