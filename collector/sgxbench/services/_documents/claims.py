"""A verdict on a claim."""

from __future__ import annotations

from pydantic import Field

from sgxbench.analysis.claims import Judgement
from sgxbench.analysis.verdicts import Verdict
from sgxbench.definitions import Catalogue
from sgxbench.records import Source
from sgxbench.services._documents.common import Bounds, Document, Finite
from sgxbench.services._repeating import settling


class ClaimDocument(Document):
    id: str
    host: str
    source: Source
    paper: float = Field(description="The value that the paper states.")
    bound: str | None = Field(description="above or below, if that value is a bound.")
    measured: Finite = Field(description="The ratio, or null if it was not measured.")
    interval: Bounds
    n: int = Field(description="The repetitions behind it.")
    verdict: Verdict
    reason: str
    differences: list[str] = Field(
        description="Each way in which the sizes or the host were not the paper's."
    )
    ratio: str = Field(description="What is divided by what.")
    figure: str | None
    papers_hardware: str
    note: str | None
    run: str | None = Field(description="The run whose samples were judged.")
    standing: str | None = Field(description="Why this run, if another is newer or stronger.")
    command: str | None = Field(description="What would settle an inconclusive claim.")
    advice: str | None = Field(description="What to expect of that command.")


def claim_document(judgement: Judgement, catalogue: Catalogue) -> ClaimDocument:
    claim, estimate = judgement.claim, judgement.estimate
    step = settling(judgement, catalogue)
    return ClaimDocument.of(
        *(judgement, judgement.run, claim),
        paper=claim.value,
        measured=estimate and estimate.value,
        interval=(estimate.low, estimate.high) if estimate and estimate.n > 1 else None,
        n=estimate.n if estimate else 0,
        reason=judgement.full_reason,
        differences=(*judgement.size_differences, *judgement.host_differences),
        figure=catalogue.figures[claim.figure].first_number,
        papers_hardware=catalogue.papers[claim.paper].hardware,
        run=judgement.run.uuid if estimate else None,
        standing=judgement.standing or None,
        command=step and step.command,
        advice=step and step.text,
    )
