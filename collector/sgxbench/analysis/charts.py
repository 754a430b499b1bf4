"""Lays out a run's samples as a figure asks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sgxbench._keys import grouped_by
from sgxbench.analysis._looks import FIRST_LOOK, allowing_for_looks, had_looks
from sgxbench.analysis.chart_parts import Chart, Panel, ReferenceLine, Trace, _ChartPoint
from sgxbench.analysis.statistics import Estimate, _mean_amount, ratio
from sgxbench.analysis.vocabulary import Level, Vocabulary, setting_label
from sgxbench.definitions.figures import BAR, PHASE, SETTING, Figure
from sgxbench.records import Better, Case, Run, RunResults, Samples

_UNITS = {
    "rows/s": (("million rows/s", 1e6),),
    "accesses/s": (("million accesses/s", 1e6),),
    "operations/s": (("million operations/s", 1e6),),
    "B/s": (("GiB/s", 2.0**30),),
    "s": (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)),
}


@dataclass(frozen=True)
class _Cell:
    samples: Samples
    estimate: Estimate
    bar: Level | None = None
    levels: dict[str, Level] = field(default_factory=dict, init=False)
    """Its place along each dimension, filled in as they are asked for."""

    @property
    def case(self) -> Case:
        return self.samples.series.case


def chart_of(figure: Figure, results: RunResults, words: Vocabulary) -> Chart | None:
    """The figure as one run measured it, or None if the run has nothing to draw."""
    return _chart(figure, results, words)


def _on_the_same_axes(
    figure: Figure, ours: RunResults, theirs: RunResults, words: Vocabulary
) -> tuple[Chart, Chart] | None:
    """With one unit, one scale and the ticks of both. None unless both have something to draw."""
    left, right = _chart(figure, ours, words, theirs), _chart(figure, theirs, words, ours)
    if not left or not right:
        return None
    return replace(left, beside=right.panels), replace(right, beside=left.panels)


def _cells(figure: Figure, results: RunResults, words: Vocabulary) -> tuple[list[_Cell], str]:
    """Those that are drawn, and a note on those that are not."""
    cells = [
        _Cell(samples, allowing_for_looks(estimate, results.run))
        for samples, base in _selected(figure, results, words)
        if (estimate := ratio(samples, base) if base else _mean_amount(samples.values.values()))
    ]
    if figure.bars:
        cells = list(_picked(figure, cells, words))
    reruns = words.reruns(cell.case for cell in cells)
    switches = ", ".join(sorted({name for names in reruns.values() for name in names}))
    left_out = f"; not drawn: reruns that differ only in {switches}" if reruns else ""
    return [cell for cell in cells if cell.case not in reruns], left_out


def _chart(
    figure: Figure, results: RunResults, words: Vocabulary, beside: RunResults | None = None
) -> Chart | None:
    cells, left_out = _cells(figure, results, words)
    if not cells:
        return None
    both = cells + (_cells(figure, beside, words)[0] if beside else [])
    layout = _Arrangement(figure, words, cells, both)
    cases = [cell.case for cell in cells]
    numeric = figure.kind == "lines" and all(layout.x(cell).number is not None for cell in both)
    quantity = "Time" if figure.phases else words.metric_title(cases[0], figure.metric)
    panels = layout.panels()
    shared = (next(filter(None, (words.describe(c, [n]) for c in cases))) for n in layout.shared)
    return Chart(
        title=figure.title,
        caption=figure.caption,
        paper=figure.paper,
        kind=figure.kind,
        x_title=figure.x_title or ("" if figure.bars else figure.x.replace("_", " ").capitalize()),
        x_scale=figure.x_scale if numeric else "category",
        y_title=f"{quantity} ({layout.unit})",
        relative_to=figure.relative_to,
        source=results.run.source,
        error_bars=_error_bars(figure, results.run, [cell.estimate.n for cell in cells]),
        conditions="; ".join(shared) + left_out,
        notes=words.notes(cases),
        panels=panels,
        shared_y=figure.shared_y,
        note=figure.note,
        y_scale=figure.y_scale if all(cell.estimate.value > 0 for cell in both) else "linear",
        bests=tuple(_bests(panels, cells[0].samples.series.better)) if figure.name_best else (),
    )


def _bests(panels: Sequence[Panel], better: Better) -> Iterator[str]:
    """Such as `heavy, exitless, sgx: 2 (not clearly better than 3)`."""
    best_of = max if better == "higher" else min
    for panel in panels:
        for trace in (trace for trace in panel.traces if len(trace.points) > 1):
            best = best_of(trace.points, key=lambda point: point.estimate.value)
            low, high = best.estimate.low, best.estimate.high
            near = [
                point.x.label
                for point in trace.points
                if point is not best
                and (low is None or high is None or low <= point.estimate.value <= high)
            ]
            doubt = f" (not clearly better than {' or '.join(near)})" if near else ""
            yield f"{', '.join(filter(None, (panel.title, trace.name)))}: {best.x.label}{doubt}"


def drawn_cases(figure: Figure, results: RunResults, words: Vocabulary) -> set[Case]:
    """The cases that the figure would draw, found without drawing it."""
    cases = {samples.series.case for samples, _ in _selected(figure, results, words)}
    if not figure.bars:
        return cases
    pairs = ((bar, case) for bar in figure.bars for case in cases if case.setting in bar.settings)
    return {case for bar, case in pairs if words.selects(bar.where, case)}


def _drawn_samples(figure: Figure, results: RunResults, words: Vocabulary) -> list[Samples]:
    """All that its chart is worked out from, with the baselines of a relative one."""
    cases = drawn_cases(figure, results, words)
    cases -= words.reruns(cases).keys()
    pairs = (pair for pair in _selected(figure, results, words) if pair[0].series.case in cases)
    return list({each.series: each for pair in pairs for each in pair if each}.values())


def _selected(
    figure: Figure, results: RunResults, words: Vocabulary
) -> Iterator[tuple[Samples, Samples | None]]:
    """Each with its baseline, if the figure is relative."""
    for metric in figure.metrics:
        held = results.of(figure.experiment, metric)
        baselines = {
            (each.series.case.benchmark, each.series.case.params): each
            for each in held
            if each.series.case.setting == figure.relative_to
        }
        for samples in held:
            case = samples.series.case
            baseline = baselines.get((case.benchmark, case.params))
            wanted = baseline is not samples and (baseline or not figure.relative_to)
            if wanted and words.selects(figure.where, case):
                yield samples, baseline


def _picked(figure: Figure, cells: Sequence[_Cell], words: Vocabulary) -> Iterator[_Cell]:
    for rank, bar in enumerate(figure.bars):
        own = [cell for cell in cells if words.selects(bar.where, cell.case)]
        held = {cell.case.setting for cell in own}
        if setting := next((each for each in bar.settings if each in held), None):
            label = f"{bar.label}, {setting_label(setting)}"
            level = Level(rank, 0, label, label, label, numeric=False)
            yield from (replace(cell, bar=level) for cell in own if cell.case.setting == setting)


def _error_bars(figure: Figure, run: Run, counts: Sequence[int]) -> str:
    least, most = min(counts), max(counts)
    if most == 1:
        return "One repetition (n = 1), so there are no error bars"
    n = f"n = {least}" if least == most else f"n = {least} to {most}"
    if had_looks(run, most):
        n += f"; from n = {FIRST_LOOK} they are widened, since the run chose when to stop"
    if figure.relative_to is None:
        return f"Means; error bars are 95% t intervals on a log scale; {n}"
    if run.source == "imported":
        return f"Ratios of geometric means; error bars are 95% Welch intervals; {n}"
    return f"Geometric means of ratios paired by block; error bars are 95% t intervals; {n}"


class _Arrangement:
    """Gives each cell its panel, its trace and its place on the x axis."""

    def __init__(
        self, figure: Figure, words: Vocabulary, cells: Sequence[_Cell], on_axes: Sequence[_Cell]
    ) -> None:
        """`on_axes` also has the cells of any chart that shares its axes and its patterns."""
        self._figure, self._words, self._cells, self._on_axes = figure, words, cells, on_axes
        layers = (PHASE,) if figure.kind == "stacked" else ()
        self._panel_names, self._trace_names = figure.panels, (*figure.traces, SETTING, *layers)
        # Cases that would land on one point are never pooled: what tells them apart makes panels.
        while extra := self._collision():
            self._panel_names += (extra,)
        placed = {figure.x, SETTING, *figure.traces, *self._panel_names}
        cases = [cell.case for cell in cells]
        varying = words.disagreements(cases)
        self._particular = [name for name in varying if name not in placed]
        self.shared = [name for name in words.names(cases) if name not in {*varying, *placed}]
        self.unit, self._unit_size = self._choose_unit()
        self._groups = sorted({self._levels(cell, figure.traces) for cell in on_axes})

    def x(self, cell: _Cell) -> Level:
        return self._levels(cell, [self._figure.x])[0]

    def panels(self) -> tuple[Panel, ...]:
        ticks = tuple(sorted({self.x(cell) for cell in self._on_axes}))
        panels = []
        for levels, cells in self._split(self._cells, self._panel_names):
            title = ", ".join(level.phrase for level in levels)
            traces = tuple(self._trace(*each) for each in self._split(cells, self._trace_names))
            panels.append(Panel(title, ticks, traces, self._reference(cells)))
        return tuple(panels)

    def _reference(self, cells: Sequence[_Cell]) -> ReferenceLine | None:
        if not (line := self._figure.reference):
            return None
        held = [c.estimate.value for c in cells if self._words.selects(line.where, c.case)]
        return ReferenceLine(line.label, line.share * max(held) / self._unit_size) if held else None

    def _trace(self, levels: Sequence[Level], cells: Sequence[_Cell]) -> Trace:
        layer = levels[-1] if self._figure.kind == "stacked" else None
        name = ", ".join(each.phrase for each in levels if each is not layer and each.phrase)
        group = self._groups.index(self._levels(cells[0], self._figure.traces))
        points = tuple(map(self._point, sorted(cells, key=self.x)))
        return Trace(name, cells[0].case.setting, group, layer, points)

    def _point(self, cell: _Cell) -> _ChartPoint:
        estimate = cell.estimate.in_units_of(self._unit_size)
        particulars = self._words.describe(cell.case, self._particular)
        return _ChartPoint(self.x(cell), estimate, cell.case, particulars)

    def _levels(self, cell: _Cell, names: Sequence[str]) -> tuple[Level, ...]:
        known = cell.levels
        for name in names:
            if name not in known:
                own = cell.bar if name == BAR else None
                known[name] = own or self._words.level(self._figure, cell.samples.series, name)
        return tuple(map(known.__getitem__, names))

    def _split(
        self, cells: Sequence[_Cell], names: Sequence[str]
    ) -> list[tuple[tuple[Level, ...], list[_Cell]]]:
        return sorted(grouped_by(cells, lambda cell: self._levels(cell, names)).items())

    def _collision(self) -> str | None:
        figure = self._figure
        place = (*self._panel_names, *self._trace_names, figure.x)
        for _, cells in self._split(self._cells, place):
            if len(cells) > 1:
                names = self._words.differences([cell.case for cell in cells])
                if not (unused := [name for name in names if name not in place]):
                    raise ValueError(f"figure {figure.title!r} cannot tell two series apart")
                return unused[0]
        return None

    def _choose_unit(self) -> tuple[str, float]:
        bases = sorted({cell.samples.series.unit for cell in self._on_axes})
        if self._figure.relative_to:
            return f"ratio to {setting_label(self._figure.relative_to)}", 1.0
        if len(bases) > 1:
            raise ValueError(f"figure {self._figure.title!r} has one axis for the units {bases}")
        largest = max(cell.estimate.value for cell in self._on_axes)
        units = _UNITS.get(bases[0], ((bases[0], 1.0),))
        if bases[0] != "s" and self._words._is_command(self._cells[0].case):
            # Our kernels keep one unit from figure to figure. Another's rate may be of any size.
            units = (*units, (bases[0], 1.0))
        return next((unit for unit in units if largest >= unit[1]), units[-1])
