"""What a figure is drawn from: a run, or all the undated files imported for one host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sgxbench.analysis.charts import drawn_cases
from sgxbench.analysis.claims import by_precedence
from sgxbench.analysis.vocabulary import Vocabulary
from sgxbench.definitions import Catalogue
from sgxbench.definitions.figures import Figure
from sgxbench.records import Case, Run, RunResults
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


def readings(store: Store, oldest_first: Sequence[Run], catalogue: Catalogue) -> list[DrawnRuns]:
    """What a claim or figure could use of one host's and source's runs, by precedence."""
    drawn = {figure.experiment for figure in catalogue.figures.values()}
    groups: dict[object, list[RunResults]] = {}
    for results in store.distinct_results(by_precedence(oldest_first), drawn):
        run = results.run
        groups.setdefault(run.uuid if run.time else run.steering.paper, []).append(results)
    return [DrawnRuns(members) for members in groups.values()]


def best_reading(figure: Figure, held: Sequence[DrawnRuns], words: Vocabulary) -> DrawnRuns | None:
    """The first that has the figure, unless a later one has all of that and more."""
    best, most = None, set[Case]()
    for reading in held:
        if best and reading.run.profile == "smoke" != best.run.profile:
            break
        if (cases := drawn_cases(figure, reading.results, words)) > most:
            best, most = reading, cases
    return best
