"""What static/history.js draws a series' plot from. Text is escaped, and times are in UTC."""

from __future__ import annotations

import html
import json
import math
import textwrap
from base64 import b64encode
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from functools import partial
from itertools import cycle
from urllib.parse import quote

import numpy as np
from flask import g

from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.changes._wording import size_text
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.quantities import format_quantity
from sgxbench.records import Run, Series
from sgxbench.services._browsing import SeriesRuns, kind_of, runs_of, turns_of
from sgxbench.services._lab import Origin, _kept_with_origin, origin_id, series_id
from sgxbench_dashboard.pages._browsing import has_page, microcode_label
from sgxbench_dashboard.plotting._plots import Json
from sgxbench_dashboard.server._site import _store, lab, site

_Path = list[tuple[datetime, float]]

_LONGEST_FACT = 40
_LEAST_LABELLED = 0.02
_PALETTE = (
    "#d55e00", "#56b4e9", "#cc79a7", "#e69f00", "#0072b2", "#009e73",
    "#999999", "#f0e442", "#aa4499",
)  # fmt: skip
"""Okabe and Ito's, which suit colour-blind readers, with grey for their black and a purple more.

Colour alone cannot part nine lines, so each host also has its own dashes and symbol.
"""


def plot_of(
    own: SeriesRuns, others: Sequence[Series], changes: Sequence[tuple[Finding, Entry]]
) -> Json | None:
    """None if no run of `own` has a date. Its `lines` name what `shared_data` gives."""
    if not own.run(-1).time:
        return None
    scale, unit = _axis_unit(float(abs(own.values[:, 1]).max()), own.series.unit)

    drawn = own.series, *others
    several = len({*map(origin_id, drawn)}) > 1

    def line(each: Series, colour: str) -> Json:
        words = [each.host] * several + [each.case.runs_in.label]
        name = _text(", ".join(words + [each.source] * (each.source != "measured")))
        return {"id": series_id(each), "host": origin_id(each), "name": name, "color": colour}

    return {
        "lines": list(map(line, drawn, _colours(drawn))),
        "notes": [(_x(each.at), _hover(each.note)) for each in own.origin.notes],
        "marks": list(_marks(own, changes)),
        "suite": own.origin.chronicle.code_of(own.series),
        "metric": _text(own.series.metric),
        "unit": _text(unit),
        "scale": scale,
    }


def _colours(drawn: Sequence[Series]) -> list[str]:
    """The first host's lines have their settings' colours. Every other line gets one of its own."""
    first = origin_id(drawn[0])
    owners = {s.case.runs_in.colour: s for s in reversed(drawn) if origin_id(s) == first}
    kept = {series: colour for colour, series in owners.items()}
    spare = cycle(colour for colour in _PALETTE if colour not in owners)
    return [kept.get(each) or next(spare) for each in drawn]


def _hover(note: str) -> str:
    """Plotly wraps no label. The whole note stands below the plot."""
    return "<br>".join(map(_text, textwrap.wrap(note, 36, max_lines=6, placeholder=" …")))


def _marks(own: SeriesRuns, changes: Sequence[tuple[Finding, Entry]]) -> Iterator[Json]:
    every = [entry.change for _, entry in changes]
    runs = own.origin.runs
    nights = [t for at in own.places[own.nights].tolist() if (t := runs[at].time)] if every else []
    for (finding, _), change in zip(changes, every, strict=True):
        path, (time, level) = [], (change.time, change.before)
        if change.kind != "failing":
            drifts = change.kind == "drift"
            path = _slope(change, every) if drifts else _stair(change, every, nights)
            (start, low), (end, high) = path[:2] if drifts else path[1:3]
            time, level = start + (end - start) / 2, (low + high) / 2
        ended = f"<br>ended on {_x(change.ended)[:10]}" if change.ended else ""
        yield {
            "kind": change.kind,
            "way": "worse" if change.direction == "regression" else "better",
            "since": _x(change.time),
            "at": (_x(time), level),
            "path": [(_x(time), level) for time, level in path],
            "levels": (change.before, change.after) if path else None,
            "size": _text(size_text(change) + " drift" * (change.kind == "drift")),
            # A small step has no room for a label beside it.
            "labelled": bool(change.magnitude >= _LEAST_LABELLED),
            "why": _text(finding.why) + ended,
            "link": f"../../findings/{finding.id}/{'index.html' * site().static}",
        }


def _slope(drift: Change, changes: Sequence[Change]) -> _Path:
    """A drift's size leaves out the steps within it, so its line is broken at each."""
    start, end = drift.time, drift.until or drift.time
    path, level = [(start, drift.before)], drift.after
    for step in changes:
        if step.kind == "step" and start < step.time <= end:
            path += [(step.time, step.before), (step.time, step.after)]
            ratios = drift.change is not None and step.change is not None
            level = level * step.after / step.before if ratios else level + step.after - step.before
    return [*path, (end, level)]


def _stair(step: Change, changes: Sequence[Change], nights: Sequence[datetime]) -> _Path:
    """The levels on either side, as far as no drift tilts them."""
    place, known = bisect_left(nights, step.time), nights or [step.time]
    first = known[max(place - step.runs_before, 0)]
    last = known[min(place + step.runs_after, len(known)) - 1]
    for drift in changes:
        if drift.until and drift.time < step.time:
            first = max(first, min(drift.until, step.time))
        if drift.until and drift.until >= step.time:
            last = min(last, max(drift.time, step.time))
    times = first, step.time, step.time, last
    return [*zip(times, (step.before, step.before, step.after, step.after), strict=True)]


def shared_data(own: SeriesRuns, others: Sequence[Series]) -> Json:
    """By the ids of series and hosts. A report has each once, in a file that its pages share."""
    if not site().static:
        courses = [own, *(runs_of(_store(), lab(), each) for each in others)]
        hosts = {each.origin.id: _host(each.origin, False) for each in courses}
        return hosts | {series_id(each.series): _points(each) for each in courses}
    files = g.setdefault("files", {})
    parts = {series_id(own.series): _points(own), own.origin.id: _host(own.origin, True)}
    for name, data in parts.items():
        files[f"data/{name}.js"] = partial(_script, name, data)
    return dict.fromkeys([own.origin.id, *map(series_id, (own.series, *others))])


def _script(name: str, data: object) -> bytes:
    return f"(window.shared ??= {{}})[{name!r}] = {json.dumps(data)};".encode()


def _points(course: SeriesRuns) -> Json:
    """A median, least and greatest for each of the host's runs, as float32 shares of `top`."""
    top = float(abs(course.values[:, 1:]).max(initial=0)) or 1.0
    values = np.full((len(course.origin.runs), 3), np.nan, dtype="<f4")
    values[course.places] = course.values[:, 1:] / top
    return {"top": top, "values": b64encode(values.tobytes()).decode()}


@_kept_with_origin
def _host(origin: Origin, static: bool) -> Json:
    """Its runs, its microcode's stays, and the other changes that each suite's series feel."""

    def described(run: Run) -> list[str] | None:
        if not (kind := kind_of(run)):
            return None
        label = run.tag and _text(f"{run.tag}, microcode {microcode_label(run.environment)}")
        return [_x(run.time), kind, run_link(run), label or ""]

    def short(value: str) -> str:
        return _text(value if len(value) <= _LONGEST_FACT else f"{value[:_LONGEST_FACT]}…")

    def ticks(suite: str) -> list[tuple[str, list[list[str]]]]:
        return [
            (_x(night.time), [[*map(short, (name, *pair))] for name, pair in changed.items()])
            for night, changed in turns_of(origin, suite)
            if changed.keys() != {"microcode"}
        ]

    facts, arrivals = origin.chronicle.facts, origin.chronicle.arrivals
    codes = sorted({*map(origin.chronicle.code_of, origin.series)})
    return {
        "runs": list(map(described, origin.runs)),
        "stays": [(_x(night.time), _text(microcode_label(facts(night)))) for night in arrivals],
        "ticks": {code: ticks(code) for code in codes},
    }


def run_link(run: Run) -> str:
    """From a series' page, with * for its id. `url_for` is too slow for every run."""
    uuid = quote(run.uuid, safe="")
    if not has_page(run):
        return f"../../hosts/{origin_id(run)}/index.html#{uuid}"
    return f"../../runs/{uuid}/{'index.html#samples' if site().static else '?series=*#samples'}"


def _text(text: str) -> str:
    """Plotly reads some HTML in every label, and `%{…}` in hover templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def _x(time: datetime | None) -> str:
    assert time
    return time.astimezone(timezone.utc).isoformat(" ")[:19]


def _axis_unit(top: float, unit: str) -> tuple[float, str]:
    """The unit in which the tables spell `top`, and how many base units it is."""
    if not top:
        return 1, unit
    number, _, label = format_quantity(top, unit).partition(" ")
    base = 1024.0 if unit in ("B", "B/s") else 1000.0
    return base ** round(math.log(top / float(number), base)), label
