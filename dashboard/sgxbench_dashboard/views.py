"""What the pages show of one run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sgxbench.analysis.charts import Chart, chart_of
from sgxbench.analysis.claims import Judgement, judge
from sgxbench.analysis.evidence import answers_by_experiment, proofs_by_setting
from sgxbench.analysis.headlines import HeadlineRatio, headlines_of
from sgxbench.analysis.vocabulary import HARDWARE_SETTINGS, SIMULATION, Vocabulary
from sgxbench.definitions import Catalogue, Suite
from sgxbench.definitions.figures import SETTING, Figure, alternatives
from sgxbench.records import Case, Gap, Run, RunResults
from sgxbench_dashboard.readings import merged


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
    chart: Chart | None
    authors: Chart | None
    verdicts: list[Judgement]
    gaps: list[GapGroup]

    @property
    def needs_enclave(self) -> bool:
        settings = alternatives(self.figure.where.get(SETTING, ()))
        return bool(settings) and {*settings} <= {*HARDWARE_SETTINGS, SIMULATION}


class RunView:
    """One reading, beside the authors' own where the store has them."""

    def __init__(
        self,
        run: Run,
        members: Sequence[RunResults],
        catalogue: Catalogue,
        authors: RunView | None = None,
    ) -> None:
        results = merged(run, members)
        self.run, self.authors, self._members = run, authors, members
        self._results, self._catalogue, self._words = results, catalogue, Vocabulary(catalogue)
        self._measured = {samples.series.case for samples in results.samples}
        self.proofs = proofs_by_setting(results.evidence)
        self.answers = answers_by_experiment(results.evidence)
        self.unavailable = _unavailable(results)
        absent = {setting for settings in self.unavailable.values() for setting in settings}
        self._gaps = [gap for gap in results.gaps if gap.case.setting not in absent]

    @cached_property
    def verdicts(self) -> dict[str, Judgement]:
        return {each.id: each for each in judge(self._catalogue, self._members)}

    @property
    def host_differences(self) -> list[str]:
        judgements = self.verdicts.values()
        return list(dict.fromkeys(text for each in judgements for text in each.host_differences))

    @property
    def in_enclave(self) -> bool:
        return any(case.setting in HARDWARE_SETTINGS for case in self._measured)

    @property
    def simulated(self) -> bool:
        return any(case.setting == SIMULATION for case in self._measured)

    @property
    def suites(self) -> list[Suite]:
        """Those of which the run holds a sample or a gap."""
        cases = self._measured | {gap.case for gap in self._results.gaps}
        cases |= self.authors._measured if self.authors else set()
        experiments = {case.experiment for case in cases}
        figures = self._catalogue.figures.values()
        names = {self._suite_of(figure) for figure in figures if figure.experiment in experiments}
        return [suite for suite in self._catalogue.suites.values() if suite.name in names]

    @property
    def undrawn(self) -> list[str]:
        """The benchmarks that have samples outside every figure's experiment."""
        drawn = {figure.experiment for figure in self._catalogue.figures.values()}
        return sorted({case.benchmark for case in self._measured if case.experiment not in drawn})

    @property
    def gaps(self) -> list[GapGroup]:
        """All but those of the `unavailable` settings."""
        return _grouped(self._gaps)

    def headlines(self) -> list[tuple[str, str, HeadlineRatio]]:
        """Each with the names of its suite and its figure. Those from an enclave come first."""
        found = [
            (self._suite_of(figure), name, headline)
            for name, figure in self._catalogue.figures.items()
            for headline in headlines_of(figure, self._results, self._words)
        ]
        return sorted(found, key=lambda each: not each[2].in_enclave)

    def figures(self, suite: Suite) -> list[ShownFigure]:
        return [
            ShownFigure(
                name,
                figure,
                self._chart(figure),
                self.authors._chart(figure) if self.authors else None,
                [each for each in self.verdicts.values() if each.claim.figure == name],
                _grouped(
                    gap
                    for gap in self._gaps
                    if gap.case.experiment == figure.experiment
                    and self._words.selects(figure.where, gap.case)
                ),
            )
            for name, figure in self._catalogue.figures.items()
            if self._suite_of(figure) == suite.name
        ]

    def suite_of(self, figure: str) -> str:
        return self._suite_of(self._catalogue.figures[figure])

    def _chart(self, figure: Figure) -> Chart | None:
        return chart_of(figure, self._results, self._words)

    def _suite_of(self, figure: Figure) -> str:
        return self._catalogue.experiments[figure.experiment].suite


def _unavailable(results: RunResults) -> dict[str, list[str]]:
    """The enclave settings whose every case was skipped for one reason, by that reason."""
    measured = {samples.series.case.setting for samples in results.samples}
    settings: dict[str, list[str]] = {}
    for setting in HARDWARE_SETTINGS:
        groups = _grouped(gap for gap in results.gaps if gap.case.setting == setting)
        if setting not in measured and [group.kind for group in groups] == ["skipped"]:
            settings.setdefault(groups[0].reason, []).append(setting)
    return settings


def _grouped(gaps: Iterable[Gap]) -> list[GapGroup]:
    """Failures come first."""
    groups: dict[tuple[str, str], list[Case]] = {}
    for gap in gaps:
        groups.setdefault((gap.kind, gap.reason), []).append(gap.case)
    return [GapGroup(*key, tuple(cases)) for key, cases in sorted(groups.items())]
