"""Findings: their list, each one's page with its triage, the feed and the download."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import cast, get_args
from uuid import NAMESPACE_URL, uuid5

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as Redirect

from sgxbench.analysis.changes._change import ChangeKind
from sgxbench.analysis.changes._names import Former, first_name
from sgxbench.analysis.changes.environments import Cause
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.records import TRIAGE_STATES
from sgxbench.services._lab import origin_id
from sgxbench.services._ruling import NewState, NotSavedError, rule
from sgxbench_dashboard.pages._browsing import _table_file, paged
from sgxbench_dashboard.server._access import require_writer
from sgxbench_dashboard.server._site import _named, _store, lab

blueprint = Blueprint("findings", __name__)

_STATUSES = ("open", "ended", *TRIAGE_STATES, "minor", "improvement", "simulated")
_LONGEST_NOTE = 2000
_IN_THE_FEED = 50


def _chosen() -> list[Finding]:
    """Those that the URL's filters select."""
    words, kind = request.args.get("q", "").casefold().split(), request.args.get("kind")
    return [
        finding
        for finding in lab().findings.values()
        if request.args.get("host") in (None, "", origin_id(finding.run))
        and request.args.get("cause") in (None, "", finding.cause)
        and request.args.get("status", "") in finding.status
        and (not kind or any(entry.change.kind == kind for entry in finding.entries))
        and (not words or all(map(_searched(finding).__contains__, words)))
    ]


def _searched(finding: Finding) -> str:
    cases = (entry.change.series.case for entry in finding.entries)
    texts = {text for case in cases for text in (case.benchmark, case.experiment, case.setting)}
    notes = {entry.triage.note for entry in finding.entries if entry.triage}
    advisories = finding.release.advisories if finding.release else ()
    own = finding.id, finding.run.host, finding.why, *(finding.commits or ())
    return " ".join((*own, *texts, *notes, *advisories)).casefold()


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
    return render_template(
        "finding.html", finding=finding, page=paged(finding.entries, 100), longest=_LONGEST_NOTE
    )


@blueprint.post("/findings/<name>/")
def triage(name: str) -> Redirect:
    require_writer()
    finding = _named(lab(), name)
    given, note = request.form.get("state", ""), request.form.get("note", "").strip()
    if given not in ("open", *TRIAGE_STATES):
        abort(400, f"The ruling {given!r} is not one of open, {', '.join(TRIAGE_STATES)}.")
    if len(note) > _LONGEST_NOTE:
        abort(400, f"A note may have at most {_LONGEST_NOTE} characters.")
    try:
        rule(_store(), finding, cast(NewState, given), note, set(request.form.getlist("series")))
    except NotSavedError as error:
        abort(409, str(error))
    return redirect(url_for(".show", name=name), 303)


@blueprint.get("/findings.atom")
def feed() -> Response:
    findings = _chosen()[:_IN_THE_FEED]
    updated = {finding.id: _updated(finding) for finding in findings}
    newest = max(updated.values(), default=datetime.fromtimestamp(0, timezone.utc))
    text = render_template(
        "findings.xml", findings=findings, updated=updated, newest=newest, uuid=_uuid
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


def _updated(finding: Finding) -> datetime:
    rulings = (entry.triage.time for entry in finding.entries if entry.triage)
    return max([finding.ended or finding.time, *rulings])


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
