"""`sgxbench triage`."""

from __future__ import annotations

from pathlib import Path

import click

from sgxbench.cli.options import config_option, db_option
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError
from sgxbench.records import TRIAGE_STATES
from sgxbench.services._lab import series_id
from sgxbench.services._ruling import NewState, rule
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store


@click.command()
@click.argument("name", metavar="FINDING")
@click.option("--as", "state", required=True, type=click.Choice([*TRIAGE_STATES, "open"]))
@click.option("--note", default="", metavar="TEXT", help="Why.")
@click.option("--benchmark", default="*", metavar="PATTERN", help="Only these, such as 'scan/*'.")
@click.option("--only-open", is_flag=True, help="Leave the series that have a ruling as they are.")
@config_option
@db_option
def triage(
    name: str,
    state: NewState,
    note: str,
    benchmark: str,
    config: Path | None,
    db: Path,
    only_open: bool = False,
) -> None:
    """Rule on a finding of `sgxbench regressions`.

    The last ruling holds, and `open` takes one back. A name that is merged or withdrawn is
    refused, and the error says what became of it.
    """
    with Store.open(db) as store:
        finding = Tracker(load_config(config))._named(store, name)
        series = {series_id(entry.change.series) for entry in finding.open if only_open}
        if only_open and not series:
            raise UsageError(f"the finding {name!r} has no open series: it is {finding.status}")
        count = rule(store, finding, state, note, series, benchmark)
    click.echo(f"{name}: {count} series {state}")
