"""Scores the search on synthetic hosts that drift, under a harmless release and a harmful one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from detection_model import NIGHTS, Scenario
from detection_scores import print_header, print_row
from detection_tools import our_changes

from sgxbench.analysis.changes._change import Change

_HOSTS_BY_SERIES = {1: 50, 3: 25, 20: 10, 100: 5}
"""For each of `--hosts`. A share near 3% needs hundreds of them."""
_RATES = (0.001, 0.004)
_STEP, _NEAR = 0.05, 0.02
_MOST_BLAMED, _LEAST_SIZED = 0.03, 0.9


def score_drifting_hosts(seed: int, hosts: int) -> bool:
    """Prints the figures, and says whether the targets were met."""
    print(f"\nHosts that drift by {_RATES[0]:.1%} to {_RATES[1]:.1%} a night\n")
    print_header(
        "Series a host",
        "Hosts",
        "Harmless releases blamed",
        "Series with one drift and no step",
        "5% steps sized within 2 points",
        "Targets",
    )
    met = [_score(seed, series, hosts * each) for series, each in _HOSTS_BY_SERIES.items()]
    return all(met)


def _score(seed: int, series: int, hosts: int) -> bool:
    blamed, drifting, sized = [], [], []
    for number in range(hosts):
        rng = np.random.default_rng([seed, series, number, NIGHTS])
        rate = rng.uniform(*_RATES) * rng.choice([-1, 1])
        nights_ago = int(rng.integers(NIGHTS // 3, 2 * NIGHTS // 3, endpoint=True))
        harmless = Scenario("", 0, nights_ago, series=series, drift=rate)
        changes = _changes(harmless, rng)
        blamed.append(any(change.revisions for own in changes for change in own))
        drifting += [[change.kind for change in own] == ["drift"] for own in changes]
        harmful = replace(harmless, step=_STEP)
        sized += [any(map(_is_right, own)) for own in _changes(harmful, rng)[: harmful.stepping]]
    met = bool(np.mean(blamed) <= _MOST_BLAMED and np.mean(sized) >= _LEAST_SIZED)
    print_row(
        series,
        hosts,
        f"{sum(blamed)} ({np.mean(blamed):.1%})",
        f"{np.mean(drifting):.1%}",
        f"{np.mean(sized):.1%}",
        "met" if met else "MISSED",
    )
    return met


def _changes(scenario: Scenario, rng: np.random.Generator) -> list[list[Change]]:
    runs = [scenario.run(night) for night in range(scenario.nights)]
    return our_changes(runs, np.median(scenario.samples(rng), axis=2).tolist())


def _is_right(change: Change) -> bool:
    return change.cause == "microcode" and abs((change.change or 0) - _STEP) <= _NEAR
