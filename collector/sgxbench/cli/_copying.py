"""`sgxbench export`, `push` and `backup`."""

from __future__ import annotations

import gc
import io
import sys
from functools import partial
from pathlib import Path

import click

from sgxbench.cli.options import _time, db_option, host_option
from sgxbench.errors import WorkError
from sgxbench.quantities import counted
from sgxbench.services import _copying


@click.command()
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    show_default=True,
    help="JSON Lines is lossless; CSV has one sample a row.",
)
@host_option
@click.option("--since", metavar="TIME", help="Only runs from then on. With no zone it is UTC.")
@click.option(
    "--no-names",
    is_flag=True,
    help="Leave out findings' names and curation, for an older sgxbench.",
)
@db_option
def export(format_name: str, host: str | None, since: str | None, no_names: bool, db: Path) -> None:
    """Write every run to standard output.

    JSON Lines also holds the rulings, the curation and the names of findings. `--since` leaves
    out undated runs, and keeps older records.
    """
    start = None if since is None else _time(since, "--since")[0]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    gc.set_threshold(100_000)  # As in an import.
    for notice in _copying.export(db, sys.stdout, format_name == "csv", host, start, not no_names):
        click.echo(notice, err=True)


@click.command()
@click.argument("url")
@host_option
@db_option
def push(url: str, host: str | None, db: Path) -> None:
    """Send a central dashboard what it lacks, and fetch its rulings and curation.

    The server's token is read from SGXBENCH_TOKEN.

    The token follows no redirect. A repeat sends nothing. Runs go in batches of up to 4 MiB, and
    a larger run shows as `running` until its last piece. After a connection error or a 5xx it
    tries four more times, over about 15 s. A run that the server refuses is named, the others
    are still sent, and the exit status is 1.
    """
    gc.set_threshold(100_000)  # As in an import.
    tally = _copying.push(db, url, host, partial(click.echo, err=True))
    click.echo(
        f"sent {counted(tally.sent, 'run')}, with {counted(tally.samples, 'new sample')} and "
        f"{counted(tally.rulings, 'new ruling')}; the server already had {tally.held}"
    )
    if tally.fetched_rulings or tally.fetched_curation:
        click.echo(
            f"fetched {counted(tally.fetched_rulings, 'ruling')} and "
            f"{counted(tally.fetched_curation, 'record')} of curation"
        )
    if tally.refused:
        raise WorkError(f"the server refused {counted(tally.refused, 'upload')}, as listed above")


@click.command()
@click.argument("target", metavar="FILE|FOLDER", type=click.Path(readable=False))
@click.option(
    "--keep", type=click.IntRange(1), metavar="N", help="In a folder, keep only the newest N."
)
@db_option
def backup(target: str, keep: int | None, db: Path) -> None:
    """Copy the store, even while it is served or written.

    The copy is checked, and a damaged run or record is named, with status 1. It never overwrites
    a file or migrates the store. In a folder the copy gets a dated name.

    To restore one, stop whatever uses the store, delete its -wal and -shm files, and copy the
    backup over it.
    """
    click.echo(_copying.back_up(db, target, keep))
