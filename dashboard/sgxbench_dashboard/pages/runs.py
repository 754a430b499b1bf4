"""Runs and hosts: the list, one run with its evidence and samples, and one host over time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, get_args

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as Redirect

from sgxbench.analysis.changes.environments import changed_facts
from sgxbench.analysis.evidence import answers_by_experiment, proofs_by_setting
from sgxbench.definitions._carried import PREFIX
from sgxbench.errors import UsageError
from sgxbench.records import Run, RunStatus, Series
from sgxbench.services import _curating as curating
from sgxbench.services._browsing import baseline_of, checked_quote, ratios_of, turns_of
from sgxbench.services._lab import _AWAITED, _UNDATED, Origin, _kept_with_origin, origin_id
from sgxbench.services._paper import grouped, view_of
from sgxbench.services._repeating import measure_command, model_command, run_command
from sgxbench.services._tracing import runs_behind
from sgxbench_dashboard.pages._browsing import (
    microcode_label,
    notes_on,
    paged,
    samples_file,
    searched,
    with_pages,
)
from sgxbench_dashboard.pages._curating import excluded_runs, records, sentence
from sgxbench_dashboard.server._access import require_writer
from sgxbench_dashboard.server._site import _store, lab, site

blueprint = Blueprint("runs", __name__)
blueprint.add_app_template_filter(microcode_label, "microcode")

_FEW_RUNS = 5


def _find(uuid: str) -> tuple[Run, Origin]:
    """An excluded run is given its place in a copy of its origin."""
    if run := lab().runs.get(uuid):
        return run, lab().origins[origin_id(run)]
    run = excluded_runs().get(uuid) or abort(404)
    name = origin_id(run)
    origin = lab().origins.get(name) or Origin(name, run.host, run.source, [], _AWAITED)
    return run, replace(origin, runs=_in_order(origin.runs, [run]))


def _in_order(counted: Iterable[Run], excluded: Iterable[Run]) -> list[Run]:
    """Oldest first."""
    runs = {run.uuid: run for run in (*counted, *excluded)}
    return sorted(runs.values(), key=lambda run: run.time or _UNDATED)


def _text(run: Run) -> str:
    time = run.time.isoformat() if run.time else "undated"
    names = (run.uuid, run.host, time, run.profile or "", run.details.get("file", ""))
    words = (*names, microcode_label(run.environment), *run.environment.values())
    return " ".join(words).casefold()


@_kept_with_origin
def _texts(origin: Origin) -> dict[str, str]:
    """What a search looks through, by each run's UUID."""
    return {run.uuid: _text(run) for run in origin.runs}


@blueprint.get("/runs/")
def index() -> str:
    excluded = excluded_runs()
    every = _in_order(lab().runs.values(), excluded.values()) if excluded else lab().runs.values()
    if not every:
        return render_template("empty.html")
    host, status, tag, query = map(request.args.get, ("host", "status", "tag", "q"))
    words, chosen = (query or "").casefold().split(), list(every)[::-1]
    if host or words:
        own = [_texts(each) for each in lab().origins.values() if host in (None, "", each.id)]
        own += (
            {u: _text(run)} for u, run in excluded.items() if host in (None, "", origin_id(run))
        )
        kept = {
            u for texts in own for u, text in texts.items() if all(map(text.__contains__, words))
        }
        chosen = [run for run in chosen if run.uuid in kept]
    if status == "excluded":
        chosen = [run for run in chosen if run.uuid in excluded]
    elif status:
        chosen = [run for run in chosen if run.status == status]
    chosen = [run for run in chosen if (run.tag or "none") == tag] if tag else chosen
    return render_template(
        "runs.html",
        chosen=chosen,
        total=len(every),
        excluded=sum(run.uuid in excluded for run in chosen),
        hosts=len({run.host for run in chosen}),
        troubled=sum(run.status != "complete" for run in chosen),
        page=paged(chosen, 50),
        statuses=(*get_args(RunStatus), "excluded"),
        tags=sorted({run.tag or "none" for run in every}),
    )


@blueprint.get("/runs/<uuid>/")
def show(uuid: str) -> str:
    return _page(uuid)


@blueprint.post("/runs/<uuid>/", endpoint="curate")
def _curate(uuid: str) -> Redirect | tuple[str, int]:
    require_writer()
    _find(uuid)
    action = request.form.get("action", "")
    write = {"exclude": curating.exclude, "include": curating.include}.get(action)
    if write is None:
        abort(400, f"The action {action!r:.80} is not one of exclude, include.")
    try:
        made = write(_store(), [uuid], request.form.get("note", ""))
    except UsageError as error:
        return _page(uuid, sentence(error)), 400
    return redirect(url_for(".show", uuid=uuid, saved=len(made)), 303)


def _page(uuid: str, refusal: str | None = None) -> str:
    run, origin = _find(uuid)
    chronicle = origin.chronicle
    place = chronicle.places[uuid]
    (gaps, evidence), attestation = _store().outcomes(uuid), _store().attestation(uuid)
    # Its cases are compared with each other, and no night has them.
    is_ratio = run.profile is None and {each.case.experiment for each in evidence} == {"ratio"}
    baseline = None if is_ratio else baseline_of(origin, run)
    before = chronicle.facts(baseline) if baseline else {}
    # A static report has the samples, evidence and figures of only a few runs.
    chosen = uuid in lab().runs and (len(lab().runs) <= _FEW_RUNS or run is origin.last)
    full = chosen or not site().static
    carried = {key: text for key, text in run.details.items() if key.startswith(PREFIX)}
    numbers = [number for number, _ in _store().medians(uuid)]
    return render_template(
        "run.html",
        run=run,
        origin=origin,
        refusal=refusal,
        longest=curating.LONGEST_NOTE,
        previous=origin.runs[place - 1] if place else None,
        next=origin.runs[place + 1] if place + 1 < len(origin.runs) else None,
        baseline=baseline,
        changed={} if is_ratio else changed_facts(before, chronicle.facts(run)),
        series_count=len(numbers),
        gaps=grouped(gaps),
        proofs=proofs_by_setting(evidence),
        checked=sum(each.answer is not None for each in evidence),
        quote=checked_quote(attestation, evidence) if attestation else None,
        command=run_command(run) or _of_a_model(run),
        cited=not full and uuid in lab().runs and _is_cited(run, origin),
        ratios=ratios_of(_store().results(uuid)) if is_ratio else None,
        details={key: text for key, text in run.details.items() if key not in carried},
        carried={key.removeprefix(PREFIX): text for key, text in carried.items()},
        samples=_samples(run, numbers) if full else None,
    )


def _of_a_model(run: Run) -> str | None:
    if not run.is_own_model:
        return None
    experiments = (each.case.experiment for each in _store()._numbered_in(run.uuid).values())
    return model_command(run, lab().runs.get(run.details.get("beside", "")), experiments)


def _is_cited(run: Run, origin: Origin) -> bool:
    views = (
        view_of(origin, each, catalogue=site().catalogue, store=_store()) for each in (False, True)
    )
    return any(run.uuid in runs_behind(view) for view in views if view)


def _selected(series: list[Series]) -> list[Series]:
    """Those that the URL's `series` and `q` select."""
    if name := request.args.get("series"):
        wanted = lab().series.get(name) or abort(404, f"There is no series {name!r}.")
        series = [each for each in series if each == wanted]
    return searched(series)


def _samples(run: Run, numbers: list[int]) -> dict[str, Any]:
    numbered = _store()._numbered_in(run.uuid)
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
    if not (origin := lab().origins.get(name)):
        return records(name)
    excluded = (run for run in excluded_runs().values() if origin_id(run) == name)
    return render_template(
        "host.html",
        origin=origin,
        overdue=origin.id in lab()._stopped(),
        shifts=turns_of(origin)[::-1],
        page=paged(_in_order(origin.runs, excluded)[::-1], 30),
    )
