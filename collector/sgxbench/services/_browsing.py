"""Series and runs, for someone who looks through them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sgxbench._keys import grouped_by
from sgxbench.analysis._history import is_finished, is_night
from sgxbench.analysis.changes.environments import Changed, _felt_by
from sgxbench.analysis.changes.steps import Floats, Indexes
from sgxbench.analysis.statistics import Estimate, ratio
from sgxbench.records import Attestation, Evidence, Run, RunResults, Series
from sgxbench.services._lab import Lab, Origin, _kept_with_origin, origin_id
from sgxbench.store import Store
from sgxbench.store.browsing import Summary


@dataclass(frozen=True)
class SeriesRuns:
    """A series over its host's runs, oldest first."""

    origin: Origin
    series: Series
    places: Indexes
    """Of the runs that have it, among the host's."""
    values: Floats
    """For each of those: how many samples, and their median, least and greatest."""

    @cached_property
    def nights(self) -> Indexes:
        """Which of its points are."""
        return np.flatnonzero(self.origin.chronicle.is_night[self.places])

    @cached_property
    def kinds(self) -> set[str | None]:
        """Of the runs that are no nights."""
        others = np.flatnonzero(~self.origin.chronicle.is_night[self.places])
        return {kind_of(self.run(index)) for index in others.tolist()}

    def run(self, index: int) -> Run:
        return self.origin.runs[int(self.places[index])]

    def point(self, index: int) -> tuple[Run, Summary]:
        run, (count, *values) = self.run(index), self.values[index].tolist()
        return run, Summary(run.uuid, int(count), *values)


def kind_of(run: Run) -> str | None:
    """None for a run that has no place in time, or that only models its host."""
    if not run.time:
        return None
    if run.tag is not None:
        return "tagged"
    return "night" if is_night(run) else None if is_finished(run) else "unfinished"


def runs_of(store: Store, lab: Lab, series: Series) -> SeriesRuns:
    origin = lab.origins[origin_id(series)]
    values = np.fromiter(chain.from_iterable(store._columns(series)), float).reshape(-1, 5)
    places = _places(origin, store=store).take(values[:, 0].astype(int), mode="clip")
    # A run that is newer than `lab` has no place yet.
    order = np.argsort(places)[np.count_nonzero(places < 0) :]
    return SeriesRuns(origin, series, places[order], values[order, 1:])


@_kept_with_origin
def _places(origin: Origin, *, store: Store) -> Indexes:
    """Of its runs, by their numbers in the store. Any other number, and the last, has -1."""
    numbers = dict(store._run_numbers((origin.host, origin.source)))
    places = np.full(max(numbers, default=0) + 2, -1)
    places[list(numbers)] = [origin.chronicle.places.get(uuid, -1) for uuid in numbers.values()]
    return places


def peers_of(lab: Lab, series: Series) -> list[Series]:
    """The same quantity in other settings, or on other hosts. Its own host's come first."""
    own, quantity = origin_id(series), _quantity(series)
    origins = sorted(lab.origins.values(), key=lambda each: each.id != own)
    return [s for origin in origins for s in _alike(origin).get(quantity, ()) if s != series]


_quantity = attrgetter("case.experiment", "case.benchmark", "case.params", "metric", "unit")


@_kept_with_origin
def _alike(origin: Origin) -> dict[object, list[Series]]:
    return grouped_by(origin.series, _quantity)


class SeriesNews(NamedTuple):
    """What the analysis says of a series."""

    series: Series
    changed: bool
    moved: bool
    """On the microcode map, with no finding."""
    searched: bool
    rank: tuple[float, float]
    """Greatest for the latest and largest change. Below the changed come those that moved."""


@_kept_with_origin
def news_of(origin: Origin) -> list[SeriesNews]:
    changes = sorted(origin.analysis.changes, key=lambda change: change.time)
    ranks = {change.series: (change.time.timestamp(), change.magnitude) for change in changes}
    moved, searched = origin.shifts.keys() - ranks, origin.analysis.searched
    return [
        SeriesNews(s, s in ranks, s in moved, s in searched, ranks.get(s, (-np.inf, s in moved)))
        for s in origin.series
    ]


@_kept_with_origin
def turns_of(origin: Origin, suite: str | None = None) -> list[tuple[Run, Changed]]:
    """Each night on which the environment changed. A suite's series feel no other suite's code."""
    turns = (
        (each.nights[0], each.changed if suite is None else _felt_by(each.changed, [suite]))
        for each in origin.chronicle.periods
    )
    return [(night, changed) for night, changed in turns if changed]


@_kept_with_origin
def notable_runs(origin: Origin, recent: int) -> set[str]:
    """The UUIDs of the last, and of all but the complete nights on which nothing changed."""
    odd = (each for each in origin.runs if not is_night(each) or each.status != "complete")
    firsts = (period.nights[0] for period in origin.chronicle.periods)
    kept = {each.uuid for each in (*origin.runs[-recent:], *odd, *firsts)}
    return kept | {change.event for change in origin.analysis.changes}


def baseline_of(origin: Origin, run: Run) -> Run | None:
    """The run before it. A sweep in between is no baseline, and undated runs have no order."""
    earlier = [each for each in origin.runs[: origin.chronicle.places[run.uuid]] if each.time]
    return next(filter(is_night, reversed(earlier)), earlier[-1] if earlier else None)


class StoredRatio(NamedTuple):
    series: Series
    against: Series
    estimate: Estimate | None
    """None for the series that the others are set against."""


def ratios_of(results: RunResults) -> list[StoredRatio]:
    """Of a run that `sgxbench ratio` stored: each metric's cases, against the first of them."""
    metrics = grouped_by(results.samples, lambda each: each.series.metric)
    return [
        StoredRatio(each.series, own[0].series, None if each is own[0] else ratio(each, own[0]))
        for own in metrics.values()
        if len(own) > 1
        for each in own
    ]


def checked_quote(attestation: Attestation, evidence: tuple[Evidence, ...]) -> dict[str, object]:
    """Checked here, since a status that came with an upload could say anything."""
    # Slow to load, and few runs have a quote.
    from sgxbench.attestation.quotes import RejectedError
    from sgxbench.attestation.runs import verify_enclave

    try:
        return {"verified": verify_enclave(attestation, evidence)}
    except RejectedError as error:
        return {"fault": str(error)}
