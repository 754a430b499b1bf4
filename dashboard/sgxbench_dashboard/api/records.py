"""What the store holds: hosts, runs, series and rulings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, timezone
from typing import TypeVar

from flask import Blueprint, Response, abort, jsonify, request

from sgxbench.pushing.protocol import encoded, ruling_document
from sgxbench.records import Run, Series
from sgxbench.services._lab import Origin, series_id
from sgxbench_dashboard.api.answers import paged
from sgxbench_dashboard.server._site import lab, site

blueprint = Blueprint("records", __name__)

Item = TypeVar("Item")


def _having(items: Iterable[Item], part: Callable[[Item], object], *names: str) -> list[Item]:
    """Those whose part has the values that the URL gives for these of its fields."""
    wanted = [(name, request.args[name]) for name in names if name in request.args]
    return [each for each in items if all(getattr(part(each), k) == v for k, v in wanted)]


def _of_origin(items: Iterable[Item]) -> list[Item]:
    return _having(items, lambda each: each, "host", "source")


@blueprint.get("/hosts")
def hosts() -> Response:
    return paged(_of_origin(lab().origins.values()), _host)


def _host(origin: Origin) -> dict[str, object]:
    last = origin.runs[-1]
    return {
        "id": origin.id,
        "host": origin.host,
        "source": origin.source,
        "runs": len(origin.runs),
        "last_run": last.uuid,
        "last_time": last.time and last.time.isoformat(),
        "overdue": origin.is_overdue(datetime.now(timezone.utc)),
        "environment": dict(last.environment),
    }


@blueprint.get("/runs")
def runs() -> Response:
    with site().open_store() as store:
        chosen = _of_origin(store.runs())
        return paged(chosen, lambda each: _run(each) | {"size": store.size(each.uuid)})


def _run(of: Run) -> dict[str, object]:
    return {
        "uuid": of.uuid,
        "host": of.host,
        "source": of.source,
        "time": of.time and of.time.isoformat(),
        "status": of.status,
        "profile": of.profile,
        "tag": of.tag,
        "microcode": of.environment.get("microcode"),
    }


@blueprint.get("/runs/<uuid>")
def run(uuid: str) -> Response:
    if uuid not in lab().runs:
        abort(404, f"There is no run {uuid!r}.")
    with site().open_store() as store:
        # A quote identifies the machine, and anyone may read this.
        public = replace(store.results(uuid), attestation=None)
    return Response(encoded([public]), mimetype="application/json")


@blueprint.get("/series")
def series() -> Response:
    chosen = _having(_of_origin(lab().series.values()), lambda each: each, "metric")
    chosen = _having(chosen, lambda each: each.case, "experiment", "benchmark", "setting")
    return paged(chosen, _series)


@blueprint.get("/series/<name>")
def one_series(name: str) -> Response:
    return jsonify(_series(_named(name)))


def _named(name: str) -> Series:
    return lab().series.get(name) or abort(404, f"There is no series {name!r}.")


def _series(of: Series) -> dict[str, object]:
    return {
        "id": series_id(of),
        "host": of.host,
        "source": of.source,
        "experiment": of.case.experiment,
        "benchmark": of.case.benchmark,
        "params": dict(of.case.params),
        "setting": of.case.setting,
        "simulated": of.case.runs_in.simulated,
        "metric": of.metric,
        "unit": of.unit,
        "better": of.better,
    }


@blueprint.get("/series/<name>/history")
def history(name: str) -> Response:
    chosen, known = _named(name), lab().runs
    with site().open_store() as store:
        points = [each for each in store.summaries(chosen) if each.run in known]
    return paged(
        points,
        lambda each: {
            **_run(known[each.run]),
            "simulated": chosen.case.runs_in.simulated,
            "unit": chosen.unit,
            "count": each.samples,
            "median": each.median,
            "least": each.least,
            "most": each.most,
        },
    )


@blueprint.get("/triage")
def triage() -> Response:
    with site().open_store() as store:
        chosen = _having(store.triage(), lambda each: each.series, "host", "source")
    return paged(chosen, ruling_document)
