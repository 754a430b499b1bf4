"""`sgxbench measure`."""

from __future__ import annotations

from pathlib import Path
from statistics import median
from typing import Any

import click

from sgxbench._settings import PLAIN
from sgxbench._telling import say
from sgxbench.cli.options import _measuring_options, json_option
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError
from sgxbench.host import _scratch as scratch
from sgxbench.quantities import counted, format_quantity
from sgxbench.records import Params
from sgxbench.services._measuring import measure_named


def _last(context: click.Context, option: click.Parameter, settings: tuple[str, ...]) -> str:
    if len(settings) > 1:
        say(
            f"warning: `measure` takes one setting, so it measures only {settings[-1]!r}. "
            "`sgxbench ratio` compares settings"
        )
    return settings[-1]


@click.command()
@click.argument("name", metavar="BENCHMARK")
@click.argument("words", metavar="[KEY=VALUE]...", nargs=-1)
@click.option(
    "--setting",
    default=[PLAIN],
    multiple=True,
    callback=_last,
    show_default=True,
    metavar="S",
    help="Where it runs.",
)
@click.option(
    "--repeat",
    type=click.IntRange(1, 100_000),
    default=5,
    show_default=True,
    metavar="N",
    help="Repetitions, all in one process.",
)
@_measuring_options
@json_option
def measure(
    name: str,
    words: tuple[str, ...],
    temporary_folder: str | None,
    as_json: bool,
    config: Path | None = None,
    **how: Any,
) -> None:
    """Measure one benchmark, and store nothing.

    A case that the host cannot measure is refused, but more threads than CPUs only get a
    warning. Of several settings it takes the last: `ratio` compares them.

    The JSON has the case (`benchmark`, `setting`, `params`), the first metric's `unit` and
    `samples`, all `metrics`, the checked `answer`, the `proofs` that the driver read back,
    `source`, `simulated`, and a `note` on what the number means outside an enclave.
    """
    scratch.choose(temporary_folder)
    done = measure_named(name, _pairs(words), config=load_config(config), **how)
    if as_json:
        _print_json(done)
        return
    click.echo(f"{name} {Params(done['params'])}")
    source = "simulated" if done["simulated"] else done["source"]
    click.echo(f"{source} in {done['setting']}, {counted(len(done['samples']), 'repetition')}\n")
    rows = [
        (key, *(format_quantity(of(each["samples"]), each["unit"]) for of in (median, min, max)))
        for key, each in done["metrics"].items()
    ]
    print_table([("metric", "median", "least", "most"), *rows])
    click.echo()
    if done["answer"] is not None:
        click.echo(f"answer: {done['answer']} (checked)")
    click.echo(f"proofs: {' '.join(f'{key}={text}' for key, text in done['proofs'].items())}")
    if done["note"]:
        click.echo(f"note: {done['note']}")


def _pairs(words: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            raise UsageError(f"{word!r} is not a parameter: write KEY=VALUE, such as threads=2")
        if key in pairs:
            raise UsageError(f"{key!r} is given twice, as {pairs[key]!r} and {value!r}: keep one")
        pairs[key] = value
    return pairs
