"""Puts the routes under /api/v1, and makes every error there JSON."""

from __future__ import annotations

from flask import Blueprint, Response, abort, request
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from sgxbench.errors import UsageError, WorkError
from sgxbench.services._documents.common import Document
from sgxbench_dashboard.api import _releases, judgements, records, writes
from sgxbench_dashboard.api._openapi import OPERATIONS, _description, route
from sgxbench_dashboard.api.answers import TOO_LARGE, _answer, problem
from sgxbench_dashboard.server._access import csrf
from sgxbench_dashboard.server._site import _store, site

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")
for part in (records, judgements, writes, _releases):
    blueprint.register_blueprint(part.blueprint)
# A write here is allowed by a header, never by a cookie, so no other site can borrow it.
csrf.exempt(writes.blueprint)
csrf.exempt(_releases.blueprint)


class _Health(Document):
    status: str
    writes: bool


@route(blueprint, "/openapi.json", dict)
def description() -> Response:
    """This description"""
    return _answer(_description())


@route(blueprint, "/health", _Health)
def health() -> Response:
    """Whether the store can be read"""
    _store().versions()
    return _answer(_Health(status="ok", writes=bool(site().token)))


@blueprint.before_request
def refuse_unknown_parameters() -> None:
    """A misspelt filter would otherwise give every host's numbers as one host's."""
    known = OPERATIONS[str(request.endpoint).rpartition(".")[2]].query
    for name in request.args:
        if name not in known:
            abort(400, f"Unknown parameter {name!r}: this takes {', '.join(known) or 'none'}.")


@blueprint.before_request
def _follow_a_rename() -> None:
    """A host that still pushes under a former name must learn what the store has of it."""
    if host := request.args.get("host"):
        request.args = ImmutableMultiDict({**request.args, "host": _store()._host_named(host)})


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
