"""`sgxbench sweep`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import click

from sgxbench._telling import say
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.cli import job_summary
from sgxbench.cli._rebooting import (
    UNDECIDED,
    Swept,
    abandon_sweep,
    budget_seconds,
    carry_out,
    reboot_options,
)
from sgxbench.cli._sweep_plan import print_plan
from sgxbench.cli.compare import _markdown, parse_percent, print_comparison
from sgxbench.cli.run import stop_on_signals
from sgxbench.definitions import PROFILES
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.operating._lab import HostLab
from sgxbench.operating._rounds import MOST_ROUNDS, shared_boots
from sgxbench.operating._settling import SETTLE_SECONDS
from sgxbench.operating.remote import RemoteHost, plain_word
from sgxbench.operating.sweep_state import Plan, StateFile
from sgxbench.operating.sweeping import Sweeper, release_name
from sgxbench.services._comparing import Comparer
from sgxbench.store import Store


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
@click.pass_context
def sweep(
    context: click.Context,
    releases: tuple[str, ...],
    host: str,
    inventory: Path,
    playbook: Path,
    rounds: int | None,
    profile: str,
    suites: tuple[str, ...],
    tolerance: float | None,
    step_timeout: int,
    abandon: bool,
    summary: Path | None,
    config: Path | None,
    db: Path,
    headline: bool = False,
    experiments: tuple[str, ...] = (),
    budget: float | None = None,
    settle: int = SETTLE_SECONDS,
    only_plan: bool = False,
) -> None:
    """Reboot a host through microcode releases, until each is ruled on against the first.

    The same command resumes an interrupted sweep.
    """
    names = [release_name(word) for text in releases for word in text.replace(",", " ").split()]
    if not abandon and (len(names) < 2 or len(set(names)) < len(names)):
        raise UsageError(f"give two or more different releases, not {' '.join(releases)!r}")
    if only_plan and abandon:
        raise UsageError("--plan reboots nothing, and --abandon may: give one of them")
    if rounds and (budget or only_plan):
        other = "--budget" if budget else "--plan"
        raise UsageError(f"--rounds fixes a sweep's length, so it does not go with {other}")
    plan = Plan(
        releases=names,
        rounds=rounds,
        profile=profile,
        suites=sorted({plain_word(suite, "--suite") for suite in suites}),
        experiments=sorted({plain_word(name, "--experiment") for name in experiments}),
        headline=headline,
    )
    remote = RemoteHost(plain_word(host, "--host"), inventory, playbook, step_timeout)
    sweeper = Sweeper(remote, StateFile(db, host), say, settle)
    comparer, seconds = Comparer(load_config(config)), budget_seconds(budget)
    if tolerance is None:
        tolerance = comparer.config.alerts.least_percent
    if only_plan:
        print_plan(sweeper, plan, comparer.config, tolerance, seconds, db, summary)
        return
    remote.check()
    job_summary.append(summary)
    stop_on_signals()

    with sweeper.file.held():
        if abandon:
            context.exit(abandon_sweep(sweeper))
        with Store.open(db, create=True) as store:
            lab = HostLab(sweeper, store, comparer, tolerance, seconds)
            swept = carry_out(lab, plan)
            comparisons = {
                name: lab.compare(swept.state, name, boots)
                for name in names[1:]
                if (boots := shared_boots(swept.state.boots, names[0], name))
            }
        _report(host, tolerance, swept, comparisons, summary)
        swept.close(sweeper)
    verdicts = {comparison.verdict for comparison in comparisons.values()}
    if "unsafe" in verdicts:
        raise WorkError(f"a release is unsafe on {host}")
    if swept.state.boots and (missing := [n for n in names if not swept.state.measured(n)]):
        raise WorkError(f"there is no verdict, since {' and '.join(missing)} gave no run")
    context.exit(0 if verdicts == {"safe"} else UNDECIDED)


def _report(
    host: str, tolerance: float, swept: Swept, found: Mapping[str, Comparison], summary: Path | None
) -> None:
    baseline, *others = swept.state.plan.releases
    opening = [*swept.alarms]
    if len(others) > 1 or not found:
        verdicts = (f"{n} {found[n].verdict if n in found else 'undecided'}" for n in others)
        terms = f"against {baseline} on {host}, at a tolerance of {tolerance:g}%"
        opening.append(f"{', '.join(verdicts)}: {terms}.")
    if swept.shortage and not found:
        opening.append("Next: raise --budget, or sweep with --headline. --plan forecasts both.")
    notes = [*swept.notes()]
    if swept.shortage:
        notes.insert(0, swept.shortage)
    if part := [*swept.state.plan.suites, *swept.state.plan.experiments]:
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
