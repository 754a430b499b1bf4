"""The intervals of a run that adds blocks until it can decide."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from sgxbench.analysis._looks import FIRST_LOOK, _critical, allowing_for_looks, forecast
from sgxbench.analysis.charts import chart_of
from sgxbench.analysis.claims import judge
from sgxbench.analysis.statistics import paired_ratio
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Run, RunResults, Samples, Series

EVALUATION = Run("u", "h", None, "measured", {}, profile="evaluation")


def ratio_of(values):
    return paired_ratio(dict(enumerate(values)), dict.fromkeys(range(len(values)), 1.0))


def test_looking_after_every_block_misses_at_most_one_time_in_twenty():
    logs = np.random.default_rng(1).normal(size=(4000, 200))
    n = np.arange(FIRST_LOOK, 201)
    sums, squares = (each.cumsum(axis=1)[:, FIRST_LOOK - 1 :] for each in (logs, logs**2))
    t = np.abs(sums / n) / np.sqrt((squares - sums**2 / n) / (n - 1) / n)

    def ever_missed(critical):
        return (t > critical).any(axis=1).mean()

    assert 0.02 < ever_missed(np.array([_critical(each) for each in n])) < 0.05
    assert ever_missed(stats.t.ppf(0.975, n - 1)) > 0.3


@pytest.mark.parametrize("n", [5, 12, 40])
def test_the_interval_ends_where_the_mixtures_odds_are_twenty_to_one(n):
    def density(effect):
        return stats.nct.pdf(_critical(n), n - 1, effect * math.sqrt(n)) * stats.norm.pdf(
            effect, 0, 2
        )

    mixed = integrate.quad(density, -1, 25 / math.sqrt(n), limit=30, epsrel=1e-4)[0]
    assert mixed / stats.t.pdf(_critical(n), n - 1) == pytest.approx(20, rel=0.01)


def test_only_an_evaluation_that_has_looked_is_widened():
    four, five = ratio_of([1.9, 2, 2.1, 2]), ratio_of([1.9, 2, 2.1, 2, 2])
    assert allowing_for_looks(four, EVALUATION) == four
    assert allowing_for_looks(five, replace(EVALUATION, profile="quick")) == five
    wide = allowing_for_looks(five, EVALUATION)
    assert (wide.value, wide.n) == (five.value, 5)
    margins = math.log(wide.high / wide.value), math.log(wide.value / wide.low)
    assert margins == pytest.approx([5.36 / 2.776 * math.log(five.high / five.value)] * 2, rel=0.01)
    assert wide.low < forecast(wide, 20).low < forecast(wide, 20).high < wide.high


def test_the_verdict_and_the_chart_have_the_widened_interval():
    catalogue = load_catalogue()
    params = catalogue.experiments["histogram-bins"].points["claims"][0].params

    def samples(setting, values):
        case = Case("histogram-bins", "join/histogram", params, setting)
        return Samples(Series("h", "measured", case, "time", "s", "lower"), dict(enumerate(values)))

    times = [3.0, 3.5, 3.25, 3.1, 3.4]
    results = RunResults(EVALUATION, (samples("plain", [1.0] * 5), samples("ssbd", times)))
    fixed = replace(results, run=replace(EVALUATION, profile="quick"))
    looked, once = (
        {j.id: j for j in judge(catalogue, [r])}["histogram-ssbd"] for r in (results, fixed)
    )

    assert (once.verdict, looked.verdict) == ("reproduced", "inconclusive")
    assert looked.estimate == allowing_for_looks(ratio_of(times), EVALUATION)
    figure = catalogue.figures["histogram-bins"].model_copy(update={"relative_to": "plain"})
    chart = chart_of(figure, results, vocabulary_of(catalogue))
    assert [point.estimate for point in chart.points] == [looked.estimate]
    assert "widened" in chart.error_bars
