"""`sgxbench import`."""

from __future__ import annotations

import gc
import os
from pathlib import Path
from typing import Any

import click

from sgxbench.cli._facts import fact_option
from sgxbench.cli.options import _FILE, _time, db_option
from sgxbench.cli.tables import print_table
from sgxbench.definitions import SETTINGS
from sgxbench.errors import UsageError, _refusing
from sgxbench.formats.fields import checked_name
from sgxbench.formats.source import Options
from sgxbench.formats.times import NO_ZONE
from sgxbench.microcode.revisions import parse_revision
from sgxbench.quantities import counted
from sgxbench.services._importing import ImportedFile, authors_files, import_files


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_FILE)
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
@fact_option
@click.option(
    "--ignore-failure",
    is_flag=True,
    help="Keep hyperfine's times of a command that did not exit with 0.",
)
@click.option(
    "--authors", is_flag=True, help="Take only the EDBT 2025 authors' files from these folders."
)
@db_option
def import_(
    paths: tuple[Path, ...], time: str | None, db: Path, authors: bool = False, **given: Any
) -> None:
    """Add result files, or folders of them, to the store.

    It reads sgxbench's JSON Lines, CSV and `measure --json`; the JSON of Google Benchmark,
    hyperfine and pytest-benchmark; the text of `go test -bench`; github-action-benchmark's
    `data.js`; and the authors' CSV files.

    In a folder it reads each .csv, .tsv, .json, .jsonl and .ndjson file that is not hidden, and
    each .txt, .bench, .out or .js file whose first MiB shows Go's results or a `data.js`.
    Importing a file again adds nothing. If any file is refused, nothing is added.

    Give CI runners one `--host`, since a change shows only among the runs of one host. A file
    that contradicts `--microcode` or `--fact` is refused.
    """
    moment, zoned = (None, True) if time is None else _time(time, "--time", given["date_order"])
    if revision := given["facts"].get("microcode"):
        raise UsageError(f"give the microcode {revision!r} with --microcode, not with --fact")
    given.update(
        host=_name(given["host"], "--host"),
        microcode=None if given["microcode"] is None else _revision(given["microcode"]),
        own_host=_name(os.environ.get("SGXBENCH_HOST") or None, "SGXBENCH_HOST"),
        experiment=_name(given["experiment"], "--experiment"),
    )
    chosen = authors_files(paths) if authors else paths
    gc.set_threshold(100_000)  # Records form no cycles, and looking for some takes a fifth longer.
    files, hosts, notes = import_files(db, chosen, Options(time=moment, **given))
    print_table([("file", "samples", "new", "experiments"), *map(_row, files)])
    for note in dict.fromkeys(notes if zoned else [NO_ZONE, *notes]):
        click.echo(note)
    click.echo(
        f"Imported {counted(sum(file.new for file in files), 'new sample')} of "
        f"{', '.join(hosts) or 'no host'} from {counted(len(files), 'file')} into {db}"
    )


def _name(text: str | None, option: str) -> str | None:
    with _refusing(f"bad value {text!r} for {option}: expected ", ValueError):
        return None if text is None else checked_name(text.strip())


def _revision(text: str) -> str:
    if (revision := parse_revision(text)) is None:
        raise UsageError(f"bad value {text!r} for --microcode: give a revision such as 0xd0003d1")
    return hex(revision)


def _row(file: ImportedFile) -> tuple[str, ...]:
    names = file.experiments
    shown = [*names[:3], f"and {len(names) - 3} more"] if len(names) > 4 else names
    return file.name, f"{file.samples:,}", f"{file.new:,}", ", ".join(shown)
