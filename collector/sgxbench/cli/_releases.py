"""`sgxbench releases`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timezone
from pathlib import Path

import click

from sgxbench._telling import say
from sgxbench.cli.options import _FILE, config_option, db_option, json_option
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions.config import load_config
from sgxbench.quantities import counted
from sgxbench.services._documents.releases import (
    CpuReleaseDocument,
    StandingDocument,
    UpdateDocument,
)
from sgxbench.services._releases_listing import list_releases

_FLEET = ("host", "release", "behind", "advisories", "last night", "next release", "verdict on it")


@click.command()
@click.option(
    "--update",
    "folder",
    type=_FILE,
    metavar="FOLDER",
    help="First learn from this clone of Intel's microcode repository, or unpacked release.",
)
@click.option("--url", help="Send this dashboard what the store has learned, and show its fleet.")
@json_option
@config_option
@db_option
def releases(
    folder: Path | None, url: str | None, as_json: bool, config: Path | None, db: Path
) -> None:
    """List the known microcode releases, and how far behind each host is."""
    found = list_releases(db, load_config(config), folder, url, say)
    if found.update:
        _say_update(found.update)
    if as_json:
        _print_json(found)
        return
    click.secho(f"Releases are known up to {found.known_until}.\n", bold=True)
    _print_cpus(found.releases)
    if active := [each for each in found.hosts if not each.retired]:
        click.echo()
        _print_fleet(active)
    else:
        click.echo(f"\n{url or repr(str(db))} has no host in service.")
    if retired := dict.fromkeys(each.host for each in found.hosts if each.retired):
        click.echo(f"Retired: {', '.join(retired)}")


def _say_update(update: UpdateDocument) -> None:
    notes = f" ({update.from_notes} from the notes alone)" if update.from_notes else ""
    say(
        f"read {counted(update.rows, 'row')}{notes}, up to release {update.newest}; the store "
        f"lacked {update.added}. Of the shipped rows, {update.agreeing} agree and "
        f"{len(update.differing)} differ"
    )
    for difference in update.differing:
        say(f"warning: in this copy, {difference} as shipped")


def _print_cpus(rows: Sequence[CpuReleaseDocument]) -> None:
    newest = {(each.signature, each.platforms): each for each in rows}
    lines = [(r.cpu, *key, r.name, r.revision) for key, r in sorted(newest.items())]
    print_table([("cpu", "signature", "platforms", "newest release", "revision"), *lines], "  ")


def _print_fleet(hosts: Sequence[StandingDocument]) -> None:
    print_table([_FLEET, *map(_row, hosts)], "  ")
    click.echo()
    for each in hosts:
        if each.doubt:
            click.echo(f"{each._name()}: {each.doubt}")
        if each.advisories:
            click.echo(f"{each._name()} lacks {', '.join(each.advisories)}")
    if any(each.advisories for each in hosts):
        click.echo("Advisories belong to a release, and may concern other CPUs.")


def _row(host: StandingDocument) -> tuple[str, ...]:
    night, due = "none", host.newer[0] if host.newer else None
    if last := host.last_night:
        state = "drifted" if last.night_drift else "failed" if last.night_failure else last.status
        marks = ["stopped"] * host.stopped + [state] * (state != "complete")
        night = ", ".join([last.time.astimezone(timezone.utc).date().isoformat(), *marks])
    count = len(host.advisories or ())
    return (
        host._name(),
        host._release(),
        host._lag(),
        f"{'at least ' * bool(host.doubt)}{count}" if count or not host.doubt else "unknown",
        night,
        due.name if due else "",
        due._verdict() if due else "",
    )
