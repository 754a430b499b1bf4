"""Changes as JSON, for the command and the API alike."""

from __future__ import annotations

from collections.abc import Iterable

from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.microcode.releases import Release
from sgxbench.records import Series


def change_documents(findings: Iterable[Finding]) -> list[dict[str, object]]:
    """Every change of these findings. docs/reference/commands.md lists the keys."""
    return [_document(finding, entry) for finding in findings for entry in finding.entries]


def release_document(release: Release | None) -> dict[str, object] | None:
    if release is None:
        return None
    return {
        "name": release.name,
        "date": release.date.isoformat(),
        "advisories": list(release.advisories),
    }


def series_document(series: Series) -> dict[str, object]:
    """What a series measures, without its host and source."""
    case = series.case
    return {
        "experiment": case.experiment,
        "benchmark": case.benchmark,
        "setting": case.setting,
        "params": dict(case.params),
        "metric": series.metric,
        "unit": series.unit,
    }


def _document(finding: Finding, entry: Entry) -> dict[str, object]:
    change = entry.change
    series = change.series
    return {
        "host": series.host,
        "source": series.source,
        **series_document(series),
        "time": change.time.isoformat(),
        "run": change.run,
        "kind": change.kind,
        "until": change.until.isoformat() if change.until else None,
        "ended": change.ended.isoformat() if change.ended else None,
        "reason": change.reason,
        "before": change.before,
        "after": None if change.kind == "failing" else change.after,
        "change": change.change,
        "interval": change.interval,
        "difference": change.difference,
        "difference_interval": change.difference_interval,
        "runs_before": change.runs_before,
        "runs_after": change.runs_after,
        "direction": change.direction,
        "cause": change.cause,
        "changed": change.changed,
        "scope": change.scope,
        "release": release_document(finding.release if len(change.revisions) == 1 else None),
        "finding": finding.id,
        "alert": entry.is_open,
        "triage": entry.state,
        "note": entry.triage.note if entry.triage else None,
    }
