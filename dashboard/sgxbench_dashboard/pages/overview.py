"""The first page: did anything get slower, and is every host still reporting?"""

from __future__ import annotations

from flask import Blueprint, render_template

from sgxbench.analysis._stopping import is_from_a_file
from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.services._lab import Lab
from sgxbench_dashboard.pages import _query, paper
from sgxbench_dashboard.server._site import lab

blueprint = Blueprint("overview", __name__)
blueprint.before_app_request(_query.check_query)
blueprint.after_app_request(_query.mark_refusal)


@blueprint.get("/")
def index() -> str:
    if not lab().origins:
        return render_template("empty.html")
    stopped = lab()._stopped()
    if not stopped and _is_a_review(lab()):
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
    )


def _is_a_review(known: Lab) -> bool:
    """With no history to speak of, as after `make artifact`, the news is the verdicts.

    Not so after an import of a user's own results, which the claims are seldom about.
    """
    nightly = [origin for origin in known.origins.values() if origin.routine]
    if len(nightly) > 1 or any(origin.has_history or origin.retired for origin in nightly):
        return False
    own = [run for run in known.runs.values() if not run.steering.paper]
    return not own or not all(map(is_from_a_file, own))
