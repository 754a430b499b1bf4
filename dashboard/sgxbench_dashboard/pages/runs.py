"""Runs and hosts: the list, one run with its evidence and samples, and one host over time."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, get_args

from flask import Blueprint, Response, abort, render_template, request

from sgxbench.analysis.changes.environments import changed_facts
from sgxbench.analysis.evidence import answers_by_experiment, proofs_by_setting
from sgxbench.definitions._carried import PREFIX
from sgxbench.records import Run, RunStatus, Series
from sgxbench.services._browsing import baseline_of, checked_quote, ratios_of, turns_of
from sgxbench.services._lab import Origin, _kept_with_origin, origin_id
from sgxbench.services._paper import grouped
from sgxbench.services._repeating import measure_command, run_command
from sgxbench_dashboard.pages._browsing import (
    microcode_label,
    notes_on,
    paged,
    samples_file,
    searched,
    with_pages,
)
from sgxbench_dashboard.server._site import _store, lab, site

blueprint = Blueprint("runs", __name__)
blueprint.add_app_template_filter(microcode_label, "microcode")

_FEW_RUNS = 5


def _find(uuid: str) -> tuple[Run, Origin]:
    run = lab().runs.get(uuid) or abort(404)
    return run, lab().origins[origin_id(run)]


@_kept_with_origin
def _texts(origin: Origin) -> dict[str, str]:
    """What a search looks through, by each run's UUID."""

    def text(run: Run) -> str:
        time = run.time.isoformat() if run.time else "undated"
        names = (run.uuid, run.host, time, run.profile or "", run.details.get("file", ""))
        return " ".join((*names, microcode_label(run.environment), *run.environment.values()))

    return {run.uuid: text(run).casefold() for run in origin.runs}


@blueprint.get("/runs/")
def index() -> str:
    if not lab().runs:
        return render_template("empty.html")
    host, status, tag, query = map(request.args.get, ("host", "status", "tag", "q"))
    words, chosen = (query or "").casefold().split(), list(reversed(lab().runs.values()))
    if host or words:
        own = (_texts(each) for each in lab().origins.values() if host in (None, "", each.id))
        kept = {
            u for texts in own for u, text in texts.items() if all(map(text.__contains__, words))
        }
        chosen = [run for run in chosen if run.uuid in kept]
    chosen = [run for run in chosen if run.status == status] if status else chosen
    chosen = [run for run in chosen if (run.tag or "none") == tag] if tag else chosen
    return render_template(
        "runs.html",
        chosen=chosen,
        hosts=len({run.host for run in chosen}),
        troubled=sum(run.status != "complete" for run in chosen),
        page=paged(chosen, 50),
        statuses=get_args(RunStatus),
        tags=sorted({run.tag or "none" for run in lab().runs.values()}),
    )


@blueprint.get("/runs/<uuid>/")
def show(uuid: str) -> str:
    run, origin = _find(uuid)
    chronicle = origin.chronicle
    place = chronicle.places[uuid]
    (gaps, evidence), attestation = _store().outcomes(uuid), _store().attestation(uuid)
    # Its cases are compared with each other, and no night has them.
    is_ratio = run.profile is None and {each.case.experiment for each in evidence} == {"ratio"}
    baseline = None if is_ratio else baseline_of(origin, run)
    before = chronicle.facts(baseline) if baseline else {}
    # A static report has the samples, evidence and figures of only a few runs.
    full = not site().static or len(lab().runs) <= _FEW_RUNS or run is origin.last
    carried = {key: text for key, text in run.details.items() if key.startswith(PREFIX)}
    numbers = [number for number, _ in _store().medians(uuid)]
    return render_template(
        "run.html",
        run=run,
        origin=origin,
        previous=origin.runs[place - 1] if place else None,
        next=origin.runs[place + 1] if place + 1 < len(origin.runs) else None,
        baseline=baseline,
        changed={} if is_ratio else changed_facts(before, chronicle.facts(run)),
        series_count=len(numbers),
        gaps=grouped(gaps),
        proofs=proofs_by_setting(evidence),
        checked=sum(each.answer is not None for each in evidence),
        quote=checked_quote(attestation, evidence) if attestation else None,
        command=run_command(run),
        ratios=ratios_of(_store().results(uuid)) if is_ratio else None,
        details={key: text for key, text in run.details.items() if key not in carried},
        carried={key.removeprefix(PREFIX): text for key, text in carried.items()},
        samples=_samples(run, numbers) if full else None,
    )


def _selected(series: list[Series]) -> list[Series]:
    """Those that the URL's `series` and `q` select."""
    if name := request.args.get("series"):
        wanted = lab().series.get(name) or abort(404, f"There is no series {name!r}.")
        series = [each for each in series if each == wanted]
    return searched(series)


def _samples(run: Run, numbers: list[int]) -> dict[str, Any]:
    numbered = _store().numbered_series(run.host, run.source)
    held = [numbered[number] for number in numbers]
    chosen = _selected(held)
    page = paged(chosen, 50)
    return {
        "chosen": len(chosen),
        "page": page,
        "rows": [(each, _store().values(each, [run.uuid])[0]) for each in page.rows],
        "linked": set(with_pages(page.rows)),
        "notes": notes_on(page.rows),
        "command": len(chosen) == 1 and measure_command(chosen[0].case, run, site().catalogue),
    }


@blueprint.get("/runs/<uuid>/evidence.html")
def evidence(uuid: str) -> str:
    run, _ = _find(uuid)
    _, seen = _store().outcomes(uuid)
    proofs, answers = proofs_by_setting(seen), answers_by_experiment(seen)
    return render_template("evidence.html", run=run, proofs=proofs, answers=answers)


@blueprint.get("/runs/<uuid>/samples.csv")
def download(uuid: str) -> Response:
    _find(uuid)
    results = _store().results(uuid)
    chosen = set(_selected([each.series for each in results.samples]))
    kept = tuple(each for each in results.samples if each.series in chosen)
    return samples_file("samples", [replace(results, samples=kept)])


@blueprint.get("/hosts/<name>/")
def host(name: str) -> str:
    origin = lab().origins.get(name) or abort(404)
    return render_template(
        "host.html",
        origin=origin,
        overdue=origin.id in lab().stopped(),
        shifts=turns_of(origin)[::-1],
        page=paged(origin.runs[::-1], 30),
    )
