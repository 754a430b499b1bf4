"""`sgxbench sweep`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from sgxbench.analysis.comparison.results import Comparison
from sgxbench.cli import job_summary
from sgxbench.cli._rebooting import (
    NOT_RESTORED,
    UNDECIDED,
    boot_notes,
    reboot_options,
    rebooting,
    shortage,
)
from sgxbench.cli._sweep_plan import print_plan
from sgxbench.cli.compare import _markdown, parse_percent, print_comparison
from sgxbench.cli.run import stop_on_signals
from sgxbench.definitions import PROFILES
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.operating._rounds import MOST_ROUNDS
from sgxbench.operating.remote import plain_word
from sgxbench.operating.sweep_state import Plan, State
from sgxbench.operating.sweeping import release_name
from sgxbench.services._sweeping import HostLab


@click.command(context_settings={"show_default": True})
@click.argument("releases", metavar="RELEASE RELEASE...", nargs=-1)
@click.option("--host", required=True, metavar="NAME", help="The host, as the inventory names it.")
@click.option(
    "--tolerance", callback=parse_percent, metavar="PERCENT", help="How much worse is safe."
)
@click.option("--headline", is_flag=True, help="Measure and rule on the headline series only.")
@click.option(
    "--profile",
    type=click.Choice(list(PROFILES), case_sensitive=False),
    default="quick",
    help="How large each run is.",
)
@click.option("--suite", "suites", multiple=True, metavar="SUITE", help="Only these suites.")
@click.option(
    "--experiment", "experiments", multiple=True, metavar="NAME", help="Only these experiments."
)
@click.option(
    "--rounds",
    type=click.IntRange(1, MOST_ROUNDS),
    help="Make just so many, with no budget. Each boots a release twice.",
)
@click.option("--plan", "only_plan", is_flag=True, help="Forecast it, and reboot nothing.")
@click.option("--abandon", is_flag=True, help="Restore the pin, and drop an unfinished sweep.")
@reboot_options
def sweep(
    releases: tuple[str, ...],
    host: str,
    rounds: int | None,
    profile: str,
    suites: tuple[str, ...],
    abandon: bool,
    summary: Path | None,
    config: Path | None,
    headline: bool = False,
    experiments: tuple[str, ...] = (),
    only_plan: bool = False,
    **terms: Any,
) -> None:
    """Reboot a host through microcode releases, until each is ruled on against the first.

    The same command resumes an interrupted sweep.
    """
    names = [release_name(word) for text in releases for word in text.replace(",", " ").split()]
    if not abandon and (len(names) < 2 or len(set(names)) < len(names)):
        raise UsageError(f"give two or more different releases, not {' '.join(releases)!r}")
    if only_plan and abandon:
        raise UsageError("--plan reboots nothing, and --abandon may: give one of them")
    if rounds and (terms.get("budget") or only_plan):
        other = "--budget" if terms.get("budget") else "--plan"
        raise UsageError(f"--rounds fixes a sweep's length, so it does not go with {other}")
    plan = Plan(
        releases=names,
        rounds=rounds,
        profile=profile,
        suites=sorted({plain_word(suite, "--suite") for suite in suites}),
        experiments=sorted({plain_word(name, "--experiment") for name in experiments}),
        headline=headline,
    )
    lab = HostLab(plain_word(host, "--host"), config=load_config(config), **terms)
    if only_plan:
        print_plan(lab, plan, summary)
        return
    if abandon:
        stop_on_signals()
        raise click.exceptions.Exit(0 if lab.sweeper._abandon() else NOT_RESTORED)
    with rebooting(lab, plan, summary) as state:
        comparisons = lab.comparisons(state)
        _report(lab, state, comparisons, summary)
    verdicts = {comparison.verdict for comparison in comparisons.values()}
    if "unsafe" in verdicts:
        raise WorkError(f"a release is unsafe on {host}")
    if state.boots and (missing := [n for n in names if not state.measured(n)]):
        raise WorkError(f"there is no verdict, since {' and '.join(missing)} gave no run")
    raise click.exceptions.Exit(0 if verdicts == {"safe"} else UNDECIDED)


def _report(
    lab: HostLab, state: State, found: Mapping[str, Comparison], summary: Path | None
) -> None:
    baseline, *others = state.plan.releases
    opening = [*lab.alarms]
    if len(others) > 1 or not found:
        verdicts = (f"{n} {found[n].verdict if n in found else 'undecided'}" for n in others)
        terms = f"against {baseline} on {lab.host}, at a tolerance of {lab.tolerance_percent:g}%"
        opening.append(f"{', '.join(verdicts)}: {terms}.")
    if (short := shortage(lab.ending, state)) and not found:
        opening.append("Next: raise --budget, or sweep with --headline. --plan forecasts both.")
    notes = [*filter(None, [short]), *boot_notes(state)]
    if part := [*state.plan.suites, *state.plan.experiments]:
        notes.insert(0, f"The verdict is only on what was swept: {', '.join(part)}")
    ranks = {"unsafe": 0, "undecided": 1}
    comparisons = sorted(found.values(), key=lambda c: ranks.get(str(c.verdict), 2))
    for line in opening:
        click.secho(line, bold=True)
    for comparison in comparisons:
        print_comparison(comparison)
    click.echo("\n".join(notes))
    blocks = [*job_summary._paragraphs(opening), *map(_markdown, comparisons)]
    job_summary.append(summary, [*blocks, job_summary.bullets(notes)])
