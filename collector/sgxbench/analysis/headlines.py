"""The ratios that a report opens with, as each figure's `headlines` define them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from sgxbench.analysis._looks import allowing_for_looks
from sgxbench.analysis.statistics import Estimate, ratio
from sgxbench.analysis.vocabulary import Vocabulary
from sgxbench.definitions.figures import SETTING, Figure
from sgxbench.records import RunResults, Samples, Source


@dataclass(frozen=True)
class HeadlineRatio:
    title: str
    estimate: Estimate
    reads: str
    conditions: str
    source: Source
    notes: tuple[str, ...]
    in_enclave: bool
    """Whether either side ran on SGX hardware."""
    sides: tuple[Samples, ...] = field(default=(), compare=False)
    """Its numerator and its denominator."""


def headlines_of(figure: Figure, results: RunResults, words: Vocabulary) -> Iterator[HeadlineRatio]:
    """One ratio for each pair of cases that differ only as a headline's two sides say.

    A simulated case is never a side: a headline gets quoted without its label.
    """
    for headline in figure.headlines:
        candidates = [
            samples
            for samples in results.of(figure.experiment, headline.metric)
            if not samples.series.case.runs_in.simulated
            and words.selects(headline.where, samples.series.case)
        ]
        reruns = words.reruns(samples.series.case for samples in candidates)
        candidates = [samples for samples in candidates if samples.series.case not in reruns]
        compared = {*headline.numerator, *headline.denominator}
        # Both sides have the same value of a parameter that they all have, unless it is compared.
        fixed = [
            name
            for name in words.names(each.series.case for each in candidates)
            if name not in compared
            and all(words.value(each.series.case, name) is not None for each in candidates)
        ]
        partners: dict[str, list[Samples]] = {}
        for below in candidates:
            if words.selects(headline.denominator, below.series.case):
                partners.setdefault(words.describe(below.series.case, fixed), []).append(below)
        pairs = (
            (above, below)
            for above in candidates
            if words.selects(headline.numerator, above.series.case)
            for below in partners.get(words.describe(above.series.case, fixed), ())
        )
        for above, below in pairs:
            cases = [above.series.case, below.series.case]
            mismatched = set(words.disagreements(cases)) - compared
            if mismatched or not (estimate := ratio(above, below)):
                continue
            shared = [name for name in (SETTING, *words.names(cases)) if name not in compared]
            yield HeadlineRatio(
                headline.title,
                allowing_for_looks(estimate, results.run),
                headline.reads,
                words.describe(cases[0], shared),
                results.run.source,
                words.notes(cases),
                any(case.runs_in.on_sgx for case in cases),
                (above, below),
            )
