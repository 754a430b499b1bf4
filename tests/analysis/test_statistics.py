import math
import random
import subprocess
import sys

import pytest
from scipy import stats

from sgxbench.analysis.statistics import Estimate, _mean_amount, mean, paired_ratio, welch_ratio


def test_a_mean_has_the_t_interval_of_the_tables():
    # The standard error is 1 / sqrt(3), and t(0.975, 2) is 4.303.
    estimate = mean([9.0, 10.0, 11.0])
    assert (estimate.value, estimate.n) == (10, 3)
    assert (estimate.low, estimate.high) == pytest.approx((7.516, 12.484), abs=1e-3)


def test_an_amounts_interval_stays_above_zero_and_keeps_the_arithmetic_mean():
    # The standard error is half of the mean, and t(0.975, 1) is 12.706.
    assert mean([1.0, 3.0]).low < 0
    estimate = _mean_amount([1.0, 3.0])
    factor = math.exp(12.706 / 2)
    assert (estimate.low, estimate.value, estimate.high) == pytest.approx(
        (2 / factor, 2, 2 * factor), rel=1e-3
    )
    assert _mean_amount([0.0, 0.0, 4.0]).low > 0
    for values in ([], [5.0], [0.0, 0.0], [-1.0, 3.0]):
        assert _mean_amount(values) == mean(values)


@pytest.mark.parametrize(("blocks", "noise"), [(2, 0.05), (2, 0.3), (5, 0.3), (10, 0.5)])
def test_an_amounts_interval_holds_the_true_mean_as_often_as_the_usual_one(blocks, noise):
    draw, true = random.Random(1).lognormvariate, math.exp(noise**2 / 2)
    runs = [[draw(0, noise) for _ in range(blocks)] for _ in range(2000)]
    ours, usual = (
        sum(each.low <= true <= each.high for each in map(method, runs)) / len(runs)
        for method in (_mean_amount, mean)
    )
    assert max(0.92, usual - 0.005) < ours < 0.96


def test_one_value_has_no_interval():
    assert mean([5.0]) == Estimate(5, None, None, 1)
    assert paired_ratio({0: 2.0}, {0: 2.0}) == Estimate(1, None, None, 1)
    assert welch_ratio([2.0], [2.0, 2.0]) == Estimate(1, None, None, 1)


def test_what_is_undefined_is_none():
    assert mean([]) is None
    assert paired_ratio({0: 1.0}, {1: 1.0}) is None
    assert paired_ratio({0: 1.0, 1: 1.0}, {0: 1.0, 1: 0.0}) is None
    assert welch_ratio([], [1.0]) is None
    assert welch_ratio([0.0, 1.0], [1.0]) is None


def test_pairing_cancels_drift_and_drops_a_block_with_one_side():
    estimate = paired_ratio({2: 60.0, 0: 3.0, 1: 15.0, 3: 999.0}, {0: 1.0, 1: 5.0, 2: 20.0})
    assert (estimate.low, estimate.value, estimate.high) == pytest.approx((3, 3, 3))
    assert estimate.n == 3


def test_welchs_interval_agrees_with_scipy():
    above, below = [10.0, 12.0, 11.5, 9.0, 14.0], [5.0, 5.1, 4.8]
    logs = ([math.log(value) for value in side] for side in (above, below))
    expected = stats.ttest_ind(*logs, equal_var=False).confidence_interval()
    estimate = welch_ratio(above, below)
    assert (math.log(estimate.low), math.log(estimate.high)) == pytest.approx(tuple(expected))


def test_welchs_interval_of_constant_values_is_a_point():
    estimate = welch_ratio([4.0, 4.0], [2.0, 2.0])
    assert (estimate.low, estimate.high) == pytest.approx((2, 2))


def test_the_interval_holds_the_true_ratio_95_times_in_100():
    noise = random.Random(1).lognormvariate
    hits = 0
    for _ in range(2000):
        drift = [noise(0, 0.5) for _ in range(3)]
        estimate = paired_ratio(
            {block: 2 * luck * noise(0, 0.1) for block, luck in enumerate(drift)},
            {block: luck * noise(0, 0.1) for block, luck in enumerate(drift)},
        )
        hits += estimate.low <= 2 <= estimate.high
    assert hits / 2000 == pytest.approx(0.95, abs=0.015)


def test_importing_the_analysis_does_not_import_scipy():
    code = "import sys, sgxbench.analysis.charts; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
