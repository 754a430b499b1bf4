"""`sgxbench confirm`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from sgxbench._telling import say
from sgxbench.cli import job_summary
from sgxbench.cli._rebooting import (
    UNDECIDED,
    Swept,
    budget_seconds,
    carry_out,
    reboot_options,
)
from sgxbench.cli.compare import parse_percent
from sgxbench.cli.job_summary import _paragraphs
from sgxbench.cli.run import stop_on_signals
from sgxbench.cli.tables import print_table
from sgxbench.definitions.config import Alerts, load_config
from sgxbench.errors import WorkError
from sgxbench.operating._confirming import Confirmer, Trial, suspicion_of
from sgxbench.operating.remote import RemoteHost, plain_word
from sgxbench.operating.sweep_state import StateFile
from sgxbench.operating.sweeping import Sweeper
from sgxbench.services._comparing import Comparer
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

_HEADER = ("release", "verdict", "boots", "worst series")


@click.command(context_settings={"show_default": True})
@click.argument("name", metavar="FINDING")
@click.option(
    "--tolerance",
    callback=parse_percent,
    metavar="PERCENT",
    help="How much harm confirms it.  [default: half of its smallest change]",
)
@reboot_options
@click.pass_context
def confirm(
    context: click.Context,
    name: str,
    tolerance: float | None,
    budget: float | None,
    settle: int,
    inventory: Path,
    playbook: Path,
    step_timeout: int,
    summary: Path | None,
    config: Path | None,
    db: Path,
) -> None:
    """Sweep a finding's series between the releases at its boundary.

    If the host skipped releases there, it finds the first that does harm. The same command
    resumes it.
    """
    settings = load_config(config)
    tracker = Tracker(settings)
    with Store.open(db) as store:
        finding = tracker._named(store, name)
    suspicion = suspicion_of(finding, tracker.releases)
    if tolerance is None:
        tolerance = suspicion.tolerance_percent(settings.alerts.least_percent)
    host = plain_word(finding.run.host, "the finding's host")
    remote = RemoteHost(host, inventory, playbook, step_timeout)
    remote.check()
    job_summary.append(summary)
    sweeper = Sweeper(remote, StateFile(db, host), say, settle)
    # The finding's series get a verdict even if the configuration raises no alert for them.
    comparer = Comparer(settings.model_copy(update={"alerts": Alerts()}))
    stop_on_signals()

    with sweeper.file.held():
        with Store.open(db, create=True) as store:
            lab = Confirmer(sweeper, store, comparer, tolerance, budget_seconds(budget), suspicion)
            swept = carry_out(lab, suspicion.plan)
            trials = lab.trials(swept.state)
        _report(lab, swept, trials, summary)
        swept.close(sweeper)
    if trials[0].verdict == "unsafe":
        raise WorkError(f"{name} is confirmed on {host}")
    if swept.state.boots and not trials[0].boots:
        raise WorkError("there is no verdict, since a release gave no run")
    context.exit(0 if trials[0].verdict == "safe" else UNDECIDED)


def _report(lab: Confirmer, swept: Swept, trials: Sequence[Trial], summary: Path | None) -> None:
    lines = [*swept.alarms, *_opening(lab, swept, trials)]
    rows = [(each.release, each.verdict, str(each.boots), each.worst) for each in trials]
    notes = [*swept.notes()]
    if source := trials[0].source:
        notes.append(f"The values are {source}, and each is against {swept.state.plan.releases[0]}")
    click.secho(lines[0], bold=True)
    click.echo("\n".join([*lines[1:], ""]))
    print_table([_HEADER, *rows], indent="  ")
    click.echo("\n".join(["", *notes]))
    blocks = [*_paragraphs(lines), job_summary.table(_HEADER, rows), job_summary.bullets(notes)]
    job_summary.append(summary, blocks)


def _opening(lab: Confirmer, swept: Swept, trials: Sequence[Trial]) -> list[str]:
    """The verdict, the worst series and the next step."""
    name, host = lab.suspicion.finding.id, lab.sweeper.host.name
    whole, suspects = trials[0], lab.suspects(trials)
    baseline = swept.state.plan.releases[0]
    limit = f"{lab.tolerance_percent:g}% worse than {baseline} on {host}"
    shown = next((each for each in reversed(trials) if each.verdict == "unsafe"), whole)
    again = "Next: mend what kept a boot or a series from being measured, and repeat it."
    if swept.shortage:
        again = f"{swept.shortage} Next: repeat it with a larger --budget, or another --tolerance."
    if whole.verdict == "safe":
        verdict = f"{name} is not confirmed: under {whole.release}, none of its series is {limit}."
        step = (
            f"Next: look for another cause, or `sgxbench triage {name} --as false-alarm` "
            "if the nights have come back."
        )
    elif whole.verdict == "undecided":
        verdict, step = f"{name} is undecided: {whole.release} may or may not be {limit}.", again
    else:
        harm = f"fails on {host} where {baseline} works" if shown.fails else f"is over {limit}"
        verdict = f"{name} is confirmed: {shown.release} {harm}."
        step = (
            f"Next: hold back {shown.release}, or accept its cost with "
            f"`sgxbench triage {name} --as expected`."
        )
        if len(suspects) > 1:
            verdict += f" The first release that does harm is one of {', '.join(suspects)}."
            step = again
        elif len(trials) > 1:
            skipped = len(lab.suspicion.releases) - 1
            verdict += f" It is the first of {skipped} releases that does harm."
    return [verdict, *([f"Worst: {shown.worst}"] if shown.worst else []), step]
