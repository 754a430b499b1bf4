"""A comparison. docs/reference/commands.md explains the keys."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field

from sgxbench.analysis._history import MeetingKind
from sgxbench.analysis.comparison._briefs import next_step, too_few
from sgxbench.analysis.comparison._wording import notes, os_loaded, ruling
from sgxbench.analysis.comparison.results import Basis, Comparison, Outcome, Row, _Safety
from sgxbench.records import Source
from sgxbench.services._documents import common
from sgxbench.services._documents.common import Bounds, Document, Finite, MetricDocument

_Metrics = list[Annotated[MetricDocument, BeforeValidator(lambda s: MetricDocument.of(s, s.case))]]


class SideDocument(Document):
    label: str
    host: str
    source: Source
    cpu: str | None
    release: common.ReleaseDocument | None
    runs: list[Annotated[str, BeforeValidator(lambda run: run.uuid)]]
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
    series: _Metrics


class _WeighedKeys(Document):
    verdict: _Safety | None
    reason: str | None
    too_few: bool
    more_runs: int | None
    a: SideDocument
    b: SideDocument
    changed: common.FactChanges
    cause: str | None
    headline: HeadlineDocument
    os_loaded: str | None
    notes: list[str]
    series: list[RowDocument]
    only_a: _Metrics
    only_b: _Metrics
    stopped: _Metrics
    disputed: _Metrics
    odd: _Metrics
    drifting: _Metrics
    rolling: list[str]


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
        MeetingDocument.of(each, each.outcome, at, at.run, run=at.run.uuid, **_weighed(each))
        for each in whole.meetings
        if (at := each.meeting)
    ]
    own = {"tolerance": whole.tolerance_percent, "next": next_step(whole), "meetings": meetings}
    return ComparisonDocument.of(whole, whole.outcome, **own, **_weighed(whole))


def _weighed(comparison: Comparison) -> dict[str, object]:
    outcome, headline = comparison.outcome, comparison.outcome.headline
    counted = [] if headline is outcome else [*(r.series for r in headline.rows), *headline.only_a]
    return {
        "reason": ruling(comparison),
        "too_few": too_few(comparison),
        "more_runs": comparison.ruled.more_runs,
        "headline": HeadlineDocument.of(headline, series=counted),
        "os_loaded": os_loaded(comparison),
        "notes": notes(comparison),
        "series": [_row(outcome, row) for row in outcome.rows],
    }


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
