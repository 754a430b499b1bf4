"""Uploads and triage, which need the token."""

from __future__ import annotations

import threading
from typing import Literal

from flask import Blueprint, Response, abort, jsonify, request
from pydantic import BaseModel, Field

from sgxbench.analysis.changes._names import Former
from sgxbench.errors import UsageError
from sgxbench.formats.documents import validated
from sgxbench.pushing.protocol import MAX_UPLOAD_BYTES, MEDIA_TYPE
from sgxbench.pushing.receiving import ConflictError, NotAnExportError, receive
from sgxbench.records import TriageState
from sgxbench.services._lab import series_id
from sgxbench.services._tracking import record_ruling
from sgxbench_dashboard.api.answers import analysed_lab
from sgxbench_dashboard.server._access import require_token
from sgxbench_dashboard.server._site import _named, site

blueprint = Blueprint("writes", __name__)

# SQLite has one writer anyway, and a parsed upload is many times the size of its text.
_one_upload = threading.Lock()


class Ruling(BaseModel, extra="forbid"):
    state: TriageState | Literal["open"]
    note: str = Field("", max_length=2000)
    series: list[str] | None = Field(
        None, min_length=1, description="The ids of the series to rule on, if not all."
    )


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


@blueprint.post("/runs")
def upload() -> Response:
    _admit(MEDIA_TYPE)
    with _one_upload:
        try:
            added = receive(site().db, _text())
        except NotAnExportError as error:
            abort(400, f"Nothing was added, as the body is not an export: {error}")
        except ConflictError as error:
            abort(409, str(error))
    site().newest_lab()
    return jsonify(added)


@blueprint.post("/findings/<name>/triage")
def rule(name: str) -> Response:
    _admit("application/json")
    try:
        ruling = validated(Ruling, _text())
    except UsageError as error:
        abort(400, f"The body is not a ruling: {error}")
    finding = _named(analysed_lab()[0], name)
    if isinstance(finding, Former):
        abort(409, f"The finding {name} was {finding.what}, so nothing was saved.")
    entries = {series_id(entry.change.series) for entry in finding.entries}
    chosen = set(ruling.series or entries)
    if strangers := chosen - entries:
        abort(400, f"The finding {name} has no series {min(strangers)!r:.80}.")
    state = None if ruling.state == "open" else ruling.state
    own = [entry for entry in finding.entries if series_id(entry.change.series) in chosen]
    with site().open_store() as store:
        record_ruling(store, own, state, ruling.note)
    return jsonify(finding=name, state=ruling.state, series=len(own))
