"""What the store holds: hosts, runs, series and rulings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from flask import Blueprint, Response, abort, request

from sgxbench.formats import jsonl_reader
from sgxbench.pushing.protocol import encoded, ruling_document
from sgxbench.records import Series
from sgxbench.services._documents import records as documents
from sgxbench_dashboard.api._openapi import route
from sgxbench_dashboard.api.answers import _answer, _PageOf, paged
from sgxbench_dashboard.server._site import lab, site

blueprint = Blueprint("records", __name__)

Item = TypeVar("Item")


def _having(items: Iterable[Item], part: Callable[[Item], object], *names: str) -> list[Item]:
    """Those whose part has the values that the URL gives for these of its fields."""
    wanted = [(name, request.args[name]) for name in names if name in request.args]
    return [each for each in items if all(getattr(part(each), k) == v for k, v in wanted)]


def _of_origin(items: Iterable[Item]) -> list[Item]:
    return _having(items, lambda each: each, "host", "source")


@route(blueprint, "/hosts?host&source&limit&offset", _PageOf[documents.HostDocument])
def hosts() -> Response:
    """Each host, once for each source"""
    return paged(_of_origin(lab().origins.values()), documents.host_document)


@route(blueprint, "/runs?host&source&limit&offset", _PageOf[documents.RunDocument])
def runs() -> Response:
    """The runs, oldest first"""
    with site().open_store() as store, store._snapshot():
        chosen = store._uuids(request.args.get("host"), request.args.get("source"))
        return paged(chosen, lambda n: documents.run_document(store, n))


@route(blueprint, "/runs/<uuid>", jsonl_reader._RunLine)
def run(uuid: str) -> Response:
    """One run as exported, less its quote"""
    with site().open_store() as store:
        if not store._runs_among([uuid]):
            abort(404, f"There is no run {uuid!r}.")
        # A quote identifies the machine, and anyone may read this.
        public = replace(store.results(uuid), attestation=None)
    return Response(encoded([public]), mimetype="application/json")


@route(
    blueprint,
    "/series?host&source&experiment&benchmark&setting&metric&limit&offset",
    _PageOf[documents.SeriesDocument],
)
def series() -> Response:
    """The series"""
    chosen = _having(_of_origin(lab().series.values()), lambda each: each, "metric")
    chosen = _having(chosen, lambda each: each.case, "experiment", "benchmark", "setting")
    return paged(chosen, documents.series_document)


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
    with site().open_store() as store:
        points = [each for each in store.summaries(chosen) if each.run in known]
    return paged(points, lambda each: documents.point_document(chosen, known[each.run], each))


@route(blueprint, "/triage?host&source&limit&offset", _PageOf[jsonl_reader._Ruling])
def triage() -> Response:
    """Every ruling, oldest first"""
    with site().open_store() as store:
        chosen = _having(store.triage(), lambda each: each.series, "host", "source")
    return paged(chosen, ruling_document)


@route(blueprint, "/names?host&source&limit&offset", _PageOf[jsonl_reader._FindingName])
def _names() -> Response:
    """What ties each finding's name to its changes"""
    with site().open_store() as store:
        keys = [key for key in store.versions() if request.args.get("host") in (None, key[0])]
        records = [record for key in keys for record in store._namings(key)]
    return paged(_having(records, lambda each: each.series, "source"), ruling_document)
