"""The JSON documents as dictionaries."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sgxbench.analysis.changes.findings import Finding
from sgxbench.analysis.claims import Judgement
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.definitions import Catalogue
from sgxbench.microcode.releases import Release
from sgxbench.records import Series
from sgxbench.services._documents import claims, common, comparisons
from sgxbench.services._documents.findings import changes_in


def change_documents(findings: Iterable[Finding]) -> list[dict[str, object]]:
    return [_as_released(each.model_dump(mode="json")) for each in changes_in(*findings)]


def release_document(release: Release | None) -> dict[str, object] | None:
    return common.ReleaseDocument.of(release).model_dump(mode="json") if release else None


def series_document(series: Series) -> dict[str, object]:
    return common.CaseKeys.of(series, series.case).model_dump(mode="json")


def comparison_document(comparison: Comparison) -> dict[str, object]:
    return _as_released(comparisons.comparison_document(comparison).model_dump(mode="json"))


def claim_document(judgement: Judgement, catalogue: Catalogue) -> dict[str, object]:
    return claims.claim_document(judgement, catalogue).model_dump(mode="json")


def _as_released(document: dict[str, Any]) -> dict[str, object]:
    """Intervals, a row's two counts of runs, and a fact's values are tuples."""
    pairs = ("interval", "difference_interval", *["runs"] * ("outliers" in document))
    for key, value in document.items():
        if key in pairs and value:
            document[key] = tuple(value)
        elif key in ("changed", "varied"):
            document[key] = {fact: tuple(values) for fact, values in value.items()}
        elif key != "params":
            for inner in value if isinstance(value, list) else [value]:
                if isinstance(inner, dict):
                    _as_released(inner)
    return document
