"""What each microcode release changed: a host's heat maps, and a release's page."""

from __future__ import annotations

import hashlib
import re
from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, render_template, request

from sgxbench.analysis.changes.environments import known_facts
from sgxbench.analysis.comparison.wording import ruling
from sgxbench_dashboard.comparisons import Question, question, tolerance
from sgxbench_dashboard.lab import Origin
from sgxbench_dashboard.release_costs import LEAST_RUNS, Boundary
from sgxbench_dashboard.site import lab, site

blueprint = Blueprint("microcode", __name__)


def _slug(name: str) -> str:
    """A revision may be any text, and its page may become a file."""
    if re.fullmatch(r"[0-9][0-9a-z_-]{0,39}", name):
        return name
    return f"0-{hashlib.sha256(ascii(name).encode()).hexdigest()[:12]}"


@blueprint.url_defaults
def _name_safely(endpoint: str, values: dict[str, Any]) -> None:
    if endpoint == "microcode.release":
        values["name"] = _slug(values["name"])


def _interest(origin: Origin) -> tuple[bool, bool, bool, int]:
    costs = origin.analysis.releases
    count = len(costs.boundaries)
    return count > 0, origin.source != "synthetic", "enclave" in costs.benchmarks, count


@blueprint.get("/microcode/")
def index() -> str:
    if name := request.args.get("host"):
        return host(name)
    return _maps(max(lab().origins.values(), key=_interest, default=None))


@blueprint.get("/microcode/hosts/<name>/")
def host(name: str) -> str:
    return _maps(lab().origins.get(name) or abort(404))


def _maps(origin: Origin | None) -> str:
    boundaries = origin.analysis.releases.boundaries if origin else ()
    harms = [
        (cell.shifts[0], boundary)
        for boundary in boundaries
        for cell in boundary.changed("enclave", "plain", "ssbd")[:1]
        if cell.shifts[0].direction == "regression"
    ]
    return render_template(
        "microcode.html",
        lab=lab(),
        origin=origin,
        boundaries=boundaries,
        harms=sorted(harms, key=lambda harm: harm[0].rank),
        least_runs=LEAST_RUNS,
    )


@blueprint.get("/microcode/releases/<name>/")
def release(name: str) -> str:
    releases = [each for each in site().tracker.releases.all if _slug(each.name) == name]
    arrivals = [
        _arrival(origin, boundary)
        for origin in lab().origins.values()
        for boundary in origin.analysis.releases.boundaries
        if _slug(boundary.name) == name
    ]
    events = {boundary.run.uuid for _, boundary, _ in arrivals}
    return render_template(
        "release.html",
        name=releases[0].name if releases else _revision(name),
        releases=releases,
        advisories=list(dict.fromkeys(a for each in releases for a in each.advisories)),
        arrivals=arrivals,
        findings={f.run.uuid: f for f in lab().findings.values() if f.run.uuid in events},
        tolerance=tolerance(),
    )


def _revision(slug: str) -> str:
    facts = (known_facts(run.environment) for run in lab().runs.values())
    revisions = (each["microcode"] for each in facts if "microcode" in each)
    return next((each for each in revisions if _slug(each) == slug), None) or abort(404)


def _arrival(origin: Origin, boundary: Boundary) -> tuple[Origin, Boundary, Question]:
    asked = question(*boundary.sides, origin)
    if asked.tolerance != site().tracker.config.alerts.least_percent:
        answer = asked.answers()[0]
        boundary = replace(boundary, verdict=answer.outcome.verdict, ruling=ruling(answer))
    return origin, boundary, asked
