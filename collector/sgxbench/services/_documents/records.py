"""What the store holds: hosts, runs, series, and a series' points."""

from __future__ import annotations

from sgxbench.analysis.vocabulary import _is_declared
from sgxbench.records import Run, RunStatus, Series
from sgxbench.services._documents.common import Declared, MetricDocument, Moment, OriginKeys
from sgxbench.services._lab import Origin, series_id
from sgxbench.store import Store
from sgxbench.store.browsing import Summary
from sgxbench.store.reading import _Size


class HostDocument(OriginKeys):
    id: str
    runs: int
    last_run: str
    last_time: Moment | None
    overdue: bool
    environment: dict[str, str]
    retired: bool


def host_document(origin: Origin, overdue: bool) -> HostDocument:
    last = origin.runs[-1]
    own = {"runs": len(origin.runs), "last_run": last.uuid, "last_time": last.time}
    return HostDocument.of(last, origin, **own, overdue=overdue, retired=bool(origin.retired))


class _RunKeys(OriginKeys):
    uuid: str
    time: Moment | None
    status: RunStatus
    profile: str | None
    tag: str | None
    microcode: str | None


class RunDocument(_RunKeys):
    size: _Size
    excluded: bool


def run_document(store: Store, uuid: str) -> RunDocument:
    (run,) = store._runs_among([uuid])
    own = {"size": store.size(uuid), "excluded": store._is_excluded(uuid)}
    return RunDocument.of(run, microcode=run.environment.get("microcode"), **own)


class SeriesDocument(MetricDocument, OriginKeys):
    id: str
    simulated: bool


def series_document(of: Series) -> SeriesDocument:
    return SeriesDocument.of(of, of.case, id=series_id(of), simulated=of.case.runs_in.simulated)


class PointDocument(_RunKeys):
    simulated: bool
    unit: str
    count: int
    median: float
    least: float
    most: float
    declared: Declared


def point_document(series: Series, run: Run, summary: Summary) -> PointDocument:
    microcode, simulated = run.environment.get("microcode"), series.case.runs_in.simulated
    own = {"microcode": microcode, "simulated": simulated, "count": summary.samples}
    declared = _is_declared(series.case, run.environment)
    return PointDocument.of(run, series, summary, **own, declared=declared)
