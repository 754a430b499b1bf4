"""`sgxbench demo`."""

from __future__ import annotations

import shlex
from datetime import datetime, timezone
from pathlib import Path

import click

from sgxbench.cli.options import _file_option
from sgxbench.definitions import load_catalogue
from sgxbench.demo._lab import DemoLab
from sgxbench.demo._story import DISCLAIMER, HOSTS, NIGHTS
from sgxbench.demo.filling import fill


@click.command()
@_file_option(
    "--db",
    default="demo.db",
    show_default=True,
    help="The demo's own store. SGXBENCH_DB is ignored.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=1,
    metavar="N",
    show_default=True,
    help="Seed of the noise. The story stays the same.",
)
def demo(db: Path, seed: int) -> None:
    """Fill a separate store with a made-up lab history.

    Its effects say nothing about Intel's releases. It refuses a store that holds anything but an
    earlier demo.
    """
    fill(db, DemoLab(load_catalogue(), seed, datetime.now(timezone.utc)))
    click.echo(f"Wrote {NIGHTS} nights of {', '.join(host.name for host in HOSTS)} to {db}.")
    click.secho(DISCLAIMER, bold=True)
    click.echo("\nTry:")
    for command in ("regressions", "claims", "serve"):
        click.echo(f"  sgxbench {command} --db {shlex.quote(str(db))}")
