"""`sgxbench list`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from sgxbench.cli.options import config_option, json_option
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions import Benchmark, Catalogue, Parameter, load_catalogue
from sgxbench.definitions._headline_marks import PREFERRED_SETTINGS
from sgxbench.definitions.config import load_config
from sgxbench.errors import unknown
from sgxbench.services._listing import benchmark_document, catalogue_document


@click.command("list")
@click.argument("benchmark", required=False)
@json_option
@config_option
def list_(benchmark: str | None, as_json: bool, config: Path | None = None) -> None:
    """List benchmarks, experiments and headline series, or one benchmark's parameters."""
    catalogue = load_catalogue(config=load_config(config))
    if benchmark is not None and benchmark not in catalogue.benchmarks:
        raise unknown("benchmark", benchmark, catalogue.benchmarks)
    if benchmark and as_json:
        _print_json(benchmark_document(catalogue.benchmarks[benchmark]))
    elif benchmark:
        _print_benchmark(catalogue.benchmarks[benchmark])
    elif as_json:
        _print_json(catalogue_document(catalogue, load_config(config)))
    else:
        _print_catalogue(catalogue, catalogue_document(catalogue, load_config(config))["headline"])


def _print_catalogue(catalogue: Catalogue, headline: list[dict[str, Any]]) -> None:
    for suite in catalogue.suites.values():
        click.echo(f"{suite.name}: {suite.summary}")
        benchmarks = [each for each in catalogue.benchmarks.values() if each.suite == suite.name]
        experiments = [each for each in catalogue.experiments.values() if each.suite == suite.name]
        rows = [("benchmark", each.name, each.summary) for each in benchmarks]
        print_table(rows + [("experiment", each.name, each.title) for each in experiments], "  ")
        click.echo()
    if headline:
        origin = "the suites" if headline[0]["suite"] else "the configuration"
        click.echo(f"Headline series, from {origin}: in {', or else '.join(PREFERRED_SETTINGS)}")
        print_table([_headline_row(each) for each in headline], "  ")
        click.echo()
    click.echo("`sgxbench list BENCHMARK` gives a benchmark's parameters and metrics.")


def _headline_row(entry: dict[str, Any]) -> tuple[str, ...]:
    words = [
        f"{name}={'|'.join(map(str, value)) if isinstance(value, list) else value}"
        for name, value in entry["params"].items()
    ] + ([f"in {entry['setting']}"] if entry["setting"] else [])
    return entry["experiment"], entry["benchmark"], entry["metric"] or "", " ".join(words)


def _print_benchmark(benchmark: Benchmark) -> None:
    click.echo(f"{benchmark.name}: {benchmark.summary}\n")
    rows = [(name, str(p.default), _values(p), p.help) for name, p in benchmark.params.items()]
    print_table([("parameter", "default", "values", "meaning"), *rows])
    click.echo()
    rows = [(name, m.unit, m.better, m.help or m.title) for name, m in benchmark.metrics.items()]
    print_table([("metric", "unit", "better", "meaning"), *rows])
    if benchmark.native_label:
        click.echo(f"\n{benchmark.native_label}")


def _values(parameter: Parameter) -> str:
    if parameter.min is not None and parameter.max is not None:
        return f"{parameter.min} to {parameter.max}"
    return ", ".join(map(str, parameter.choices)) or parameter.type
