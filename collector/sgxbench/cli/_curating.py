"""`sgxbench curate`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import click
from click.core import ParameterSource

from sgxbench.cli.options import _time, db_option, host_option, json_option
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.formats.times import NO_ZONE
from sgxbench.records import _Curation
from sgxbench.services import _curating
from sgxbench.services._documents.curation import curation_document
from sgxbench.store import Store

_note_option = click.option("--note", default="", metavar="TEXT", help="Why.")
_runs_argument = click.argument("runs", metavar="RUN...", nargs=-1, required=True)


@click.group()
@db_option
def curate(db: Path) -> None:
    """Exclude a run, rename or retire a host, or put a note on its charts.

    Each makes a record, which deletes nothing and can be undone.

    A time with no zone is UTC, and a note has at most 2,000 characters.
    """


@curate.command()
@_runs_argument
@_note_option
@db_option
def exclude(runs: tuple[str, ...], note: str, db: Path) -> None:
    """Leave runs out of every result. A RUN is a UUID, or its start."""
    _make(db, lambda store: _curating.exclude(store, runs, note), "excluded already")


@curate.command()
@_runs_argument
@_note_option
@db_option
def include(runs: tuple[str, ...], note: str, db: Path) -> None:
    """Count excluded runs again."""
    _make(db, lambda store: _curating.include(store, runs, note), "not excluded")


@curate.command()
@click.argument("old")
@click.argument("new")
@_note_option
@db_option
def rename(old: str, new: str, note: str, db: Path) -> None:
    """Give a host another name. If NEW is a host already, the two become one."""

    def make(store: Store) -> Sequence[_Curation]:
        joins = bool(store._recorded_names(new.strip()))
        if (records := _curating.rename(store, old, new, note)) and joins:
            said = f"{new!r} was a host already, so the two are now one history"
            click.echo(f"{said}. To part them, undo {records[0].id}.", err=True)
        return records

    _make(db, make, "named so already")


@curate.command()
@click.argument("host")
@_note_option
@db_option
def retire(host: str, note: str, db: Path) -> None:
    """Stop a host's alarms, and keep its history."""
    _make(db, lambda store: _curating.retire(store, host, note), "retired already")


@curate.command("note")
@click.argument("host")
@click.argument("time")
@click.argument("text")
@db_option
def note_(host: str, time: str, text: str, db: Path) -> None:
    """Put a dated note on a host's charts."""
    moment, zoned = _time(time, "TIME")
    _make(db, lambda store: _curating.note(store, host, moment, text), "noted already")
    if not zoned:
        click.echo(NO_ZONE, err=True)


@curate.command()
@click.argument("record")
@_note_option
@db_option
def undo(record: str, note: str, db: Path) -> None:
    """Take back a record, by the id that `curate list` gives."""
    _make(db, lambda store: _curating.undo(store, record, note), "undone already")


@curate.command("list")
@host_option
@json_option
@db_option
def list_(host: str | None, as_json: bool, db: Path) -> None:
    """List the records, oldest first."""
    with _opened(db) as store:
        state = _curating.curated(store)
        records = state.of(None if host is None else _curating.host_named(store, host))
    if as_json:
        _print_json([curation_document(each, state) for each in records])
    elif records:
        rows = [
            (
                each.id,
                each.time.isoformat(timespec="seconds"),
                _curating.described(each, state) + " (undone)" * (each.id in state.undone),
                _one_line(each.note),
            )
            for each in records
        ]
        print_table([("record", "made", "what", "note"), *rows])
    else:
        click.echo("Nothing is curated.")


@curate.command("runs")
@host_option
@db_option
def runs_(host: str | None, db: Path) -> None:
    """List the runs, oldest first, to find one's UUID."""
    with _opened(db) as store:
        chosen = None if host is None else _curating.host_named(store, host)
        runs, excluded = store._every_run(chosen), store._excluded()
    rows = [
        (
            run.uuid,
            run.time.isoformat(timespec="seconds") if run.time else "undated",
            run.host,
            run.source,
            _one_line(run.environment.get("microcode", "")),
            ", ".join(filter(None, (run.status, run.tag, "excluded" * (run.uuid in excluded)))),
        )
        for run in runs
    ]
    print_table([("run", "time", "host", "source", "microcode", "status"), *rows])


def _opened(db: Path) -> Store:
    """`--db` may stand before the subcommand too."""
    context = click.get_current_context()
    if context.parent and context.get_parameter_source("db") != ParameterSource.COMMANDLINE:
        db = context.parent.params["db"]
    return Store.open(db)


def _make(db: Path, make: Callable[[Store], Sequence[_Curation]], needless: str) -> None:
    with _opened(db) as store:
        records, state = make(store), _curating.curated(store)
    for record in records:
        click.echo(f"{record.id}  {_curating.described(record, state)}")
    if not records:
        click.echo(f"Nothing changed: {needless}.")


def _one_line(text: str) -> str:
    """An import may bring any text."""
    return "".join(each if each.isprintable() else " " for each in text)
