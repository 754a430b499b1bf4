"""A series' whole plot as a Plotly figure. The pages now draw it in the browser."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from urllib.parse import quote

from sgxbench.analysis._history import is_finished, is_night
from sgxbench.analysis.changes._wording import size_text
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.records import Run, Series
from sgxbench.services._lab import series_id
from sgxbench.store.browsing import Summary
from sgxbench_dashboard._released.timeline import Shift, Timeline
from sgxbench_dashboard.pages._browsing import microcode_label
from sgxbench_dashboard.plotting._history_plot import _axis_unit, _slope, _stair, _text, _x
from sgxbench_dashboard.plotting._plots import Json, colour_of
from sgxbench_dashboard.server._site import site

Point = tuple[Run, Summary]

_GREY = "#888888"
_DIRECTIONS = {"regression": ("worse", "#e5484d"), "improvement": ("better", "#30a46c")}
_OTHER_HOSTS = (("dot", "square"), ("dash", "triangle-up"), ("dashdot", "cross"))
_LABELS = {"step": "middle left", "drift": "top left", "failing": "top center"}
_MOST_ERROR_BARS = 20
_LONGEST_FACT = 40
_LEAST_LABELLED = 0.02


@dataclass(frozen=True)
class Line:
    series: Series
    points: Sequence[Point]
    """Oldest first."""

    @cached_property
    def routine(self) -> list[Point]:
        return [point for point in self.points if is_night(point[0])]

    @cached_property
    def tagged(self) -> list[Point]:
        return [point for point in self.points if point[0].time and point[0].tag is not None]

    @cached_property
    def unfinished(self) -> list[Point]:
        untagged = (point for point in self.points if point[0].time and point[0].tag is None)
        return [point for point in untagged if not is_finished(point[0])]

    @cached_property
    def _query(self) -> str:
        name = series_id(self.series)
        return "index.html#samples" if site().static else f"?series={name}#samples"

    def link(self, run: Run) -> str:
        """From a series' page to its samples in a run. `url_for` is too slow for every point."""
        return f"../../runs/{quote(run.uuid, safe='')}/{self._query}"


def history_plot(
    own: Line, others: Sequence[Line], changes: Sequence[tuple[Finding, Entry]], timeline: Timeline
) -> Json | None:
    """None if no run of `own` has a date."""
    times = [run.time for run, _ in own.points if run.time]
    if not times:
        return None
    scale, unit = _axis_unit(max(abs(point.median) for _, point in own.points), own.series.unit)
    pen = _Pen(scale, _text(unit))
    data = [*pen.spread(own), *pen.line(own, "solid", "circle", bars=True)]
    origins = [(line.series.host, line.series.source) for line in (own, *others)]
    places = list(dict.fromkeys(origins))
    for line, origin in zip(others, origins[1:], strict=True):
        place = places.index(origin)
        style = _OTHER_HOSTS[(place - 1) % len(_OTHER_HOSTS)] if place else ("solid", "circle")
        data += pen.line(line, *style, with_host=place > 0)
    data += pen.changes(own, changes)
    # A series that stopped is marked after its last point.
    last = max([times[-1], *(entry.change.time for _, entry in changes)])
    data += _ticks([s for s in timeline.shifts if s.run.time and times[0] < s.run.time <= last])
    title = _text(f"{own.series.metric} ({unit})")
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
    return {"data": data, "layout": layout | _bands(timeline, times[0], last)}


@dataclass(frozen=True)
class _Pen:
    scale: float
    unit: str

    def y(self, value: float) -> float:
        return float(f"{value / self.scale:.6g}")

    def spread(self, line: Line) -> Iterator[Json]:
        if len(line.routine) > _MOST_ERROR_BARS:
            edge = [(run, p.most) for run, p in line.routine]
            edge += [(run, p.least) for run, p in reversed(line.routine)]
            yield {
                "type": "scatter",
                "x": [_x(run.time) for run, _ in edge],
                "y": [self.y(value) for _, value in edge],
                "mode": "none",
                "fill": "toself",
                "fillcolor": colour_of(line.series.case.setting),
                "opacity": 0.22,
                "hoverinfo": "skip",
                "showlegend": False,
                "legendgroup": series_id(line.series),
            }

    def line(
        self, line: Line, dash: str, symbol: str, bars: bool = False, with_host: bool = False
    ) -> Iterator[Json]:
        series = line.series
        words = [series.host] * with_host + [setting_label(series.case.setting)]
        name = ", ".join(words + [series.source] * (series.source != "measured"))
        colour = colour_of(series.case.setting)
        if line.routine:
            few = len(line.routine) <= _MOST_ERROR_BARS
            yield self._points(line, line.routine, name, bars and few) | {
                "mode": "lines+markers",
                "line": {"color": colour, "dash": dash, "width": 1.2},
                "marker": {"symbol": symbol, "size": 7 if few else 4},
                "legendgroup": series_id(series),
            }
        if line.tagged:
            drawn = self._points(line, line.tagged, f"{name}, tagged", bars)
            yield drawn | {
                "mode": "markers",
                "marker": {"symbol": "diamond-open", "size": 9, "color": colour},
                "text": [
                    _text(f"{run.tag}, microcode {microcode_label(run.environment)}")
                    for run, _ in line.tagged
                ],
                "hovertemplate": "%{text}<br>" + drawn["hovertemplate"],
            }
        if line.unfinished:
            yield self._points(line, line.unfinished, f"{name}, unfinished", bars) | {
                "mode": "markers",
                "marker": {"symbol": "circle-open", "size": 9, "color": colour},
            }

    def _points(self, line: Line, points: Sequence[Point], name: str, bars: bool) -> Json:
        drawn = {
            "type": "scatter",
            "name": _text(name),
            "x": [_x(run.time) for run, _ in points],
            "y": [self.y(point.median) for _, point in points],
            "customdata": [line.link(run) for run, _ in points],
            "hovertemplate": f"{_text(name)}<br>%{{y:.4~g}} {self.unit}<br>%{{x}}<extra></extra>",
        }
        if not bars:
            return drawn
        error = {
            "array": [self.y(point.most - point.median) for _, point in points],
            "arrayminus": [self.y(point.median - point.least) for _, point in points],
            "color": colour_of(line.series.case.setting),
            "thickness": 1,
        }
        return {**drawn, "error_y": error}

    def changes(self, line: Line, changes: Sequence[tuple[Finding, Entry]]) -> Iterator[Json]:
        common = {"type": "scatter", "showlegend": False, "legendgroup": series_id(line.series)}
        page = "index.html" if site().static else ""
        own = [entry.change for _, entry in changes]
        nights = [run.time for run, _ in line.routine if run.time]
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


def _ticks(shifts: Sequence[Shift]) -> list[Json]:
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
