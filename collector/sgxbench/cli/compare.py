"""`sgxbench compare`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

import click

from sgxbench.analysis.comparison.documents import comparison_document
from sgxbench.analysis.comparison.results import Comparison, Ratio, Row
from sgxbench.analysis.comparison.wording import notes, ruling, title
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.cli.options import config_option, db_option, host_option, json_option
from sgxbench.cli.tables import print_table
from sgxbench.comparing import MOST_RUNS, Comparer, Selection
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.quantities import parse_number
from sgxbench.records import Series
from sgxbench.store import Store

_MARKDOWN_ROWS = 50
_SERIES = ("setting", "benchmark", "metric", "case")


def parse_percent(
    context: click.Context, option: click.Parameter, text: str | None
) -> float | None:
    if text is None:
        return None
    if (number := parse_number(text.strip().removesuffix("%"))) is None or not 0 <= number < 100:
        raise click.BadParameter(f"{text!r} is not a percentage from 0 to below 100, such as 2.5")
    return float(number)


def _time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time such as 2025-03-04T22:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)


@click.command()
@click.argument("a")
@click.argument("b")
@host_option
@click.option(
    "--tolerance", callback=parse_percent, metavar="PERCENT", help="How much worse B may be."
)
@click.option("--tag", type=click.Choice(["sweep", "trial"]), help="Only runs with this tag.")
@click.option("--since", callback=_time, metavar="TIME", help="Only runs from then on (UTC).")
@click.option(
    "--runs",
    type=click.IntRange(min=1),
    default=MOST_RUNS,
    show_default=True,
    metavar="N",
    help="The most runs that stand for a side.",
)
@click.option("--fail", is_flag=True, help="Exit with 1 if B is unsafe.")
@click.option("--require-safe", is_flag=True, help="Exit with 1 if B is unsafe or undecided.")
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown, for a CI summary.")
@config_option
@db_option
def compare(
    a: str,
    b: str,
    host: str | None,
    tolerance: float | None,
    tag: str | None,
    since: datetime | None,
    runs: int,
    fail: bool,
    require_safe: bool,
    as_json: bool,
    markdown: bool,
    config: Path | None,
    db: Path,
) -> None:
    """Compare B with A: runs, microcode revisions, releases or hosts.

    Each is a run's UUID or its start, latest, previous, a revision (0xd0003d1), a release
    (20240312) or host:NAME. The prefixes run:, rev: and release: settle a doubt.
    """
    if as_json and markdown:
        raise UsageError("choose one of --json and --markdown")
    comparer = Comparer(load_config(config))
    if tolerance is None and (fail or require_safe):
        tolerance = comparer.config.alerts.least_percent
    with Store.open(db) as store:
        comparisons = comparer.compare(store, a, b, Selection(host, tag, since, runs), tolerance)
    if as_json:
        click.echo(json.dumps([*map(comparison_document, comparisons)], indent=2))
    else:
        for comparison in comparisons:
            (print_markdown if markdown else print_comparison)(comparison)
    for verdict, fails in (("unsafe", fail or require_safe), ("undecided", require_safe)):
        hosts = ", ".join(c.b.host for c in comparisons if c.outcome.verdict == verdict)
        if hosts and fails:
            raise WorkError(f"{b!r} is {verdict} on {hosts}")
        if hosts and fail:
            click.echo(f"undecided on {hosts}, which only --require-safe fails on", err=True)


def print_comparison(comparison: Comparison) -> None:
    click.secho(title(comparison), bold=True)
    for table in _tables(comparison):
        print_table(table, indent="  ")
        click.echo()
    for note in notes(comparison):
        click.echo(f"  {note}")
    if text := ruling(comparison):
        click.secho(text, bold=True, fg="red" if comparison.outcome.verdict == "unsafe" else None)
    click.echo()


def print_markdown(comparison: Comparison) -> None:
    lines = [f"### {escaped(title(comparison))}", ""]
    if text := ruling(comparison):
        lines += [f"**{escaped(text)}**", ""]
    lines += [*(f"- {escaped(note)}" for note in notes(comparison)), ""]
    for header, *rows in _tables(comparison):
        cells = [header, *rows[:_MARKDOWN_ROWS]]
        first, *rest = (f"| {' | '.join(map(escaped, row))} |" for row in cells)
        lines += [first, "|---" * len(header) + "|", *rest, ""]
        if len(rows) > _MARKDOWN_ROWS:
            lines += [f"And {len(rows) - _MARKDOWN_ROWS} more, which `--json` lists.", ""]
    click.echo("\n".join(lines))


def escaped(text: str) -> str:
    """On one line, with nothing that starts markup or a link."""
    return re.sub(
        r"(?i)[\\`*_\[\]<>|&~#!$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split())
    )


def _tables(comparison: Comparison) -> list[Sequence[Sequence[str]]]:
    outcome = comparison.outcome
    header = ("B ÷ A", "95% interval", "", "overhead B ÷ A", "95% interval", "verdict", *_SERIES)
    rows = [*map(_row, outcome.rows)]
    filled = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    sides = (("A", outcome.only_a), ("B", outcome.only_b))
    lone = [(name, *_series(series)) for name, only in sides for series in only]
    tables = (list(zip(*filled, strict=True)), [("only in", *_SERIES), *lone])
    return [table for table in tables if len(table) > 1]


def _row(row: Row) -> tuple[str, ...]:
    interval = row.ratio.interval
    clear = interval and row.ratio.basis != "repetitions" and not interval[0] <= 1 <= interval[1]
    more = f" (+{row.more_runs} a side)" if row.more_runs else ""
    return (
        *_ratio(row.ratio),
        ("worse" if row.harm > 0 else "better") if clear else "",
        *(_ratio(row.overhead) if row.overhead else ("", "")),
        f"{row.verdict or ''}{more}",
        *_series(row.series),
    )


def _ratio(ratio: Ratio) -> tuple[str, str]:
    value = f"{ratio.a:g} → {ratio.b:g}" if ratio.value is None else f"{ratio.value:.3f}"
    return value, " to ".join(f"{end:.3f}" for end in ratio.interval or ())


def _series(series: Series) -> tuple[str, ...]:
    case = series.case
    where = f"{case.experiment} {case.params}".strip()
    return setting_label(case.setting), case.benchmark, series.metric, where
