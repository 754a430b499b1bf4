from dataclasses import replace
from datetime import datetime, timedelta, timezone
from uuid import UUID

import numpy as np
import pytest

from sgxbench.definitions.config import Config
from sgxbench.records import Case, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

FIRST_NIGHT = datetime(2025, 1, 1, tzinfo=timezone.utc)


class Lab:
    """One host's made-up nights. A value of NaN is a night on which the series did not run."""

    def __init__(self, nights=60):
        self.nights, self.random = nights, np.random.default_rng(7)
        self.facts = [{"microcode": "0xd000390", "kernel": "6.5"} for _ in range(nights)]
        self.tags, self.series = {}, {}
        self.fields, self.failures = {}, {}
        """By night: more of its run's fields, and the benchmark that fails."""

    def change(self, night, **facts):
        for environment in self.facts[night:]:
            environment.update(facts)

    def add(self, name="join/rho", setting="sgx", steps=(), noise=0.01, unit="s", metric="time"):
        values = 100 * np.exp(self.random.normal(0, noise, self.nights))
        for night, factor in dict(steps).items():
            values[night:] *= factor
        better = "higher" if unit.endswith("/s") else "lower"
        case = Case("e", name, Params({"threads": 1}), setting)
        self.series[Series("lab", "synthetic", case, metric, unit, better)] = values
        return values

    def save(self, path, nights=None):
        runs = []
        for night in range(nights or self.nights):
            time, tag = FIRST_NIGHT + timedelta(days=night), self.tags.get(night)
            run = Run(str(UUID(int=night)), "lab", time, "synthetic", self.facts[night], tag=tag)
            run = replace(run, **self.fields.get(night, {}))
            failed = (s.case for s in self.series if s.case.benchmark == self.failures.get(night))
            gaps = tuple(Gap(case, "failed", "a wrong answer") for case in failed)
            held = ((s, float(values[night])) for s, values in self.series.items())
            samples = tuple(Samples(s, {0: v}) for s, v in held if v == v)
            runs.append(RunResults(run, samples, gaps))
        with Store.open(path, create=True) as store:
            store.add_all(runs)
        return path


@pytest.fixture
def lab():
    return Lab()


@pytest.fixture
def db(tmp_path):
    return tmp_path / "lab.db"


@pytest.fixture
def findings(lab, db):
    """Oldest first, after so many nights."""

    def find(nights=None):
        with Store.open(lab.save(db, nights)) as store:
            return Tracker(Config()).findings(store)[::-1]

    return find


@pytest.fixture
def changes(findings):
    return lambda *nights: [e.change for finding in findings(*nights) for e in finding.entries]
