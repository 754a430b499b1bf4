"""`sgxbench triage`."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

import click

from sgxbench.cli.options import config_option, db_option
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError
from sgxbench.records import TRIAGE_STATES, TriageState
from sgxbench.services._tracking import Tracker, record_ruling
from sgxbench.store import Store


@click.command()
@click.argument("name", metavar="FINDING")
@click.option("--as", "state", required=True, type=click.Choice([*TRIAGE_STATES, "open"]))
@click.option("--note", default="", metavar="TEXT", help="Why.")
@click.option("--benchmark", default="*", metavar="PATTERN", help="Only these, such as 'scan/*'.")
@config_option
@db_option
def triage(
    name: str,
    state: TriageState | Literal["open"],
    note: str,
    benchmark: str,
    config: Path | None,
    db: Path,
) -> None:
    """Rule on a finding of `sgxbench regressions`."""
    with Store.open(db) as store:
        finding = Tracker(load_config(config))._named(store, name)
        entries = [
            entry
            for entry in finding.entries
            if fnmatchcase(entry.change.series.case.benchmark, benchmark)
        ]
        if not entries:
            raise UsageError(f"the finding {name} has no benchmark {benchmark!r}")
        record_ruling(store, entries, None if state == "open" else state, note)
    click.echo(f"{name}: {len(entries)} series {state}")
