"""Series and runs, for someone who looks through them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from sgxbench.analysis._history import is_finished, is_night
from sgxbench.analysis.changes.steps import Floats, Indexes
from sgxbench.records import Attestation, Evidence, Run, Series
from sgxbench.services._lab import Lab, Origin, origin_id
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

    def places_by_number() -> dict[int, int]:
        numbers, known = store._run_numbers((origin.host, origin.source)), origin.chronicle.places
        return {number: known[uuid] for number, uuid in numbers if uuid in known}

    known, rows = origin._once("numbers", places_by_number), store._columns(series)
    places = np.array([known.get(row[0], -1) for row in rows], dtype=np.intp)
    values = np.fromiter(chain.from_iterable(rows), float).reshape(-1, 5)
    # A run that is newer than `lab` has no place yet.
    order = np.argsort(places)[np.count_nonzero(places < 0) :]
    return SeriesRuns(origin, series, places[order], values[order, 1:])


def peers_of(lab: Lab, series: Series) -> list[Series]:
    """The same quantity in other settings, or on other hosts. Its own host's come first."""

    def quantity(of: Series) -> object:
        return of.case.experiment, of.case.benchmark, of.case.params, of.metric, of.unit

    def alike(origin: Origin) -> list[Series]:
        def index() -> dict[object, list[Series]]:
            found = defaultdict(list)
            for each in origin.series:
                found[quantity(each)].append(each)
            return found

        return origin._once("alike", index).get(quantity(series), [])

    own = origin_id(series)
    origins = sorted(lab.origins.values(), key=lambda each: each.id != own)
    return [each for origin in origins for each in alike(origin) if each != series]


class SeriesNews(NamedTuple):
    """What the analysis says of a series."""

    series: Series
    changed: bool
    moved: bool
    """On the microcode map, with no finding."""
    searched: bool


def news_of(origin: Origin) -> list[SeriesNews]:
    def make() -> list[SeriesNews]:
        changed, searched = {c.series for c in origin.analysis.changes}, origin.analysis.searched
        moved = origin.shifts.keys() - changed
        return [SeriesNews(s, s in changed, s in moved, s in searched) for s in origin.series]

    return origin._once("news_of", make)


def by_news(lab: Lab, chosen: Iterable[SeriesNews]) -> list[Series]:
    """From the latest and largest change. Then come those that moved, and then the rest."""

    def news(each: SeriesNews) -> tuple[float, float, bool]:
        if not each.changed:
            return -np.inf, 0, each.moved
        finding, entry = lab.changes_of[each.series][-1]
        return finding.time.timestamp(), entry.change.magnitude, False

    return [each.series for each in sorted(chosen, key=news, reverse=True)]


def baseline_of(origin: Origin, run: Run) -> Run | None:
    """The run before it. A sweep in between is no baseline, and undated runs have no order."""
    earlier = [each for each in origin.runs[: origin.chronicle.places[run.uuid]] if each.time]
    return next(filter(is_night, reversed(earlier)), earlier[-1] if earlier else None)


def checked_quote(attestation: Attestation, evidence: tuple[Evidence, ...]) -> dict[str, object]:
    """Checked here, since a status that came with an upload could say anything."""
    # Slow to load, and few runs have a quote.
    from sgxbench.attestation.quotes import RejectedError
    from sgxbench.attestation.runs import verify_enclave

    try:
        return {"verified": verify_enclave(attestation, evidence)}
    except RejectedError as error:
        return {"fault": str(error)}
