"""`sgxbench backup`."""

from __future__ import annotations

from pathlib import Path

import click

from sgxbench.cli.options import db_option
from sgxbench.store import Store


@click.command()
@click.argument("target", metavar="FILE|FOLDER", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--keep", type=click.IntRange(1), metavar="N", help="In a folder, keep only the newest N."
)
@db_option
def backup(target: Path, keep: int | None, db: Path) -> None:
    """Copy the store, even while it is served or written."""
    with Store.open(db) as store:
        click.echo(store.back_up(target, keep))
