"""Uploads and triage, which need the token."""

from __future__ import annotations

import threading
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Literal

from flask import Blueprint, Response, abort, jsonify, request
from pydantic import BaseModel, Field

from sgxbench.errors import UsageError
from sgxbench.formats.documents import validated
from sgxbench.pushing.protocol import MAX_UPLOAD_BYTES, MEDIA_TYPE
from sgxbench.pushing.receiving import Added, ConflictError, NotAnExportError, receive
from sgxbench.records import TriageState
from sgxbench.tracking import record_ruling
from sgxbench_dashboard.access import require_token
from sgxbench_dashboard.analysis_cache import start_worker
from sgxbench_dashboard.api.answers import analysed_lab
from sgxbench_dashboard.lab import series_id
from sgxbench_dashboard.site import site

blueprint = Blueprint("writes", __name__)

_BYTES_AT_ONCE = 50_000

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
            added = _stored(_text())
        except NotAnExportError as error:
            abort(400, f"Nothing was added, as the body is not an export: {error}")
        except ConflictError as error:
            abort(409, str(error))
    site().newest_lab()
    return jsonify(added)


_worker = cache(start_worker)


def _stored(text: str) -> Added:
    """Storing a night takes 0.4 s, which in this process every reader would wait for."""
    if len(text) < _BYTES_AT_ONCE:
        return receive(site().db, text)
    try:
        return _worker().submit(receive, site().db, text).result()
    except BrokenProcessPool:
        _worker.cache_clear()
        abort(503, "The process that stores uploads has ended: send this one again.")


@blueprint.post("/findings/<name>/triage")
def rule(name: str) -> Response:
    _admit("application/json")
    try:
        ruling = validated(Ruling, _text())
    except UsageError as error:
        abort(400, f"The body is not a ruling: {error}")
    finding = analysed_lab()[0].findings.get(name) or abort(404, f"There is no finding {name!r}.")
    entries = {series_id(entry.change.series) for entry in finding.entries}
    chosen = set(ruling.series or entries)
    if strangers := chosen - entries:
        abort(400, f"The finding {name} has no series {min(strangers)!r:.80}.")
    state = None if ruling.state == "open" else ruling.state
    own = [entry for entry in finding.entries if series_id(entry.change.series) in chosen]
    with site().open_store() as store:
        record_ruling(store, own, state, ruling.note)
    return jsonify(finding=name, state=ruling.state, series=len(own))
