"""The paper's claims and figures, on one host, beside the authors' own results."""

from __future__ import annotations

from flask import Blueprint, abort, render_template

from sgxbench.services._paper import leading_origin, views_of
from sgxbench_dashboard.server._site import _store, lab, site

blueprint = Blueprint("paper", __name__)


@blueprint.get("/paper/")
def index() -> str:
    origin = leading_origin(lab())
    return host(origin.id) if origin else render_template("empty.html")


@blueprint.get("/paper/hosts/<name>/")
def host(name: str) -> str:
    return host_suite(name, None)


@blueprint.get("/paper/hosts/<name>/<suite>.html")
def host_suite(name: str, suite: str | None) -> str:
    origin = lab().origins.get(name) or abort(404)
    shown = None if suite is None else site().catalogue.suites.get(suite) or abort(404)
    view, models, authors = views_of(_store(), lab(), origin, site().catalogue)
    return render_template(
        "suite.html" if shown else "paper.html",
        view=view,
        authors=authors,
        models=models,
        suite=shown,
        origin=origin,
        origins=lab().origins.values(),
    )
