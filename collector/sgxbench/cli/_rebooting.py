"""What `sweep` and `confirm` share: their options, their wording and their exit statuses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from sgxbench.cli import job_summary
from sgxbench.cli.options import config_option, db_option
from sgxbench.cli.run import stop_on_signals
from sgxbench.cli.tables import print_table
from sgxbench.errors import WorkError
from sgxbench.operating._rounds import BUDGET_HOURS, MOST_ROUNDS, Ending
from sgxbench.operating._settling import SETTLE_SECONDS
from sgxbench.operating.sweep_state import Plan, State
from sgxbench.quantities import counted, format_duration, parse_number
from sgxbench.services._sweeping import HostLab

UNDECIDED, NOT_RESTORED = 3, 4
_FILE = click.Path(path_type=Path, readable=False)


def _hours(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if (hours := parse_number(text)) is None or not 0 < float(hours) <= 10**4:
        raise click.BadParameter(f"{text!r} is not a number of hours above 0, such as 8 or 1.5")
    return float(hours)


def reboot_options(command: Callable[..., None]) -> Callable[..., None]:
    """All but `summary` and `config` are a `HostLab`'s arguments."""
    options = (
        click.option(
            "--budget",
            callback=_hours,
            metavar="HOURS",
            help=f"No round starts that would end later.  [default: {BUDGET_HOURS}]",
        ),
        click.option(
            "--settle",
            type=click.IntRange(0, 3600),
            default=SETTLE_SECONDS,
            metavar="SECONDS",
            help="How long a host is up before it measures.",
        ),
        click.option("--inventory", type=_FILE, default="ansible/inventory.yml", help="Ansible's."),
        click.option(
            "--playbook", type=_FILE, default="ansible/microcode.yml", help="Pins a release."
        ),
        click.option(
            "--step-timeout",
            type=click.IntRange(1, 10**6),
            default=6 * 3600,
            metavar="SECONDS",
            help="When a boot or a run counts as hung.",
        ),
        job_summary.summary_option,
        config_option,
        db_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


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


def shortage(ending: Ending, state: State) -> str | None:
    """The limit that ended it, if one did."""
    if ending.why == "budget":
        which = "another" if state.every_boot else "its first"
        needed = format_duration(ending.needed_seconds)
        return f"The budget did not allow {which} round, for which it had to be {needed}."
    if ending.why == "rounds":
        return f"It ended after {MOST_ROUNDS} rounds, the most that a sweep makes."
    return None


def boot_notes(state: State) -> Iterator[str]:
    boots = state.every_boot
    done = [boot.release for boot in boots if boot.run]
    if state.plan.rounds:
        yield f"Measured {len(done)} of {len(boots)} boots: {' '.join(done) or 'none'}"
    elif boots:
        each = ", ".join(f"{done.count(name)} of {name}" for name in dict.fromkeys(done))
        spent = format_duration(sum(boot.seconds for boot in boots))
        yield f"Measured {counted(len(done), 'boot')} in {spent}: {each or 'none'}"
    for number, boot in enumerate(boots, 1):
        for failure in boot.failures:
            yield f"Boot {number} ({boot.release}) failed: {failure}"
    if done and len(done) < len(boots):
        yield "Boots are missing, so the order may not be balanced against drift"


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
