"""What `sgxbench figures` prints: one host's charts, ratios and verdicts, and the authors'."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sgxbench._keys import grouped_by
from sgxbench._settings import setting_named
from sgxbench.analysis.chart_parts import Chart
from sgxbench.analysis.charts import chart_of
from sgxbench.analysis.claims import by_precedence, judge
from sgxbench.analysis.statistics import Estimate, ratio
from sgxbench.analysis.vocabulary import Vocabulary, setting_label, vocabulary_of
from sgxbench.definitions import Catalogue
from sgxbench.definitions.figures import BENCHMARK, SETTING, Figure
from sgxbench.errors import unknown
from sgxbench.quantities import counted
from sgxbench.records import Case, Run, Samples
from sgxbench.services._paper import DrawnRuns, PaperView, best_reading, is_authors, readings
from sgxbench.store import Store


@dataclass(frozen=True)
class RatioRow:
    panel: str
    x: str
    series: str
    estimate: Estimate
    case: Case


@dataclass(frozen=True)
class Ratios:
    """Some cases of one run, each against the same case in one other setting."""

    title: str
    run: Run
    control: str
    quantity: str
    x_title: str
    rows: Sequence[RatioRow]
    conditions: str
    notes: Sequence[str]

    @property
    def simulated(self) -> bool:
        settings = {self.control, *(row.case.setting for row in self.rows)}
        return any(setting_named(name).simulated for name in settings)


class Printout:
    """Of one host and source, by the rules of its pages."""

    def __init__(self, store: Store, runs: Sequence[Run], catalogue: Catalogue) -> None:
        self._catalogue, self._words = catalogue, vocabulary_of(catalogue)
        self._held = readings(store, runs, catalogue, catalogue.experiments)
        members = [member for reading in self._held for member in reading.members]
        self.view = PaperView(self._held, catalogue, judge(catalogue, members))
        self.authors = is_authors(runs[0])

    def charts(self) -> dict[str, tuple[Chart, Run]]:
        shown = self.view.figures.values()
        return {each.name: (each.chart, each.reading.run) for each in shown if each.chart}

    def ratios(self) -> dict[str, list[Ratios]]:
        """Those of each figure, and of each experiment that has none, by its name."""
        found = [
            (shown.name, ratios)
            for shown in self.view.figures.values()
            if shown.chart
            for ratios in _of_figure(shown.figure, shown.chart, shown.reading, self._words)
        ]
        drawn = {figure.experiment for figure in self._catalogue.figures.values()}
        measured = dict.fromkeys(
            (each.series.case.experiment, each.series.metric)
            for reading in self._held
            for each in reading.results.samples
        )
        for name, metric in measured:
            if name not in drawn and (experiment := self._catalogue.experiments.get(name)):
                whole = Figure(experiment=name, title=experiment.title, metric=metric, x=BENCHMARK)
                if reading := best_reading(whole, self._held, self._words):
                    found += ((name, each) for each in _of_grid(whole, reading, self._words))
        named = grouped_by(found, lambda each: each[0])
        return {name: [ratios for _, ratios in own] for name, own in named.items()}


def printouts(store: Store, catalogue: Catalogue, host: str | None) -> list[Printout]:
    """Of one host of one's own, of its modelled runs, and of the authors' results."""
    runs, host = store.runs(), host and store._host_named(host)
    if host is not None and runs and host not in (hosts := sorted({run.host for run in runs})):
        raise unknown("host", host, hosts)
    groups = grouped_by(runs, lambda run: (run.host, run.source, is_authors(run)))
    keys = dict.fromkeys((r.host, r.source, is_authors(r)) for r in by_precedence(runs))
    own = [key for key in keys if not key[2] and host in (None, key[0])]
    sources = [key for key in own if key[0] == own[0][0]]
    chosen = [key for key in sources if key[1] != "modelled"][:1]
    chosen += [key for key in sources if key[1] == "modelled"]
    chosen += sorted((key for key in keys if key[2]), key=lambda key: key[0] != host)
    return [Printout(store, groups[key], catalogue) for key in chosen]


def _of_figure(
    figure: Figure, drawn: Chart, reading: DrawnRuns, words: Vocabulary
) -> Iterator[Ratios]:
    """The figure as it would be drawn with `relative_to`, once for each control."""
    cases = [point.case for point in drawn.points]
    controls = grouped_by(cases, lambda case: figure.relative_to or case.runs_in.control)
    for control in sorted(filter(None, controls)):
        where = figure.where | {SETTING: tuple({case.setting for case in controls[control]})}
        relative = figure.model_copy(update={"relative_to": control, "where": where})
        if not (chart := chart_of(relative, reading.results, words)):
            continue
        rows = [
            RatioRow(
                panel.title,
                point.x.label,
                "; ".join(filter(None, (trace.full_name, point.particulars))),
                point.estimate,
                point.case,
            )
            for panel in chart.panels
            for trace, point in panel.rows
        ]
        axes = (chart.y_title, chart.x_title)
        notes = (*_notes(rows, len(controls[control]), control, words), chart.note)
        yield Ratios(chart.title, reading.run, control, *axes, rows, chart.conditions, notes)


def _of_grid(whole: Figure, reading: DrawnRuns, words: Vocabulary) -> Iterator[Ratios]:
    """With no figure to lay them out, a row names whatever sets its case apart."""
    held = {each.series.case: each for each in reading.results.of(whole.experiment, whole.metric)}
    for control, cases in grouped_by(held, lambda case: case.runs_in.control).items():
        if control is None:
            continue
        varying = [name for name in words.differences(cases) if name != SETTING]
        rows = [
            RatioRow("", words.describe(case, varying), case.runs_in.label, estimate, case)
            for case in sorted(cases, key=lambda case: _place(case, varying, words))
            if (estimate := _against(control, case, held))
        ]
        if rows:
            metric = words.metric_title(cases[0], whole.metric)
            axes = (f"{metric} (ratio to {setting_label(control)})", "Case")
            shared = words.describe(cases[0], (n for n in words.names(cases) if n not in varying))
            notes = _notes(rows, len(cases), control, words)
            yield Ratios(whole.title, reading.run, control, *axes, rows, shared, notes)


def _against(control: str, case: Case, held: dict[Case, Samples]) -> Estimate | None:
    below = held.get(replace(case, setting=control))
    return ratio(held[case], below) if below else None


def _place(case: Case, names: Sequence[str], words: Vocabulary) -> list[tuple[float, str]]:
    values = (*(words.value(case, name) for name in names), case.runs_in.order)
    return [(each, "") if isinstance(each, int | float) else (0, str(each)) for each in values]


def _notes(rows: Sequence[RatioRow], wanted: int, control: str, words: Vocabulary) -> list[str]:
    """Those of both sides, and how many rows are missing."""
    cases = [row.case for row in rows]
    notes = [*words.notes([*cases, *(replace(case, setting=control) for case in cases)])]
    if missing := wanted - len(rows):
        notes.append(
            f"Left out: {counted(missing, 'value')} with no partner in {setting_label(control)}, "
            "or with a sample of 0 or less."
        )
    return notes
