"""Seeded checks of the intervals' coverage and the verdicts' error rates."""

import numpy as np
import pytest

from sgxbench.analysis.comparison._equivalence import _Test
from sgxbench.analysis.comparison._estimates import Pairing, Roster, Values, encounter_of
from sgxbench.analysis.comparison._pooling import pool_of
from sgxbench.analysis.comparison._trend import Nights
from sgxbench.analysis.comparison._weighing import Scales
from sgxbench.analysis.comparison.differences import differences
from sgxbench.definitions.config import Alerts
from sgxbench.records import Case, Params, Series


def nights(rng, series, runs, level=1.0, noise=0.015, slow=0.0):
    values = level * np.exp(rng.normal(0, noise, (series, runs)))
    return values * np.where(rng.random(values.shape) < slow, 0.7, 1)


def sweep_outcome(roster, a, b, tolerance):
    pairing = Pairing(roster, roster)
    found = encounter_of(pairing, Values(roster, a, None), Values(roster, b, None))
    return Scales(pairing, tolerance).one(found)


def ruled(a, b, tolerance, higher=True):
    every = np.full(len(a), True)
    return _Test(differences(a, b), every & higher, every, tolerance, ~every)


@pytest.mark.parametrize("slow", [0, 0.01])
@pytest.mark.parametrize("runs", [(2, 2), (3, 3), (14, 1), (14, 2), (14, 3), (5, 5), (14, 14)])
def test_intervals_cover_the_true_ratio(runs, slow):
    rng = np.random.default_rng(1)
    a, b = nights(rng, 10_000, runs[0], slow=slow), nights(rng, 10_000, runs[1], 0.9, slow=slow)
    found = differences(a, b)
    assert 0.935 <= np.mean(abs(found.size - np.log(0.9)) <= found.margin) <= 0.98


def test_noise_lent_by_history_covers_one_run_against_one():
    rng = np.random.default_rng(2)
    a, b, history = (nights(rng, 10_000, runs) for runs in (1, 1, 8))
    found = differences(a, b, [history])
    assert 0.935 <= np.mean(abs(found.size) <= found.margin) <= 0.965
    assert np.isnan(differences(a, b, [history[:, :3]]).error).all()


def test_an_outlying_night_does_not_move_the_ratio():
    found = differences(np.array([[100, 101, 99.0]]), np.array([[100, 70, 100.0]]))
    assert found.level(found.size) == pytest.approx(100)
    assert found.outliers == 1


@pytest.mark.parametrize(("higher", "level"), [(True, 0.97), (False, 1.03)])
@pytest.mark.parametrize("runs", [(2, 2), (14, 3), (14, 14)])
def test_harm_at_the_tolerance_is_seldom_ruled_either_way(runs, higher, level):
    rng = np.random.default_rng(3)
    hosts = [
        ruled(nights(rng, 200, runs[0]), nights(rng, 200, runs[1], level), 0.03, higher)
        for _ in range(150)
    ]
    assert np.mean([host.safe for host in hosts]) <= 0.033
    assert np.mean([host.unsafe.any() for host in hosts]) <= 0.06


def test_the_advised_runs_settle_most_series():
    rng = np.random.default_rng(4)
    first = ruled(nights(rng, 2000, 3), nights(rng, 2000, 3), 0.02)
    runs = 3 + int(np.nanmedian(first.more_runs))
    assert first.safe.mean() < 0.4
    assert runs < 30
    assert ruled(nights(rng, 2000, runs), nights(rng, 2000, runs), 0.02).safe.mean() > 0.8


def test_counts_of_zero_and_series_without_noise_are_ruled_on():
    a = np.array([[0, 0, 0], [0, 0, 0], [7, 7, 7.0]])
    b = np.array([[0, 0, 0], [5, 5, 5], [7, 7, 7.0]])
    rulings = ruled(a, b, 0, higher=False)
    assert rulings.safe.tolist() == [True, False, True]
    assert rulings.unsafe.tolist() == [False, True, False]


def roster_of(count):
    cases = (Case("e", f"own/b{number}", Params(), "plain") for number in range(count))
    return Roster([Series("h", "synthetic", c, "m", "rows", "higher") for c in cases], Alerts())


@pytest.mark.parametrize(("series", "runs"), [(20, 4), (859, 4)])
def test_the_advised_runs_settle_the_whole_and_a_third_as_many_seldom_do(series, runs):
    rng, roster, settled = np.random.default_rng(5), roster_of(series), []
    for _ in range(20):
        a, b = nights(rng, series, 220), nights(rng, series, 220)
        more = sweep_outcome(roster, a[:, :runs], b[:, :runs], 0.03).more_runs
        ends = runs + (more or 0), runs + (more or 0) // 3
        settled.append([sweep_outcome(roster, a[:, :n], b[:, :n], 0.03).verdict for n in ends])
    enough, fewer = np.mean(np.array(settled) == "safe", axis=0)
    assert enough >= 0.65
    assert fewer <= 0.5


def estimate_at(rng, roster, drift, step, nights_a, nights_b):
    """Nightly values, with a slope and a step in logarithms."""
    sides = []
    for days, level in ((-1.0 - np.arange(nights_a), 0), (np.arange(nights_b, dtype=float), step)):
        values = nights(rng, len(roster.series), len(days)) * np.exp(level + drift * days)
        near = np.argsort(days[:14])
        trend = {"days": days[near], "nights": Nights(values, days)}
        sides.append(Values(roster, values[:, near], int(near.argmin()), **trend))
    return encounter_of(Pairing(roster, roster), *sides).own.found


@pytest.mark.parametrize("drift", [0, 0.001, -0.002, 0.004])
@pytest.mark.parametrize("runs", [(28, 28), (28, 7)])
def test_intervals_cover_a_step_on_a_drift(runs, drift):
    found = estimate_at(np.random.default_rng(6), roster_of(2000), drift, 0.05, *runs)
    assert 0.87 <= np.mean(abs(found.size - 0.05) <= found.margin) <= 0.98


@pytest.mark.parametrize("runs", [(14, 14, 14), (14, 2, 14), (3, 3, 3), (14, 14, 1)])
def test_a_rollout_and_its_rollback_pool_into_an_honest_interval(runs):
    rng, roster = np.random.default_rng(7), roster_of(3000)
    first, b, second = (Values(roster, nights(rng, 3000, count), None) for count in runs)
    names = [frozenset(f"{side}{n}" for n in range(count)) for side, count in enumerate(runs)]
    estimates = [encounter_of(Pairing(roster, roster), a, b).own for a in (first, second)]
    pool = pool_of(estimates, [(names[0], names[1]), (names[2], names[1])], roster.higher)
    found = pool.estimate.found
    assert 0.93 <= np.mean(abs(found.size) <= found.margin) <= 0.98
    assert not pool.heterogeneous.any()
