"""Draws a chart with Matplotlib, for print. Colour is never all that tells two marks apart."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path

from sgxbench._settings import setting_named
from sgxbench.analysis.chart_parts import Chart, Panel, Trace, _ChartPoint
from sgxbench.records import Run
from sgxbench_dashboard.plotting._plots import axis_top, colour_of, log_range
from sgxbench_dashboard.plotting._print_notes import heading_of, labels_of, notes_of, spelled

# In inches: one column and both columns of ACM's two-column format.
COLUMN_WIDTH = 3.33
PAGE_WIDTH = 7.0
_PLOT_HEIGHT = 1.75
_MARGIN = 0.04
_POINTS = 72
_MOST_TICKS = 6
_HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----", "||||", "++++", "oo", "**", "//", "OO")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^vDPX"
_STYLE = Path(__file__).with_name("print.mplstyle")
_BARE_STYLE = _STYLE.with_name("bare.mplstyle")


def save(chart: Chart, run: Run, *, pdf: Path, svg: Path, bare: bool = False) -> None:
    """The same chart gives the same bytes, whatever the time and the user's matplotlibrc.

    A bare one has no heading or notes, so its y axis says what its numbers are.
    """
    with style.context(["default", _STYLE, *[_BARE_STYLE] * bare]):
        figure = _draw(chart, run, bare)
        figure.savefig(pdf, metadata={"Title": chart.title, "CreationDate": None})
        figure.savefig(svg, metadata={"Title": chart.title, "Date": None})


def _draw(chart: Chart, run: Run, bare: bool) -> Figure:
    count = len(chart.panels)
    columns = 1 if count <= 3 else 2 if count == 4 else 3
    rows = -(-count // columns)
    width = COLUMN_WIDTH if columns == 1 else PAGE_WIDTH
    figure = Figure(figsize=(width, 1))
    FigureCanvasAgg(figure)
    room = (width / columns - 0.6) * _POINTS
    under, size = 0.0, rcParams["font.size"]
    y_title = [chart.y_title, spelled(labels_of([run], chart.simulated)) if bare else ""]
    for index, panel in enumerate(chart.panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        _plot(axes, chart, panel)
        under = _x_axis(axes, chart, panel, room)
        axes.set_title(_wrapped([panel.title], size, room))
        if index % columns == 0:
            axes.set_ylabel(_wrapped(y_title, size, 0.9 * _PLOT_HEIGHT * _POINTS))

    line = (width - 2 * _MARGIN) * _POINTS
    title, notes = ([], []) if bare else ([heading_of(chart)], notes_of(chart, run))
    heading = figure.text(0, 0, _wrapped(title, 8, line), size=8, va="top")
    footer = figure.text(0, 0, _wrapped(notes, 5.5, line), size=5.5, va="bottom")
    entries = _legend(chart)
    widest = max(_width(name, rcParams["legend.fontsize"]) for name in entries) + 4 * size
    legend = figure.legend([*entries.values()], [*entries], ncols=max(1, int(line // widest)))
    # The plots keep their size, and the page grows by whatever stands above and below them.
    head, key, foot = (
        inches + 2 * _MARGIN if (inches := each.get_window_extent().height / figure.dpi) else 0
        for each in (heading, legend, footer)
    )
    plots = rows * (_PLOT_HEIGHT + under / _POINTS)
    height = head + key + plots + foot
    figure.set_size_inches(width, height)
    heading.set_position((_MARGIN / width, 1 - _MARGIN / height))
    legend.set_bbox_to_anchor((0.5, 1 - head / height))
    footer.set_position((_MARGIN / width, _MARGIN / height))
    # Once, here: as the figure's own engine, it would run again for every file.
    ConstrainedLayoutEngine(rect=(0, foot / height, 1, plots / height)).execute(figure)
    return figure


def _width(text: str, size: float) -> float:
    return _width_in(text, size, *rcParams["font.family"])


@cache
def _width_in(text: str, size: float, *family: str) -> float:
    font = FontProperties(family=list(family), size=size)
    lines = text.splitlines() or [""]
    return max(text_to_path.get_text_width_height_descent(each, font, False)[0] for each in lines)


def _wrapped(paragraphs: Iterable[str], size: float, room: float) -> str:
    """Breaks lines to fit that many points."""
    lines = []
    for paragraph in filter(None, paragraphs):
        letters = max(1, int(len(paragraph) * room / max(_width(paragraph, size), 1)))
        while _width(text := textwrap.fill(paragraph, letters), size) > room and letters > 4:
            letters -= 1 + letters // 30
        lines.append(text)
    return "\n".join(lines)


def _plot(axes: Axes, chart: Chart, panel: Panel) -> None:
    if chart.y_scale == "log":
        axes.set_yscale("log")
        axes.set_ylim(*log_range(chart, panel))
        # The default labels are mathtext, which the style turns off so that names stay text.
        axes.yaxis.set_major_formatter("{x:,.12g}")
        axes.tick_params(axis="y", which="minor", labelleft=False)
    else:
        axes.set_ylim(0, 1.06 * axis_top(chart, panel))
        axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    if chart.relative_to:
        axes.axhline(1, color=colour_of(chart.relative_to), linestyle="--", linewidth=0.7)
    if panel.reference:
        axes.axhline(panel.reference.value, color="0.3", linestyle="--", linewidth=0.7)
    slots = _slots(chart.panels)
    thickness = 0.8 / len(slots) if panel.side_by_side else 0.6
    stacks: dict[float, float] = {}
    for trace in panel.traces:
        xs = [_position(chart, panel, trace, point) for point in trace.points]
        ys = [point.estimate.value for point in trace.points]
        if chart.kind == "lines":
            # Settings often coincide, so each one's marks are smaller than those they cover.
            covering = len({slot[1] for slot in slots if slot[1] > _slot(trace)[1]})
            axes.plot(xs, ys, markersize=2.5 + 0.8 * covering, **_line(trace))
        else:
            bases = [stacks.get(x, 0.0) for x in xs]
            axes.bar(xs, ys, thickness, bottom=bases, **_fill(chart, trace))
            ys = [base + y for base, y in zip(bases, ys, strict=True)]
            stacks.update(zip(xs, ys, strict=True))
        spans = [
            (x, y, max(0.0, e.value - e.low), max(0.0, e.high - e.value))
            for x, y, e in zip(xs, ys, (point.estimate for point in trace.points), strict=True)
            if e.low is not None and e.high is not None
        ]
        if spans:
            at, height, *errors = zip(*spans, strict=True)
            colour = colour_of(trace.setting) if chart.kind == "lines" else "black"
            axes.errorbar(at, height, errors, fmt="none", ecolor=colour, elinewidth=0.6)
    # A bar of no height would look like a case that is missing.
    for x in (x for x, top in stacks.items() if top == 0):
        axes.text(x, 0, "0", ha="center", va="bottom")


def _slots(panels: Sequence[Panel]) -> list[tuple[int, int]]:
    return sorted({_slot(trace) for panel in panels for trace in panel.traces})


def _slot(trace: Trace) -> tuple[int, int]:
    return trace.group, setting_named(trace.setting).order


def _position(chart: Chart, panel: Panel, trace: Trace, point: _ChartPoint) -> float:
    if chart.x_scale != "category":
        return point.x.magnitude
    tick = panel.ticks.index(point.x)
    if chart.kind == "lines" or not panel.side_by_side:
        return tick
    slots = _slots(chart.panels)
    return tick + 0.8 * ((slots.index(_slot(trace)) + 0.5) / len(slots) - 0.5)


def _line(trace: Trace) -> dict[str, Any]:
    group, setting = _slot(trace)
    colour, dash = colour_of(trace.setting), _DASHES[group % len(_DASHES)]
    marker, face = _MARKERS[setting % len(_MARKERS)], "white" if group % 2 else colour
    return {"color": colour, "linestyle": dash, "marker": marker, "markerfacecolor": face}


def _fill(chart: Chart, trace: Trace) -> dict[str, Any]:
    pattern = trace.layer.rank if trace.layer else _slots(chart.panels).index(_slot(trace))
    hatch = _HATCHES[pattern % len(_HATCHES)]
    return {"facecolor": colour_of(trace.setting), "edgecolor": "black", "hatch": hatch}


def _legend(chart: Chart) -> dict[str, Artist]:
    traces = sorted((trace for panel in chart.panels for trace in panel.traces), key=_slot)
    entries: dict[str, Artist] = {}
    for trace in traces:
        if chart.kind == "lines":
            entries[trace.name] = Line2D([], [], **_line(trace))
        elif trace.layer is None:
            entries[trace.name] = Patch(**_fill(chart, trace))
    # A stack's own name stands under it.
    for layer in sorted({trace.layer for trace in traces if trace.layer}):
        hatch = _HATCHES[layer.rank % len(_HATCHES)]
        entries[layer.label] = Patch(facecolor="white", edgecolor="black", hatch=hatch)
    for reference in (panel.reference for panel in chart.panels if panel.reference):
        entries[reference.label] = Line2D([], [], color="0.3", linestyle="--", linewidth=0.7)
    return entries


def _x_axis(axes: Axes, chart: Chart, panel: Panel, room: float) -> float:
    """Returns the points of height that its labels take beyond one line."""
    ticks, size = panel.ticks, rcParams["font.size"]
    axes.set_xlabel(_wrapped([chart.x_title], size, room))
    if chart.x_scale == "category":
        axes.set_xlim(-0.6, len(ticks) - 0.4)
        places: Sequence[float] = range(len(ticks))
    else:
        if chart.x_scale == "log":
            axes.set_xscale("log")
        axes.minorticks_off()
        # Every panel spans all the ticks, whichever of them it has values for.
        axes.update_datalim([(tick.magnitude, 0) for tick in ticks])
        axes.autoscale_view(scaley=False)
        ticks = ticks[:: -(-len(ticks) // _MOST_TICKS)]
        places = [tick.magnitude for tick in ticks]
    each = room / (len(ticks) + 0.2) - 6
    labels = [tick.label for tick in ticks]
    if max(_width(word, size) for label in labels for word in label.split(" ")) > each:
        axes.set_xticks(places, labels, rotation=40, ha="right", rotation_mode="anchor")
        extra = 0.6 * max(_width(label, size) for label in labels)
    else:
        labels = [_wrapped([label], size, each) for label in labels]
        axes.set_xticks(places, labels)
        extra = 1.2 * size * max(label.count("\n") for label in labels)
    return extra + (_name_stacks(axes, chart, panel) if chart.kind == "stacked" else 0)


def _name_stacks(axes: Axes, chart: Chart, panel: Panel) -> float:
    """Hatching shows a stack's phases, so in grey only its name tells its setting."""
    names = {_position(chart, panel, t, p): t.name for t in panel.traces for p in t.points}
    size = rcParams["font.size"] - 1.5
    axes.xaxis.remove_overlapping_locs = False
    axes.set_xticks(list(names), list(names.values()), minor=True, rotation=90, size=size)
    height = max(_width(name, size) for name in names.values())
    axes.tick_params(axis="x", which="minor", length=0, pad=2)
    axes.tick_params(axis="x", which="major", length=0, pad=height + 5)
    return height
