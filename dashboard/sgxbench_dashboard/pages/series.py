"""Series: their list, each one's history, and its samples as a download."""

from __future__ import annotations

from operator import attrgetter

from flask import Blueprint, Response, abort, render_template, request

from sgxbench.analysis._history import suite_of
from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.records import RunResults, Samples, Series
from sgxbench.services._browsing import SeriesNews, news_of, peers_of, runs_of, turns_of
from sgxbench.services._lab import series_id
from sgxbench.services._repeating import measure_command
from sgxbench_dashboard.pages._browsing import (
    _RECENT,
    notes_on,
    paged,
    samples_file,
    search,
    with_pages,
)
from sgxbench_dashboard.pages._query import refuse
from sgxbench_dashboard.plotting._history_plot import plot_of, shared_data
from sgxbench_dashboard.server._site import _store, lab, site

blueprint = Blueprint("series", __name__)

_MOST_OVERLAID = 8
_ROWS_IN_A_REPORT = 10


def _chosen(listed: list[SeriesNews]) -> list[SeriesNews]:
    """Those that the URL's filters select."""
    asked, words, known = request.args.get, search(), lab()
    if host := asked("host"):
        listed = news_of(known.origins[host])
    if name := asked("benchmark"):
        listed = [s for s in listed if name in (s.series.case.benchmark, suite_of(s.series))]
    if setting := asked("setting"):
        listed = [s for s in listed if s.series.case.setting == setting]
    if metric := asked("metric"):
        listed = [s for s in listed if s.series.metric == metric]
    if changed := asked("changed"):
        listed = [s for s in listed if s.changed == (changed == "yes")]
    return [s for s in listed if words.in_history(s.series, known)] if asked("q") else listed


@blueprint.get("/series/")
def index() -> str:
    if not lab().origins:
        return render_template("empty.html")
    listed = [each for origin in lab().origins.values() for each in news_of(origin)]
    if site().static:
        kept = set(with_pages(each.series for each in listed))
        listed = [each for each in listed if each.series in kept]
    chosen = _chosen(listed)
    page = paged(sorted(chosen, key=attrgetter("rank"), reverse=True), 50)
    latest = [(each.series, _store().latest(each.series)) for each in page.rows]
    benchmarks = {each.series.case.benchmark for each in listed}
    return render_template(
        "series_list.html",
        listed=len(listed),
        chosen=len(chosen),
        changed=sum(each.changed for each in chosen),
        searched=sum(each.searched for each in chosen),
        moved=sum(each.moved for each in chosen),
        page=page,
        rows=[(each, last, last and lab().runs.get(last.run)) for each, last in latest],
        benchmarks=sorted(benchmarks | {name.partition("/")[0] for name in benchmarks}),
        settings=sorted({each.series.case.setting for each in listed}),
        metrics=sorted({each.series.metric for each in listed}),
    )


def _overlaid(series: Series, peers: list[Series]) -> list[Series]:
    if site().static:
        return [each for each in peers if (each.host, each.source) == (series.host, series.source)]
    names, known = dict.fromkeys(request.args.getlist("with")), {series_id(s): s for s in peers}
    for name in (name for name in names if name not in known):
        refuse("overlay", name, f"{name!r:.80} is not this quantity in another setting or host")
    chosen = [known[name] for name in names if name in known]
    if len(chosen) > _MOST_OVERLAID:
        refuse("overlay", "", f"has {len(chosen)} series: the first {_MOST_OVERLAID} are drawn")
    return chosen[:_MOST_OVERLAID]


@blueprint.get("/series/<name>/")
def show(name: str) -> str:
    series = lab().series.get(name) or abort(404)
    own, peers = runs_of(_store(), lab(), series), with_pages(peers_of(lab(), series))
    overlaid, count = _overlaid(series, peers), len(own.places) or abort(404)
    run, latest = own.point(own.nights[-1] if len(own.nights) else -1)
    changes = lab().changes_of.get(series, [])
    cut_short = site().static and count > _RECENT
    page = paged(range(count)[::-1][: _ROWS_IN_A_REPORT if cut_short else None], 60)
    return render_template(
        "series.html",
        series=series,
        course=own,
        run=run,
        latest=latest,
        changes=changes,
        least_runs=LEAST_RUNS,
        shifts={
            night.uuid: changed
            for night, changed in turns_of(own.origin, own.origin.chronicle.code_of(series))
        },
        figure=plot_of(own, overlaid, changes),
        shared=shared_data(own, overlaid),
        peers=peers,
        overlaid=overlaid,
        page=page,
        rows=list(map(own.point, page.rows)),
        cut_short=cut_short,
        notes=notes_on([series, *overlaid]),
        command=measure_command(series.case, run, site().catalogue),
    )


@blueprint.get("/series/<name>/samples.csv")
def download(name: str) -> Response:
    series = lab().series.get(name) or abort(404)
    own = runs_of(_store(), lab(), series)
    runs = [own.origin.runs[place] for place in own.places]
    pairs = zip(runs, _store().values(series, [run.uuid for run in runs]), strict=True)
    return samples_file(f"series-{name}", (RunResults(r, (Samples(series, v),)) for r, v in pairs))
