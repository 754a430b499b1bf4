"""The paper's claims and figures, on one reading."""

from __future__ import annotations

from flask import Blueprint, abort, render_template

from sgxbench_dashboard.readings import Reading, readings
from sgxbench_dashboard.site import site
from sgxbench_dashboard.views import RunView

blueprint = Blueprint("paper", __name__)


def view_of(uuid: str | None = None) -> RunView:
    """By default, the newest reading."""
    with site().open_store() as store:
        stored = readings(store)
        shown = next((each for each in stored if uuid in (None, each.run.uuid)), None) or abort(404)

        def view(reading: Reading, authors: RunView | None = None) -> RunView:
            members = [store.results(member) for member in reading.members]
            return RunView(reading.run, members, site().catalogue, authors)

        theirs = next((each for each in stored if each.is_authors), shown)
        return view(shown, None if theirs is shown else view(theirs))


@blueprint.get("/paper/")
def index() -> str:
    return render_template("paper.html", view=view_of())


@blueprint.get("/paper/<uuid>/")
def show(uuid: str) -> str:
    return render_template("paper.html", view=view_of(uuid))


@blueprint.get("/paper/<uuid>/<name>.html")
def suite(uuid: str, name: str) -> str:
    shown, view = site().catalogue.suites.get(name) or abort(404), view_of(uuid)
    return render_template("suite.html", view=view, suite=shown, figures=view.figures(shown))
