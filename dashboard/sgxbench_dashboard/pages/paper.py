"""The paper's claims and figures, on one host, beside the authors' own results."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import lru_cache

from flask import Blueprint, abort, g, render_template, request

from sgxbench.analysis.claims import by_precedence
from sgxbench.records import Run
from sgxbench.services._analysis import Analysis
from sgxbench.services._lab import Origin, origin_id
from sgxbench.services._readings import is_authors, readings
from sgxbench_dashboard.pages._views import PaperView
from sgxbench_dashboard.server._site import Site, lab, site

blueprint = Blueprint("paper", __name__)

_VIEWS_KEPT = 16


@blueprint.get("/paper/")
def index() -> str:
    """The host of the newest run, and the authors' only if there is no other."""
    runs = by_precedence([run for run in lab().runs.values() if origin_id(run) in lab().origins])
    if not runs:
        return render_template("empty.html")
    return host(origin_id(min(runs, key=lambda run: (is_authors(run), run.source == "modelled"))))


@blueprint.get("/paper/hosts/<name>/")
def host(name: str) -> str:
    return _page(lab().origins.get(name) or abort(404))


@blueprint.get("/paper/hosts/<name>/<suite>.html")
def host_suite(name: str, suite: str) -> str:
    return _page(lab().origins.get(name) or abort(404), suite=suite)


def _page(origin: Origin, suite: str | None = None) -> str:
    shown = None if suite is None else site().catalogue.suites.get(suite) or abort(404)
    view, authors = _view(origin, origin.runs), None
    twins = (each for each in lab().origins.values() if each.host == origin.host)
    twin = next((each for each in twins if each.source == "modelled"), None)
    models = _view(twin, twin.runs) if twin else None
    if not is_authors(view.run) and origin.source != "modelled":
        for other in lab().origins.values():
            if theirs := [each for each in other.runs if is_authors(each)]:
                authors = _view(other, theirs)
                break
    key = (suite, authors, models, tuple(lab().origins), lab().behind, g.get("paper_behind"))
    # In a report a page's links depend on where it lies.
    if site().static or (key, request.blueprint) not in view.pages:
        view.pages[key, request.blueprint] = render_template(
            "suite.html" if shown else "paper.html",
            view=view,
            authors=authors,
            models=models,
            suite=shown,
            origin=origin,
            origins=lab().origins.values(),
        )
    return view.pages[key, request.blueprint]


class _Slot:
    """A host's view. That of a large history is renewed behind the pages, as its analysis is."""

    def __init__(self, of: Site) -> None:
        self._site = of
        self._held: tuple[int, PaperView] | None = None
        self._renewing = threading.Lock()

    def get(self, runs: Sequence[Run], analysis: Analysis) -> tuple[int, PaperView]:
        if self._held is None or analysis.is_small:
            self._renew(runs, analysis.version)
        elif self._held[0] != analysis.version and not self._renewing.locked():
            threading.Thread(target=self._renew, args=(runs, analysis.version), daemon=True).start()
        assert self._held
        return self._held

    def _renew(self, runs: Sequence[Run], version: int) -> None:
        with self._renewing:
            if self._held is None or self._held[0] < version:
                with self._site.open_store() as store:
                    found = readings(store, runs, self._site.catalogue)
                self._held = version, PaperView(found, self._site.catalogue)


@lru_cache(maxsize=_VIEWS_KEPT)
def _slot(of: Site, origin: str, whole: bool) -> _Slot:
    return _Slot(of)


def _view(origin: Origin, runs: Sequence[Run]) -> PaperView:
    slot = _slot(site(), origin.id, len(runs) == len(origin.runs))
    version, view = slot.get(runs, origin.analysis)
    g.paper_behind = g.get("paper_behind") or version < origin.analysis.version
    return view
