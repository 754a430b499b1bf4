"""`sgxbench push`."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import click

from sgxbench.cli.options import db_option, host_option
from sgxbench.errors import WorkError
from sgxbench.quantities import counted
from sgxbench.services import _copying


@click.command()
@click.argument("url")
@host_option
@db_option
def push(url: str, host: str | None, db: Path) -> None:
    """Send a central dashboard the runs, triage and names of findings that it lacks.

    The server's token is read from SGXBENCH_TOKEN.
    """
    tally = _copying.push(db, url, host, partial(click.echo, err=True))
    click.echo(
        f"sent {counted(tally.sent, 'run')}, with {counted(tally.samples, 'new sample')} and "
        f"{counted(tally.rulings, 'new ruling')}; the server already had {tally.held}"
    )
    if tally.refused:
        raise WorkError(f"the server refused {counted(tally.refused, 'upload')}, as listed above")
