"""`sgxbench measure`."""

from __future__ import annotations

import statistics

import click

from sgxbench._settings import setting_named
from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.cli.options import (
    debug_enclave_option,
    json_option,
    level_option,
    temporary_folder_option,
    timeout_option,
)
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, unknown
from sgxbench.host import _scratch as scratch
from sgxbench.quantities import counted, format_quantity
from sgxbench.records import Case
from sgxbench.services._measuring import measure_case


@click.command()
@click.argument("name", metavar="BENCHMARK")
@click.argument("words", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--setting", default="plain", show_default=True, metavar="S", help="Where it runs.")
@click.option(
    "--repeat",
    type=click.IntRange(1, 100_000),
    default=5,
    show_default=True,
    metavar="N",
    help="Repetitions, all in one process.",
)
@level_option
@debug_enclave_option
@timeout_option
@temporary_folder_option
@json_option
def measure(
    name: str,
    words: tuple[str, ...],
    setting: str,
    repeat: int,
    level: str | None,
    debug_enclave: bool,
    timeout_seconds: float | None,
    temporary_folder: str | None,
    as_json: bool,
) -> None:
    """Measure one benchmark, and store nothing."""
    catalogue = load_catalogue()
    benchmarks = catalogue.benchmarks
    if name not in benchmarks:
        raise unknown("benchmark", name, benchmarks)
    benchmark = benchmarks[name]
    params = benchmark.resolve(_pairs(words))
    scratch.choose(temporary_folder)
    result = measure_case(benchmark, params, setting, repeat, level, debug_enclave, timeout_seconds)

    last = result.measurements[-1]
    samples = {
        metric: [each.metrics[metric] for each in result.measurements if metric in each.metrics]
        for metric in last.metrics
    }
    units = {metric: benchmark.metrics[metric].unit for metric in samples}
    simulated = setting_named(setting).simulated
    note = " ".join(vocabulary_of(catalogue).notes([Case("", name, result.params, setting)]))
    if as_json:
        document = {
            "benchmark": name,
            "setting": setting,
            "params": dict(result.params),
            "unit": units[benchmark.headline],
            "samples": samples[benchmark.headline],
            "answer": last.answer,
            "metrics": {key: {"unit": units[key], "samples": samples[key]} for key in samples},
            "proofs": last.proofs,
            "source": benchmark.source,
            "simulated": simulated,
            "note": note or None,
        }
        _print_json(document)
        return

    click.echo(f"{name} {result.params}")
    how = "simulated" if simulated else benchmark.source
    click.echo(f"{how} in {setting}, {counted(repeat, 'repetition')}\n")
    rows = [
        (
            key,
            *(
                format_quantity(summary(values), units[key])
                for summary in (statistics.median, min, max)
            ),
        )
        for key, values in samples.items()
    ]
    print_table([("metric", "median", "least", "most"), *rows])
    click.echo()
    if last.answer is not None:
        click.echo(f"answer: {last.answer} (checked)")
    click.echo(f"proofs: {' '.join(f'{key}={text}' for key, text in last.proofs.items())}")
    if note:
        click.echo(f"note: {note}")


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
