"""Times the joins, scans and queries beside their peers, until each ratio is known within 5%.

Prints Markdown tables of medians, and each target as met or missed. See docs/method/tuning.md.
"""

from __future__ import annotations

import json
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import TextIO

import click
from peers_host import Host
from peers_outside import read_peers
from peers_parts import PARTS, USUAL_PARTS, Choices
from peers_rounds import measure
from peers_tables import Report, Samples

from sgxbench._telling import say
from sgxbench.cli.options import level_option
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.host._lock import host_lock

SETTINGS = ("plain", "ssbd")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True, default=USUAL_PARTS)
@click.option("--minutes", type=click.FloatRange(0), default=30, help="For all the parts.")
@click.option("--rounds", type=click.IntRange(1), help="Exactly so many of each ratio.")
@click.option("--threads", type=click.IntRange(1), multiple=True, default=(1, 2))
@click.option("--setting", "settings", type=click.Choice(SETTINGS), multiple=True)
@click.option(
    "--only", multiple=True, help="Measure only ratios whose name, or a side's, has this."
)
@click.option("--engines/--no-engines", default=True, help="Whether DuckDB and Polars run.")
@click.option("--peers", type=click.Path(path_type=Path), help="A TOML file of other joins.")
@click.option("--shrink", type=click.IntRange(1, 1024), default=1, help="Divides every size.")
@click.option("--json", "samples", type=click.File("a", lazy=False), help="Gets every sample.")
@level_option
def main(
    parts: tuple[str, ...],
    minutes: float,
    rounds: int | None,
    threads: tuple[int, ...],
    settings: tuple[str, ...],
    only: tuple[str, ...],
    engines: bool,
    peers: Path | None,
    shrink: int,
    samples: TextIO | None,
    level: str | None,
) -> None:
    host = Host(load_catalogue(), level)
    for setting in settings:
        host.settings.require(setting)
    obstacles = {each: host.settings.obstacle(each) for each in settings or SETTINGS}
    counts = [len(host.cpus(count)) for count in sorted(set(threads))]
    columns = [(each, count) for count in counts for each in obstacles if not obstacles[each]]
    if not columns:
        raise UsageError(f"no setting is available: {obstacles['plain']}")
    choices = Choices(engines, read_peers(peers) if peers else [], shrink, columns)
    click.echo(f"Medians, with 95% intervals, at the level {host.level} unless stated.")
    if shrink > 1:
        click.echo(f"A trial at 1/{shrink} of each size: its verdicts say nothing of the targets.")
    for setting in filter(obstacles.get, obstacles):
        click.echo(f"Not measured in {setting}: {obstacles[setting]}.")
    reports = [PARTS[part](host, choices) for part in dict.fromkeys(parts)]
    for report in reports if only else ():
        report.targets = [each for each in report.targets if any(map(each.mentions, only))]
    if not (reports := [each for each in reports if each.targets]):
        raise UsageError(f"no ratio of those parts mentions {' or '.join(map(repr, only))}")
    with host_lock(say):
        end = time.monotonic() + 60 * minutes
        for done, report in enumerate(reports):
            with closing(host):
                share = (end - time.monotonic()) / (len(reports) - done)
                measure(report, columns, rounds, share)
            click.echo("\n" + report.markdown(columns))
            if samples:
                samples.truncate(0)
                about = {"level": host.level, "rounds": rounds, "shrink": shrink}
                so_far = [as_json(each) for each in reports[: done + 1]]
                json.dump(about | {"parts": so_far}, samples, indent=1)
                samples.flush()


def as_json(report: Report) -> dict[str, object]:
    def listed(samples: Samples) -> list[dict[str, object]]:
        return [
            {"name": name, "setting": setting, "threads": threads, "values": values}
            for (name, (setting, threads)), values in samples.items()
        ]

    values = {"samples": listed(report.samples), "ratios": listed(report.ratios)}
    return {"title": report.title, "unit": report.unit.base, **values}


if __name__ == "__main__":
    try:
        main()
    except (UsageError, WorkError) as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
