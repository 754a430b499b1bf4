"""Series over time, in the compact form from which static/history.js draws their runs."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

import numpy as np
from flask import g

from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.records import Run, Series
from sgxbench.services._browsing import Course, course_of, kind_of
from sgxbench.services._lab import Origin, origin_id, series_id
from sgxbench_dashboard.pages._browsing import has_page
from sgxbench_dashboard.pages._timeline import Timeline, microcode_label
from sgxbench_dashboard.plotting._history_plot import _text, _x, frame_of
from sgxbench_dashboard.plotting._plots import Json, colour_of
from sgxbench_dashboard.server._site import _store, lab, site

_OTHER_HOSTS = (("dot", "square"), ("dash", "triangle-up"), ("dashdot", "cross"))


def figure_of(
    own: Course,
    others: Sequence[Series],
    changes: Sequence[tuple[Finding, Entry]],
    timeline: Timeline,
) -> Json | None:
    """None if no run of `own` has a date. Its `lines` name what `shared_data` gives."""
    if not (last := own.run(-1).time):
        return None
    first = next(filter(None, (own.run(index).time for index in range(len(own.places)))))
    nights = [own.run(index).time or last for index in own.nights] if changes else []
    top = float(abs(own.values[:, 1]).max())
    pen, frame = frame_of(own.series, top, (first, last), nights, changes, timeline)
    origins, lines = list(dict.fromkeys(map(origin_id, (own.series, *others)))), []
    for each in (own.series, *others):
        place = origins.index(origin_id(each))
        style = _OTHER_HOSTS[(place - 1) % len(_OTHER_HOSTS)] if place else ("solid", "circle")
        words = [each.host] * (place > 0) + [setting_label(each.case.setting)]
        name = _text(", ".join(words + [each.source] * (each.source != "measured")))
        lines.append([series_id(each), origins[place], name, colour_of(each.case.setting), *style])
    return frame | {"lines": lines, "scale": pen.scale, "unit": pen.unit}


def shared_data(own: Course, others: Sequence[Series]) -> Json:
    """By the ids of series and hosts. A report has each once, in a file that its pages share."""
    if not site().static:
        courses = [own, *(course_of(_store(), lab(), each) for each in others)]
        hosts = {each.origin.id: _runs(each.origin) for each in courses}
        return hosts | {series_id(each.series): _points(each) for each in courses}
    files = g.setdefault("files", {})
    for name, data in ((series_id(own.series), _points(own)), (own.origin.id, _runs(own.origin))):
        files[f"data/{name}.js"] = partial(_script, name, data)
    return dict.fromkeys([own.origin.id, *map(series_id, (own.series, *others))])


def _script(name: str, data: object) -> bytes:
    return f"(window.shared ??= {{}})[{name!r}] = {json.dumps(data)};".encode()


def _points(course: Course) -> Json:
    """A median, least and greatest for each of the host's runs, as float32 shares of `top`."""
    top = float(abs(course.values[:, 1:]).max(initial=0)) or 1.0
    values = np.full((len(course.origin.runs), 3), np.nan, dtype="<f4")
    values[course.places] = course.values[:, 1:] / top
    return {"top": top, "values": b64encode(values.tobytes()).decode()}


def _runs(origin: Origin) -> list[list[str] | None]:
    """The time, kind, link and label of each that is drawn."""

    def described(run: Run) -> list[str] | None:
        if not (kind := kind_of(run)):
            return None
        label = run.tag and _text(f"{run.tag}, microcode {microcode_label(run.environment)}")
        return [_x(run.time), kind, run_link(run), label or ""]

    return origin._once(("plotted", site().static), lambda: list(map(described, origin.runs)))


def run_link(run: Run) -> str:
    """From a series' page, with * for its id. `url_for` is too slow for every run."""
    uuid = quote(run.uuid, safe="")
    if not has_page(run):
        return f"../../hosts/{origin_id(run)}/index.html#{uuid}"
    return f"../../runs/{uuid}/{'index.html#samples' if site().static else '?series=*#samples'}"
