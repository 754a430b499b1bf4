"""`sgxbench export`."""

from __future__ import annotations

import io
import sys
from pathlib import Path

import click

from sgxbench.cli.options import db_option
from sgxbench.formats.csv_table import write_csv
from sgxbench.formats.jsonl import write_jsonl
from sgxbench.store import Store


@click.command()
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    show_default=True,
    help="JSON Lines is lossless; CSV has one sample a row.",
)
@db_option
def export(format_name: str, db: Path) -> None:
    """Write every run to standard output."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    with Store.open(db) as store:
        runs = (store.results(run.uuid) for run in store.runs())
        if format_name == "csv":
            write_csv(runs, sys.stdout)
        else:
            write_jsonl(runs, sys.stdout, store.triage())
