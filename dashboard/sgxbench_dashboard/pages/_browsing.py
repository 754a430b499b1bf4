"""What the pages with lists share: paging, search, downloads, and what a report includes."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import urlencode

from flask import Response, request

from sgxbench.analysis.vocabulary import _declared_note, _is_declared, vocabulary_of
from sgxbench.formats.csv_table import as_text, write_csv
from sgxbench.records import Run, RunResults, Series
from sgxbench.services._browsing import notable_runs
from sgxbench.services._lab import Origin, _kept_with_origin, origin_id, series_id
from sgxbench.services._searching import Search
from sgxbench_dashboard.server._site import _store, lab, site

_RECENT = 30
"""A static report has all of a history with no more runs than this."""
Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    rows: Sequence[Item]
    number: int
    count: int

    def link(self, number: int) -> str:
        """The same URL, at another page."""
        kept = [pair for pair in request.args.items(multi=True) if pair[0] != "page"]
        return f"?{urlencode([*kept, ('page', number)])}"


def paged(rows: Sequence[Item], size: int) -> Page[Item]:
    """By the URL's `page`. A static page has the whole list."""
    if site().static:
        return Page(rows, 1, 1)
    count = max(-(-len(rows) // size), 1)
    number = min(max(request.args.get("page", 1, type=int), 1), count)
    return Page(rows[(number - 1) * size : number * size], number, count)


def searched(series: Iterable[Series]) -> list[Series]:
    """Those that have every word of the URL's `q`."""
    return list(filter(search().in_series, series))


def search() -> Search:
    """For the URL's `q`."""
    return Search(request.args.get("q", ""), site().catalogue)


def with_pages(series: Iterable[Series]) -> list[Series]:
    """A static report has a page only for a series with two dated runs or more."""
    if not site().static:
        # One that only excluded runs have has none.
        return [each for each in series if series_id(each) in lab().series]
    origins = lab().origins
    return [each for each in series if _has_history(origins[origin_id(each)], each)]


@_kept_with_origin
def _has_history(origin: Origin, series: Series) -> bool:
    return _store().dated_runs(series, 2) == 2


def has_page(run: Run) -> bool:
    """In a static report an old, ordinary night has only its row on its host's page."""
    return not site().static or run.uuid in notable_runs(lab().origins[origin_id(run)], _RECENT)


def is_declared(series: Series) -> bool:
    origin = lab().origins.get(origin_id(series))
    return origin is not None and _is_declared(series.case, origin.facts)


def notes_on(series: Sequence[Series]) -> list[str]:
    """What must be said beside their numbers, even if their suite's definition is left out."""
    defined = vocabulary_of(site().catalogue).notes(each.case for each in series)
    declared = (_declared_note(each.case) for each in series if is_declared(each))
    return list(dict.fromkeys((*defined, *declared)))


def microcode_label(facts: Mapping[str, str]) -> str:
    revision = facts.get("microcode") or "unknown"
    return site().tracker.releases.label(revision, facts.get("cpu_signature"))


def samples_file(name: str, runs: Iterable[RunResults]) -> Response:
    """The table that `sgxbench import` reads."""
    text = io.StringIO()
    write_csv(runs, text)
    return _download(name, text)


def _table_file(name: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    text = io.StringIO()
    cells = ((as_text(cell) if isinstance(cell, str) else cell for cell in row) for row in rows)
    csv.writer(text).writerows([columns, *cells])
    return _download(name, text)


def _download(name: str, text: io.StringIO) -> Response:
    disposition = {"Content-Disposition": f"attachment; filename={name}.csv"}
    return Response(text.getvalue().encode("utf-8-sig"), mimetype="text/csv", headers=disposition)
