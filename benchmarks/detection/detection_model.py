"""Synthetic hosts whose steps and drifts are known."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import numpy as np
from numpy.typing import NDArray

from sgxbench.records import Case, Params, Run, Series

SERIES, NIGHTS, REPETITIONS = 300, 60, 10
_BETWEEN_RUNS, _WITHIN_RUNS = 0.015, 0.02
_SLOW_SHARE, _SLOW_FACTOR = 0.01, 1.3
_START = datetime(2020, 1, 1, tzinfo=timezone.utc)

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scenario:
    """A kind of host. Its values are times, so a step up is a regression."""

    title: str
    step: float
    nights_ago: int
    """How many runs there are from the step, or the new microcode, on."""
    microcode: bool = True
    target: float | None = None
    shared_noise: float = 0
    noise_range: tuple[float, float] = (_BETWEEN_RUNS, _BETWEEN_RUNS)
    series: int = SERIES
    nights: int = NIGHTS
    drift: float = 0
    """Of every series, as a share a night."""

    @property
    def night(self) -> int:
        return self.nights - self.nights_ago

    @property
    def stepping(self) -> int:
        """The first so many series step."""
        return max(self.series // 3, 1) if self.step else 0

    def samples(self, rng: np.random.Generator) -> Floats:
        """One host, by series, night and repetition."""
        shape = (self.series, self.nights)
        noise = rng.uniform(*self.noise_range, (self.series, 1))
        logs = noise * rng.normal(size=shape) + rng.normal(0, self.shared_noise, self.nights)
        logs += np.log(_SLOW_FACTOR) * (rng.random(shape) < _SLOW_SHARE)
        logs += np.log1p(self.drift) * np.arange(self.nights)
        logs[: self.stepping, self.night :] += np.log1p(self.step)
        return np.exp(logs[..., None] + rng.normal(0, _WITHIN_RUNS, (*shape, REPETITIONS)))

    def run(self, night: int) -> Run:
        updated = self.microcode and night >= self.night
        return numbered_run(night, {"microcode": "0x2" if updated else "0x1"})


SCENARIOS = (
    Scenario("2% at a microcode change, 30 nights ago", 0.02, 30, target=0.9),
    Scenario("5% at a microcode change, 3 nights ago", 0.05, 3, target=0.95),
    Scenario("3% with no change of environment, 30 nights ago", 0.03, 30, False, target=0.95),
    Scenario("No step; 1% of noise shared each night", 0, 30, shared_noise=0.01),
    Scenario("No step; noise from 0.5% to 5%", 0, 30, noise_range=(0.005, 0.05)),
)


def numbered_run(night: int, environment: dict[str, str]) -> Run:
    return Run(str(night), "model", _START + timedelta(days=night), "synthetic", environment)


def numbered_series(number: int) -> Series:
    """No series has a twin in another setting, so none has a control that the peers lack."""
    case = Case("model", "model/step", Params({"number": number}), "sgx")
    return Series("model", "synthetic", case, "time", "s", "lower")
