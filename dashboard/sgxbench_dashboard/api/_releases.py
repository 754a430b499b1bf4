"""The table of microcode releases, and where each host stands in it."""

from __future__ import annotations

from flask import Blueprint, Response, abort

from sgxbench.errors import UsageError
from sgxbench.formats.documents import validated
from sgxbench.services import _releases as service
from sgxbench.services._documents import releases as documents
from sgxbench.services._fleet import fleet
from sgxbench_dashboard.api import writes
from sgxbench_dashboard.api._openapi import route
from sgxbench_dashboard.api.answers import _answer, _PageOf, analysed_lab, paged
from sgxbench_dashboard.api.judgements import _marked
from sgxbench_dashboard.server._site import _store, site

blueprint = Blueprint("releases", __name__)


@route(blueprint, "/fleet?wait", documents.FleetDocument)
def _fleet() -> Response:
    """Each host's release, those that it lacks, and the verdicts on them"""
    known, behind = analysed_lab()
    return _marked(_answer(fleet(_store(), site().tracker, known)), behind)


@route(blueprint, "/releases?limit&offset", _PageOf[documents.CpuReleaseDocument])
def _releases() -> Response:
    """What each known release brought for each CPU, oldest first"""
    return paged(service.documents(site().tracker._table.of(_store()).all), lambda each: each)


@route(blueprint, "/releases", documents.AddedReleasesDocument, body=documents.LessonDocument)
def _add_releases() -> Response:
    """Store what `sgxbench releases --update` has read elsewhere"""
    writes._admit("application/json")
    try:
        lesson = validated(documents.LessonDocument, writes._text())
    except UsageError as error:
        abort(400, f"The body is not a list of releases: {error}")
    if added := service.learn(_store(), lesson):
        site()._watch.catch_up()
    return _answer(documents.AddedReleasesDocument(added=added))
