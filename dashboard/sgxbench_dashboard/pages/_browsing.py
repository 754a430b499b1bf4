"""What the pages of series and of runs share: search, downloads, and what a report includes."""

from __future__ import annotations

import io
from collections.abc import Iterable
from functools import lru_cache

from flask import Response, request

from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.formats.csv_table import write_csv
from sgxbench.records import RunResults, Series
from sgxbench_dashboard.server._site import lab, site


def searched(series: Iterable[Series]) -> list[Series]:
    """Those that have every word of the URL's `q`."""
    if not (words := request.args.get("q", "").casefold().split()):
        return list(series)
    return [each for each in series if all(map(_text(each).__contains__, words))]


@lru_cache(maxsize=1 << 16)
def _text(series: Series) -> str:
    case = series.case
    params = f"{case.params} {vocabulary_of(site().catalogue).parameters(case)}"
    names = (series.host, series.source, case.experiment, case.benchmark, case.setting)
    return " ".join((*names, series.metric, params)).casefold()


def with_pages(series: Iterable[Series]) -> list[Series]:
    """A static report has a page only for a series with two dated runs or more."""
    if not site().static:
        return list(series)
    if sum(run.time is not None for run in lab().runs.values()) < 2:
        return []
    with site().open_store() as store:
        return [each for each in series if store.dated_runs(each) >= 2]


def samples_file(name: str, runs: Iterable[RunResults]) -> Response:
    """The table that `sgxbench import` reads."""
    text = io.StringIO()
    write_csv(runs, text)
    disposition = {"Content-Disposition": f"attachment; filename={name}.csv"}
    return Response(text.getvalue().encode("utf-8-sig"), mimetype="text/csv", headers=disposition)
