"""`sgxbench sweep --plan`."""

from __future__ import annotations

from pathlib import Path

import click

from sgxbench._telling import say
from sgxbench.analysis._history import suite_of
from sgxbench.analysis.comparison._wording import series_name
from sgxbench.cli import job_summary
from sgxbench.cli.job_summary import _paragraphs
from sgxbench.cli.tables import print_table
from sgxbench.definitions._headline_series import headline_series
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, WorkError
from sgxbench.operating._costs import Costs, usual_boot_seconds
from sgxbench.operating._outlook import LEAST_RUNS, Length, Noise, Outlook, noise_of, outlook
from sgxbench.operating._rounds import MOST_ROUNDS
from sgxbench.operating.sweep_state import Plan
from sgxbench.operating.sweeping import Sweeper
from sgxbench.quantities import counted, format_duration
from sgxbench.records import Case, History, Series
from sgxbench.running.planning._chosen_cases import planned_cases
from sgxbench.store import Store

_ASSUMED_BOOT_SECONDS = 300
_NOISIEST = 3
_HEADER = ("ruled on", "series", "half of sweeps", "9 sweeps in 10", "safe within the budget")


def print_plan(
    sweeper: Sweeper,
    plan: Plan,
    config: Config,
    tolerance_percent: float,
    budget_seconds: float,
    db: Path,
    summary: Path | None,
) -> None:
    host, history = sweeper.host.name, _history(db, sweeper.host.name)

    def is_wanted(series: Series) -> bool:
        return (
            not series.case.runs_in.simulated
            and config.alerts.least_change(series) is not None
            and (not plan.suites or suite_of(series) in plan.suites)
            and (not plan.experiments or series.case.experiment in plan.experiments)
        )

    noise = noise_of(history, plan.profile, is_wanted)
    if not noise.deviations:
        text = (
            f"There is too little history of {host} for a forecast. It needs {LEAST_RUNS} runs of "
            f"these series in one environment, in the profile {plan.profile!r}, and "
            f"{str(db)!r} has {counted(noise.runs, 'run')} of that profile in all. Import the "
            "host's nights, or sweep with no forecast: the budget still holds."
        )
        click.echo(text)
        job_summary.append(summary, _paragraphs([text]))
        return

    usual = usual_boot_seconds(history.runs, host)
    costs = Costs(usual or _ASSUMED_BOOT_SECONDS + sweeper.settle_seconds, _planned(sweeper, plan))
    marked = headline_series([track.series for track in history.tracks], config)
    headline = {series: value for series, value in noise.deviations.items() if series in marked}
    outlooks = {
        name: outlook(own, tolerance_percent / 100, len(plan.releases), costs, budget_seconds)
        for name, own in (("the headline", headline), ("all", noise.deviations))
        if own
    }
    subject = "the headline" if plan.headline and headline else "all"
    lines = [
        f"To be ruled safe on {subject} of {host}'s series at a tolerance of "
        f"{tolerance_percent:g}%, a harmless release needs {_words(outlooks[subject].long)}"
        f"{'' if costs.planned else ' of booting alone'}, nine times in ten.",
        _advice(outlooks, subject, budget_seconds),
    ]
    rows = [
        (name, str(o.series), _words(o.usual), _words(o.long), f"{o.within_budget:.0%}")
        for name, o in outlooks.items()
    ]
    notes = _notes(noise, history, costs, booted_before=usual is not None)
    if not headline:
        notes.append("None of these series is a headline series.")
    click.echo("\n".join([*lines, ""]))
    print_table([_HEADER, *rows], indent="  ")
    click.echo("\n".join(["", *notes]))
    blocks = [*_paragraphs(lines), job_summary.table(_HEADER, rows), job_summary.bullets(notes)]
    job_summary.append(summary, blocks)


def _history(db: Path, host: str) -> History:
    """Of the source of the host's latest run."""
    if Store.exists(db):
        with Store.open(db) as store:
            if runs := [
                r for r in store.runs() if r.host == host and r.time and not r.is_own_model
            ]:
                return store.history(host, runs[-1].source)
    return History((), ())


def _planned(sweeper: Sweeper, plan: Plan) -> dict[Case, float]:
    try:
        sweeper.host.check()
        return planned_cases(text) if (text := sweeper._rehearse(plan, as_json=True)) else {}
    except (UsageError, WorkError) as error:
        say(f"{sweeper.host.name} gave no estimate of a run's length: {error}")
        return {}


def _words(length: Length | None) -> str:
    if length is None:
        return f"over {MOST_ROUNDS} rounds"
    return f"{length.boots} boots in {length.seconds / 3600:.1f} hours"


def _advice(outlooks: dict[str, Outlook], subject: str, budget_seconds: float) -> str:
    budget = f"the budget of {budget_seconds / 3600:g} hours"
    fits = [name for name, o in outlooks.items() if o.long and o.long.seconds <= budget_seconds]
    if subject in fits:
        return f"That fits {budget}: run the same command without --plan."
    ways = ["sweep with --headline"] * ("the headline" in fits)
    ways += ["raise --budget"] * (outlooks[subject].long is not None)
    ways += ["leave out the noisiest series' experiments", "or widen --tolerance"]
    return f"That does not fit {budget}: {', '.join(ways)}."


def _notes(noise: Noise, history: History, costs: Costs, booted_before: bool) -> list[str]:
    ranked = sorted(noise.deviations.items(), key=lambda each: -each[1])
    notes = [
        f"This is a forecast, from {noise.runs} {history.runs[-1].source} runs. The median series "
        f"varies by {ranked[len(ranked) // 2][1]:.1%} between runs."
    ]
    for series, deviation in ranked[:_NOISIEST]:
        name = f"{series_name(series)} in {series.case.experiment}"
        notes.append(f"Among the noisiest, at {deviation:.1%}: {name}")
    if noise.too_short:
        notes.append(f"{noise.too_short} more series have too few runs, and are left out.")
    boot = format_duration(costs.boot_seconds)
    how = f"took {boot} in earlier sweeps" if booted_before else f"is assumed to take {boot}"
    notes.append(f"A boot, with settling, {how}.")
    if costs.planned:
        notes.append(
            f"The host expects a whole run to take {format_duration(costs.planned_seconds(()))}."
        )
    else:
        notes.append("The hours leave out the runs, since the host gave no estimate of them.")
    return notes
