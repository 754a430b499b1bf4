"""The first page: did anything get slower, and is every host still reporting?"""

from __future__ import annotations

from flask import Blueprint, render_template

from sgxbench_dashboard.pages import paper
from sgxbench_dashboard.server._site import lab

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def index() -> str:
    if not lab().origins:
        return render_template("empty.html")
    origins = [origin for origin in lab().origins.values() if origin.routine]
    # With no history to speak of, as after `make artifact`, the news is the verdicts.
    if len(origins) < 2 and not any(origin.has_history for origin in origins):
        return paper.index()
    findings = list(lab().findings.values())
    entries = sorted(
        ((finding, entry.change) for finding in findings for entry in finding.open),
        key=lambda each: -each[1].magnitude,
    )
    return render_template(
        "overview.html",
        origins=[each for each in lab().origins.values() if not each.runs[-1].is_own_model],
        overdue=lab().stopped(),
        open=sorted((f for f in findings if f.open), key=lambda f: -f.open[0].change.magnitude),
        largest=next((each for each in entries if each[1].kind != "failing"), None),
        failing=next((each for each in entries if each[1].kind == "failing"), None),
    )
