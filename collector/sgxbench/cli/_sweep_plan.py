"""`sgxbench sweep --plan`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from sgxbench.analysis.comparison._wording import series_name
from sgxbench.cli import job_summary
from sgxbench.cli._rebooting import report
from sgxbench.operating._outlook import LEAST_RUNS, Length
from sgxbench.operating._rounds import MOST_ROUNDS
from sgxbench.operating.sweep_state import Plan
from sgxbench.quantities import counted, format_duration
from sgxbench.services._sweeping import HostLab, Prospect

_NOISIEST = 3
_HEADER = ("ruled on", "series", "half of sweeps", "9 sweeps in 10", "safe within the budget")


def print_plan(lab: HostLab, plan: Plan, summary: Path | None) -> None:
    found = lab.forecast(plan)
    if not (outlooks := found.outlooks):
        text = (
            f"There is too little history of {lab.host} for a forecast. It needs {LEAST_RUNS} runs "
            f"of these series in one environment, in the profile {plan.profile!r}, and "
            f"{str(lab.db)!r} has {counted(found.noise.runs, 'run')} of that profile in all. "
            "Import the host's nights, or sweep with no forecast: the budget still holds."
        )
        click.echo(text)
        job_summary.append(summary, job_summary._paragraphs([text]))
        return
    subject = "the headline" if plan.headline and "the headline" in outlooks else "all"
    need = (
        f"To be ruled safe on {subject} of {lab.host}'s series at a tolerance of "
        f"{lab.tolerance_percent:g}%, a harmless release needs {_words(outlooks[subject].long)}"
        f"{'' if found.costs.planned else ' of booting alone'}, nine times in ten."
    )
    rows = [
        (name, str(o.series), _words(o.usual), _words(o.long), f"{o.within_budget:.0%}")
        for name, o in outlooks.items()
    ]
    advice = _advice(found, subject, lab.budget_seconds)
    report([need, advice], [_HEADER, *rows], [*_notes(found)], summary)


def _words(length: Length | None) -> str:
    if length is None:
        return f"over {MOST_ROUNDS} rounds"
    return f"{length.boots} boots in {length.seconds / 3600:.1f} hours"


def _advice(found: Prospect, subject: str, budget_seconds: float) -> str:
    outlooks, budget = found.outlooks, f"the budget of {budget_seconds / 3600:g} hours"
    fits = [name for name, o in outlooks.items() if o.long and o.long.seconds <= budget_seconds]
    if subject in fits:
        proviso = "" if found.costs.planned else " only if the runs are short"
        return f"That fits {budget}{proviso}: run the same command without --plan."
    ways = ["sweep with --headline"] * ("the headline" in fits)
    ways += ["raise --budget"] * (outlooks[subject].long is not None)
    ways += ["leave out the noisiest series' experiments", "or widen --tolerance"]
    return f"That does not fit {budget}: {', '.join(ways)}."


def _notes(found: Prospect) -> Iterator[str]:
    noise, costs = found.noise, found.costs
    ranked = sorted(noise.deviations.items(), key=lambda each: -each[1])
    yield (
        f"This is a forecast, from {noise.runs} {ranked[0][0].source} runs. The median series "
        f"varies by {ranked[len(ranked) // 2][1]:.1%} between runs."
    )
    for series, deviation in ranked[:_NOISIEST]:
        name = f"{series_name(series)} in {series.case.experiment}"
        yield f"Among the noisiest, at {deviation:.1%}: {name}"
    if noise.too_short:
        yield f"{noise.too_short} more series have too few runs, and are left out."
    boot = format_duration(costs.boot_seconds)
    how = f"took {boot} in earlier sweeps" if found.booted_before else f"is assumed to take {boot}"
    yield f"A boot, with settling, {how}."
    if costs.planned:
        yield f"The host expects a whole run to take {format_duration(costs.planned_seconds(()))}."
    else:
        yield "The hours leave out the runs, since the host gave no estimate of them."
    if "the headline" not in found.outlooks:
        yield "None of these series is a headline series."
