"""Uploads and triage, which need the token."""

from __future__ import annotations

import threading

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, Field

from sgxbench.analysis.changes._names import Former
from sgxbench.errors import UsageError
from sgxbench.formats.documents import validated
from sgxbench.pushing.protocol import _MORE, MAX_UPLOAD_BYTES, MEDIA_TYPE
from sgxbench.pushing.receiving import Added, ConflictError, NotAnExportError, receive
from sgxbench.services import _ruling
from sgxbench.services._documents.common import Document
from sgxbench_dashboard.api._openapi import route
from sgxbench_dashboard.api.answers import _answer, analysed_lab
from sgxbench_dashboard.server._access import require_token
from sgxbench_dashboard.server._site import _named, _store, site

blueprint = Blueprint("writes", __name__)

# SQLite has one writer anyway, and a parsed upload is many times the size of its text.
_one_upload = threading.Lock()


class Ruling(BaseModel, extra="forbid"):
    state: _ruling.NewState
    note: str = Field("", max_length=2000)
    series: list[str] | None = Field(
        None, min_length=1, description="The ids of the series to rule on, if not all."
    )


class _Ruled(Document):
    finding: str
    state: _ruling.NewState
    series: int


def _admit(media_type: str) -> None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    require_token(token.strip() if scheme.lower() == "bearer" else None)
    if request.mimetype != media_type:
        abort(415, f"The Content-Type is {request.mimetype!r}, and must be {media_type}.")
    if request.content_encoding not in (None, "identity"):
        abort(415, f"The body is in {request.content_encoding!r}, and must not be compressed.")
    if (request.content_length or 0) > MAX_UPLOAD_BYTES:
        abort(413)


def _text() -> str:
    body = request.stream.read(MAX_UPLOAD_BYTES + 1)
    if len(body) > MAX_UPLOAD_BYTES:
        abort(413)
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        abort(400, f"The body is not UTF-8, at byte {error.start}.")


@route(blueprint, "/runs", Added, body=str)
def upload() -> Response:
    """Store an export, whole or not at all"""
    _admit(MEDIA_TYPE)
    with _one_upload:
        try:
            added = receive(site().db, _text())
        except NotAnExportError as error:
            abort(400, f"Nothing was added, as the body is not an export: {error}")
        except ConflictError as error:
            abort(409, str(error))
    if request.headers.get(_MORE) != "true":
        site()._watch.catch_up()
    return _answer(added)


@route(blueprint, "/findings/<name>/triage", _Ruled, body=Ruling)
def rule(name: str) -> Response:
    """Rule on a finding"""
    _admit("application/json")
    try:
        ruling = validated(Ruling, _text())
    except UsageError as error:
        abort(400, f"The body is not a ruling: {error}")
    finding = _named(analysed_lab()[0], name)
    try:
        count = _ruling.rule(_store(), finding, ruling.state, ruling.note, ruling.series or ())
    except _ruling.NotSavedError as error:
        abort(409 if isinstance(finding, Former) else 400, str(error))
    return _answer(_Ruled(finding=name, state=ruling.state, series=count))
