"""Drives the sequential sweep against simulated hosts, and scores its verdicts and its forecast.

sweeps_model.py has the hosts. The status is 1 if a target is missed beyond sampling error.
"""

from __future__ import annotations

import secrets
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import click
import numpy as np
from scipy.stats import binomtest
from sweeps_model import ALL, HEADLINE, NOISE, TOLERANCE, Result, Scenario, passed_alone

from sgxbench.cli.tables import print_table
from sgxbench.operating._outlook import Length

_LEAST_SAFE, _MOST_PASSED, _MOST_WORK = 0.9, 0.05, 0.5
_BOOTS = {HEADLINE: 24, ALL: 40}
_FORECASTS = 9
_CLEAR_HARM = 0.1
_MET, _MISSED = "met", "MISSED"


@dataclass(frozen=True)
class Figure:
    name: str
    text: str
    target: str = ""
    result: str = ""


@click.command(help=__doc__)
@click.option("--seed", type=click.IntRange(min=0), help="[default: a fresh one]")
@click.option(
    "--sweeps",
    type=click.IntRange(min=10),
    default=1000,
    show_default=True,
    help=f"For each scenario. Those with {ALL} series get a tenth.",
)
def main(seed: int | None, sweeps: int) -> None:
    seed = secrets.randbits(32) if seed is None else seed
    print(f"Seed {seed}. Synthetic hosts with {NOISE:.1%} noise, at a tolerance of {TOLERANCE:.0%}")
    rng, met = np.random.default_rng(seed), True
    harmless: dict[Scenario, list[Result]] = {}

    def swept(scenario: Scenario, count: int = sweeps) -> list[Result]:
        return [scenario.sweep(rng) for _ in range(count // (10 if scenario.ruled == ALL else 1))]

    for heavy_tails in (False, True):
        figures = []
        for ruled in (HEADLINE, ALL):
            scenario = Scenario(ruled, heavy_tails=heavy_tails)
            harmless[scenario] = swept(scenario)
            figures += _harmless(ruled, harmless[scenario])
            figures.append(_passing(ruled, swept(replace(scenario, harm=TOLERANCE))))
            figures.append(_caught(ruled, swept(replace(scenario, harm=_CLEAR_HARM))))
        figures.append(_passing(1, swept(Scenario(1, TOLERANCE, heavy_tails))))
        figures.append(_passing_alone(heavy_tails, seed, max(sweeps // 20, 1)))
        rare = swept(Scenario(1, TOLERANCE, heavy_tails, harmed_boots=0.2), sweeps // 5)
        passed = _share([result.verdict == "safe" for result in rare])
        figures.append(Figure("1 series, that harm all in one boot of five: safe", passed))
        print(f"\n{'Heavy tails (t, 3 degrees of freedom)' if heavy_tails else 'Normal noise'}")
        # The targets are set for normal noise.
        met &= heavy_tails or all(figure.result != _MISSED for figure in figures)
        rows = [(f.name, f.text, f.target and f"{f.target}: {f.result}") for f in figures]
        print_table(rows, indent="  ")

    for ruled in (HEADLINE, ALL):
        scenario = Scenario(ruled, uneven=True)
        harmless[scenario] = swept(scenario)
    print(f"\n--plan (the median of {_FORECASTS} forecasts) / what happened to a harmless release")
    header = ("series", "noise", "median boots", "hours", "90% boots", "hours", "safe in budget")
    print_table([header, *(_foreseen(*each, rng) for each in harmless.items())], indent="  ")
    sys.exit(0 if met else 1)


def _harmless(ruled: int, results: Sequence[Result]) -> list[Figure]:
    name, most = f"{ruled} series, harmless", _BOOTS[ruled]
    soon = [result.verdict == "safe" and result.boots <= most for result in results]
    met = _judged(soon, _LEAST_SAFE, 1)
    figures = [
        Figure(f"{name}: safe within {most} boots", _share(soon), f"{_LEAST_SAFE:.0%}", met),
        Figure(f"{name}: called unsafe", _share([r.verdict == "unsafe" for r in results])),
    ]
    if ruled == ALL:
        work = np.average([r.work for r in results], weights=[r.boots for r in results])
        target = f"under {_MOST_WORK:.0%}"
        met = _MET if work < _MOST_WORK else _MISSED
        figures.append(Figure(f"{name}: work", f"{work:.1%}", target, met))
    return figures


def _passing(ruled: int, results: Sequence[Result]) -> Figure:
    passed = [result.verdict == "safe" for result in results]
    name = f"{ruled} series, one harmed at the tolerance: safe"
    met = _judged(passed, 0, _MOST_PASSED)
    return Figure(name, _share(passed), f"at most {_MOST_PASSED:.0%}", met)


def _passing_alone(heavy_tails: bool, seed: int, hosts: int) -> Figure:
    """Whole sweeps are too few to tell 4.5% from 5.5%."""
    rng = np.random.default_rng([seed, 1, heavy_tails])
    passed = [flag for _ in range(hosts) for flag in passed_alone(heavy_tails, rng)]
    name = "each series harmed at the tolerance: ever safe"
    return Figure(
        name, _share(passed), f"at most {_MOST_PASSED:.0%}", _judged(passed, 0, _MOST_PASSED)
    )


def _caught(ruled: int, results: Sequence[Result]) -> Figure:
    caught = _share([result.verdict == "unsafe" for result in results])
    boots = np.median([result.boots for result in results])
    name = f"{ruled} series, one harmed by {_CLEAR_HARM:.0%}: unsafe"
    return Figure(name, f"{caught}, median {boots:g} boots")


def _judged(flags: Sequence[bool], least: float, most: float) -> str:
    if least <= sum(flags) / len(flags) <= most:
        return _MET
    low, high = _interval(flags)
    return "missed, within sampling error" if low <= most and high >= least else _MISSED


def _interval(flags: Sequence[bool]) -> tuple[float, float]:
    """Wilson's, at 95%."""
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return float(low), float(high)


def _share(flags: Sequence[bool]) -> str:
    low, high = _interval(flags)
    return f"{sum(flags) / len(flags):.1%} of {len(flags)} ({low:.1%} to {high:.1%})"


def _foreseen(scenario: Scenario, results: Sequence[Result], rng: np.random.Generator) -> list[str]:
    forecasts = [scenario.forecast(rng) for _ in range(_FORECASTS)]
    noise = "heavy tails" if scenario.heavy_tails else "uneven" if scenario.uneven else "normal"
    seen = [Length(r.boots, 3600 * r.hours) if r.verdict == "safe" else None for r in results]
    row = [str(scenario.ruled), noise]
    for share, told in ((0.5, [f.usual for f in forecasts]), (0.9, [f.long for f in forecasts])):
        row += map(" / ".join, zip(_quantile(told, 0.5), _quantile(seen, share), strict=True))
    chance = np.median([each.within_budget for each in forecasts])
    return [*row, f"{chance:.0%} / {sum(map(bool, seen)) / len(seen):.0%}"]


def _quantile(lengths: Sequence[Length | None], share: float) -> tuple[str, str]:
    """Boots and hours. A sweep that never became safe is longer than any that did."""
    ended = sorted(filter(None, lengths), key=lambda length: length.seconds)
    if (place := int(np.ceil(share * len(lengths))) - 1) >= len(ended):
        return "none", "none"
    return str(ended[place].boots), f"{ended[place].seconds / 3600:.1f}"


if __name__ == "__main__":
    main()
