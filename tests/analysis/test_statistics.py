import math
import random
import subprocess
import sys

import pytest
from scipy import stats

from sgxbench.analysis.statistics import Estimate, mean, paired_ratio, welch_ratio


def test_a_mean_has_the_t_interval_of_the_tables():
    # The standard error is 1 / sqrt(3), and t(0.975, 2) is 4.303.
    estimate = mean([9.0, 10.0, 11.0])
    assert (estimate.value, estimate.n) == (10, 3)
    assert (estimate.low, estimate.high) == pytest.approx((7.516, 12.484), abs=1e-3)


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
