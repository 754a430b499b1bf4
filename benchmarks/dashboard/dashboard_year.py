"""A synthetic year of one host, as large as the dashboard is meant to bear."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import count, islice
from pathlib import Path

import numpy as np

from sgxbench.definitions import Catalogue
from sgxbench.demo.cases import nightly_cases
from sgxbench.demo.hosts import FIRST
from sgxbench.demo.levels import levels
from sgxbench.demo.story import DISCLAIMER, Event
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store

NIGHTS, SERIES, REPETITIONS = 365, 2000, 10
HOST = replace(FIRST, name="year-icelake")

_EVENTS = (
    Event(HOST, 50, {"microcode": "0xd0003d1"}),
    Event(HOST, 110, {"microcode": "0xd0003e7"}, {"join/pht": 0.88, "join/rho": 0.95}, True),
    Event(HOST, 160, {"compiler": "GNU 13.2.0"}, {"tpch/q3": 1.07, "tpch/q12": 1.05}),
    Event(HOST, 220, {"microcode": "0xd0003f5", "kernel": "6.8.0-40"}, {"mutex/queue": 0.9}),
    Event(HOST, 270, speeds={"numa/scan": 0.91}),
    Event(HOST, 320, {"microcode": "0xd000404"}, {"scan/range": 0.96}, True),
)


class Year:
    """Nights count from 0. Those from `nights` on are still to come, and can be pushed."""

    def __init__(self, catalogue: Catalogue, nights: int = NIGHTS, series: int = SERIES) -> None:
        self.nights = nights
        self._levels = dict(islice(_series(catalogue), series))
        today = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
        self._first = today - timedelta(days=nights - 1)

    def fill(self, path: Path) -> None:
        with Store.open(path, create=True) as store:
            store.add_all(map(self.run, range(self.nights)))

    def run(self, night: int) -> RunResults:
        events = [each for each in _EVENTS if each.night * self.nights <= night * NIGHTS]
        environment = dict(HOST.environment)
        for event in events:
            environment |= event.facts
        luck = np.random.default_rng(night)
        shape = (len(self._levels), REPETITIONS)
        noise = luck.normal(0, 0.006, shape) + luck.normal(0, 0.006, (shape[0], 1))
        speeds = np.exp(noise + luck.normal(0, 0.002))
        samples = []
        for (series, level), own in zip(self._levels.items(), speeds, strict=True):
            for event in events:
                own *= event.factor(series.case)
            values = level * own if series.better == "higher" else level / own
            samples.append(Samples(series, dict(enumerate(values.tolist()))))
        run = Run(
            uuid=str(uuid.UUID(bytes=luck.bytes(16), version=4)),
            host=HOST.name,
            time=self._first + timedelta(days=night),
            source="synthetic",
            environment=environment,
            warnings=(DISCLAIMER,),
        )
        return RunResults(run, tuple(samples))


def _series(catalogue: Catalogue) -> Iterator[tuple[Series, float]]:
    for case in _cases(catalogue):
        metrics = catalogue.benchmarks[case.benchmark].metrics
        for name, level in levels(case).items():
            unit, better = metrics[name].unit, metrics[name].better
            yield Series(HOST.name, "synthetic", case, name, unit, better), level


def _cases(catalogue: Catalogue) -> Iterator[Case]:
    """The demo's cases, and then the same with ever more threads. None comes twice."""
    nightly = dict.fromkeys(nightly_cases(catalogue, HOST))
    yield from nightly
    for threads in count(2):
        wider = (
            replace(case, params=Params({**case.params, "threads": threads}))
            for case in nightly
            if "threads" in case.params
        )
        yield from (case for case in dict.fromkeys(wider) if case not in nightly)
