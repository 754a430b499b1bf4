"""Series: their list, each one's history, and its samples as a download."""

from __future__ import annotations

from flask import Blueprint, Response, abort, render_template, request

from sgxbench.analysis._history import suite_of
from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.records import RunResults, Samples, Series
from sgxbench.services._lab import origin_id
from sgxbench.store import Store
from sgxbench_dashboard.pages._browsing import samples_file, searched, with_pages
from sgxbench_dashboard.pages._paging import paged
from sgxbench_dashboard.pages._repeating import measure_command
from sgxbench_dashboard.pages._timeline import timeline_of
from sgxbench_dashboard.plotting._history_plot import Line, history_plot
from sgxbench_dashboard.server._site import lab, site

blueprint = Blueprint("series", __name__)

_MOST_OVERLAID = 8


def _chosen(listed: list[Series]) -> list[Series]:
    """Those that the URL's filters select."""
    asked = request.args.get
    if host := asked("host"):
        origin = lab().origins.get(host)
        listed = [
            s for s in listed if origin and (s.host, s.source) == (origin.host, origin.source)
        ]
    if name := asked("benchmark"):
        listed = [s for s in listed if name in (s.case.benchmark, _suite(s.case.benchmark))]
    if setting := asked("setting"):
        listed = [s for s in listed if s.case.setting == setting]
    if metric := asked("metric"):
        listed = [s for s in listed if s.metric == metric]
    if changed := asked("changed"):
        if changed not in ("yes", "no"):
            abort(400, f"The filter changed is yes or no, not {changed!r}.")
        changes = lab().changes_of
        listed = [s for s in listed if (s in changes) == (changed == "yes")]
    return searched(listed)


def _suite(benchmark: str) -> str:
    return benchmark.partition("/")[0]


@blueprint.get("/series/")
def index() -> str:
    if not lab().runs:
        return render_template("empty.html")
    listed = with_pages(lab().series.values())
    changes, runs = lab().changes_of, lab().runs
    chosen = _chosen(listed)
    changed = sorted(
        filter(changes.__contains__, chosen),
        key=lambda s: (changes[s][-1][0].time, changes[s][-1][1].change.magnitude),
        reverse=True,
    )
    origins = lab().origins.values()
    searched_in = frozenset[Series]().union(*(each.analysis.searched for each in origins))
    moved = set[Series]().union(*(each.shifts for each in origins))
    others = sorted((s for s in chosen if s not in changes), key=lambda s: s not in moved)
    page = paged(changed + others, 50)
    with site().open_store() as store:
        latest = [store.latest(each) for each in page.rows]
    benchmarks = {each.case.benchmark for each in listed}
    return render_template(
        "series_list.html",
        lab=lab(),
        listed=len(listed),
        chosen=len(chosen),
        changed=len(changed),
        searched=sum(map(searched_in.__contains__, chosen)),
        moved=sum(each not in changes for each in moved.intersection(chosen)),
        page=page,
        rows=[
            (each, last, last and runs.get(last.run))
            for each, last in zip(page.rows, latest, strict=True)
        ],
        benchmarks=sorted(benchmarks | set(map(_suite, benchmarks))),
        settings=sorted({each.case.setting for each in listed}),
        metrics=sorted({each.metric for each in listed}),
    )


def _line(store: Store, series: Series) -> Line:
    runs = lab().runs
    return Line(series, [(runs[p.run], p) for p in store.summaries(series) if p.run in runs])


def _peers(series: Series) -> dict[str, Series]:
    """The same quantity in other settings, or on other hosts. Its own host's come first."""
    case = series.case
    found = [
        (name, each)
        for name, each in lab().series.items()
        if each.case.benchmark == case.benchmark
        and each.case.experiment == case.experiment
        and (each.metric, each.unit) == (series.metric, series.unit)
        and each.case.params == case.params
        and each != series
    ]
    return dict(sorted(found, key=lambda pair: origin_id(pair[1]) != origin_id(series)))


def _overlaid(series: Series, peers: dict[str, Series]) -> list[Series]:
    if site().static:
        return [each for each in peers.values() if origin_id(each) == origin_id(series)]
    names = list(dict.fromkeys(request.args.getlist("with")))
    if len(names) > _MOST_OVERLAID:
        abort(400, f"At most {_MOST_OVERLAID} series can be overlaid.")
    for name in names:
        if name not in peers:
            abort(400, f"{name!r} is not this quantity in another setting or on another host.")
    return [peers[name] for name in names]


@blueprint.get("/series/<name>/")
def show(name: str) -> str:
    series = lab().series.get(name) or abort(404)
    origin = lab().origins.get(origin_id(series)) or abort(404)
    peers = _peers(series)
    overlaid = _overlaid(series, peers)
    with site().open_store() as store:
        own, *others = (_line(store, each) for each in (series, *overlaid))
    run, latest = (own.routine or own.points or abort(404))[-1]
    changes, timeline = lab().changes_of.get(series, []), timeline_of(origin, suite_of(series))
    return render_template(
        "series.html",
        series=series,
        origin=origin,
        line=own,
        run=run,
        latest=latest,
        changes=changes,
        least_runs=LEAST_RUNS,
        shifts={shift.run.uuid: shift for shift in timeline.shifts},
        figure=history_plot(own, others, changes, timeline),
        peers=with_pages(peers.values()),
        overlaid=overlaid,
        page=paged(own.points[::-1], 60),
        notes=vocabulary_of(site().catalogue).notes(each.case for each in (series, *overlaid)),
        command=measure_command(series.case, run, site().catalogue),
    )


@blueprint.get("/series/<name>/samples.csv")
def download(name: str) -> Response:
    series = lab().series.get(name) or abort(404)
    with site().open_store() as store:
        runs = [run for run, _ in _line(store, series).points]
        values = store.values(series, [run.uuid for run in runs])
    pairs = zip(runs, values, strict=True)
    return samples_file(f"series-{name}", (RunResults(r, (Samples(series, v),)) for r, v in pairs))
