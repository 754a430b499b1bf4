"""Changes and findings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from sgxbench.analysis.changes._change import ChangeKind, Scope
from sgxbench.analysis.changes._names import Former
from sgxbench.analysis.changes.environments import Cause
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.vocabulary import _is_declared
from sgxbench.records import Direction, TriageState
from sgxbench.services._documents import common
from sgxbench.services._documents.common import Bounds, FactChanges, Finite, Moment

_Commits = Annotated[
    tuple[str, str] | None,
    Field(description="The commit of the last run at the old level, and of the first at the new."),
]


class ChangeDocument(common.CaseKeys, common.OriginKeys):
    time: Moment = Field(
        description="Of its first run at the new level, of the drift, or with no value."
    )
    run: str
    kind: ChangeKind
    until: Moment | None = Field(description="The time of a drift's last run.")
    ended: Moment | None = Field(description="From when the series was back at its old level.")
    reason: str | None = Field(
        description="Why a failing series failed. Null if it stopped with no word."
    )
    before: float
    after: Finite = Field(description="The new level. A failing series has none.")
    change: Finite = Field(
        description="New ÷ old − 1. Null unless the old level is above 0 and the new one is 0 or "
        "more."
    )
    interval: Bounds
    difference: Finite = Field(description="New − old.")
    difference_interval: Bounds
    runs_before: int
    runs_after: int
    direction: Direction
    cause: Cause
    changed: FactChanges
    scope: Scope
    declared: common.Declared
    release: common.ReleaseDocument | None
    finding: str = Field(description="The name of its finding.")
    alert: bool = Field(description="Whether it is open.")
    triage: TriageState | None
    note: str | None
    commits: _Commits
    rolling: list[str] = Field(
        description="The changed facts that change on many nights, and so confound nothing."
    )


def change_document(finding: Finding, entry: Entry) -> ChangeDocument:
    change = entry.change
    return ChangeDocument.of(
        *(change, change.series, change.series.case),
        release=finding.release if len(change.revisions) == 1 else None,
        declared=_is_declared(change.series.case, finding.run.environment),
        finding=finding.id,
        alert=entry.is_open,
        triage=entry.state,
        note=entry.triage and entry.triage.note,
    )


def changes_in(*findings: Finding) -> list[ChangeDocument]:
    return [change_document(finding, entry) for finding in findings for entry in finding.entries]


class FindingDocument(common.OriginKeys):
    id: str
    run: str
    time: Moment
    status: str = Field(
        description="open, ended, minor, improvement, simulated, or the states of its rulings. "
        "For a name that no finding has now, merged or withdrawn."
    )
    what: str
    why: str
    cause: Cause
    changed: FactChanges
    release: common.ReleaseDocument | None
    open: int
    merged_into: str | None = Field(description="If it is merged: the finding that this describes.")
    commits: _Commits
    rolling: list[str]
    states: dict[str, int] = Field(description="How many series are open, or hold each ruling.")


class RulingDocument(common.Document):
    time: Moment
    state: TriageState | Literal["open"]
    note: str
    series: int = Field(description="How many of the finding's series it was made on.")
    holds: int = Field(description="For how many of those it is still the last.")


class WholeFindingDocument(FindingDocument):
    changes: list[ChangeDocument]
    rulings: list[RulingDocument] = Field(description="Newest first.")


def finding_document(found: Finding) -> FindingDocument:
    own = {"run": found.run.uuid, "open": len(found.open), "merged_into": None}
    return FindingDocument.of(found, found.run, **own)


def whole_finding(found: Finding | Former, findings: Mapping[str, Finding]) -> WholeFindingDocument:
    """A merged name gives the finding that took it in, and a withdrawn one no change."""
    if isinstance(found, Finding):
        parts = {"changes": changes_in(found), "rulings": [*map(RulingDocument.of, found.rulings)]}
        return WholeFindingDocument.of(**dict(finding_document(found)), **parts)
    fate = {"id": found.name, "status": found.status, "merged_into": found.successor}
    if found.successor:
        return whole_finding(findings[found.successor], findings).model_copy(update=fate)
    own = {"run": found.run.uuid, "what": "no change", "why": found.what, "cause": "unexplained"}
    return WholeFindingDocument.of(
        found.run,
        **fate,
        **own,
        changed={},
        release=None,
        open=0,
        changes=[],
        commits=None,
        rolling=[],
        states={},
        rulings=[],
    )
