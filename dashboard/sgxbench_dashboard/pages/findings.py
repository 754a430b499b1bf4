"""Findings: their list, each one's page with its triage, the feed and the download."""

from __future__ import annotations

import threading
from datetime import datetime, timezone
from typing import cast, get_args
from urllib.parse import urlencode
from uuid import NAMESPACE_URL, uuid5

from flask import Blueprint, Response, redirect, render_template, request, url_for
from werkzeug.exceptions import BadRequest, Conflict
from werkzeug.wrappers import Response as Redirect

from sgxbench.analysis.changes._change import ChangeKind
from sgxbench.analysis.changes._names import Former, first_name
from sgxbench.analysis.changes.environments import Cause
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.records import TRIAGE_STATES
from sgxbench.services._lab import origin_id
from sgxbench.services._messages.sending import dashboard_url
from sgxbench.services._ruling import NewState, rule
from sgxbench_dashboard.pages import _triage
from sgxbench_dashboard.pages._browsing import _table_file, paged, search
from sgxbench_dashboard.server._access import require_writer
from sgxbench_dashboard.server._site import _named, _store, lab

blueprint = Blueprint("findings", __name__)

_STATUSES = ("open", "ended", *TRIAGE_STATES, "retired", "minor", "improvement", "simulated")
_IN_THE_FEED = 50
_one_ruling = threading.Lock()


def _chosen() -> list[Finding]:
    """Those that the URL's filters select."""
    words, kind = search(), request.args.get("kind")
    status = request.args.get("status", "")
    return [
        finding
        for finding in lab().findings.values()
        if request.args.get("host") in (None, "", origin_id(finding.run))
        and request.args.get("cause") in (None, "", finding.cause)
        and (status in finding.status or status in finding.states)
        and (not kind or any(entry.change.kind == kind for entry in finding.entries))
        and words.entries(finding)
    ]


@blueprint.get("/findings/")
def index() -> str:
    chosen = _chosen()
    return render_template(
        "findings.html",
        chosen=chosen,
        page=paged(chosen, 50),
        statuses=_STATUSES,
        causes=get_args(Cause),
        kinds=get_args(ChangeKind),
    )


@blueprint.get("/findings/<name>/")
def show(name: str) -> str:
    if isinstance(finding := _named(lab(), name), Former):
        successor = lab().findings.get(finding.successor or "")
        return render_template("former_finding.html", former=finding, successor=successor)
    return _page(finding, _triage.opened(finding))


def _page(finding: Finding, form: _triage.Form, refusal: str | None = None) -> str:
    own = {"page": paged(finding.entries, 100), "longest": _triage.LONGEST_NOTE}
    return render_template("finding.html", finding=finding, form=form, refusal=refusal, **own)


@blueprint.post("/findings/<name>/")
def triage(name: str) -> Redirect | tuple[str, int]:
    require_writer()
    # Of two people who save at once, the second must be told of the first.
    with _one_ruling:
        finding = _named(lab(), name)
        if isinstance(finding, Former):
            raise Conflict(f"The finding {name} was {finding.what}, so nothing was saved.")
        try:
            state, note, series = _triage.asked(finding, request.form)
        except (BadRequest, Conflict) as error:
            form = _triage.returned(finding, request.form)
            return _page(finding, form, error.description), error.code or 400
        count = rule(_store(), finding, cast(NewState, state), note, series) if series else 0
    told = f"?saved={count}#ruling" if "which" in request.form else ""
    return redirect(url_for(".show", name=name) + told, 303)


@blueprint.get("/findings.atom")
def feed() -> Response:
    """A paged feed (RFC 5005), with what was last updated first."""
    chosen = _chosen()
    dates = {finding.id: _dates(finding) for finding in chosen}
    chosen.sort(key=lambda finding: dates[finding.id][1], reverse=True)
    filters = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "page"])
    text = render_template(
        "findings.xml",
        page=paged(chosen, _IN_THE_FEED),
        total=len(chosen),
        dates=dates,
        newest=dates[chosen[0].id][1] if chosen else datetime.fromtimestamp(0, timezone.utc),
        address=request.base_url + (filters and f"?{filters}"),
        # Behind a proxy, a request does not say how its reader reaches the server.
        root=(dashboard_url() or request.host_url).rstrip("/"),
        uuid=_uuid,
    )
    # XML has no way to write these, even as references.
    forbidden = {*range(32), 0xFFFE, 0xFFFF} - {9, 10, 13}
    return Response(text.translate(dict.fromkeys(forbidden, "�")), mimetype="application/atom+xml")


def _uuid(finding: Finding) -> str:
    """A reader knows an entry by it, so it is that of the run that the finding was named for."""
    runs = lab().origins[origin_id(finding.run)].runs
    near = sorted(runs, key=lambda run: run is not finding.run)
    named_for = (run.uuid for run in near if first_name((run.uuid, False)) == finding.id)
    return next(named_for, None) or str(uuid5(NAMESPACE_URL, finding.id))


def _dates(finding: Finding) -> tuple[datetime, datetime]:
    """When it was first noticed, which can be months after it began, and when it last changed."""
    origin = lab().origins[origin_id(finding.run)]
    named = origin.names.times(finding.id) if origin.names else []
    # A name that is new, or that the store could not take, is as of the newest run.
    named = named or [max(run.time for run in origin.runs if run.time)]
    rulings = (ruling.time for ruling in finding.rulings)
    return min(named), max([*named, finding.ended or finding.time, *rulings])


@blueprint.get("/findings.csv")
def download() -> Response:
    rows = [_row(finding, entry) for finding in _chosen() for entry in finding.entries]
    return _table_file("findings", _COLUMNS, rows)


_COLUMNS = (
    "finding", "time", "host", "source", "experiment", "benchmark", "params", "setting", "metric",
    "unit", "before", "after", "change", "low", "high", "direction", "cause", "why", "scope",
    "triage", "note", "profile", "kind", "until", "ended", "reason", "difference",
    "difference_low", "difference_high", "commit_before", "commit_after",
)  # fmt: skip


def _row(finding: Finding, entry: Entry) -> tuple[str | float | None, ...]:
    change = entry.change
    series, case = change.series, change.series.case
    after = None if change.kind == "failing" else change.after
    until, ended = (time.isoformat() if time else None for time in (change.until, change.ended))
    return (
        finding.id, change.time.isoformat(), series.host, series.source, case.experiment,
        case.benchmark, str(case.params), setting_label(case.setting), series.metric, series.unit,
        change.before, after, change.change, *(change.interval or (None, None)),
        change.direction, change.cause, finding.why, change.scope, entry.state,
        entry.triage.note if entry.triage else None, finding.run.profile, change.kind, until,
        ended, change.reason, change.difference, *(change.difference_interval or (None, None)),
        *(change.commits or (None, None)),
    )  # fmt: skip
