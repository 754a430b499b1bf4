"""The first page: did anything get slower, and is every host still reporting?"""

from __future__ import annotations

from typing import Any

from flask import Blueprint, render_template

from sgxbench.analysis._stopping import is_from_a_file
from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.services._lab import Lab, Origin
from sgxbench.services._paper import leading_origin, views_of
from sgxbench_dashboard.pages import _query, paper
from sgxbench_dashboard.server._site import _store, lab, site

blueprint = Blueprint("overview", __name__)
blueprint.before_app_request(_query.check_query)
blueprint.after_app_request(_query.mark_refusal)


@blueprint.get("/")
def index() -> str:
    if not lab().origins:
        return render_template("empty.html")
    stopped = lab()._stopped()
    if _is_a_review(lab(), bool(stopped)):
        return paper.index()
    hosts = [each for each in lab().origins.values() if not each.runs[-1].is_own_model]
    retired = {each.host for each in hosts if each.retired}
    findings = [each for each in lab().findings.values() if each.run.host not in retired]
    entries = sorted(
        ((finding, entry.change) for finding in findings for entry in finding.open),
        key=lambda each: -each[1].magnitude,
    )
    return render_template(
        "overview.html",
        origins=sorted((o for o in hosts if not o.retired), key=lambda o: o.id not in stopped),
        retired=[each for each in hosts if each.retired],
        overdue=stopped,
        present={each.id for each in lab()._present()},
        open=sorted((f for f in findings if f.open), key=lambda f: -f.open[0].change.magnitude),
        settled=[each for each in findings if not each.open][:5],
        largest=next((each for each in entries if each[1].kind != "failing"), None),
        failing=next((each for each in entries if each[1].kind == "failing"), None),
        least_runs=LEAST_RUNS,
        # A server leads to each host's claims. A report may be all that its reader gets.
        **_verdicts(lab()) if site().static or len(_own_hosts(lab())) == 1 else {},
    )


def _own_hosts(known: Lab) -> list[Origin]:
    return [origin for origin in known.origins.values() if origin.routine]


def _verdicts(known: Lab) -> dict[str, Any]:
    """What the leading host's verdicts are shown from. Empty if it tests no claim."""
    if not (origin := leading_origin(known)):
        return {}
    view, models, authors = views_of(_store(), known, origin, site().catalogue)
    if not view or not any(each.estimate for each in view._with_models(models)):
        return {}
    return {"origin": origin, "view": view, "models": models, "authors": authors}


def _is_a_review(known: Lab, stopped: bool) -> bool:
    """With no history to speak of, as after `make artifact`, the news is the verdicts.

    Reruns within a few days are no history. Nor is an import of a user's own results a review,
    since the claims are seldom about those.
    """
    nightly = _own_hosts(known)
    if len(nightly) > 1 or any(origin.retired for origin in nightly):
        return False
    if nightly and nightly[0].has_history:
        days = {run.time.date() for run in nightly[0].routine if run.time}
        return len(days) < LEAST_RUNS and bool(_verdicts(known))
    own = [run for run in known.runs.values() if not run.steering.paper]
    return not stopped and (not own or not all(map(is_from_a_file, own)))
