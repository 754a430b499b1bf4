"""The paper's claims and figures, on one host or one run, beside the authors' own results."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

from flask import Blueprint, abort, g, render_template, url_for

from sgxbench.analysis.claims import by_precedence
from sgxbench.records import Run
from sgxbench_dashboard.lab import Origin, origin_id
from sgxbench_dashboard.readings import is_authors, readings
from sgxbench_dashboard.site import Site, lab, site
from sgxbench_dashboard.views import PaperView

blueprint = Blueprint("paper", __name__)

_VIEWS_KEPT = 16


@blueprint.get("/paper/")
def index() -> str:
    """The host of the newest run, and the authors' only if there is no other."""
    runs = by_precedence([run for run in lab().runs.values() if origin_id(run) in lab().origins])
    return host(origin_id(min(runs, key=is_authors))) if runs else render_template("empty.html")


@blueprint.get("/paper/hosts/<name>/")
def host(name: str) -> str:
    return _page(lab().origins.get(name) or abort(404))


@blueprint.get("/paper/hosts/<name>/<suite>.html")
def host_suite(name: str, suite: str) -> str:
    return _page(lab().origins.get(name) or abort(404), suite=suite)


@blueprint.get("/paper/<uuid>/")
def show(uuid: str) -> str:
    return _run_page(uuid)


@blueprint.get("/paper/<uuid>/<name>.html")
def suite(uuid: str, name: str) -> str:
    return _run_page(uuid, name)


def _run_page(uuid: str, suite: str | None = None) -> str:
    run = lab().runs.get(uuid) or abort(404)
    return _page(lab().origins.get(origin_id(run)) or abort(404), run, suite)


def _page(origin: Origin, run: Run | None = None, suite: str | None = None) -> str:
    shown = None if suite is None else site().catalogue.suites.get(suite) or abort(404)
    view, authors = _view(origin, [run] if run else origin.runs), None
    if not is_authors(view.run):
        for other in lab().origins.values():
            if theirs := [each for each in other.runs if is_authors(each)]:
                authors = _view(other, theirs)
                break
    return render_template(
        "suite.html" if shown else "paper.html",
        view=view,
        authors=authors,
        suite=shown,
        origin=origin,
        origins=lab().origins.values(),
        one_run=run,
        link=partial(_link, origin, run),
    )


def _link(origin: Origin, run: Run | None, suite: str | None = None) -> str:
    """To a suite's figures or to the verdicts, on the same host or run."""
    if run and suite:
        return url_for("paper.suite", uuid=run.uuid, name=suite)
    if run:
        return url_for("paper.show", uuid=run.uuid)
    if suite:
        return url_for("paper.host_suite", name=origin.id, suite=suite)
    return url_for("paper.host", name=origin.id)


@dataclass
class _Slot:
    held: tuple[int, PaperView] | None = None
    renewing: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=_VIEWS_KEPT)
def _slot(of: Site, origin: str, uuids: tuple[str, ...] | None) -> _Slot:
    return _Slot()


def _view(origin: Origin, runs: Sequence[Run]) -> PaperView:
    """It is renewed with the host's analysis, by one reader, while the others get the old one."""
    slot = _slot(site(), origin.id, None if runs is origin.runs else tuple(r.uuid for r in runs))
    version, held = origin.analysis.version, slot.held
    if held and (held[0] == version or slot.renewing.locked()):
        g.paper_behind = g.get("paper_behind") or held[0] < version
        return held[1]
    with slot.renewing:
        if slot.held is None or slot.held[0] != version:
            with site().open_store() as store:
                found = readings(store, runs, site().catalogue)
            slot.held = version, PaperView(found, site().catalogue)
        return slot.held[1]
