"""`sgxbench import`."""

from __future__ import annotations

import os
from collections import Counter
from datetime import datetime
from pathlib import Path

import click

from sgxbench.cli.options import db_option
from sgxbench.cli.tables import print_table
from sgxbench.definitions import SETTINGS, load_catalogue
from sgxbench.errors import UsageError
from sgxbench.formats.fields import checked_name
from sgxbench.formats.readers import find_files, read_file, revisions_by_host
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.times import NO_ZONE, DateOrder, _future_notices, parse_time
from sgxbench.microcode.revisions import parse_revision
from sgxbench.quantities import counted
from sgxbench.records import RunResults
from sgxbench.store import Store


@click.command("import")
@click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, readable=False),
)
@click.option("--host", metavar="H", help="The host's lasting name, in place of the files' own.")
@click.option("--microcode", metavar="REV", help="That host's microcode, such as 0xd0003d1.")
@click.option("--time", metavar="TIME", help="When a file with no time was measured.")
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"], case_sensitive=False),
    help="How to read 03/04/2025.",
)
@click.option("--experiment", metavar="NAME", help="The experiment, for files that name none.")
@click.option(
    "--setting", type=click.Choice(SETTINGS), help="Where another tool ran.  [default: plain]"
)
@db_option
def import_(
    paths: tuple[Path, ...],
    host: str | None,
    microcode: str | None,
    time: str | None,
    date_order: DateOrder | None,
    experiment: str | None,
    setting: str | None,
    db: Path,
) -> None:
    """Add result files, or folders of them, to the store."""
    moment, zoned = (None, True) if time is None else _time(time, date_order)
    revisions = revisions_by_host(())
    if Store.exists(db):
        with Store.open(db) as store:
            revisions = revisions_by_host(store.runs())
    options = Options(
        host=_name(host, "--host"),
        microcode=None if microcode is None else _revision(microcode),
        own_host=_name(os.environ.get("SGXBENCH_HOST") or None, "SGXBENCH_HOST"),
        time=moment,
        date_order=date_order,
        experiment=_name(experiment, "--experiment"),
        setting=setting,
        revisions=revisions,
    )
    catalogue = load_catalogue()
    files, others = find_files(paths)
    readings: dict[Path, Reading] = {}
    refusals = []
    for path in files:
        try:
            readings[path] = read_file(path, catalogue, options)
            for name, seen in revisions_by_host(r.run for r in readings[path].runs).items():
                revisions[name] |= seen
        except UsageError as error:
            refusals.append(str(error))
    if refusals:
        raise UsageError("\n".join([*refusals, "Nothing was added."]))
    runs = [results for reading in readings.values() for results in reading.runs]
    rulings = [ruling for reading in readings.values() for ruling in reading.triage]
    with Store.open(db, create=True) as store:
        known = len(store.triage())
        added = store.merge(
            ((r, each.form) for each in readings.values() for r in each.runs), rulings
        )
        new_rulings = len(store.triage()) - known
        all_hosts = {run.host for run in store.runs()}

    counts = iter(added)
    rows = [_row(path, r, sum(next(counts) for _ in r.runs)) for path, r in readings.items()]
    print_table([("file", "samples", "new", "experiments"), *rows])
    left_out: Counter[str] = Counter()
    for reading in readings.values():
        left_out.update(reading.left_out)
    if others:
        left_out["other files in the folders"] = others
    for what, count in left_out.items():
        click.echo(f"Left out: {what} ({count:,})")
    notes = [] if zoned else [NO_ZONE]
    notes += [notice for reading in readings.values() for notice in reading.notices]
    notes += [note for results in runs for note in _notes(results)]
    notes += _near_namesakes(all_hosts)
    for note in dict.fromkeys(notes):
        click.echo(note)
    if rulings:
        click.echo(f"Triage: {counted(new_rulings, 'new ruling')} of {len(rulings)}")
    hosts = ", ".join(dict.fromkeys(results.run.host for results in runs)) or "no host"
    click.echo(
        f"Imported {counted(sum(added), 'new sample')} of {hosts} "
        f"from {counted(len(files), 'file')} into {db}"
    )


def _name(text: str | None, option: str) -> str | None:
    try:
        return None if text is None else checked_name(text.strip())
    except ValueError as error:
        raise UsageError(f"bad value {text!r} for {option}: expected {error}") from None


def _time(text: str, order: DateOrder | None) -> tuple[datetime, bool]:
    try:
        return parse_time(text, order)
    except ValueError as error:
        raise UsageError(f"bad value {text!r} for --time: expected {error}") from None


def _revision(text: str) -> str:
    if (revision := parse_revision(text)) is None:
        raise UsageError(f"bad value {text!r} for --microcode: give a revision such as 0xd0003d1")
    return hex(revision)


def _row(path: Path, reading: Reading, added: int) -> tuple[str, ...]:
    samples = [each for results in reading.runs for each in results.samples]
    experiments = [*dict.fromkeys(each.series.case.experiment for each in samples)]
    if len(experiments) > 4:
        experiments[3:] = [f"and {len(experiments) - 3} more"]
    held = sum(len(each.values) for each in samples)
    return path.name, f"{held:,}", f"{added:,}", ", ".join(experiments)


def _near_namesakes(hosts: set[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for host in sorted(hosts):
        spellings.setdefault(host.casefold().rstrip("."), []).append(repr(host))
    return [
        f"The hosts {' and '.join(names)} are kept apart. If they are one, name it with --host."
        for names in spellings.values()
        if len(names) > 1
    ]


def _notes(results: RunResults) -> list[str]:
    notes = list(results.run.warnings) if results.run.source == "imported" else []
    if results.run.steering.paper is not None:
        notes.append("These count as the authors' own measurements. A rerun needs --host.")
    return notes + _future_notices(results.run.host, results.run.time)
