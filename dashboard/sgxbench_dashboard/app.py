"""The Flask app. Each URL ends in a slash or a file name, so that it can also be a file."""

from __future__ import annotations

from importlib.metadata import distribution
from pathlib import Path

from flask import Blueprint, Flask, Response, abort, render_template, send_file
from jinja2 import StrictUndefined
from werkzeug.exceptions import NotFound

from sgxbench.analysis.claims import summary
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.records import Run
from sgxbench.store import Store
from sgxbench_dashboard import wording
from sgxbench_dashboard.plots import plot
from sgxbench_dashboard.readings import Reading, readings
from sgxbench_dashboard.views import RunView

# Plotly.js styles its elements inline.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'none'"
)
_PLOTLY_JS = "plotly/package_data/plotly.min.js"


def create_app(db: Path, catalogue: Catalogue) -> Flask:
    app = Flask(__name__)
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(policy=POLICY, plot=plot, summary=summary)
    app.jinja_env.filters.update(
        number=wording.number,
        interval=wording.interval,
        moment=wording.moment,
        setting=setting_label,
    )
    app.register_blueprint(_pages(db, catalogue))

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = f"{POLICY}; frame-ancestors 'none'"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return app


def explain_errors(app: Flask) -> None:
    """Makes a served error a page. A report is better stopped by one."""

    @app.errorhandler(NotFound)
    def not_found(_: NotFound) -> tuple[str, int]:
        message = "There is no such page. Runs lists what the store holds."
        return render_template("problem.html", heading="Not found", message=message), 404

    @app.errorhandler(UsageError)
    @app.errorhandler(WorkError)
    def unreadable(error: Exception) -> tuple[str, int]:
        heading = "The store cannot be read"
        return render_template("problem.html", heading=heading, message=str(error)), 503


def _pages(db: Path, catalogue: Catalogue) -> Blueprint:
    pages = Blueprint("pages", __name__)

    def all_runs() -> list[Run]:
        with Store.open(db) as store:
            return [reading.run for reading in readings(store)]

    def view_of(uuid: str) -> RunView:
        with Store.open(db) as store:
            stored = readings(store)
            shown = next((each for each in stored if each.run.uuid == uuid), None) or abort(404)

            def view(reading: Reading, authors: RunView | None = None) -> RunView:
                members = [store.results(member) for member in reading.members]
                return RunView(reading.run, members, catalogue, authors)

            theirs = next((each for each in stored if each.is_authors), shown)
            return view(shown, None if theirs is shown else view(theirs))

    @pages.get("/")
    def latest() -> str:
        stored = all_runs()
        return overview(stored[0].uuid) if stored else runs()

    @pages.get("/runs/")
    def runs() -> str:
        return render_template("runs.html", runs=all_runs())

    @pages.get("/runs/<uuid>/")
    def overview(uuid: str) -> str:
        return render_template("overview.html", view=view_of(uuid))

    @pages.get("/runs/<uuid>/host.html")
    def host(uuid: str) -> str:
        return render_template("host.html", view=view_of(uuid))

    @pages.get("/runs/<uuid>/suites/<name>.html")
    def suite(uuid: str, name: str) -> str:
        shown, view = catalogue.suites.get(name) or abort(404), view_of(uuid)
        return render_template("suite.html", view=view, suite=shown, figures=view.figures(shown))

    @pages.get("/static/plotly.min.js")
    def plotly_js() -> Response:
        return send_file(str(distribution("plotly").locate_file(_PLOTLY_JS)))

    return pages
