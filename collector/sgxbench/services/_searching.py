"""One search for every list, on the pages and in the API."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.definitions import Catalogue
from sgxbench.records import Case, Series
from sgxbench.services._lab import Lab

_SCOPES = {"enclave-only": "enclave-only, only in the enclave", "all-settings": "all-settings"}
"""A scope that is unknown adds no word, or `unknown` would find nearly everything."""

_Words = tuple[re.Pattern[str], ...]


class Search:
    """Finds what has every word of `query`, in any letter case, and all in one series."""

    def __init__(self, query: str, catalogue: Catalogue) -> None:
        self._words = tuple(map(_pattern, dict.fromkeys(query.casefold().split())))
        self._parameters = vocabulary_of(catalogue).parameters
        self._not_in_case = cache(self._beyond)

    def in_series(self, series: Series, *more: str | None) -> bool:
        """`more` is whatever else its row says."""
        if not self._words:
            return True
        texts = series.host, series.source, series.metric, *more
        return not _lacking(self._not_in_case(series.case), texts)

    def in_history(self, series: Series, lab: Lab) -> bool:
        """Also by the scopes of its changes."""
        scopes = (_SCOPES.get(entry.change.scope) for _, entry in lab.changes_of.get(series, ()))
        return self.in_series(series, *scopes)

    def entries(self, finding: Finding) -> list[Entry]:
        """Those that have the words, with what is said of the whole finding."""
        if not self._words:
            return list(finding.entries)
        advisories = finding.release.advisories if finding.release else ()
        whole = " ".join((finding.id, finding.why, *(finding.commits or ()), *advisories))
        return [
            each
            for each in finding.entries
            if self.in_series(
                each.change.series,
                whole,
                _SCOPES.get(each.change.scope),
                each.triage.note if each.triage else None,
            )
        ]

    def _beyond(self, case: Case) -> _Words:
        """A parameter is found as it is stored (`bytes=1024`), and as it is shown (`1 KiB`)."""
        parameters = str(case.params), self._parameters(case)
        return _lacking(self._words, (case.experiment, case.benchmark, case.setting, *parameters))


def _pattern(word: str) -> re.Pattern[str]:
    """`threads=1` does not find `threads=16`."""
    is_number = "=" in word and word[-1].isdigit()
    return re.compile(re.escape(word) + r"(?!\.?\d)" * is_number)


def _lacking(words: _Words, texts: Iterable[str | None]) -> _Words:
    text = " ".join(filter(None, texts)).casefold() if words else ""
    return tuple(word for word in words if not word.search(text))
