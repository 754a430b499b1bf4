"""What the analysis makes of the records: findings, claims and comparisons."""

from __future__ import annotations

from flask import Blueprint, Response, abort, request

from sgxbench.analysis.changes.findings import Finding
from sgxbench.errors import UsageError, unknown
from sgxbench.services._claims import judged_hosts
from sgxbench.services._comparing import Selection, parse_tolerance
from sgxbench.services._documents import findings as documents
from sgxbench.services._documents.claims import ClaimDocument, claim_document
from sgxbench.services._documents.comparisons import ComparisonDocument, comparison_document
from sgxbench.services._lab import Lab
from sgxbench_dashboard.api._openapi import route
from sgxbench_dashboard.api.answers import BEHIND, _answer, _PageOf, analysed_lab, paged
from sgxbench_dashboard.pages._browsing import search
from sgxbench_dashboard.pages._comparisons import _by_headline
from sgxbench_dashboard.server._site import _named, _store, site

blueprint = Blueprint("judgements", __name__)


def _host() -> str | None:
    """An unknown one is refused, since an empty list would read as good news."""
    host, hosts = request.args.get("host"), sorted({name for name, _ in _store().versions()})
    if host is not None and host not in hosts:
        abort(400, str(unknown("host", host, hosts)) if hosts else "The store has no host yet.")
    return host


def _findings(known: Lab) -> list[Finding]:
    host = _host()
    return [finding for finding in known.findings.values() if host in (None, finding.run.host)]


def _marked(response: Response, behind: bool) -> Response:
    response.headers[BEHIND] = "true" if behind else "false"
    return response


@route(blueprint, "/regressions?host&q&wait&limit&offset", list[documents.ChangeDocument])
def regressions() -> Response:
    """What `sgxbench regressions --json` gives"""
    known, behind = analysed_lab()
    words = search()
    changes = [(each, entry) for each in _findings(known) for entry in words.entries(each)]
    return _marked(paged(changes, lambda each: documents.change_document(*each), True), behind)


@route(blueprint, "/findings?host&q&wait&limit&offset", _PageOf[documents.FindingDocument])
def findings() -> Response:
    """The findings, newest first"""
    known, behind = analysed_lab()
    chosen = list(filter(search().entries, _findings(known)))
    return _marked(paged(chosen, documents.finding_document), behind)


@route(blueprint, "/findings/<name>?wait", documents.WholeFindingDocument)
def finding(name: str) -> Response:
    """One finding with its changes, by its id or by one that it had"""
    known, behind = analysed_lab()
    return _marked(_answer(documents.whole_finding(_named(known, name), known.findings)), behind)


@route(blueprint, "/claims?host&limit&offset", _PageOf[ClaimDocument])
def claims() -> Response:
    """Each host's verdict on each claim"""
    catalogue = site().catalogue
    judgements = [j for each in judged_hosts(_store(), catalogue, _host()) for j in each.judgements]
    return paged(judgements, lambda each: claim_document(each, catalogue))


@route(
    blueprint, "/compare?a&b&host&tolerance&tag&headline&limit&offset", _PageOf[ComparisonDocument]
)
def compare() -> Response:
    """B against A, for each host that has both"""
    a, b, tag, text = (request.args.get(name) for name in ("a", "b", "tag", "tolerance"))
    if not a or not b:
        abort(400, "Give both a and b: runs, microcode revisions, releases or host:NAME.")
    if tag not in (None, "sweep", "trial"):
        abort(400, f"Bad tag {tag!r}: give sweep or trial.")
    selection = Selection(request.args.get("host"), tag, headline=_by_headline())
    store = _store()
    try:
        tolerance = None if text is None else parse_tolerance(text)
        found = site().tracker.comparer.compare(store, a, b, selection, tolerance)
    except UsageError as error:
        abort(400, str(error))
    return paged(found, comparison_document)
