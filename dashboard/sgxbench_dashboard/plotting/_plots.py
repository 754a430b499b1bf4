"""Draws a chart's panel as a Plotly figure.

Figures are plain dicts, which build far faster than `graph_objects`; the tests validate them.
"""

from __future__ import annotations

import html
import math
from pathlib import Path
from typing import Any

from pydantic import RootModel

from sgxbench._settings import setting_named
from sgxbench.analysis.chart_parts import Chart, Panel, Trace
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.definitions.table import read_table
from sgxbench_dashboard.pages._wording import interval, number

Json = dict[str, Any]

_STYLE = read_table(RootModel[Json], Path(__file__).with_name("screen.toml")).root
_OTHER_COLOUR = "#888888"
_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross")
_PATTERNS = ("", "/", ".", "\\", "x", "-", "|", "+")
_MOST_TICKS = 8


def plot(chart: Chart, panel: Panel) -> Json:
    top = (1.3 if _names_stacks(chart) else 1.06) * axis_top(chart, panel)
    layout: Json = {
        "xaxis": _x_axis(chart, panel),
        "yaxis": {"title": {"text": _text(chart.y_title)}, "range": [0, top]},
        "barmode": "stack" if chart.kind == "stacked" else "group",
        "bargap": 0.6 if len(panel.ticks) == 1 else 0.25,
    }
    if chart.y_scale == "log":
        powers = [math.log10(end) for end in log_range(chart, panel)]
        layout["yaxis"] |= {"type": "log", "range": powers, "dtick": 1}
    if chart.kind == "stacked":
        layout["legend"] = {"traceorder": "normal", "itemclick": False, "itemdoubleclick": False}
    if chart.relative_to:
        layout["shapes"] = [_level(1, colour_of(chart.relative_to))]
    if panel.reference:
        named = {"name": _text(panel.reference.label), "showlegend": True}
        layout.setdefault("shapes", []).append(_level(panel.reference.value, _OTHER_COLOUR) | named)
    data = [_trace(chart, panel, trace) for trace in panel.traces]
    return {"data": data + _stack_legend(chart, panel), "layout": _styled(_STYLE["layout"], layout)}


def _styled(style: Json, own: Json) -> Json:
    inner = {k: _styled(v, own.get(k, {})) for k, v in style.items() if isinstance(v, dict)}
    return style | own | inner


def _level(value: float, colour: str) -> Json:
    return _styled(_STYLE["level"], {"line": {"color": colour}, "y0": value, "y1": value})


def _text(text: str) -> str:
    """Plotly reads a subset of HTML in every label."""
    return html.escape(text, quote=False)


def colour_of(setting: str) -> str:
    return setting_named(setting).colour


def axis_top(chart: Chart, own: Panel) -> float:
    """The highest mark of any panel, so that panels can be compared by eye.

    An interval of few repetitions runs off the plot rather than flatten every value.
    """
    reaches = [panel.reach for panel in chart._on_the_axis_of(own)]
    tallest, top = (
        max(1.0 if chart.relative_to else 0.0, *each) for each in zip(*reaches, strict=True)
    )
    return min(top, 1.5 * tallest) or 1.0


def log_range(chart: Chart, own: Panel) -> tuple[float, float]:
    """The powers of ten on either side of its values."""
    panels = chart._on_the_axis_of(own)
    powers = [math.log10(point.estimate.value) for panel in panels for _, point in panel.rows]
    return 10.0 ** math.floor(min(powers)), 10.0 ** (math.floor(max(powers)) + 1)


def _x_axis(chart: Chart, panel: Panel) -> Json:
    axis: Json = {"title": {"text": _text(chart.x_title)}}
    ticks = panel.ticks
    if chart.x_scale == "category":
        # Positions rather than names, so that two values with one label stay apart.
        axis |= {"tickvals": list(range(len(ticks))), "range": [-0.6, len(ticks) - 0.4]}
    else:
        ticks = ticks[:: -(-len(ticks) // _MOST_TICKS)]
        axis |= {"type": chart.x_scale, "tickvals": [tick.number for tick in ticks]}
    return axis | {"ticktext": [_text(tick.label) for tick in ticks]}


def _trace(chart: Chart, panel: Panel, trace: Trace) -> Json:
    estimates = [point.estimate for point in trace.points]
    categories = chart.x_scale == "category"
    simulated = setting_named(trace.setting).simulated and chart.source == "measured"
    source = "simulated" if simulated else chart.source
    drawn: Json = {
        "name": _text(trace.name),
        "x": [panel.ticks.index(p.x) if categories else p.x.number for p in trace.points],
        "y": [estimate.value for estimate in estimates],
        "error_y": {
            "array": [None if e.high is None else e.high - e.value for e in estimates],
            "arrayminus": [None if e.low is None else e.value - e.low for e in estimates],
        },
        "hovertext": [
            f"{_text(trace.full_name)}, {_text(point.x.label)}<br>{number(point.estimate.value)} "
            f"({interval(point.estimate)}), n = {point.estimate.n}, {_text(source)}"
            for point in trace.points
        ],
    }
    colour = colour_of(trace.setting)
    if chart.kind == "lines":
        drawn["error_y"]["color"] = colour
        # Settings often coincide, so each one's marks are smaller than those that they cover.
        settings = list(dict.fromkeys(each.setting for each in panel.traces))
        size = 5 + 2.5 * settings[::-1].index(trace.setting)
        drawn["line"] = {"color": colour, "dash": _DASHES[trace.group % len(_DASHES)]}
        drawn["marker"] = {"symbol": _SYMBOLS[trace.group % len(_SYMBOLS)], "size": size}
        return _styled(_STYLE["line"], drawn)
    if trace.layer is None:
        # A bar of no height would look like a case that is missing.
        zeros = ["0" if estimate.value == 0 else "" for estimate in estimates]
        drawn |= _styled(_STYLE["zero"], {"text": zeros, "textfont": {"color": colour}})
    elif _names_stacks(chart):
        drawn |= _STYLE["stack_name"] | {"text": _stack_names(panel, trace)}
    drawn |= {"offsetgroup": _offset(panel, trace), "showlegend": trace.layer is None}
    drawn["marker"] = _fill(colour, trace.layer.rank if trace.layer else trace.group)
    return _styled(_STYLE["bar"], drawn)


def _names_stacks(chart: Chart) -> bool:
    """Colour is the setting and hatching the phase, so only words can tell `traces` apart."""
    panels = *chart.panels, *chart.beside
    return chart.kind == "stacked" and any(t.group for p in panels for t in p.traces)


def _stack_names(panel: Panel, trace: Trace) -> list[str]:
    """Its name less the setting, at each point where it is the top of its stack."""
    stack = [t for t in panel.traces if (t.group, t.setting) == (trace.group, trace.setting)]
    tops = {point.x: each for each in stack for point in each.points}
    name = "\N{EN SPACE}" + _text(trace.name.rpartition(", ")[0])
    return [name if tops[point.x] is trace else "" for point in trace.points]


def _fill(colour: str, pattern: int) -> Json:
    shape = _PATTERNS[pattern % len(_PATTERNS)]
    return {"color": colour, "pattern": {"shape": shape, **_STYLE["hatch"]}}


def _stack_legend(chart: Chart, panel: Panel) -> list[Json]:
    """An entry for each setting and each layer, in place of one for every pair of them."""
    layers = sorted({trace.layer for trace in panel.traces if trace.layer})
    if not layers:
        return []
    named = _names_stacks(chart)
    entries = {
        setting_label(trace.setting) if named else trace.name: _fill(colour_of(trace.setting), 0)
        for trace in panel.traces
    }
    entries |= {layer.label: _fill(_OTHER_COLOUR, layer.rank) for layer in layers}
    offset = _offset(panel, panel.traces[0])
    empty = {"type": "bar", "x": [None], "y": [None], "offsetgroup": offset}
    return [{**empty, "name": _text(name), "marker": fill} for name, fill in entries.items()]


def _offset(panel: Panel, trace: Trace) -> str:
    return f"{trace.group} {trace.setting}" if panel.side_by_side else "alone"
