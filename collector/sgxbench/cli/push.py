"""`sgxbench push`."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from sgxbench.cli.options import db_option, host_option
from sgxbench.errors import UsageError, WorkError, unknown
from sgxbench.pushing.client import Client, RefusedError
from sgxbench.pushing.protocol import own_token
from sgxbench.pushing.sending import send_missing
from sgxbench.quantities import counted
from sgxbench.store import Store


@click.command()
@click.argument("url")
@host_option
@db_option
def push(url: str, host: str | None, db: Path) -> None:
    """Send a central dashboard the runs and triage that it lacks.

    The server's token is read from SGXBENCH_TOKEN.
    """
    if not (token := own_token()):
        raise UsageError("SGXBENCH_TOKEN is not set: set it to the server's token")
    tell = partial(click.echo, err=True)
    with Client(url, token, tell) as client, Store.open(db) as store:
        hosts = sorted({run.host for run in store.runs()})
        if host is not None and host not in hosts:
            raise unknown("host", host, hosts)
        tally = send_missing(store, client, hosts if host is None else [host], tell)
        if not tally.sent:
            # An empty upload is refused, but only after its token has been checked.
            with suppress(RefusedError):
                client.upload(b"")
    click.echo(
        f"sent {counted(tally.sent, 'run')}, with {counted(tally.samples, 'new sample')} and "
        f"{counted(tally.rulings, 'new ruling')}; the server already had {tally.held}"
    )
    if tally.refused:
        raise WorkError(f"the server refused {counted(tally.refused, 'upload')}, as listed above")
