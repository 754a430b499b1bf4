"""A comparison."""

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
    runs: list[Annotated[str, BeforeValidator(lambda run: run.uuid)]] = Field(
        description="The UUIDs of the runs that were used."
    )
    available: int = Field(description="How many runs it has in all.")
    varied: dict[str, list[str]] = Field(description="The facts that varied within it.")


class RatioDocument(Document):
    a: float
    b: float
    ratio: Finite = Field(description="B ÷ A.")
    interval: Bounds
    basis: Basis = Field(
        description="What showed the noise: the sides' runs, nearby nights, or only repetitions, "
        "whose interval is too narrow. Only the first two can rule."
    )


class RowDocument(RatioDocument, MetricDocument):
    difference: Finite = Field(description="B − A.")
    difference_interval: Bounds
    overhead: RatioDocument | None = Field(
        description="Of an enclave's cost against plain within each run. In any unit, above 1 "
        "means that it grew."
    )
    runs: tuple[int, int]
    outliers: int = Field(description="How many runs were left out.")
    verdict: _Safety | None
    more_runs: int | None


class HeadlineDocument(Document):
    verdict: _Safety | None
    more_runs: int | None
    series: _Metrics = Field(description="Empty where all series stand for the headline.")


class _WeighedKeys(Document):
    verdict: _Safety | None = Field(description="Null with no tolerance.")
    reason: str | None
    too_few: bool = Field(
        description="Whether it rests on under three nights of a side, or on one boot."
    )
    more_runs: int | None = Field(
        description="The further runs of each side that would settle it. Null if 200 would not."
    )
    a: SideDocument
    b: SideDocument
    changed: common.FactChanges
    cause: str | None
    headline: HeadlineDocument
    os_loaded: str | None = Field(
        description="A sentence on microcode that the OS loaded over the BIOS's."
    )
    notes: list[str]
    series: list[RowDocument]
    only_a: _Metrics = Field(description="The series that B lacks.")
    only_b: _Metrics = Field(description="The series that A lacks.")
    stopped: _Metrics = Field(description="The series that fail or stopped under B.")
    disputed: _Metrics = Field(description="The series on which the meetings disagree.")
    odd: _Metrics = Field(
        description="The series in which A is far from both its neighbouring nights and B."
    )
    drifting: _Metrics = Field(description="The series whose ratio is net of drift.")
    rolling: list[str] = Field(
        description="The changed facts that change on many nights, and so confound nothing."
    )


class MeetingDocument(_WeighedKeys):
    kind: MeetingKind = Field(
        description="A new-cpu changed the CPU too. An indirect one is the closest that two "
        "revisions came, if they never met with all else equal."
    )
    time: common.Moment | None = Field(description="When the second revision came.")
    run: str


class NextStepDocument(Document):
    text: str
    command: str | None


class ComparisonDocument(_WeighedKeys):
    tolerance: float | None
    next: NextStepDocument | None
    skipped: list[common.ReleaseDocument] = Field(
        description="The CPU's releases between A's and B's."
    )
    meetings: list[MeetingDocument] = Field(description="Oldest first. Empty for runs and hosts.")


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
