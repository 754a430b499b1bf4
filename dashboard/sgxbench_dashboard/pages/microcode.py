"""What each microcode release changed: a host's heat maps, and a release's page."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from flask import Blueprint, abort, render_template, request

from sgxbench._settings import all_settings
from sgxbench.analysis._history import revision_of
from sgxbench.analysis.changes.findings import Finding
from sgxbench.analysis.comparison._briefs import LEAST_RUNS, Brief, brief_of
from sgxbench.analysis.releases._costs import ReleaseCosts, RevisionPair
from sgxbench.microcode.releases import Release
from sgxbench.microcode.revisions import parse_revision, readings_of, spelled
from sgxbench.services._lab import Origin
from sgxbench_dashboard.pages._comparisons import Question, question, tolerance
from sgxbench_dashboard.server._site import _store, lab, site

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
    costs = origin.analysis.releases if origin else ReleaseCosts([], {})
    native = {each.name: each for each in all_settings() if each.native}
    return render_template(
        "microcode.html",
        lab=lab(),
        origin=origin,
        costs=costs,
        native=native,
        least_runs=LEAST_RUNS,
    )


class _Arrival(NamedTuple):
    """A release on one host, against one baseline."""

    origin: Origin
    pair: RevisionPair
    asked: Question
    answer: Brief
    findings: Sequence[Finding]


@blueprint.get("/microcode/releases/<name>/")
def release(name: str) -> str:
    """`name` is a release's, or a revision in any spelling."""
    known = site().tracker._table.of(_store())
    releases = [each for each in known.all if _slug(each.name) == name] or known.named(name)
    revision = None if releases else _revision(name)
    if revision:
        releases = [each for each in known.all if each.revision == parse_revision(revision)]
    keys = {(each.signature, each.revision) for each in releases}

    def is_it(text: str, listed: Release | None) -> bool:
        if revision:
            return text == revision
        return listed is not None and (listed.signature, listed.revision) in keys

    pairs = [(o, pair) for o in lab().origins.values() for pair in o.analysis.releases.pairs]
    arrivals = [_arrival(o, pair) for o, pair in pairs if is_it(pair.after, pair.release)]
    return render_template(
        "release.html",
        revision=revision,
        releases=releases,
        arrivals=sorted(arrivals, key=lambda each: (each.pair.back, each.answer.urgency)),
        successors=[(o, p) for o, p in pairs if not p.back and is_it(p.before, p.baseline)],
        tolerance=tolerance(),
    )


def _revision(name: str) -> str:
    """One that a run or a release has, in the spelling of the analysis."""
    stated = {run.environment.get("microcode"): run for run in lab().runs.values()}
    listed = (hex(each.revision) for each in site().tracker.releases.all)
    known = [*filter(None, map(revision_of, stated.values())), *listed]
    names = (*map(hex, readings_of(name)), name)
    found = (spelled(each) for wanted in names for each in known if _slug(each) == wanted)
    return next(found, None) or abort(404)


def _arrival(origin: Origin, pair: RevisionPair) -> _Arrival:
    asked = question(*pair.sides, origin)
    brief = pair.brief if asked.is_usual else brief_of(asked.answers()[0])
    found = (each for each in lab().findings.values() if each.run.uuid in pair.events)
    return _Arrival(origin, pair, asked, brief, [f for f in found if f.lead.change.kind != "drift"])
