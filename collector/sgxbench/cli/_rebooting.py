"""`sgxbench sweep` and `confirm`. What they advise is worded in `wording/`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from jinja2 import Environment, PackageLoader, StrictUndefined

from sgxbench.analysis.comparison._wording import series_name
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.cli import job_summary
from sgxbench.cli.compare import _markdown, parse_percent, print_comparison
from sgxbench.cli.options import _FILE, _image_option, config_option, db_option
from sgxbench.cli.run import stop_on_signals
from sgxbench.cli.tables import print_table
from sgxbench.definitions import PROFILES
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.operating._outlook import LEAST_RUNS, Length
from sgxbench.operating._rounds import BUDGET_HOURS, MOST_ROUNDS
from sgxbench.operating.remote import plain_word
from sgxbench.operating.sweep_state import Plan, State
from sgxbench.operating.sweeping import _SETTLE_SECONDS, release_name
from sgxbench.quantities import counted, format_duration, parse_number
from sgxbench.services._confirming import Confirmer
from sgxbench.services._sweeping import HostLab

UNDECIDED, NOT_RESTORED = 3, 4
_PLAN = ("ruled on", "series", "half of sweeps", "9 sweeps in 10", "safe within the budget")
_TRIALS = ("release", "verdict", "boots", "worst series")


def _hours(text: str) -> float:
    if (hours := parse_number(text)) is None or not 0 < float(hours) <= 10**4:
        raise click.BadParameter(f"{text!r} is not a number of hours above 0, such as 8 or 1.5")
    return float(hours)


def reboot_options(command: Callable[..., None]) -> Callable[..., None]:
    """All but `summary` and `config` are a `HostLab`'s arguments."""
    options = (
        click.option(
            "--budget",
            type=_hours,
            metavar="HOURS",
            help=f"No round starts that would end later.  [default: {BUDGET_HOURS}]",
        ),
        click.option(
            "--settle",
            type=click.IntRange(0, 3600),
            default=_SETTLE_SECONDS,
            metavar="SECONDS",
            help="How long a host is up before it measures.",
        ),
        click.option(
            "--inventory",
            type=_FILE,
            default="ansible/inventory.yml",
            show_default=True,
            help="Ansible's.",
        ),
        click.option(
            "--playbook",
            type=_FILE,
            default="ansible/microcode.yml",
            show_default=True,
            help="Pins a release.",
        ),
        click.option(
            "--step-timeout",
            type=click.IntRange(1, 10**6),
            default=6 * 3600,
            metavar="SECONDS",
            help="When a boot or a run counts as hung.",
        ),
        _image_option,
        job_summary.summary_option,
        config_option,
        db_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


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

    The default tolerance is the configuration's `alerts.least_percent`, and the default profile
    is `quick`. A host settles for 120 s, and a step counts as hung after 6 hours.

    \b
    Exit status:
    0    Every release is safe
    1    A release is unsafe or gave no run, or the sweep stopped early
    2    Bad usage. Nothing was rebooted
    3    No release is unsafe, but one is undecided
    4    THE ORIGINAL PIN IS NOT RESTORED, whatever the verdict
    130  Interrupted. The pin stays until the sweep is resumed or abandoned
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
        image=terms.get("image"),
    )
    lab = HostLab(plain_word(host, "--host"), config=load_config(config), **terms)
    if only_plan:
        _print_plan(lab, plan, summary)
        return
    if abandon:
        stop_on_signals()
        raise click.exceptions.Exit(0 if lab.sweeper._abandon() else NOT_RESTORED)
    with rebooting(lab, plan, summary) as state:
        comparisons = lab.comparisons(state)
        _print_comparisons(lab, state, comparisons, summary)
    verdicts = {comparison.verdict for comparison in comparisons.values()}
    if "unsafe" in verdicts:
        raise WorkError(f"a release is unsafe on {host}")
    if state.boots and (missing := [n for n in names if not state.measured(n)]):
        raise WorkError(f"there is no verdict, since {' and '.join(missing)} gave no run")
    raise click.exceptions.Exit(0 if verdicts == {"safe"} else UNDECIDED)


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

    The exit status is as for `sweep`: 0 if the finding is not confirmed, 1 if it is or the sweep
    failed, and 3 if it is undecided. A finding that no release can explain gives 2.
    """
    lab = Confirmer(name, config=load_config(config), **terms)
    with rebooting(lab, lab.plan, summary) as state:
        trials = lab.trials(state)
        rows = [(each.release, each.verdict, str(each.boots), each.worst) for each in trials]
        notes = _worded("confirmation_notes", state=state, source=trials[0].source)
        opening = _worded("confirmation", lab=lab, trials=trials, state=state)
        report([*lab.alarms, *opening], [_TRIALS, *rows], notes, summary)
    if trials[0].verdict == "unsafe":
        raise WorkError(f"{name} is confirmed on {lab.host}")
    if state.boots and not trials[0].boots:
        raise WorkError("there is no verdict, since a release gave no run")
    raise click.exceptions.Exit(0 if trials[0].verdict == "safe" else UNDECIDED)


@contextmanager
def rebooting(lab: HostLab, plan: Plan, summary: Path | None) -> Iterator[State]:
    """After the caller's report, it ends the command if there is something to resume."""
    job_summary.append(summary)
    stop_on_signals()
    with lab.carried_out(plan) as state:
        yield state
    if not lab.restored:
        raise click.exceptions.Exit(NOT_RESTORED)
    if lab.alarms:
        raise WorkError(lab.alarms[0])


def _print_comparisons(
    lab: HostLab, state: State, found: Mapping[str, Comparison], summary: Path | None
) -> None:
    opening = [*lab.alarms, *_worded("verdicts", lab=lab, state=state, found=found)]
    notes = _worded("sweep_notes", lab=lab, state=state)
    ranks = {"unsafe": 0, "undecided": 1}
    comparisons = sorted(found.values(), key=lambda c: ranks.get(str(c.verdict), 2))
    for line in opening:
        click.secho(line, bold=True)
    for comparison in comparisons:
        print_comparison(comparison)
    click.echo("\n".join(notes))
    blocks = [*job_summary._paragraphs(opening), *map(_markdown, comparisons)]
    job_summary.append(summary, [*blocks, job_summary.bullets(notes)])


def _print_plan(lab: HostLab, plan: Plan, summary: Path | None) -> None:
    found = lab.forecast(plan)
    lines = _worded("forecast", lab=lab, plan=plan, found=found)
    rows = [
        (name, str(o.series), _length(o.usual), _length(o.long), f"{o.within_budget:.0%}")
        for name, o in found.outlooks.items()
    ]
    if rows:
        report(lines[:2], [_PLAN, *rows], lines[2:], summary)
    else:
        click.echo(lines[0])
        job_summary.append(summary, job_summary._paragraphs(lines))


def _length(length: Length | None) -> str:
    if length is None:
        return f"over {MOST_ROUNDS} rounds"
    return f"{length.boots} boots in {length.seconds / 3600:.1f} hours"


def _worded(name: str, **values: object) -> list[str]:
    """Each paragraph of that template, on one line."""
    loader = PackageLoader("sgxbench.cli", "wording")
    wording = Environment(loader=loader, trim_blocks=True, undefined=StrictUndefined)
    wording.filters.update(
        counted=counted, duration=format_duration, boots=_length, name=series_name, quoted=repr
    )
    wording.globals.update(least_runs=LEAST_RUNS, most_rounds=MOST_ROUNDS)
    paragraphs = wording.get_template(f"{name}.txt").render(values).split("\n\n")
    return [text.strip().replace("\n", " ") for text in paragraphs if text.strip()]


def report(
    lines: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str], summary: Path | None
) -> None:
    """To the terminal and the job's summary alike. The first row is the header."""
    click.secho(lines[0], bold=True)
    click.echo("\n".join([*lines[1:], ""]))
    print_table(rows, indent="  ")
    click.echo("\n".join(["", *notes]))
    table = job_summary.table(rows[0], rows[1:])
    job_summary.append(
        summary, [*job_summary._paragraphs(lines), table, job_summary.bullets(notes)]
    )
