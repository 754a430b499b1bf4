"""Seeded checks of the intervals' coverage and the verdicts' error rates."""

import numpy as np
import pytest

from sgxbench.analysis.comparison.differences import differences
from sgxbench.analysis.comparison.equivalence import rule


def nights(rng, series, runs, level=1.0, noise=0.015, slow=0.0):
    values = level * np.exp(rng.normal(0, noise, (series, runs)))
    return values * np.where(rng.random(values.shape) < slow, 0.7, 1)


def ruled(a, b, tolerance, higher=True):
    return rule(differences(a, b), np.full(len(a), higher), np.full(len(a), True), tolerance)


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
