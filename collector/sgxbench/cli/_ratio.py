"""`sgxbench ratio`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import click
from click.core import ParameterSource

from sgxbench._telling import say
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.cli._facts import fact_option
from sgxbench.cli.measure import _pairs
from sgxbench.cli.options import (
    _cpus_option,
    _measuring_options,
    _own_name_option,
    db_option,
    json_option,
)
from sgxbench.cli.run import stop_on_signals
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions import Benchmark
from sgxbench.definitions._typed import typed_benchmark
from sgxbench.definitions.benchmarks import _COUNTERS
from sgxbench.definitions.catalogue import _configured
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, _known
from sgxbench.host import _scratch as scratch
from sgxbench.host.environment import host_name
from sgxbench.quantities import counted, format_quantity, parse_number
from sgxbench.records import Params
from sgxbench.running.planning._preparation import carrying
from sgxbench.running.planning._request import Request
from sgxbench.services._documents.ratios import RatioDocument
from sgxbench.services._ratios import BLOCKS, MOST_BLOCKS, plan_pairing

_OF_A_COMMAND = ("setup", "pattern", "unit", "better", "expect", "gramine")


class _WithCommand(click.Command):
    """Click drops the `--`, which here tells a command's words from ours."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        left = super().parse_args(ctx, args[:end])
        ctx.params["command"] = args[end + 1 :] if "--" in args else None
        return left


def _fraction(text: str) -> float:
    if (percent := parse_number(text.strip().removesuffix("%"))) is None or percent <= 0:
        raise click.BadParameter(f"{text!r} is not a percentage above 0, such as 1.5")
    return float(percent) / 100


@click.command(cls=_WithCommand)
@click.argument("words", metavar="[BENCHMARK] [KEY=VALUE[,VALUE...]]... [-- COMMAND...]", nargs=-1)
@click.option("--setting", "settings", multiple=True, metavar="S", help="Measure in each of these.")
@click.option(
    "--blocks",
    type=click.IntRange(2, 10_000),
    metavar="N",
    help=f"Blocks.  [default: {BLOCKS}, or at most {MOST_BLOCKS} with --precision]",
)
@click.option(
    "--precision",
    type=_fraction,
    metavar="PERCENT",
    help="Go on until each interval is this narrow.",
)
@click.option("--metric", metavar="NAME", help="The metric.  [default: the benchmark's first]")
@click.option(
    "--warm-up",
    type=click.IntRange(0, 1000),
    metavar="N",
    help="Blocks that do not count.  [default: 1 for a command, else 0]",
)
@click.option("--setup", metavar="WORDS", help="Run this before COMMAND each time, off the clock.")
@click.option("--pattern", metavar="REGEX", help="Read the value from COMMAND's output.")
@click.option("--unit", metavar="UNIT", help="The unit of that value.")
@click.option("--better", type=click.Choice(["higher", "lower"]), help="If the unit does not tell.")
@click.option("--expect", metavar="TEXT", help="COMMAND's last line must be this.")
@click.option(
    "--gramine", multiple=True, metavar="KEY=VALUE", help="Add this to COMMAND's Gramine manifest."
)
@_cpus_option
@_measuring_options
@click.option("--store", is_flag=True, help="Keep the samples, as a trial. --db implies it.")
@db_option
@_own_name_option
@fact_option
@json_option
def ratio(
    words: tuple[str, ...],
    command: list[str] | None,
    precision: float | None,
    metric: str | None,
    warm_up: int | None,
    config: Path | None,
    store: bool,
    db: Path,
    host: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare settings and parameters, for a benchmark or any command.

    It measures every combination, up to 200, and gives each one's ratio to the first. The first
    parameter varies slowest, and the setting fastest. A named setting that the host cannot give
    is refused. SGXBENCH_DB alone stores nothing.
    """
    typed = {name: options.pop(name) for name in _OF_A_COMMAND}
    benchmark, grid = _subject(words, command, typed, config)
    request = Request(tag="trial", **{key: value for key, value in options.items() if value})
    store |= click.get_current_context().get_parameter_source("db") == ParameterSource.COMMANDLINE
    if request.facts and not store:
        raise UsageError("--fact describes a stored run, so it needs --store")
    scratch.choose(request.temporary_folder)
    stop_on_signals()
    pairing = plan_pairing(benchmark, grid, metric, request, host or host_name())
    if store and benchmark.suite:
        pairing.run = carrying(pairing.run, _configured(load_config(config)), [benchmark.name])
    title = shlex.join(command) if command else benchmark.name
    show = _print_json if as_json else lambda found: _print(title, found, request.counters)
    try:
        pairing.measure(precision, warm_up, db if store else None)
    except KeyboardInterrupt:
        if len(pairing.blocks) > 1:
            show(pairing.documents())
        raise
    finally:
        if pairing.stored:
            say(f"run {pairing.run.uuid}: {counted(pairing.stored, 'block')} in {db}")
    show(pairing.documents())


def _subject(
    words: tuple[str, ...], command: list[str] | None, typed: dict[str, Any], config: Path | None
) -> tuple[Benchmark, dict[str, list[str]]]:
    if command:
        grid = _grid(words)
        return typed_benchmark(command, grid, **typed), grid
    if command is not None or not words:
        raise UsageError("name a benchmark of `sgxbench list`, or write a command after --")
    if given := [name for name, value in typed.items() if value not in (None, ())]:
        raise UsageError(f"--{given[0]} is for a command after --: a benchmark has its own")
    known = _configured(load_config(config)).benchmarks
    if "/" not in words[0].strip("./") and not any(n.endswith(f"/{words[0]}") for n in known):
        raise UsageError(f"{words[0]!r} is not a benchmark: if it is a command, put -- before it")
    return known[_known("benchmark", words[0], known)], _grid(words[1:])


def _grid(words: tuple[str, ...]) -> dict[str, list[str]]:
    grid = {}
    for name, text in _pairs(words).items():
        if re.search(r"(^|,)[0-9]{1,3}(,[0-9]{3})*,0[0-9]{2}(,|$)", text):
            raise UsageError(
                f"bad value {text!r} for {name}: a comma parts values, so write a thousand as 1000"
            )
        grid[name] = text.split(",")
    return grid


def _print(title: str, found: Sequence[RatioDocument], counters: bool) -> None:
    first = found[0]
    varied = [
        n for n, value in first.params.items() if any(e.params.get(n) != value for e in found)
    ]
    varied += dict.fromkeys(n for each in found for n in each.params if n not in first.params)
    click.echo(
        f"{title} {Params({n: v for n, v in first.params.items() if n not in varied})}".strip()
    )
    click.echo(f"{first.source}, {counted(len(first.samples), 'block')}")
    crossed = bool(varied) and len({each.setting for each in found}) > 1
    counts = [name for name in _COUNTERS if any(name in each.metrics for each in found)]
    for metric in dict.fromkeys([first.metric, *counts * counters]):
        rows = [["setting", *varied, f"{metric} (median)", "ratio", "95% interval"]]
        rows[0] += [f"to {first.setting}", "95% interval"] * crossed
        for each in found:
            row = [setting_label(each.setting), *(str(each.params.get(n, "")) for n in varied)]
            if own := each.metrics.get(metric):
                row.append(format_quantity(median(own.samples), own.unit))
                row += _cells(own.ratio, own.interval)
                row += _cells(own.setting_ratio, own.setting_interval) * crossed
            rows.append(row + ["-"] * (len(rows[0]) - len(row)))
        click.echo()
        print_table(rows)
    notes = [note for each in found for note in each.notes]
    if any(each.ratio is None for each in found):
        notes.append("A ratio needs samples above 0.")
    if len(found) == 1:
        notes.append("One case has no ratio: give two settings, or a list such as threads=1,2.")
    if first.proofs.get("answer") == "unchecked":
        notes.append("The command's answer was not checked.")
    if notes:
        click.echo("\n".join(["", *dict.fromkeys(notes)]))


def _cells(value: float | None, interval: tuple[float, float] | None) -> list[str]:
    if value is None or interval is None:
        return ["-", ""]
    if interval == (1, 1):
        return ["1", ""]
    return [f"{value:#.4g}", " to ".join(f"{end:#.4g}" for end in interval)]
