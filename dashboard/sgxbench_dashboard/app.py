"""The Flask app. Each page's URL ends in a slash or a file name, so that it can also be a file."""

from __future__ import annotations

from importlib.metadata import distribution
from pathlib import Path

from flask import Flask, Response, render_template, request, send_file
from flask_wtf.csrf import CSRFError
from jinja2 import StrictUndefined
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge

from sgxbench.analysis._looks import had_looks
from sgxbench.analysis.changes._wording import interval_text, size_text
from sgxbench.analysis.changes.environments import _suite_named
from sgxbench.analysis.claims import _MAIN_PAPER, _main_share, _tally, summary
from sgxbench.analysis.comparison import _wording as phrases
from sgxbench.analysis.vocabulary import setting_label, vocabulary_of
from sgxbench.definitions import Catalogue
from sgxbench.definitions._carried import complaints
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, WorkError
from sgxbench.quantities import counted, format_quantity, percent
from sgxbench.services._lab import origin_id, series_id
from sgxbench.services._repeating import settling
from sgxbench_dashboard.api import routes as api
from sgxbench_dashboard.pages import _curating as curating
from sgxbench_dashboard.pages import _fleet as fleet
from sgxbench_dashboard.pages import _samples as samples
from sgxbench_dashboard.pages import _wording as wording
from sgxbench_dashboard.pages import compare, findings, microcode, overview, paper, runs, series
from sgxbench_dashboard.pages._browsing import has_page, is_declared
from sgxbench_dashboard.pages._commands import command, pasteable, where_to_paste
from sgxbench_dashboard.plotting._history_plot import run_link
from sgxbench_dashboard.plotting._plots import plot
from sgxbench_dashboard.server import _access as access
from sgxbench_dashboard.server._site import Site, _close_store

# Plotly.js styles its elements inline.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'self'"
)
_PLOTLY_JS = "plotly/package_data/plotly.min.js"


def create_app(
    db: Path, catalogue: Catalogue, config: Config | None = None, token: str | None = None
) -> Flask:
    """Without a token, nothing can be written."""
    app = Flask(__name__)
    app.extensions["sgxbench"] = site = Site(db, catalogue, config or Config(), token)
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(policy=POLICY, site=site, signed_in=access.is_signed_in)
    app.jinja_env.globals.update(plot=plot, summary=summary, phrases=phrases, complaints=complaints)
    app.jinja_env.globals.update(
        command_line=command, where_to_paste=where_to_paste, had_looks=had_looks
    )
    app.jinja_env.globals.update(main_paper=_MAIN_PAPER, main_share=_main_share, tally=_tally)
    app.jinja_env.globals.update(settling=settling)
    app.jinja_env.tests.update(suite_code=_suite_named, on_a_page=has_page, declared=is_declared)
    app.jinja_env.tests.update(with_two_runs=compare._has_two_runs)
    app.jinja_env.filters.update(
        size=size_text,
        size_interval=interval_text,
        fact_names=wording._fact_names,
        quantity=format_quantity,
        setting=setting_label,
        parameters=lambda case: vocabulary_of(site.catalogue).parameters(case),
        run_link=run_link,
        pasteable=pasteable,
    )
    spellings = wording.number, wording.interval, wording.moment, wording.day, wording.ago
    for each in (*spellings, wording.sees_microcode, percent, counted, series_id, origin_id):
        app.add_template_filter(each)
    access.protect_forms(app)
    app.teardown_appcontext(_close_store)
    pages = overview, findings, fleet, microcode, series, compare, runs, curating, paper, samples
    for part in (*pages, api):
        app.register_blueprint(part.blueprint)

    @app.get("/static/plotly.min.js")
    def plotly_js() -> Response:
        return send_file(str(distribution("plotly").locate_file(_PLOTLY_JS)), max_age=86400)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = f"{POLICY}; frame-ancestors 'none'"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        return response

    return app


def explain_errors(app: Flask) -> None:
    """Makes a served error a page. A report is better stopped by one."""

    def problem(status: int, heading: str, message: str | None) -> tuple[str, int]:
        words = {
            "heading": "Not saved" if request.method == "POST" else heading,
            "message": message,
        }
        if status == RequestEntityTooLarge.code:
            request.form = ImmutableMultiDict()
        return render_template("problem.html", status=status, **words), status

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[str, int]:
        error = access.unknown_form() if isinstance(error, CSRFError) else error
        message = error.description
        if message == NotFound.description:
            message = "There is no such page, or the store no longer has what it showed."
        return problem(error.code or 500, error.name, message)

    @app.errorhandler(UsageError)
    @app.errorhandler(WorkError)
    def unreadable(error: Exception) -> tuple[str, int]:
        return problem(503, "The store cannot be used", str(error))
