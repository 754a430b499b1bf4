"""A host's records, with the forms that make and undo them, and the URLs that a rename left."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as Redirect

from sgxbench.errors import UsageError
from sgxbench.records import Run, Source
from sgxbench.services import _curating as curating
from sgxbench.services._lab import _name, origin_id, series_id
from sgxbench_dashboard.server._access import require_writer
from sgxbench_dashboard.server._site import _store, lab

blueprint = Blueprint("curating", __name__)


@blueprint.app_template_global()
def curated() -> curating.Curated:
    """The same for the whole of a request."""
    if "curated" not in g:
        g.curated = curating.curated(_store())
    found: curating.Curated = g.curated
    return found


def excluded_runs() -> dict[str, Run]:
    """By UUID, oldest first. The lab has only the runs that count."""
    runs = curating.excluded_runs(_store()) if curated().excluded else []
    return {run.uuid: run for run in runs}


def _key(name: str) -> tuple[str, Source]:
    """The host and source of an origin's id, even if all its runs are excluded."""
    if origin := lab().origins.get(name):
        return origin.host, origin.source
    runs = (run for run in excluded_runs().values() if origin_id(run) == name)
    run = next(runs, None) or abort(404)
    return run.host, run.source


@blueprint.get("/hosts/<name>/records/")
def records(name: str, refusal: str | None = None) -> str:
    host, source = _key(name)
    state = curated()
    own = state.of(host)
    return render_template(
        "records.html",
        name=name,
        host=host,
        source=source,
        records=[each for each in reversed(own) if each.action != "undo"],
        undoings={each.subject: each for each in own if each.action == "undo"},
        formers=sorted(old for old, new in state.former_hosts.items() if new == host),
        excluded={uuid: run for uuid, run in excluded_runs().items() if run.host == host},
        described=curating.described,
        today=datetime.now(timezone.utc).date(),
        longest=curating.LONGEST_NOTE,
        refusal=refusal,
    )


@blueprint.post("/hosts/<name>/records/")
def write(name: str) -> Redirect | tuple[str, int]:
    require_writer()
    (host, source), store, sent = _key(name), _store(), request.form
    note = sent.get("note", "").replace("\r\n", "\n")
    # The name that the form showed, so that a rename made meanwhile is not renamed unseen.
    shown = sent.get("host", host)
    try:
        match sent.get("action", ""):
            case "note":
                made = curating.note(store, host, sent.get("time", "").strip(), note)
            case "rename":
                made = curating.rename(store, shown, sent.get("name", ""), note)
            case "retire":
                made = curating.retire(store, host, note)
            case "undo":
                made = curating.undo(store, sent.get("record", ""), note)
            case other:
                abort(400, f"The action {other!r:.80} is not one of note, rename, retire, undo.")
    except UsageError as error:
        return records(name, sentence(error)), 400
    g.pop("curated", None)
    name = _name(_present(host), source)
    return redirect(url_for(".records", name=name, saved=len(made)), 303)


def sentence(error: UsageError) -> str:
    return f"{str(error)[:1].upper()}{str(error)[1:]}."


def _present(host: str) -> str:
    """The host that a name leads to, even one that was given by a rename which is undone."""
    state, hosts = curated(), {name for name, _ in _store().versions()}
    givers = (r.host for r in state.records if r.action == "rename" and r.subject == host)
    return next((name for name in map(state.host, (host, *givers)) if name in hosts), host)


def _moved_ids(with_series: bool) -> Iterator[tuple[str, str]]:
    """Each id that a host or a series had under another name, with the one that it has now."""
    renames = (each for each in curated().records if each.action == "rename")
    for old in {name for each in renames for name in (each.host, each.subject)}:
        new = _present(old)
        for host, source in (key for key in _store().versions() if key[0] == new != old):
            yield _name(old, source), _name(host, source)
            own = _store().numbered_series(host, source).values() if with_series else ()
            yield from ((series_id(replace(each, host=old)), series_id(each)) for each in own)


@blueprint.before_app_request
def follow_renames() -> Redirect | None:
    """Not for good, since a rename can be undone."""
    if request.blueprint in (None, "findings"):
        return None
    parts, query = request.view_args or {}, list(request.args.items(multi=True))
    if not request.endpoint or request.path.startswith("/api/") or not (parts or query):
        return None
    if not any(each.action == "rename" for each in curated().records):
        return None
    moved = dict(_moved_ids(request.blueprint == "series" or "series" in request.args))
    if moved.keys().isdisjoint([*parts.values(), *(value for _, value in query)]):
        return None
    values: dict[str, Any] = {key: moved.get(old, old) for key, old in parts.items()}
    path = url_for(request.endpoint, **values)
    rest = urlencode([(key, moved.get(old, old)) for key, old in query])
    return redirect(path + (rest and f"?{rest}"), 307)
