"""The levels, the budget and the forecast of a sequential sweep, with no host."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import stdtr

from sgxbench.analysis.comparison._equivalence import safe_level, unsafe_level
from sgxbench.analysis.comparison._estimates import Pairing, Roster, Values, encounter_of
from sgxbench.analysis.comparison._weighing import Scales
from sgxbench.definitions.config import Alerts
from sgxbench.operating._rounds import MOST_ROUNDS, Costs, Ending, Standing, conduct
from sgxbench.operating.sweep_state import Plan, State
from sgxbench.records import Case, Params, Series

RUNS = 2.0 * np.arange(1, MOST_ROUNDS + 1)
SLOW, FAST = (Case(name, "join/rho", Params(), "sgx") for name in ("slow", "fast"))
COSTS = Costs(100, {SLOW: 90, FAST: 10})


@pytest.fixture(scope="module")
def p_values():
    """Of a t test after each round, a column each, for series harmed just by the tolerance."""
    values = np.random.default_rng(1).normal(size=(2, 30_000, 2 * MOST_ROUNDS))
    sums, squares = (each.cumsum(axis=2)[..., 1::2] for each in (values, values**2))
    variance = (squares - sums**2 / RUNS).sum(axis=0) / (2 * RUNS - 2)
    return stdtr(2 * RUNS - 2, (sums[1] - sums[0]) / np.sqrt(2 * RUNS * variance))


def test_fifty_looks_pass_harm_at_the_tolerance_less_than_one_time_in_twenty(p_values):
    assert 0.04 < (p_values <= safe_level(RUNS)).any(axis=1).mean() < 0.05
    assert (p_values <= 0.05).any(axis=1).mean() > 0.2


def test_fifty_looks_blame_it_less_than_one_time_in_twenty(p_values):
    assert 0.02 < (1 - p_values <= unsafe_level(RUNS)).any(axis=1).mean() < 0.05


def test_a_level_follows_from_the_round_alone():
    assert safe_level(RUNS)[:3] == pytest.approx(safe_level(RUNS[:3]))
    assert (safe_level(RUNS - 1) == safe_level(RUNS)).all()
    assert (safe_level(RUNS) > 0).all()


@pytest.mark.parametrize(("runs", "verdict"), [(10, "undecided"), (30, "safe")])
def test_enough_boots_outweigh_two_odd_ones(runs, verdict):
    roster = Roster([Series("h", "synthetic", FAST, "time", "s", "lower")], Alerts())
    a, b = np.exp(np.random.default_rng(1).normal(0, 0.005, (2, 1, runs)))
    b[0, :2] *= 1.1
    pairing = Pairing(roster, roster)
    found = encounter_of(pairing, Values(roster, a, None), Values(roster, b, None))
    outcome = Scales(pairing, 0.03).one(replace(found, is_sequential=True))
    assert (outcome.verdict, outcome.rows[0].outliers) == (verdict, 2)


class NeverDecided:
    """Its boots take 200 s, and its runs twice what was planned. Only `FAST` stays undecided."""

    def __init__(self, lost=()):
        self.lost = lost

    def boot_through(self, state, cases):
        while (index := state.next_boot()) is not None:
            boot = state.boots[index]
            boot.run_seconds = 2 * COSTS.planned_seconds(cases)
            boot.seconds = 200 + boot.run_seconds
            if (boot.release, boot.round) in self.lost:
                boot.failures = ["down", "down"]
            else:
                boot.run = str(index)

    def standing(self, state, release, boots):
        return Standing(open=frozenset([FAST]))


def swept(budget_seconds, releases="ab", lost=()):
    plan = Plan(releases=list(releases), rounds=None, profile="quick", suites=[])
    state = State(plan=plan, original_pin="", revisions={}, boots=[])
    ending = conduct(state, NeverDecided(lost), (), COSTS, budget_seconds)
    return "".join(boot.release for boot in state.boots), ending


def test_a_round_starts_only_if_it_fits_at_the_pace_so_far_with_the_last_reboot():
    first, second, restoring = 4 * 400, 4 * 220, 200
    needed = first + second + restoring
    assert swept(899) == ("", Ending("budget", 4 * 200 + 100))
    assert swept(needed - 1) == ("abba", Ending("budget", needed))
    assert swept(needed) == ("abbabaab", Ending("budget", needed + second))


def test_a_sweep_ends_whatever_its_budget():
    boots, ending = swept(10**9)
    assert (len(boots), ending.why) == (4 * MOST_ROUNDS, "rounds")


def test_a_release_that_loses_a_whole_round_is_dropped():
    assert swept(10**9, "abc", {("b", 2), ("a", 3)}) == (
        "abccba" + "bcaacb" + "acca",
        Ending("done"),
    )


def test_only_cheap_twins_come_along():
    slow, fast = (replace(case, setting="plain") for case in (SLOW, FAST))
    costs = Costs(100, {SLOW: 90, FAST: 10, slow: 80, fast: 9})
    assert costs.with_twins([SLOW, FAST]) == {SLOW, FAST, fast}


def test_the_benchmark_sweeps_its_hosts_and_the_forecast_is_near():
    program = """
from dataclasses import replace

import numpy as np
from sweeps_model import Scenario
rng = np.random.default_rng(1)
harmless, harmful = ([Scenario(20, harm).sweep(rng) for _ in range(15)] for harm in (0, 0.1))
assert {r.verdict for r in harmless} == {"safe"} and {r.verdict for r in harmful} == {"unsafe"}
assert abs(Scenario(20).forecast(rng).usual.boots - np.median([r.boots for r in harmless])) <= 4
import sweeps
"""
    folder = Path(__file__).parents[2] / "benchmarks/sweeps"
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
