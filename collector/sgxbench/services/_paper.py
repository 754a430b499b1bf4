"""A paper's claims and figures, on one host."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

from sgxbench._keys import grouped_by
from sgxbench._settings import all_settings, setting_named
from sgxbench.analysis._standing import Standing, Weight
from sgxbench.analysis.chart_parts import Chart, Panel
from sgxbench.analysis.charts import _on_the_same_axes, chart_of, drawn_cases
from sgxbench.analysis.claims import Judgement, _of_every_claim, by_precedence, host_differences
from sgxbench.analysis.headlines import HeadlineRatio, headlines_of
from sgxbench.analysis.vocabulary import Vocabulary, _declared_notes, vocabulary_of
from sgxbench.definitions import Catalogue, Suite
from sgxbench.definitions.figures import SETTING, Figure, alternatives
from sgxbench.records import Case, Gap, Run, RunResults
from sgxbench.services._claims import judged
from sgxbench.services._lab import _UNDATED, Lab, Origin, _kept_with_origin
from sgxbench.store import Store


@dataclass(frozen=True, eq=False)
class DrawnRuns:
    members: Sequence[RunResults]
    """Newest first."""

    @property
    def run(self) -> Run:
        return self.members[0].run

    @cached_property
    def results(self) -> RunResults:
        """Each point of a grid comes, in all its settings, from the newest run that has it."""
        if len(self.members) == 1:
            return self.members[0]
        owners: dict[object, int] = {}
        samples = []
        for index, results in enumerate(self.members):
            for each in results.samples:
                point = each.series.case.experiment, each.series.case.benchmark
                if owners.setdefault((point, each.series.case.params), index) == index:
                    samples.append(each)
        return RunResults(self.run, tuple(samples))


def is_authors(run: Run) -> bool:
    """Whether these are a paper's own results."""
    return run.steering.paper is not None


def readings(
    store: Store, oldest_first: Sequence[Run], catalogue: Catalogue, further: Iterable[str] = ()
) -> list[DrawnRuns]:
    """What a claim or figure could use of one host's and source's runs, by precedence.

    `further` names experiments that count although no figure draws them.
    """
    drawn = {figure.experiment for figure in catalogue.figures.values()}.union(further)
    results = store.distinct_results(by_precedence(oldest_first), drawn)
    groups = grouped_by(results, lambda r: r.run.uuid if r.run.time else r.run.steering.paper)
    return [DrawnRuns(members) for members in groups.values()]


def best_reading(figure: Figure, held: Sequence[DrawnRuns], words: Vocabulary) -> DrawnRuns | None:
    """The first that has the figure, unless a later one has more of it, or stands over that."""
    best: Standing[DrawnRuns] | None = None
    most: set[Case] = set()
    for reading in held:
        if best and reading.run.profile == "smoke" != best.held.run.profile:
            break
        if (cases := drawn_cases(figure, reading.results, words)) and cases >= most:
            own = (
                s for name in figure.metrics for s in reading.results.of(figure.experiment, name)
            )
            weight = Weight(reading.run, min(len(s.values) for s in own if s.series.case in cases))
            if best and cases == most:
                best.offer(reading, weight)
            else:
                best, most = Standing(reading, weight, {case.benchmark for case in cases}), cases
    return best.held if best else None


@dataclass(frozen=True)
class GapGroup:
    """The cases that were skipped, or failed, for one reason."""

    kind: str
    reason: str
    cases: tuple[Case, ...]

    @property
    def benchmarks(self) -> list[str]:
        return sorted({case.benchmark for case in self.cases})


@dataclass(frozen=True)
class ShownFigure:
    name: str
    figure: Figure
    drawn: bool
    reading: DrawnRuns
    """Where the chart is from. Without a chart, the newest that tried its experiment."""
    gaps: list[Gap]
    words: Vocabulary

    @property
    def chart(self) -> Chart | None:
        return self._drawing[0]

    @property
    def fault(self) -> str | None:
        """Why its definition does not fit the stored samples, as one from outside may not."""
        return self._drawing[1]

    @cached_property
    def _drawing(self) -> tuple[Chart | None, str | None]:
        try:
            chart = chart_of(self.figure, self.reading.results, self.words) if self.drawn else None
        except ValueError as error:
            return None, str(error)
        return chart, None

    @property
    def needs_enclave(self) -> bool:
        settings = alternatives(self.figure.where.get(SETTING, ()))
        return bool(settings) and not any(setting_named(str(s)).native for s in settings)

    @property
    def number(self) -> str:
        """Such as `EDBT Figure 7; arXiv Figures 7 and 9`."""
        versions: dict[str, list[str]] = {}
        for part in (self.figure.paper or "").split(","):
            version, _, number = part.strip().partition(" ")
            versions.setdefault(version, []).append(number)
        return "; ".join(
            f"{version} Figure{'s' * (len(numbers) > 1)} {' and '.join(numbers)}"
            if numbers[0][:1].isdigit()
            else " ".join((version, *numbers)).strip()
            for version, numbers in versions.items()
        )

    def _beside(self, theirs: ShownFigure | None) -> tuple[Chart | None, Chart | None]:
        """Its chart and theirs, on the same axes unless their units differ."""
        if theirs and self.drawn and theirs.drawn:
            with suppress(ValueError):
                both = self.reading.results, theirs.reading.results
                return _on_the_same_axes(self.figure, *both, self.words) or (
                    self.chart,
                    theirs.chart,
                )
        return self.chart, theirs.chart if theirs else None

    def pairs(self, theirs: Chart | None, ours: Chart | None = None) -> list[tuple[Panel, Panel]]:
        """The panels of ours and theirs that have the same title."""
        titled = {panel.title: panel for panel in theirs.panels} if theirs else {}
        own = chart.panels if (chart := ours or self.chart) else ()
        return [(panel, titled[panel.title]) for panel in own if panel.title in titled]


class PaperView:
    """Each verdict and each figure, from the first of some readings that has it.

    It never changes, so any thread may read it.
    """

    def __init__(
        self, readings: Sequence[DrawnRuns], catalogue: Catalogue, judgements: Sequence[Judgement]
    ) -> None:
        self._catalogue, self._words = catalogue, vocabulary_of(catalogue)
        self._held = readings
        self.pages: dict[object, str] = {}
        """What has been rendered of it."""
        self.verdicts = {each.id: each for each in judgements}
        self.figures = {name: self._shown(name, each) for name, each in catalogue.figures.items()}
        tested = {each.run.uuid for each in self.verdicts.values() if each.estimate}
        drawn = {each.reading for each in self.figures.values() if each.drawn or each.gaps}
        self.readings = [
            reading
            for reading in readings
            if reading is readings[0]
            or reading in drawn
            or any(member.run.uuid in tested for member in reading.members)
        ]
        """Those of which anything is shown."""
        self.run: Run = readings[0].run
        self._measured = {s.series.case for each in self.readings for s in each.results.samples}
        self.in_enclave = any(case.runs_in.on_sgx for case in self._measured)
        self.simulated = any(case.runs_in.simulated for case in self._measured)

    @cached_property
    def unavailable(self) -> dict[str, list[str]]:
        """The enclave settings whose every case was skipped for one reason, by that reason."""
        measured = {case.setting for case in self._measured}
        settings: dict[str, list[str]] = {}
        for setting in (s.name for s in all_settings() if s.on_sgx and s.name not in measured):
            groups = grouped(gap for gap in self._gaps if gap.case.setting == setting)
            if [group.kind for group in groups] == ["skipped"]:
                settings.setdefault(groups[0].reason, []).append(setting)
        return settings

    @cached_property
    def declared(self) -> list[str]:
        """A note on each enclave that is its program's own."""
        runs = (member for reading in self.readings for member in reading.members)
        notes = (
            _declared_notes((s.series.case for s in r.samples), r.run.environment) for r in runs
        )
        return sorted({note for own in notes for note in own})

    def differences_from(self, paper: str) -> list[str]:
        """How the host differs from that paper's."""
        return host_differences(self.verdicts.values()).get(paper, [])

    def suites(self, authors: PaperView | None) -> list[Suite]:
        """Those of which there is a figure or a gap, here or in the authors' results."""
        figures = [*self.figures.values(), *(authors.figures.values() if authors else ())]
        names = {self.suite_of(each.name) for each in figures if each.drawn or each.gaps}
        return [suite for suite in self._catalogue.suites.values() if suite.name in names]

    @cached_property
    def undrawn(self) -> list[str]:
        """The benchmarks that have samples outside every figure's experiment."""
        drawn = {figure.experiment for figure in self._catalogue.figures.values()}
        return sorted({case.benchmark for case in self._measured if case.experiment not in drawn})

    def gaps(self, shown: ShownFigure | None = None) -> list[GapGroup]:
        """One figure's or all, less those of the `unavailable` settings."""
        absent = {setting for settings in self.unavailable.values() for setting in settings}
        gaps = shown.gaps if shown else self._gaps
        return grouped(gap for gap in gaps if gap.case.setting not in absent)

    @cached_property
    def headlines(self) -> list[tuple[ShownFigure, HeadlineRatio]]:
        """Those from an enclave come first."""
        found = [
            (shown, headline)
            for shown in self.figures.values()
            for headline in headlines_of(shown.figure, shown.reading.results, self._words)
        ]
        return sorted(found, key=lambda each: not each[1].in_enclave)

    def figures_of(self, suite: Suite) -> list[ShownFigure]:
        return [each for name, each in self.figures.items() if self.suite_of(name) == suite.name]

    def view_for(self, shown: ShownFigure, models: PaperView | None) -> PaperView | None:
        """The view that could have the figure: this one, or that of the host's modelled runs."""
        experiment = self._catalogue.experiments[shown.figure.experiment]
        if shown.drawn or experiment.belongs_to(self.run.source):
            return self
        return (models or self) if experiment.source == "modelled" else None

    def _with_models(self, models: PaperView | None) -> list[Judgement]:
        """Every claim once."""
        judged = ([*each.verdicts.values()] for each in (self, models) if each)
        return _of_every_claim(self._catalogue, *judged)

    def verdicts_on(self, figure: str) -> list[Judgement]:
        return [each for each in self.verdicts.values() if each.claim.figure == figure]

    def suite_of(self, figure: str) -> str:
        return self._catalogue.experiments[self._catalogue.figures[figure].experiment].suite

    @cached_property
    def _gaps(self) -> tuple[Gap, ...]:
        """All of the first reading's, and the others' in the experiments that they supply."""
        used = {(each.reading, each.figure.experiment) for each in self.figures.values()}
        gaps = (
            gap
            for reading in self.readings
            for gap in reading.results.gaps
            if reading is self.readings[0] or (reading, gap.case.experiment) in used
        )
        return tuple(dict.fromkeys(gaps))

    def _shown(self, name: str, figure: Figure) -> ShownFigure:
        def gaps(reading: DrawnRuns) -> list[Gap]:
            own = (gap for gap in reading.results.gaps if gap.case.experiment == figure.experiment)
            return [gap for gap in own if self._words.selects(figure.where, gap.case)]

        if best := best_reading(figure, self._held, self._words):
            return ShownFigure(name, figure, True, best, gaps(best), self._words)
        tried = next(filter(gaps, self._held), self._held[0])
        return ShownFigure(name, figure, False, tried, gaps(tried), self._words)


def leading_origin(lab: Lab) -> Origin | None:
    """That of the newest run, and the authors' or a model's only if there is no other."""
    return max(reversed(lab.origins.values()), key=_precedence, default=None)


@_kept_with_origin
def _precedence(origin: Origin) -> tuple[bool, bool, bool, datetime]:
    run = min(by_precedence(origin.runs), key=is_authors)
    return (
        not is_authors(run),
        run.source != "modelled",
        run.profile != "smoke",
        run.time or _UNDATED,
    )


def views_of(
    store: Store, lab: Lab, origin: Origin, catalogue: Catalogue
) -> tuple[PaperView | None, ...]:
    """A host's own, that of its modelled runs, and that of the authors' results."""
    view, origins = partial(view_of, catalogue=catalogue, store=store), lab.origins.values()
    own, twin = view(origin, False), (origin.host, "modelled")
    models = (view(each, False) for each in origins if (each.host, each.source) == twin)
    compared = own and not is_authors(own.run) and origin.source != "modelled"
    authors = (view(each, True) for each in origins if compared)
    return own, next(models, None), next(filter(None, authors), None)


@_kept_with_origin
def view_of(of: Origin, authors: bool, *, catalogue: Catalogue, store: Store) -> PaperView | None:
    """With `authors`, of a paper's own results alone."""
    if authors and not any(map(is_authors, of.runs)):
        return None
    if authors and all(map(is_authors, of.runs)):
        return view_of(of, False, catalogue=catalogue, store=store)
    stored = judged(store, (of.host, of.source), catalogue, authors)
    return PaperView(readings(store, stored.runs, catalogue), catalogue, stored.judgements)


def grouped(gaps: Iterable[Gap]) -> list[GapGroup]:
    """Failures come first."""
    groups = grouped_by(gaps, lambda gap: (gap.kind, gap.reason))
    return [GapGroup(*key, tuple(gap.case for gap in groups[key])) for key in sorted(groups)]
