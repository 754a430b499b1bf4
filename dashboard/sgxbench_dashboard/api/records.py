"""What the store holds: hosts, runs, series, rulings and curation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter

from flask import Blueprint, Response, abort, request

from sgxbench.formats._jsonl import (
    _FindingName,
    _RulingDocument,
    _RunLine,
    encoded,
    ruling_document,
)
from sgxbench.pushing.protocol import _AS_RECORDED
from sgxbench.records import Series
from sgxbench.services._documents import records as documents
from sgxbench.services._documents.curation import CurationDocument, curation_document
from sgxbench_dashboard.api._openapi import route
from sgxbench_dashboard.api.answers import Item, _answer, _PageOf, paged
from sgxbench_dashboard.pages._browsing import search
from sgxbench_dashboard.server._site import _store, lab

blueprint = Blueprint("records", __name__)


def _having(items: Iterable[Item], *paths: str) -> list[Item]:
    """Those with the values that the URL gives: `?setting=sgx` for the path `case.setting`."""
    given = {attrgetter(path): request.args.get(path.rpartition(".")[2]) for path in paths}
    wanted = [(field, value) for field, value in given.items() if value is not None]
    return [each for each in items if all(field(each) == value for field, value in wanted)]


@route(blueprint, "/hosts?host&source&limit&offset", _PageOf[documents.HostDocument])
def hosts() -> Response:
    """Each host, once for each source"""
    chosen, stopped = _having(lab().origins.values(), "host", "source"), lab()._stopped()
    return paged(chosen, lambda each: documents.host_document(each, each.id in stopped))


@route(blueprint, "/runs?host&source&limit&offset", _PageOf[documents.RunDocument])
def runs() -> Response:
    """The runs, oldest first"""
    with (store := _store())._snapshot():
        chosen = store._uuids(request.args.get("host"), request.args.get("source"))
        return paged(chosen, lambda n: documents.run_document(store, n))


@route(blueprint, "/runs/<uuid>", _RunLine)
def run(uuid: str) -> Response:
    """One run as exported, less its quote"""
    if not _store()._runs_among([uuid]):
        abort(404, f"There is no run {uuid!r}.")
    # A quote identifies the machine, and anyone may read this.
    public = replace(_store()._as_measured(uuid), attestation=None)
    return Response(encoded([public]), mimetype="application/json")


@route(
    blueprint,
    "/series?host&source&experiment&benchmark&setting&metric&q&limit&offset",
    _PageOf[documents.SeriesDocument],
)
def series() -> Response:
    """The series"""
    chosen = _having(lab().series.values(), "host", "source", "metric")
    chosen = _having(chosen, "case.experiment", "case.benchmark", "case.setting")
    words, known = search(), lab()
    return paged([s for s in chosen if words.in_history(s, known)], documents.series_document)


@route(blueprint, "/series/<name>", documents.SeriesDocument)
def one_series(name: str) -> Response:
    """One series, by its id"""
    return _answer(documents.series_document(_named(name)))


def _named(name: str) -> Series:
    return lab().series.get(name) or abort(404, f"There is no series {name!r}.")


@route(blueprint, "/series/<name>/history?limit&offset", _PageOf[documents.PointDocument])
def history(name: str) -> Response:
    """A series' value in each run, oldest first"""
    chosen, known = _named(name), lab().runs
    points = [each for each in _store().summaries(chosen) if each.run in known]
    return paged(points, lambda each: documents.point_document(chosen, known[each.run], each))


@route(blueprint, "/triage?host&source&limit&offset", _PageOf[_RulingDocument])
def triage() -> Response:
    """Every ruling, oldest first"""
    chosen = _having(_store().triage(), "series.host", "series.source")
    if request.headers.get(_AS_RECORDED) == "true":
        chosen = _store()._as_recorded(chosen)
    return paged(chosen, ruling_document)


@route(blueprint, "/curation?host&limit&offset", _PageOf[CurationDocument])
def _curation() -> Response:
    """Every record that excludes, includes, renames, retires, notes or undoes, oldest first"""
    state = _store()._curated()
    return paged(state.of(request.args.get("host")), lambda each: curation_document(each, state))


@route(blueprint, "/names?host&source&limit&offset", _PageOf[_FindingName])
def _names() -> Response:
    """What ties each finding's name to its changes"""
    keys = [key for key in _store().versions() if request.args.get("host") in (None, key[0])]
    records = (record for key in keys for record in _store()._namings(key))
    return paged(_having(records, "series.source"), ruling_document)
