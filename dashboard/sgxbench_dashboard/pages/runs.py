"""Runs and hosts: the list, one run with its evidence and samples, and one host over time."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timezone
from typing import Any, get_args

from flask import Blueprint, Response, abort, render_template, request

from sgxbench.analysis._history import is_night
from sgxbench.analysis.changes.environments import changed_facts
from sgxbench.analysis.evidence import answers_by_experiment, proofs_by_setting
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.attestation.quotes import RejectedError
from sgxbench.attestation.runs import verify_enclave
from sgxbench.records import Attestation, Evidence, Run, RunStatus, Series
from sgxbench.services._lab import Origin, origin_id
from sgxbench.store import Store
from sgxbench_dashboard.pages._browsing import samples_file, searched, with_pages
from sgxbench_dashboard.pages._paging import paged
from sgxbench_dashboard.pages._repeating import measure_command, run_command
from sgxbench_dashboard.pages._timeline import microcode_label, timeline_of
from sgxbench_dashboard.pages._views import grouped
from sgxbench_dashboard.server._site import lab, site

blueprint = Blueprint("runs", __name__)
blueprint.add_app_template_filter(microcode_label, "microcode")

_FEW_RUNS = 5


def _find(uuid: str) -> tuple[Run, Origin]:
    run = lab().runs.get(uuid) or abort(404)
    return run, lab().origins.get(origin_id(run)) or abort(404)


def _in_full(run: Run, origin: Origin) -> bool:
    """A static report has the samples, evidence and figures of only a few runs."""
    return not site().static or len(lab().runs) <= _FEW_RUNS or run is origin.last


def _searched(run: Run) -> str:
    time = run.time.isoformat() if run.time else "undated"
    names = (run.uuid, run.host, time, run.profile or "", run.details.get("file", ""))
    return " ".join(
        (*names, microcode_label(run.environment), *run.environment.values())
    ).casefold()


@blueprint.get("/runs/")
def index() -> str:
    if not lab().runs:
        return render_template("empty.html")
    asked = request.args.get
    words = asked("q", "").casefold().split()
    chosen = [
        run
        for run in reversed(lab().runs.values())
        if (not asked("host") or asked("host") == origin_id(run))
        and asked("status") in (None, "", run.status)
        and asked("tag") in (None, "", run.tag or "none")
        and (not words or all(map(_searched(run).__contains__, words)))
    ]
    return render_template(
        "runs.html",
        lab=lab(),
        chosen=chosen,
        page=paged(chosen, 50),
        statuses=get_args(RunStatus),
        tags=sorted({run.tag or "none" for run in lab().runs.values()}),
    )


@blueprint.get("/runs/<uuid>/")
def show(uuid: str) -> str:
    run, origin = _find(uuid)
    chronicle = origin.chronicle
    place = chronicle.places[uuid]
    # A sweep in between is no baseline, and undated runs have no order.
    earlier = [each for each in origin.runs[:place] if each.time]
    baseline = next(filter(is_night, reversed(earlier)), earlier[-1] if earlier else None)
    before = chronicle.facts(baseline) if baseline else {}
    full = _in_full(run, origin)
    with site().open_store() as store:
        gaps, evidence = store.outcomes(uuid)
        attestation = store.attestation(uuid)
        numbers = [number for number, _ in store.medians(uuid)]
        samples = _samples(store, run, numbers) if full else None
    return render_template(
        "run.html",
        run=run,
        origin=origin,
        previous=origin.runs[place - 1] if place else None,
        next=origin.runs[place + 1] if place + 1 < len(origin.runs) else None,
        baseline=baseline,
        changed=changed_facts(before, chronicle.facts(run)),
        findings=[each for each in lab().findings.values() if each.run.uuid == uuid],
        series_count=len(numbers),
        gaps=grouped(gaps),
        failed=sum(gap.kind == "failed" for gap in gaps),
        skipped=sum(gap.kind == "skipped" for gap in gaps),
        proofs=proofs_by_setting(evidence),
        checked=sum(each.answer is not None for each in evidence),
        quote=_checked(attestation, evidence) if attestation else None,
        command=run_command(run),
        full=full,
        samples=samples,
    )


def _checked(attestation: Attestation, evidence: tuple[Evidence, ...]) -> dict[str, object]:
    """Checked here, since a status that came with an upload could say anything."""
    try:
        return {"verified": verify_enclave(attestation, evidence)}
    except RejectedError as error:
        return {"fault": str(error)}


def _selected(series: list[Series]) -> list[Series]:
    """Those that the URL's `series` and `q` select."""
    if name := request.args.get("series"):
        wanted = lab().series.get(name) or abort(404, f"There is no series {name!r}.")
        series = [each for each in series if each == wanted]
    return searched(series)


def _samples(store: Store, run: Run, numbers: list[int]) -> dict[str, Any]:
    numbered = store.numbered_series(run.host, run.source)
    held = [numbered[number] for number in numbers]
    chosen = _selected(held)
    page = paged(chosen, 50)
    alone = len(chosen) == 1 and measure_command(chosen[0].case, run, site().catalogue)
    return {
        "chosen": len(chosen),
        "page": page,
        "rows": [(each, store.values(each, [run.uuid])[0]) for each in page.rows],
        "linked": set(with_pages(page.rows)),
        "notes": vocabulary_of(site().catalogue).notes(each.case for each in page.rows),
        "command": alone,
    }


@blueprint.get("/runs/<uuid>/evidence.html")
def evidence(uuid: str) -> str:
    run, _ = _find(uuid)
    with site().open_store() as store:
        _, seen = store.outcomes(uuid)
    return render_template(
        "evidence.html",
        run=run,
        proofs=proofs_by_setting(seen),
        answers=answers_by_experiment(seen),
    )


@blueprint.get("/runs/<uuid>/samples.csv")
def download(uuid: str) -> Response:
    _find(uuid)
    with site().open_store() as store:
        results = store.results(uuid)
    chosen = set(_selected([each.series for each in results.samples]))
    kept = tuple(each for each in results.samples if each.series in chosen)
    return samples_file("samples", [replace(results, samples=kept)])


@blueprint.get("/hosts/<name>/")
def host(name: str) -> str:
    origin = lab().origins.get(name) or abort(404)
    findings = [each for each in lab().findings.values() if origin_id(each.run) == name]
    return render_template(
        "host.html",
        origin=origin,
        last=origin.last,
        overdue=origin.is_overdue(datetime.now(timezone.utc)),
        shifts=timeline_of(origin).shifts[::-1],
        findings=sorted(findings, key=lambda finding: not finding.open),
        page=paged(origin.runs[::-1], 30),
    )
