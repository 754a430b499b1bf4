"""`sgxbench confirm`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from sgxbench.cli._rebooting import (
    UNDECIDED,
    boot_notes,
    reboot_options,
    rebooting,
    report,
    shortage,
)
from sgxbench.cli.compare import parse_percent
from sgxbench.definitions.config import load_config
from sgxbench.errors import WorkError
from sgxbench.operating.sweep_state import State
from sgxbench.services._confirming import Confirmer, Trial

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
def confirm(name: str, summary: Path | None, config: Path | None, **terms: Any) -> None:
    """Sweep a finding's series between the releases at its boundary.

    If the host skipped releases there, it finds the first that does harm. The same command
    resumes it.
    """
    lab = Confirmer(name, config=load_config(config), **terms)
    with rebooting(lab, lab.plan, summary) as state:
        trials, notes = lab.trials(state), [*boot_notes(state)]
        rows = [(each.release, each.verdict, str(each.boots), each.worst) for each in trials]
        if source := trials[0].source:
            baseline = state.plan.releases[0]
            notes.append(f"The values are {source}, and each is against {baseline}")
        report([*lab.alarms, *_opening(lab, state, trials)], [_HEADER, *rows], notes, summary)
    if trials[0].verdict == "unsafe":
        raise WorkError(f"{name} is confirmed on {lab.host}")
    if state.boots and not trials[0].boots:
        raise WorkError("there is no verdict, since a release gave no run")
    raise click.exceptions.Exit(0 if trials[0].verdict == "safe" else UNDECIDED)


def _opening(lab: Confirmer, state: State, trials: Sequence[Trial]) -> list[str]:
    """The verdict, the worst series and the next step."""
    name, host = lab.finding.id, lab.host
    whole, suspects = trials[0], lab.suspects(trials)
    baseline = state.plan.releases[0]
    limit = f"{lab.tolerance_percent:g}% worse than {baseline} on {host}"
    shown = next((each for each in reversed(trials) if each.verdict == "unsafe"), whole)
    again = "Next: mend what kept a boot or a series from being measured, and repeat it."
    if short := shortage(lab.ending, state):
        again = f"{short} Next: repeat it with a larger --budget, or another --tolerance."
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
            skipped = len(lab.releases) - 1
            verdict += f" It is the first of {skipped} releases that does harm."
    return [verdict, *([f"Worst: {shown.worst}"] if shown.worst else []), step]
