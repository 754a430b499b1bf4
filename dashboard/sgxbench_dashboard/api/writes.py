"""Uploads, triage and curation, which need the token."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, Field

from sgxbench.analysis.changes._names import Former
from sgxbench.errors import UsageError
from sgxbench.formats.documents import validated
from sgxbench.pushing.protocol import _MORE, MAX_UPLOAD_BYTES, MEDIA_TYPE
from sgxbench.pushing.receiving import Added, ConflictError, NotAnExportError, receive
from sgxbench.records import _Curation
from sgxbench.services import _curating, _ruling
from sgxbench.services._documents.common import Document
from sgxbench.services._documents.curation import CurationDocument, curation_document
from sgxbench.store import Store
from sgxbench.store.connection import _DamagedError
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


class _Reason(BaseModel, extra="forbid"):
    note: str = Field("", max_length=_curating.LONGEST_NOTE)


class _ChosenRuns(_Reason):
    runs: list[str] = Field(min_length=1, max_length=1000, description="UUIDs, or their starts.")


class _ChosenHost(_Reason):
    host: str


class _NewName(_ChosenHost):
    new: str


class _NewNote(_ChosenHost):
    at: str = Field(description="The time that it is about. With no zone it is UTC.")
    note: str = Field(max_length=_curating.LONGEST_NOTE)


class _ChosenRecord(_Reason):
    id: str


class _Curated(Document):
    records: list[CurationDocument] = Field(description="The new ones: none if it was so already.")


_Body = TypeVar("_Body", bound=_Reason)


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


def _curate(model: type[_Body], make: Callable[[Store, _Body], list[_Curation]]) -> Response:
    _admit("application/json")
    store = _store()
    try:
        records = make(store, validated(model, _text()))
    except _DamagedError:
        raise
    except UsageError as error:
        abort(400, f"Nothing was saved: {error}")
    site()._watch.catch_up()
    state = _curating.curated(store)
    return _answer(_Curated(records=[curation_document(each, state) for each in records]))


@route(blueprint, "/curation/exclude", _Curated, body=_ChosenRuns)
def _exclude() -> Response:
    """Leave runs out of every result"""
    return _curate(_ChosenRuns, lambda store, b: _curating.exclude(store, b.runs, b.note))


@route(blueprint, "/curation/include", _Curated, body=_ChosenRuns)
def _include() -> Response:
    """Count excluded runs again"""
    return _curate(_ChosenRuns, lambda store, b: _curating.include(store, b.runs, b.note))


@route(blueprint, "/curation/rename", _Curated, body=_NewName)
def _rename() -> Response:
    """Give a host another name"""
    return _curate(_NewName, lambda store, b: _curating.rename(store, b.host, b.new, b.note))


@route(blueprint, "/curation/retire", _Curated, body=_ChosenHost)
def _retire() -> Response:
    """Stop a host's alarms"""
    return _curate(_ChosenHost, lambda store, b: _curating.retire(store, b.host, b.note))


@route(blueprint, "/curation/note", _Curated, body=_NewNote)
def _note() -> Response:
    """Put a dated note on a host's charts"""
    return _curate(_NewNote, lambda store, b: _curating.note(store, b.host, b.at, b.note))


@route(blueprint, "/curation/undo", _Curated, body=_ChosenRecord)
def _undo() -> Response:
    """Take back a record"""
    return _curate(_ChosenRecord, lambda store, b: _curating.undo(store, b.id, b.note))
