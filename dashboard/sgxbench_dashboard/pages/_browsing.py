"""What the pages of series and of runs share: search, downloads, and what a report includes."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from flask import Response, request

from sgxbench.analysis._history import is_night
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.formats.csv_table import as_text, write_csv
from sgxbench.records import Case, Run, RunResults, Series
from sgxbench.services._lab import origin_id
from sgxbench_dashboard.server._site import _store, lab, site

_RECENT = 30
"""A static report has all of a history with no more runs than this."""


def searched(series: Iterable[Series]) -> list[Series]:
    """Those that have every word of the URL's `q`."""
    return list(filter(_search(), series))


def _search() -> Callable[[Series], bool]:
    words = request.args.get("q", "").casefold().split()
    parameters = vocabulary_of(site().catalogue).parameters

    @cache
    def lacking(case: Case) -> list[str]:
        text = f"{case.experiment} {case.benchmark} {case.setting} {case.params} {parameters(case)}"
        return [word for word in words if word not in text.casefold()]

    def matches(each: Series) -> bool:
        text = f"{each.host} {each.source} {each.metric}".casefold()
        return all(map(text.__contains__, lacking(each.case)))

    return matches if words else bool


def with_pages(series: Iterable[Series]) -> list[Series]:
    """A static report has a page only for a series with two dated runs or more."""
    if not site().static:
        return list(series)

    def has_history(each: Series) -> bool:
        origin = lab().origins[origin_id(each)]
        return origin._once(each, lambda: _store().dated_runs(each, 2) == 2)

    return list(filter(has_history, series))


def has_page(run: Run) -> bool:
    """In a static report an old, ordinary night has only its row on its host's page."""
    if not site().static:
        return True
    origin = lab().origins[origin_id(run)]

    def find() -> set[str]:
        odd = (each for each in origin.runs if not is_night(each) or each.status != "complete")
        firsts = (period.nights[0] for period in origin.chronicle.periods)
        kept = {each.uuid for each in (*origin.runs[-_RECENT:], *odd, *firsts)}
        return kept | {change.event for change in origin.analysis.changes}

    return run.uuid in origin._once("runs with pages", find)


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
