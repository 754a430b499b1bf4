"""What `sweep` and `confirm` share: their options, resuming, and the return of the original pin."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import click

from sgxbench._telling import say
from sgxbench.cli import job_summary
from sgxbench.cli.options import config_option, db_option
from sgxbench.errors import UsageError, WorkError
from sgxbench.operating._lab import HostLab
from sgxbench.operating._rounds import BUDGET_HOURS, MOST_ROUNDS, Ending
from sgxbench.operating._settling import SETTLE_SECONDS
from sgxbench.operating.declared import SWEEP_MARK
from sgxbench.operating.sweep_state import Plan, State
from sgxbench.operating.sweeping import Sweeper
from sgxbench.quantities import counted, format_duration, parse_number

UNDECIDED, NOT_RESTORED = 3, 4
_FILE = click.Path(path_type=Path, readable=False)
_RELEASED_ROUNDS = 2
_Command = TypeVar("_Command", bound=Callable[..., None])


def _hours(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if (hours := parse_number(text)) is None or not 0 < float(hours) <= 10**4:
        raise click.BadParameter(f"{text!r} is not a number of hours above 0, such as 8 or 1.5")
    return float(hours)


def reboot_options(command: _Command) -> _Command:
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


def budget_seconds(hours: float | None) -> float:
    return 3600 * (hours or BUDGET_HOURS)


@dataclass(frozen=True)
class Swept:
    """A sweep that has ended, one way or another."""

    state: State
    ending: Ending | None
    stopped: str | None
    """Why it stopped early, with no `ending`."""
    unrestored: str | None
    """Why the pin is not restored."""

    @property
    def alarms(self) -> list[str]:
        return [*filter(None, (self.unrestored, self.stopped))]

    @property
    def shortage(self) -> str | None:
        """The limit that ended it, if one did."""
        if self.ending and self.ending.why == "budget":
            which = "another" if self.state.every_boot else "its first"
            needed = format_duration(self.ending.needed_seconds)
            return f"The budget did not allow {which} round, for which it had to be {needed}."
        if self.ending and self.ending.why == "rounds":
            return f"It ended after {MOST_ROUNDS} rounds, the most that a sweep makes."
        return None

    def notes(self) -> Iterator[str]:
        boots = self.state.every_boot
        done = [boot.release for boot in boots if boot.run]
        if self.state.plan.rounds:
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

    def close(self, sweeper: Sweeper) -> None:
        """Ends the command if there is something to resume, and else forgets the sweep."""
        if self.unrestored:
            raise click.exceptions.Exit(NOT_RESTORED)
        if self.stopped:
            raise WorkError(self.stopped)
        sweeper.file.forget()


def carry_out(lab: HostLab, plan: Plan) -> Swept:
    """Begins or resumes. Only an interrupt, or a host that is lost, leaves the pin unrestored."""
    state = _resumed(lab.sweeper, plan) or _begun(lab, plan)
    ending, stopped = None, None
    try:
        try:
            ending = lab.sweep(state)
        except (WorkError, UsageError, OSError) as error:
            stopped = f"The sweep stopped early, and the same command resumes it: {error}"
        except Exception:
            _restore(lab.sweeper, state.original_pin)
            raise
        return Swept(state, ending, stopped, _restore(lab.sweeper, state.original_pin))
    except KeyboardInterrupt:
        host = lab.sweeper.host.name
        raise KeyboardInterrupt(
            f"interrupted. THE PIN OF {host} IS NOT RESTORED. The same command resumes the "
            f"sweep; `sgxbench sweep --host {host} --abandon` only restores the pin"
        ) from None


def abandon_sweep(sweeper: Sweeper) -> int:
    """Gives the exit status."""
    state = sweeper.file.load()
    pin = state.original_pin if state else sweeper.host.read(SWEEP_MARK)
    if pin is None:
        say(f"{sweeper.host.name} has no unfinished sweep")
    elif _restore(sweeper, pin):
        return NOT_RESTORED
    sweeper.file.forget()
    return 0


def _begun(lab: HostLab, plan: Plan) -> State:
    state = lab.sweeper.begin(plan, lab.comparer.releases)
    try:
        lab.check(state)
    except UsageError:
        lab.sweeper.file.forget()
        raise
    return state


def _resumed(sweeper: Sweeper, plan: Plan) -> State | None:
    if (state := sweeper.file.load()) is None:
        return None
    if state.id is None and plan.rounds is None:
        # It began when no --rounds meant two, and the same command must still resume it.
        plan = plan.model_copy(update={"rounds": _RELEASED_ROUNDS})
    if state.plan != plan and not (plan.finding and plan.finding == state.plan.finding):
        raise UsageError(
            f"{sweeper.host.name} has an unfinished sweep, `{state.plan}`: repeat that to resume "
            f"it, or end it with `sgxbench sweep --host {sweeper.host.name} --abandon`"
        )
    done = sum(bool(boot.run) for boot in state.every_boot)
    count = f"{done} of {len(state.boots)} boots" if state.plan.rounds else counted(done, "boot")
    say(f"resuming, with {count} done")
    return state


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
