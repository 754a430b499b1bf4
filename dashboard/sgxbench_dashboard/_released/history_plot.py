"""A series' whole plot as a Plotly figure. The pages now draw its runs in the browser."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from sgxbench.analysis._history import is_finished, is_night
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.records import Run, Series
from sgxbench.services._lab import series_id
from sgxbench.store.browsing import Summary
from sgxbench_dashboard.pages._timeline import Timeline, microcode_label
from sgxbench_dashboard.plotting._history_data import _OTHER_HOSTS
from sgxbench_dashboard.plotting._history_plot import _Pen, _text, _x, frame_of
from sgxbench_dashboard.plotting._plots import Json, colour_of
from sgxbench_dashboard.server._site import site

Point = tuple[Run, Summary]
_MOST_ERROR_BARS = 20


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
    top = max(abs(point.median) for _, point in own.points)
    nights = [run.time for run, _ in own.routine if run.time]
    plain, frame = frame_of(own.series, top, (times[0], times[-1]), nights, changes, timeline)
    pen = _RunsPen(plain.scale, plain.unit)
    data = [*pen.spread(own), *pen.line(own, "solid", "circle", bars=True)]
    origins = [(line.series.host, line.series.source) for line in (own, *others)]
    places = list(dict.fromkeys(origins))
    for line, origin in zip(others, origins[1:], strict=True):
        place = places.index(origin)
        style = _OTHER_HOSTS[(place - 1) % len(_OTHER_HOSTS)] if place else ("solid", "circle")
        data += pen.line(line, *style, with_host=place > 0)
    return frame | {"data": data + frame["data"]}


class _RunsPen(_Pen):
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
