"""Draws all of a series' plot but its runs. A mark's `customdata` is where a click leads."""

from __future__ import annotations

import html
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from sgxbench.analysis.changes._change import Change
from sgxbench.analysis.changes._wording import size_text
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.quantities import format_quantity
from sgxbench.records import Series
from sgxbench.services._lab import series_id
from sgxbench_dashboard.pages._timeline import Timeline, Turn
from sgxbench_dashboard.plotting._plots import Json
from sgxbench_dashboard.server._site import site

_Path = list[tuple[datetime, float]]

_GREY = "#888888"
_DIRECTIONS = {"regression": ("worse", "#e5484d"), "improvement": ("better", "#30a46c")}
_LABELS = {"step": "middle left", "drift": "top left", "failing": "top center"}
_LONGEST_FACT = 40
_LEAST_LABELLED = 0.02


def frame_of(
    series: Series,
    top: float,
    span: tuple[datetime, datetime],
    nights: Sequence[datetime],
    changes: Sequence[tuple[Finding, Entry]],
    timeline: Timeline,
) -> tuple[_Pen, Json]:
    """`top` is the series' largest value, and `span` has the times of its first and last run."""
    scale, unit = _axis_unit(top, series.unit)
    pen = _Pen(scale, _text(unit))
    # A series that stopped is marked after its last point.
    first, last = span[0], max([span[1], *(entry.change.time for _, entry in changes)])
    data = list(pen.changes(series, nights, changes))
    data += _ticks([s for s in timeline.shifts if s.run.time and first < s.run.time <= last])
    title = _text(f"{series.metric} ({unit})")
    layout = {
        "xaxis": {
            "type": "date",
            "showgrid": False,
            "automargin": True,
            "hoverformat": "%Y-%m-%d %H:%M UTC",
        },
        "yaxis": {"title": {"text": title, "standoff": 8}, "automargin": True, "zeroline": False},
        "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.04, "yanchor": "bottom"},
        "margin": {"l": 60, "r": 16, "t": 8, "b": 40},
        "hovermode": "closest",
        "dragmode": False,
    }
    return pen, {"data": data, "layout": layout | _bands(timeline, first, last)}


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


@dataclass(frozen=True)
class _Pen:
    scale: float
    unit: str

    def y(self, value: float) -> float:
        return float(f"{value / self.scale:.6g}")

    def changes(
        self, series: Series, nights: Sequence[datetime], changes: Sequence[tuple[Finding, Entry]]
    ) -> Iterator[Json]:
        common = {"type": "scatter", "showlegend": False, "legendgroup": series_id(series)}
        page = "index.html" if site().static else ""
        own = [entry.change for _, entry in changes]
        for finding, entry in changes:
            change, failing = entry.change, entry.change.kind == "failing"
            time, level = change.time, change.before
            if not failing:
                drifts = change.kind == "drift"
                path = _slope(change, own) if drifts else _stair(change, own, nights)
                yield common | {
                    "x": [_x(time) for time, _ in path],
                    "y": [self.y(level) for _, level in path],
                    "mode": "lines",
                    "line": {"color": _GREY, "width": 1.5, "dash": "dash"},
                    "hoverinfo": "skip",
                }
                (start, low), (end, high) = path[:2] if drifts else path[1:3]
                time, level = start + (end - start) / 2, (low + high) / 2
            word, colour = _DIRECTIONS[change.direction]
            size = size_text(change) + " drift" * (change.kind == "drift")
            levels = (
                f", {word}: {self.y(change.before):.4g} → {self.y(change.after):.4g} {self.unit}"
            )
            ended = f"<br>ended on {_x(change.ended)[:10]}" if change.ended else ""
            yield common | {
                "x": [_x(time)],
                "y": [self.y(level)],
                "mode": "markers+text",
                "marker": {"symbol": "x" if failing else "star", "size": 13, "color": colour},
                # A small step has no room for a label beside it.
                "text": [_text(size) if change.magnitude >= _LEAST_LABELLED else ""],
                "textposition": _LABELS[change.kind],
                "textfont": {"color": colour, "weight": 700},
                "customdata": [f"../../findings/{finding.id}/{page}"],
                "hoverinfo": "text",
                "hovertext": [
                    f"{_text(size)}{'' if failing else levels}<br>{_text(finding.why)}{ended}"
                ],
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


def _ticks(shifts: Sequence[Turn]) -> list[Json]:
    """The bands already show a change of microcode."""

    def short(value: str) -> str:
        return _text(value if len(value) <= _LONGEST_FACT else f"{value[:_LONGEST_FACT]}…")

    shown = [shift for shift in shifts if shift.changed.keys() != {"microcode"}]
    trace = {
        "type": "scatter",
        "name": "environment changed",
        "x": [_x(shift.run.time) for shift in shown],
        "y": [1] * len(shown),
        "yaxis": "y2",
        "mode": "markers",
        "cliponaxis": False,
        "marker": {"symbol": "triangle-down", "size": 11, "color": _GREY},
        "hoverinfo": "text",
        "hovertext": [
            "<br>".join(f"{short(k)}: {short(a)} → {short(b)}" for k, (a, b) in s.changed.items())
            for s in shown
        ],
    }
    return [trace] if shown else []


def _bands(timeline: Timeline, first: datetime, last: datetime) -> Json:
    starts = [(run.time, label) for run, label in timeline.periods if run.time and run.time <= last]
    shapes: list[Json] = []
    labels: list[Json] = []
    for index, (start, label) in enumerate(starts):
        end = starts[index + 1][0] if index + 1 < len(starts) else None
        if first == last or (end and end <= first):
            continue
        # A period that begins with the last run still needs a width.
        left, right = _x(max(start, first)), _x(end or last + (last - first) / 25)
        box = {"type": "rect", "x0": left, "x1": right, "yref": "paper", "y0": 0, "y1": 1}
        shade = {"fillcolor": _GREY, "opacity": 0.16 if index % 2 else 0.05, "layer": "below"}
        shapes.append({**box, **shade, "line": {"width": 0}})
        corner = {"x": left, "xanchor": "left", "yref": "paper", "y": 0, "yanchor": "bottom"}
        look = {"textangle": -90, "showarrow": False, "font": {"size": 10}, "align": "left"}
        labels.append({"text": _text(label).replace(" (", "<br>("), **corner, **look})
    return {"shapes": shapes, "annotations": labels}
