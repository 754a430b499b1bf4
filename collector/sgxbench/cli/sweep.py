"""`sgxbench sweep`."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import click

from sgxbench.analysis.comparison.results import Comparison
from sgxbench.cli import job_summary
from sgxbench.cli.compare import parse_percent, print_comparison, print_markdown
from sgxbench.cli.options import config_option, db_option
from sgxbench.cli.run import stop_on_signals
from sgxbench.comparing import Comparer
from sgxbench.definitions import PROFILES
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.operating.declared import SWEEP_MARK
from sgxbench.operating.remote import RemoteHost, plain_word
from sgxbench.operating.sweep_state import Plan, State, StateFile
from sgxbench.operating.sweeping import OwnRuns, Sweeper, release_name
from sgxbench.running.progress import say
from sgxbench.store import Store

UNDECIDED, NOT_RESTORED = 3, 4
_FILE = click.Path(path_type=Path, readable=False)


@click.command(context_settings={"show_default": True})
@click.argument("releases", metavar="RELEASE RELEASE...", nargs=-1)
@click.option("--host", required=True, metavar="NAME", help="The host, as the inventory names it.")
@click.option("--inventory", type=_FILE, default="ansible/inventory.yml", help="Ansible's.")
@click.option("--playbook", type=_FILE, default="ansible/microcode.yml", help="Pins a release.")
@click.option("--rounds", type=click.IntRange(1, 50), default=2, help="Each boots a release twice.")
@click.option(
    "--profile",
    type=click.Choice(list(PROFILES), case_sensitive=False),
    default="quick",
    help="How large each run is.",
)
@click.option("--suite", "suites", multiple=True, metavar="SUITE", help="Only these suites.")
@click.option(
    "--tolerance", callback=parse_percent, metavar="PERCENT", help="How much worse is safe."
)
@click.option(
    "--step-timeout",
    type=click.IntRange(1, 10**6),
    default=6 * 3600,
    metavar="SECONDS",
    help="When a boot or a run counts as hung.",
)
@click.option("--abandon", is_flag=True, help="Restore the pin, and drop an unfinished sweep.")
@job_summary.summary_option
@config_option
@db_option
@click.pass_context
def sweep(
    context: click.Context,
    releases: tuple[str, ...],
    host: str,
    inventory: Path,
    playbook: Path,
    rounds: int,
    profile: str,
    suites: tuple[str, ...],
    tolerance: float | None,
    step_timeout: int,
    abandon: bool,
    summary: Path | None,
    config: Path | None,
    db: Path,
) -> None:
    """Reboot a host through microcode releases, and compare each with the first.

    The same command resumes an interrupted sweep.
    """
    names = [release_name(word) for text in releases for word in text.replace(",", " ").split()]
    if not abandon and (len(names) < 2 or len(set(names)) < len(names)):
        raise UsageError(f"give two or more different releases, not {' '.join(releases)!r}")
    chosen = sorted({plain_word(suite, "--suite") for suite in suites})
    plan = Plan(releases=names, rounds=rounds, profile=profile, suites=chosen)
    remote = RemoteHost(plain_word(host, "--host"), inventory, playbook, step_timeout)
    comparer = Comparer(load_config(config))
    remote.check()
    job_summary.append(summary)
    sweeper = Sweeper(remote, StateFile(db, host), say)
    stop_on_signals()

    with sweeper.file.held():
        if abandon:
            context.exit(_abandon(sweeper))
        with Store.open(db, create=True) as store:
            state = _resumed(sweeper, plan) or sweeper.begin(plan, comparer.releases)
            stopped, unrestored = _carry_out(sweeper, state, store)
            if tolerance is None:
                tolerance = comparer.config.alerts.least_percent
            comparisons = [*_compare(comparer, store, state, tolerance)]
        _report(host, [*filter(None, (unrestored, stopped)), *_notes(state)], comparisons, summary)
        if unrestored:
            context.exit(NOT_RESTORED)
        if stopped:
            raise WorkError(stopped)
        sweeper.file.forget()
    verdicts = {comparison.outcome.verdict for comparison in comparisons}
    if "unsafe" in verdicts:
        raise WorkError(f"a release is unsafe on {host}")
    if missing := [name for name in names if not state.measured(name)]:
        raise WorkError(f"there is no verdict, since {' and '.join(missing)} gave no run")
    context.exit(0 if verdicts == {"safe"} else UNDECIDED)


def _resumed(sweeper: Sweeper, plan: Plan) -> State | None:
    if (state := sweeper.file.load()) is None:
        return None
    if state.plan != plan:
        raise UsageError(
            f"{sweeper.host.name} has an unfinished sweep, `{state.plan}`: "
            "repeat that to resume it, or end it with --abandon"
        )
    say(f"resuming, with {sum(bool(b.run) for b in state.boots)} of {len(state.boots)} boots done")
    return state


def _carry_out(sweeper: Sweeper, state: State, store: Store) -> tuple[str | None, str | None]:
    """Why it stopped early, and why the pin is not restored."""
    stopped = None
    try:
        try:
            sweeper.carry_out(state, store)
        except (WorkError, UsageError, OSError) as error:
            stopped = f"The sweep stopped early, and the same command resumes it: {error}"
        except Exception:
            _restore(sweeper, state.original_pin)
            raise
        return stopped, _restore(sweeper, state.original_pin)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            f"interrupted. THE PIN OF {sweeper.host.name} IS NOT RESTORED. "
            "The same command resumes the sweep; with --abandon it only restores the pin"
        ) from None


def _restore(sweeper: Sweeper, pin: str) -> str | None:
    try:
        sweeper.restore(pin)
    except (WorkError, UsageError, OSError) as error:
        alarm = (
            f"THE PIN OF {sweeper.host.name} IS NOT RESTORED to {pin or 'none'}: {error}. "
            "Bring the host back, and repeat this command"
        )
        click.secho(alarm, err=True, fg="red", bold=True)
        return alarm
    return None


def _abandon(sweeper: Sweeper) -> int:
    state = sweeper.file.load()
    pin = state.original_pin if state else sweeper.host.read(SWEEP_MARK)
    if pin is None:
        say(f"{sweeper.host.name} has no unfinished sweep")
    elif _restore(sweeper, pin):
        return NOT_RESTORED
    sweeper.file.forget()
    return 0


def _compare(
    comparer: Comparer, store: Store, state: State, tolerance: float
) -> Iterator[Comparison]:
    baseline, *others = state.plan.releases
    for other in others:
        if (a := state.measured(baseline)) and (b := state.measured(other)):
            own = OwnRuns(most_runs=len(state.boots), uuids=frozenset(a + b))
            sides = [f"rev:{state.revisions[name]}" for name in (baseline, other)]
            yield from comparer.compare(store, sides[0], sides[1], own, tolerance)


def _notes(state: State) -> Iterator[str]:
    done = [boot.release for boot in state.boots if boot.run]
    yield f"Measured {len(done)} of {len(state.boots)} boots: {' '.join(done) or 'none'}"
    for number, boot in enumerate(state.boots, 1):
        for failure in boot.failures:
            yield f"Boot {number} ({boot.release}) failed: {failure}"
    if len({len(state.measured(name)) for name in done}) > 1 or any(b.lost for b in state.boots):
        yield "Boots are missing, so the order may not be balanced against drift"


def _report(host: str, notes: list[str], found: list[Comparison], summary: Path | None) -> None:
    click.echo("\n".join([*notes, ""]))
    for comparison in found:
        print_comparison(comparison)
    with redirect_stdout(io.StringIO()) as markdown:
        for comparison in found:
            print_markdown(comparison)
    title = job_summary.heading(f"Microcode sweep of {host}")
    job_summary.append(summary, [title, job_summary.bullets(notes), markdown.getvalue()])
