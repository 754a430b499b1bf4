"""The samples behind one verdict or one figure, as a page and as a download."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from flask import Blueprint, Response, abort, render_template

from sgxbench._keys import digest_of
from sgxbench.records import RunResults, Samples
from sgxbench.services import _tracing as tracing
from sgxbench.services._lab import origin_id
from sgxbench.services._paper import PaperView, view_of
from sgxbench_dashboard.pages._browsing import notes_on, samples_file
from sgxbench_dashboard.server._site import _store, lab, site

blueprint = Blueprint("samples", __name__, url_prefix="/paper/<any(hosts, authors):whose>/<name>")


@blueprint.app_template_global()
def samples_of(view: PaperView, subject: str) -> dict[str, str]:
    """The parts of the address of a claim's or a figure's samples."""
    name = origin_id(view.run)
    whose = "hosts" if view is _view("hosts", name) else "authors"
    return {"whose": whose, "name": name, "subject": _as_file(subject), "form": "html"}


def _as_file(name: str) -> str:
    """An outside suite may call a claim or a figure anything."""
    return name if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,79}", name) else digest_of(name)[:12]


def _view(whose: str, name: str) -> PaperView:
    origin = lab().origins.get(name) or abort(404)
    found = view_of(origin, whose == "authors", catalogue=site().catalogue, store=_store())
    return found or abort(404)


def _named(subject: str, names: Iterable[str]) -> str:
    return next((each for each in names if _as_file(each) == subject), None) or abort(404)


@blueprint.get("/claims/<subject>.<any(html, csv):form>")
def claim(whose: str, name: str, subject: str, form: str) -> str | Response:
    view = _view(whose, name)
    judgement = view.verdicts[_named(subject, (n for n, j in view.verdicts.items() if j.estimate))]
    sides = tracing.sides_of(view, judgement)
    held = tracing.by_run(view, (side for each in sides for side in (each.above, each.below)))
    if form == "csv":
        return samples_file(subject, held)
    shown = {"view": view, "judgement": judgement, "sides": sides}
    return _page("claim_samples.html", held, **shown)


@blueprint.get("/figures/<subject>.<any(html, csv):form>")
def figure(whose: str, name: str, subject: str, form: str) -> str | Response:
    view = _view(whose, name)
    shown = view.figures[_named(subject, view.figures)]
    drawn, headlines = tracing.drawn_in(shown), tracing.headlines_in(view, shown)
    wanted: list[Samples] = [*drawn, *(side for each, _ in headlines for side in each.sides)]
    held = tracing.by_run(view, wanted) or abort(404)
    if form == "csv":
        return samples_file(subject, held)
    parts = {"view": view, "shown": shown, "drawn": drawn, "headlines": headlines}
    return _page("figure_samples.html", held, **parts)


def _page(template: str, held: Sequence[RunResults], **parts: Any) -> str:
    return render_template(
        template,
        origin=lab().origins[origin_id(held[0].run)],
        runs=[each.run for each in held],
        notes=notes_on([samples.series for each in held for samples in each.samples]),
        **parts,
    )
