"""`sgxbench triage`."""

from __future__ import annotations

from pathlib import Path

import click

from sgxbench.cli.options import config_option, db_option
from sgxbench.definitions.config import load_config
from sgxbench.records import TRIAGE_STATES
from sgxbench.services._ruling import NewState, rule
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store


@click.command()
@click.argument("name", metavar="FINDING")
@click.option("--as", "state", required=True, type=click.Choice([*TRIAGE_STATES, "open"]))
@click.option("--note", default="", metavar="TEXT", help="Why.")
@click.option("--benchmark", default="*", metavar="PATTERN", help="Only these, such as 'scan/*'.")
@config_option
@db_option
def triage(
    name: str, state: NewState, note: str, benchmark: str, config: Path | None, db: Path
) -> None:
    """Rule on a finding of `sgxbench regressions`."""
    with Store.open(db) as store:
        finding = Tracker(load_config(config))._named(store, name)
        count = rule(store, finding, state, note, benchmark=benchmark)
    click.echo(f"{name}: {count} series {state}")
