"""`sgxbench export`."""

from __future__ import annotations

import io
import sys
from pathlib import Path

import click

from sgxbench.cli.options import _time, db_option, host_option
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
@click.option("--no-names", is_flag=True, help="Leave out findings' names, for an older sgxbench.")
@db_option
def export(format_name: str, host: str | None, since: str | None, no_names: bool, db: Path) -> None:
    """Write every run to standard output."""
    start = None if since is None else _time(since, "--since")[0]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    _copying.export(db, sys.stdout, format_name == "csv", host, start, not no_names)
