"""Times the joins and scans beside DuckDB, Polars and the memory's bandwidth, in shuffled rounds.

Prints Markdown tables of medians, and each target as met or missed. See docs/method/tuning.md.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TextIO

import click
from peers_outside import read_peers
from peers_parts import PARTS, Choices
from peers_rounds import Host
from peers_tables import Report

from sgxbench._telling import say
from sgxbench.cli.options import level_option
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.host._lock import host_lock

SETTINGS = ("plain", "ssbd")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True, default=list(PARTS))
@click.option("--rounds", type=click.IntRange(1), default=3)
@click.option("--threads", type=click.IntRange(1), multiple=True, default=(1, 2))
@click.option("--setting", "settings", type=click.Choice(SETTINGS), multiple=True, default=SETTINGS)
@click.option("--only", multiple=True, help="Measure only the rows whose name holds this text.")
@click.option("--engines/--no-engines", default=True, help="Whether DuckDB and Polars run.")
@click.option("--peers", type=click.Path(path_type=Path), help="A TOML file of other joins.")
@click.option("--shrink", type=click.IntRange(1, 1024), default=1, help="Divides every size.")
@click.option("--json", "samples", type=click.File("a", lazy=False), help="Gets every sample.")
@level_option
def main(
    parts: tuple[str, ...],
    rounds: int,
    threads: tuple[int, ...],
    settings: tuple[str, ...],
    only: tuple[str, ...],
    engines: bool,
    peers: Path | None,
    shrink: int,
    samples: TextIO | None,
    level: str | None,
) -> None:
    choices = Choices(engines, read_peers(peers) if peers else [], shrink)
    columns = [(each, count) for count in sorted(set(threads)) for each in dict.fromkeys(settings)]
    host = Host(load_catalogue(), columns, rounds, only, level)
    heading = f"Medians of {rounds} shuffled rounds, at the level {host.level}."
    if shrink > 1:
        heading += f" A trial at 1/{shrink} of each size: its verdicts say nothing of the targets."
    click.echo(heading)
    reports: list[Report] = []
    with host_lock(say):
        for part in dict.fromkeys(parts):
            reports.append(PARTS[part](host, choices))
            click.echo("\n" + reports[-1].markdown(columns))
            if samples:
                samples.truncate(0)
                about = {"level": host.level, "rounds": rounds, "shrink": shrink}
                json.dump(about | {"parts": [as_json(each) for each in reports]}, samples, indent=1)
                samples.flush()


def as_json(report: Report) -> dict[str, object]:
    samples = [
        {"name": name, "setting": setting, "threads": threads, "values": values}
        for (name, (setting, threads)), values in report.samples.items()
    ]
    return {"title": report.title, "unit": report.unit.base, "samples": samples}


if __name__ == "__main__":
    try:
        main()
    except (UsageError, WorkError) as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
