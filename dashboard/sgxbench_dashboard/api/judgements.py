"""What the analysis makes of the records: findings, claims and comparisons."""

from __future__ import annotations

from functools import lru_cache

from flask import Blueprint, Response, abort, jsonify, request

from sgxbench.analysis.changes._names import Former
from sgxbench.analysis.changes.documents import change_documents, release_document
from sgxbench.analysis.changes.findings import Finding
from sgxbench.analysis.claims import Judgement, by_precedence, claim_document, judge
from sgxbench.analysis.comparison.documents import comparison_document
from sgxbench.errors import UsageError, unknown
from sgxbench.quantities import parse_number
from sgxbench.services._comparing import Selection
from sgxbench.services._lab import Lab
from sgxbench.store._analyses import Key
from sgxbench_dashboard.api.answers import BEHIND, analysed_lab, paged
from sgxbench_dashboard.pages._comparisons import _by_headline
from sgxbench_dashboard.server._site import Site, _named, lab, site

blueprint = Blueprint("judgements", __name__)


def _host(known: Lab) -> str | None:
    """An unknown one is refused, since an empty list would read as good news."""
    host, hosts = request.args.get("host"), sorted({each.host for each in known.origins.values()})
    if host is not None and host not in hosts:
        abort(400, str(unknown("host", host, hosts)) if hosts else "The store has no host yet.")
    return host


def _findings(known: Lab) -> list[Finding]:
    host = _host(known)
    return [finding for finding in known.findings.values() if host in (None, finding.run.host)]


def _marked(response: Response, behind: bool) -> Response:
    response.headers[BEHIND] = "true" if behind else "false"
    return response


@blueprint.get("/regressions")
def regressions() -> Response:
    known, behind = analysed_lab()
    return _marked(paged(change_documents(_findings(known)), dict, bare=True), behind)


@blueprint.get("/findings")
def findings() -> Response:
    known, behind = analysed_lab()
    return _marked(paged(_findings(known), _finding), behind)


@blueprint.get("/findings/<name>")
def finding(name: str) -> Response:
    known, behind = analysed_lab()
    found = _named(known, name)
    if not isinstance(found, Former):
        return _marked(jsonify(_finding(found) | {"changes": change_documents([found])}), behind)
    run, successor = found.run, known.findings.get(found.successor or "")
    assert run.time
    document: dict[str, object] = {
        "id": name,
        "host": run.host,
        "source": run.source,
        "run": run.uuid,
        "time": run.time.isoformat(),
        "what": "no change",
        "why": found.what,
        "cause": "unexplained",
        "changed": {},
        "release": None,
        "open": 0,
    }
    document |= _finding(successor) if successor else {}
    changes = change_documents([successor] if successor else [])
    fate = {"id": name, "status": found.status, "merged_into": found.successor, "changes": changes}
    return _marked(jsonify(document | fate), behind)


def _finding(found: Finding) -> dict[str, object]:
    return {
        "id": found.id,
        "host": found.run.host,
        "source": found.run.source,
        "run": found.run.uuid,
        "time": found.time.isoformat(),
        "status": found.status,
        "what": found.what,
        "why": found.why,
        "cause": found.cause,
        "changed": found.changed,
        "release": release_document(found.release),
        "open": len(found.open),
        "merged_into": None,
    }


@blueprint.get("/claims")
def claims() -> Response:
    host = _host(lab())
    with site().open_store() as store:
        versions = store.versions()
    runs = by_precedence(list(lab().runs.values()))
    keys = dict.fromkeys((run.host, run.source) for run in runs)
    chosen = (key for key in keys if host in (None, key[0]))
    judged = [each for key in chosen for each in _judged(site(), key, versions[key])]
    return paged(judged, lambda each: claim_document(each, site().catalogue))


@lru_cache(maxsize=64)
def _judged(of: Site, key: Key, version: int) -> list[Judgement]:
    with of.open_store() as store:
        own = [run for run in by_precedence(store.runs()) if (run.host, run.source) == key]
        drawn = {figure.experiment for figure in of.catalogue.figures.values()}
        return judge(of.catalogue, store.distinct_results(own, drawn))


@blueprint.get("/compare")
def compare() -> Response:
    a, b, tag = (request.args.get(name) for name in ("a", "b", "tag"))
    if not a or not b:
        abort(400, "Give both a and b: runs, microcode revisions, releases or host:NAME.")
    if tag not in (None, "sweep", "trial"):
        abort(400, f"Bad tag {tag!r}: give sweep or trial.")
    selection = Selection(request.args.get("host"), tag, headline=_by_headline())
    tolerance = _tolerance()
    with site().open_store() as store:
        try:
            found = site().tracker.comparer.compare(store, a, b, selection, tolerance)
        except UsageError as error:
            abort(400, str(error))
    return paged(found, comparison_document)


def _tolerance() -> float | None:
    if (text := request.args.get("tolerance")) is None:
        return None
    if (number := parse_number(text.strip().removesuffix("%"))) is None or not 0 <= number < 100:
        abort(400, f"Bad tolerance {text!r}: give a percentage from 0 to below 100.")
    return float(number)
