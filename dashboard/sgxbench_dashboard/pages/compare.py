"""Any two runs, revisions or hosts. The comparisons worth having also have a path of their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from flask import Blueprint, Response, abort, g, render_template, request

from sgxbench.analysis._history import suite_of
from sgxbench.analysis.comparison._briefs import Gist
from sgxbench.analysis.comparison._wording import meeting_name
from sgxbench.analysis.comparison.results import Comparison, Outcome, Ratio, Row
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.errors import UsageError
from sgxbench.records import Series
from sgxbench.services._comparing import Selection
from sgxbench.services._documents.comparisons import _difference_interval
from sgxbench.services._lab import Origin
from sgxbench_dashboard.pages._browsing import _table_file, microcode_label, paged, search
from sgxbench_dashboard.pages._comparisons import Question, question, tolerance
from sgxbench_dashboard.server._site import lab

blueprint = Blueprint("compare", __name__)


@blueprint.get("/compare/")
def index() -> tuple[str, int]:
    return _page(_asked(), request.args.get("host", ""))


@blueprint.get("/compare/<host>/<name>/")
def saved(host: str, name: str) -> tuple[str, int]:
    """`name` is `latest`, the run that names a meeting, or the page of all meetings of a pair."""
    return _page(_saved(host, name), host, name)


@blueprint.get("/compare/comparison.csv")
def download() -> Response:
    return _csv(_asked() or abort(400, "Name both sides, as a and b."))


@blueprint.get("/compare/<host>/<name>/comparison.csv")
def saved_download(host: str, name: str) -> Response:
    return _csv(_saved(host, name), name)


def _asked() -> Question | None:
    a, b, host = (request.args.get(name, "").strip() for name in ("a", "b", "host"))
    return question(a, b, lab().origins.get(host)) if a and b else None


def _saved(host: str, name: str) -> Question:
    origin = lab().origins.get(host) or abort(404)
    costs = origin.analysis.releases
    sides = {each.page: each.sides for each in costs.pairs}
    sides |= {each.run.uuid: each.sides for each in costs.boundaries}
    a, b = ("previous", "latest") if name == "latest" else sides.get(name) or abort(404)
    return question(a, b, origin)


def _page(asked: Question | None, host: str, meeting: str = "") -> tuple[str, int]:
    answers: list[Gist] = []
    brief = shown = problem = None
    # A verdict on other terms than were asked for might be taken for the answer.
    has_terms = not any(
        each.name in ("host", "tolerance", "headline") for each in g.get("refused", ())
    )
    try:
        if asked and has_terms:
            answers, brief, shown = asked._outlined()
    except UsageError as error:
        problem = str(error)
    if not asked and (side := request.args.get("a") or request.args.get("b")):
        problem = f"{side!r:.80} is only one side: name both A and B"
    listed = shown and _listed(shown, meeting)
    rows = _matching(listed.outcome.rows) if listed else []
    kept = {name: text for name, text in request.args.items() if name != "page"}
    page = render_template(
        "compare.html",
        lab=lab(),
        asked=asked,
        host=host,
        tolerance=tolerance(),
        problem=problem,
        answers=answers,
        shown=shown,
        brief=brief,
        listed=listed,
        marks=_marks(listed.outcome) if listed else {},
        rows=rows,
        page=paged(rows, 50),
        kept=kept,
        saved=meeting,
        revisions=_revisions,
    )
    # A saved comparison is one that the pages offer, so its problem is no fault of the request.
    return page, 400 if problem and not meeting else 200


def _listed(shown: Comparison, meeting: str) -> Comparison:
    """Whose series to list: those of one of several meetings, if the URL has its run."""
    run = request.args.get("meeting", meeting)
    own = (each for each in shown.meetings if each.meeting and each.meeting.run.uuid == run)
    return next(own, shown) if len(shown.meetings) > 1 else shown


def _marks(outcome: Outcome) -> dict[Series, list[str]]:
    headline = [] if outcome.headline is outcome else [row.series for row in outcome.headline.rows]
    marks = defaultdict(list, {series: ["headline"] for series in headline})
    for name in ("stopped", "disputed", "odd", "drifting"):
        for series in getattr(outcome, name):
            marks[series].append(name)
    return dict(marks)


def _matching(rows: Sequence[Row]) -> list[Row]:
    words, benchmark, setting = search(), *map(request.args.get, ("benchmark", "setting"))
    return [
        row
        for row in rows
        if benchmark in (None, "", row.series.case.benchmark, suite_of(row.series))
        and setting in (None, "", row.series.case.setting)
        and words.in_series(row.series, row.verdict)
    ]


def _has_two_runs(origin: Origin) -> bool:
    """Such as `previous` and `latest` can stand for."""
    return sum(Selection().admits(r) for r in origin.runs if r.time and not r.is_own_model) >= 2


def _revisions(origin: Origin) -> dict[str, str]:
    """Those that it has run, each with its label."""
    chronicle = origin.chronicle
    boots = (run for sweep in chronicle.sweeps for run in sweep)
    stated = map(chronicle.facts, (origin.runs[0], *chronicle.arrivals, *boots))
    return {each["microcode"]: microcode_label(each) for each in stated if each.get("microcode")}


def _csv(asked: Question, meeting: str = "") -> Response:
    try:
        shown = _listed(asked._outlined()[2], meeting)
    except UsageError as error:
        abort(400, str(error))
    sides = [text for s in (shown.a, shown.b) for text in (s.label, s.host, s.source)]
    marks, place = _marks(shown.outcome), meeting_name(shown) if shown.meeting else None
    rows = (
        (
            *sides, *_named(row.series), row.ratio.a, row.ratio.b, *_sized(row.ratio),
            row.ratio.basis, *_sized(row.overhead), *row.runs, asked.tolerance, row.verdict,
            row.ratio.b - row.ratio.a, *(_difference_interval(shown.outcome, row) or (None, None)),
            place, " ".join(marks.get(row.series, ())),
        )
        for row in _matching(shown.outcome.rows)
    )  # fmt: skip
    return _table_file("comparison", _COLUMNS, rows)


_COLUMNS = (
    "side_a", "host_a", "source_a", "side_b", "host_b", "source_b", "experiment", "benchmark",
    "params", "setting", "metric", "unit", "better", "a", "b", "ratio", "low", "high", "basis",
    "overhead_ratio", "overhead_low", "overhead_high", "runs_a", "runs_b", "tolerance", "verdict",
    "difference", "difference_low", "difference_high", "meeting", "marks",
)  # fmt: skip


def _named(series: Series) -> tuple[str, ...]:
    case = series.case
    where = (case.experiment, case.benchmark, str(case.params), setting_label(case.setting))
    return (*where, series.metric, series.unit, series.better)


def _sized(ratio: Ratio | None) -> tuple[float | None, ...]:
    return (ratio.value, *(ratio.interval or (None, None))) if ratio else (None, None, None)
