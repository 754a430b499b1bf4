"""The samples behind a verdict or a figure, so that a reader can work its numbers out again."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from sgxbench.analysis.charts import _drawn_samples
from sgxbench.analysis.claims import Judgement
from sgxbench.analysis.headlines import HeadlineRatio
from sgxbench.analysis.statistics import ratio
from sgxbench.records import RunResults, Samples
from sgxbench.services._paper import PaperView, ShownFigure


@dataclass(frozen=True)
class Sides:
    """Of one ratio."""

    above: Samples
    below: Samples

    @property
    def is_paired(self) -> bool:
        return self.above.series.source != "imported"

    @property
    def value(self) -> float | None:
        found = ratio(self.above, self.below)
        return found.value if found else None

    @property
    def rows(self) -> list[tuple[int, float | None, float | None, float | None]]:
        """Each repetition's number and two values, and their ratio if they share a block."""
        above, below = self.above.values, self.below.values
        shared = {n for n in above if self.is_paired and below.get(n)}
        return [
            (n, above.get(n), below.get(n), above[n] / below[n] if n in shared else None)
            for n in sorted({*above, *below})
        ]


def sides_of(view: PaperView, judgement: Judgement) -> list[Sides]:
    results = next(each for each in _members(view) if each.run.uuid == judgement.run.uuid)
    experiment = judgement.sides[0][0].experiment
    held = {each.series.case: each for each in results.of(experiment, judgement.claim.metric)}
    return [Sides(held[above], held[below]) for above, below in judgement.sides]


def headlines_in(view: PaperView, shown: ShownFigure) -> list[tuple[HeadlineRatio, Sides]]:
    return [(each, Sides(*each.sides)) for own, each in view.headlines if own is shown]


def drawn_in(shown: ShownFigure) -> list[Samples]:
    return _drawn_samples(shown.figure, shown.reading.results, shown.words)


def by_run(view: PaperView, wanted: Iterable[Samples]) -> list[RunResults]:
    """Each of the runs that holds some of those very samples, with just these."""
    own = set(map(id, wanted))
    parts = (RunResults(r.run, tuple(s for s in r.samples if id(s) in own)) for r in _members(view))
    return [each for each in parts if each.samples]


def runs_behind(view: PaperView) -> set[str]:
    """The UUIDs of those that a verdict or a figure may be from."""
    return {member.run.uuid for member in _members(view)}


def _members(view: PaperView) -> list[RunResults]:
    return [member for reading in view.readings for member in reading.members]
