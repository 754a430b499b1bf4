"""`sgxbench import`."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

import click

from sgxbench.cli.options import db_option
from sgxbench.cli.tables import print_table
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.formats.readers import find_files, read_file
from sgxbench.formats.source import Reading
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
@click.option("--host", metavar="H", help="The host that measured them, if not the authors'.")
@click.option("--microcode", metavar="REV", help="That host's microcode, such as 0xd0003d1.")
@db_option
def import_(paths: tuple[Path, ...], host: str | None, microcode: str | None, db: Path) -> None:
    """Add result files, or folders of them, to the store."""
    if host is not None and not (host.strip() and host.isprintable()):
        raise UsageError(f"bad value {host!r} for --host: give a name of printable characters")
    revision = None if microcode is None else _revision(microcode)
    catalogue = load_catalogue()
    files, others = find_files(paths)
    readings: dict[Path, Reading] = {}
    refusals = []
    for path in files:
        try:
            readings[path] = read_file(path, catalogue, host, revision)
        except UsageError as error:
            refusals.append(str(error))
    if refusals:
        raise UsageError("\n".join([*refusals, "Nothing was added."]))
    runs = [(path, results) for path, reading in readings.items() for results in reading.runs]
    with Store.open(db, create=True) as store:
        added = store.add_all([results for _, results in runs])

    rows = [_row(*run, count) for run, count in zip(runs, added, strict=True)]
    print_table([("file", "samples", "new", "experiments"), *rows])
    left_out: Counter[str] = Counter()
    for reading in readings.values():
        left_out.update(reading.left_out)
    if others:
        left_out["other files in the folders"] = others
    for what, count in left_out.items():
        click.echo(f"Left out: {what} ({count:,})")
    for note in dict.fromkeys(note for _, results in runs for note in _notes(results)):
        click.echo(note)
    hosts = ", ".join(dict.fromkeys(results.run.host for _, results in runs))
    click.echo(
        f"Imported {counted(sum(added), 'new sample')} of {hosts} "
        f"from {counted(len(files), 'file')} into {db}"
    )


def _revision(text: str) -> str:
    if not re.fullmatch(r"(0x)?[0-9a-f]{1,8}", text.strip(), re.IGNORECASE):
        raise UsageError(f"bad value {text!r} for --microcode: give a revision such as 0xd0003d1")
    return f"{int(text, 16):#x}"


def _row(path: Path, results: RunResults, added: int) -> tuple[str, ...]:
    experiments = dict.fromkeys(each.series.case.experiment for each in results.samples)
    held = sum(len(each.values) for each in results.samples)
    return path.name, f"{held:,}", f"{added:,}", ", ".join(experiments)


def _notes(results: RunResults) -> list[str]:
    notes = list(results.run.warnings)
    if "paper" in results.run.details:
        notes.append("These count as the authors' own measurements. A rerun needs --host.")
    return notes
