"""Puts the routes under /api/v1, and makes every error there JSON."""

from __future__ import annotations

from flask import Blueprint, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from sgxbench.errors import UsageError, WorkError
from sgxbench_dashboard.api import judgements, records, writes
from sgxbench_dashboard.api.answers import TOO_LARGE, problem
from sgxbench_dashboard.api.openapi import DESCRIPTION, QUERIES
from sgxbench_dashboard.server._access import csrf
from sgxbench_dashboard.server._site import site

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")
for part in (records, judgements, writes):
    blueprint.register_blueprint(part.blueprint)
# A write here is allowed by a header, never by a cookie, so no other site can borrow it.
csrf.exempt(writes.blueprint)


@blueprint.get("/openapi.json")
def description() -> Response:
    return jsonify(DESCRIPTION)


@blueprint.get("/health")
def health() -> Response:
    with site().open_store() as store:
        store.versions()
    return jsonify(status="ok", writes=bool(site().token))


@blueprint.before_request
def refuse_unknown_parameters() -> None:
    """A misspelt filter would otherwise give every host's numbers as one host's."""
    known = QUERIES[str(request.endpoint).rpartition(".")[2]]
    for name in request.args:
        if name not in known:
            abort(400, f"Unknown parameter {name!r}: this takes {', '.join(known) or 'none'}.")


@blueprint.before_app_request
def refuse_unknown_routes() -> Response | None:
    """These belong to no blueprint, and so would get a page."""
    error = request.routing_exception
    if error is None or not request.path.startswith("/api/"):
        return None
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        response = problem(405, f"{request.path} takes {allowed}, not {request.method}.")
        response.headers["Allow"] = allowed
        return response
    return problem(404, f"There is no {request.path}: /api/v1/openapi.json lists the routes.")


@blueprint.errorhandler(HTTPException)
def refused(error: HTTPException) -> Response:
    return problem(error.code or 500, TOO_LARGE if error.code == 413 else str(error.description))


@blueprint.errorhandler(UsageError)
@blueprint.errorhandler(WorkError)
def unusable_store(error: Exception) -> Response:
    return problem(503, str(error))
