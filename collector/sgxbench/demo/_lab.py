"""Turns the story into runs and triage."""

from __future__ import annotations

import math
import random
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import partial

from sgxbench.definitions import Catalogue
from sgxbench.demo import _story
from sgxbench.demo._story import HOSTS, Host
from sgxbench.demo.levels import levels
from sgxbench.records import Case, Gap, Run, RunResults, Samples, Series, Triage

_BLOCKS = 3
_NIGHT_NOISE, _RUN_NOISE, _BLOCK_NOISE = 0.002, 0.006, 0.006
_SLOW_NIGHT = 0.85


class DemoLab:
    """The same seed and day give the same history."""

    def __init__(self, catalogue: Catalogue, seed: int, now: datetime) -> None:
        self._random = random.Random(seed)
        latest = now.astimezone(timezone.utc) - timedelta(hours=max(h.hour for h in HOSTS))
        self._midnight = latest.replace(hour=0, minute=0, second=0, microsecond=0)
        self._levels = {
            host.name: {
                case: _series_levels(catalogue, host, case)
                for case in _story.nightly_cases(catalogue, host)
            }
            for host in HOSTS
        }

    def time(self, host: Host, night: int) -> datetime:
        return self._midnight + timedelta(days=night - _story.LAST, hours=host.hour)

    def runs(self) -> Iterator[RunResults]:
        for host in HOSTS:
            for night in range(_story.NIGHTS):
                if night not in host.missed_nights:
                    yield self._run(host, night, self.time(host, night))
        for turn, (night, state) in enumerate(_story.SWEEP):
            time = self.time(_story.FIRST, night) + timedelta(hours=6 + 3 * turn)
            yield self._run(_story.FIRST, state, time, "sweep")

    def triage(self) -> Iterator[Triage]:
        for event in (each for each in _story.EVENTS if each.note):
            first, last = (self.time(event.host, event.night + days) for days in (-3, 3))
            for case, own in self._levels[event.host.name].items():
                for series, _ in own if event.factor(case) < 1 else ():
                    yield Triage(
                        series, "regression", (first, last), "acknowledged", event.note, last
                    )

    def _run(self, host: Host, night: int, time: datetime, tag: str | None = None) -> RunResults:
        events = [each for each in _story.EVENTS if each.host is host and each.night <= night]
        environment = dict(host.environment)
        for event in sorted(events, key=lambda each: each.night):
            environment |= event.facts
        tonight = host.speed * self._luck(_NIGHT_NOISE)
        if night in host.slow_nights:
            tonight *= _SLOW_NIGHT

        samples, gaps = [], []
        for case, own in self._levels[host.name].items():
            if reason := _story.obstacle(host, case):
                gaps.append(Gap(case, "skipped", reason))
            elif reason := _story.failure(host, night, case):
                gaps.append(Gap(case, "failed", reason))
            elif not any(case.benchmark in event.stops for event in events):
                speed = tonight * self._luck(_RUN_NOISE) * math.prod(e.factor(case) for e in events)
                speed *= math.prod(
                    e.drifts.get(case.benchmark, 1) ** (night - e.night) for e in events
                )
                blocks = [speed * self._luck(_BLOCK_NOISE) for _ in range(_BLOCKS)]
                for series, level in own:
                    power = 1 if series.better == "higher" else -1
                    values = {block: level * each**power for block, each in enumerate(blocks)}
                    samples.append(Samples(series, values))
        run = Run(
            uuid=str(uuid.UUID(int=self._random.getrandbits(128), version=4)),
            host=host.name,
            time=time,
            source="synthetic",
            environment=environment,
            status="failed" if any(gap.kind == "failed" for gap in gaps) else "complete",
            tag=tag,
            warnings=(_story.DISCLAIMER,),
            details={"command": "sgxbench demo"},
        )
        return RunResults(run, tuple(samples), tuple(gaps))

    def _luck(self, noise: float) -> float:
        return math.exp(self._random.gauss(0, noise))


def is_demo(run: Run) -> bool:
    return run.source == "synthetic" and run.details.get("command") == "sgxbench demo"


def _series_levels(catalogue: Catalogue, host: Host, case: Case) -> list[tuple[Series, float]]:
    metrics = catalogue.benchmarks[case.benchmark].metrics
    own = list(levels(case).items())
    if not host.wide and case.experiment != "pht-size":
        own = own[:1]
    series = partial(Series, host.name, "synthetic", case)
    return [(series(name, metrics[name].unit, metrics[name].better), level) for name, level in own]
