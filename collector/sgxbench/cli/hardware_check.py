"""`sgxbench hardware-check`."""

from __future__ import annotations

import click

from sgxbench.definitions import load_catalogue
from sgxbench.errors import WorkError
from sgxbench.quantities import counted
from sgxbench.services._hardware_check import HardwareCheck

_COLOURS = {"pass": "green", "fail": "red", "skip": "yellow"}


@click.command("hardware-check")
@click.option("--rehearse", is_flag=True, help="Run the points in simulation, which needs no SGX.")
def hardware_check(rehearse: bool) -> None:
    """Try on this host what simulation cannot show."""
    if rehearse:
        click.echo("This is a rehearsal in the SDK's simulation. It shows nothing about SGX.")
    failures = 0
    for outcome in HardwareCheck(load_catalogue(), "sim" if rehearse else "sgx").outcomes():
        result = click.style(outcome.result.upper(), fg=_COLOURS[outcome.result])
        click.echo(f"{result}  {outcome.point}: {outcome.detail}")
        failures += outcome.result == "fail"
    if failures:
        raise WorkError(f"{counted(failures, 'point')} failed: see `sgxbench doctor`")
