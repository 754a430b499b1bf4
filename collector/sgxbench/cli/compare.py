"""`sgxbench compare`, and a comparison for a terminal or in Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path

import click

from sgxbench.analysis.changes._wording import fact_names
from sgxbench.analysis.comparison._briefs import Brief, brief_of
from sgxbench.analysis.comparison._comparisons import MOST_RUNS
from sgxbench.analysis.comparison._wording import interval_text, size_text
from sgxbench.analysis.comparison.results import Comparison, Outcome, Ratio, Row
from sgxbench.cli.job_summary import _escaped, _paragraphs, bullets, heading, table
from sgxbench.cli.options import config_option, db_option, host_option, json_option
from sgxbench.cli.tables import _SERIES, _print_json, _series, print_table
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.services._comparing import Comparer, Selection, parse_tolerance
from sgxbench.services._documents.comparisons import comparison_document
from sgxbench.store import Store

_TextRows = Sequence[Sequence[str]]

_WORST = 5
_MARKDOWN_ROWS = 50


def parse_percent(
    context: click.Context, option: click.Parameter, text: str | None
) -> float | None:
    try:
        return None if text is None else parse_tolerance(text)
    except UsageError as error:
        raise click.BadParameter(str(error)) from None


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
@click.option("--headline", is_flag=True, help="Rule on the headline series alone.")
@click.option("--all", "everything", is_flag=True, help="List every series, not only the worst.")
@click.option("--tag", type=click.Choice(["sweep", "trial"]), help="Only runs with this tag.")
@click.option("--since", callback=_time, metavar="TIME", help="Only runs from then on (UTC).")
@click.option(
    "--runs",
    type=click.IntRange(min=1),
    default=MOST_RUNS,
    show_default=True,
    metavar="N",
    help="The most runs that stand for a side of a meeting.",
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
    headline: bool = False,
    everything: bool = False,
) -> None:
    """Compare B with A: runs, microcode revisions, releases or hosts.

    Each is a run's UUID or its start, latest, previous, a revision (0xd0003d1), a release
    (20240312) or host:NAME. The prefixes run:, rev: and release: settle a doubt.

    `--fail`, `--require-safe` and `--headline` take the configuration's `alerts.least_percent`
    if no tolerance is given. Trials and unfinished runs stay out unless a UUID names them, or
    for trials `--tag`. Hosts and sources are never pooled.
    """
    if as_json and markdown:
        raise UsageError("choose one of --json and --markdown")
    comparer = Comparer(load_config(config))
    if tolerance is None and (fail or require_safe):
        tolerance = comparer.config.alerts.least_percent
    selection = Selection(host, tag, since, runs, headline=headline)
    with Store.open(db) as store:
        comparer._suites.told(store)
        comparisons = comparer.compare(store, a, b, selection, tolerance)
    if as_json:
        _print_json([*map(comparison_document, comparisons)])
    else:
        _print_verdicts(comparisons, markdown)
        for comparison in comparisons:
            (print_markdown if markdown else print_comparison)(comparison, everything)
    for verdict, fails in (("unsafe", fail or require_safe), ("undecided", require_safe)):
        hosts = ", ".join(c.b.host for c in comparisons if c.verdict == verdict)
        if hosts and fails:
            raise WorkError(f"{b!r} is {verdict} on {hosts}")
        if hosts and fail:
            click.echo(f"undecided on {hosts}, which only --require-safe fails on", err=True)


def _print_verdicts(comparisons: Sequence[Comparison], markdown: bool) -> None:
    """Of several hosts, on one line, since the first may not be the worst."""
    hosts: dict[str | None, list[str]] = {"unsafe": [], "undecided": [], "safe": []}
    for each in comparisons:
        hosts.get(each.verdict, []).append(f"{each.b.host} ({each.b.source})")
    text = "; ".join(f"{verdict} on {', '.join(own)}" for verdict, own in hosts.items() if own)
    if text and len(comparisons) > 1:
        click.secho(f"**{_escaped(text)}**\n" if markdown else f"{text}\n", bold=not markdown)


def print_comparison(comparison: Comparison, everything: bool = False) -> None:
    brief = brief_of(comparison)
    click.secho(_heading(brief), bold=True, fg="red" if brief.verdict == "unsafe" else None)
    for line in filter(None, (*_opening(brief), brief.step and f"Next: {brief.step}")):
        click.echo(f"  {line}")
    click.echo()
    most = None if everything or not comparison.verdict else _WORST
    for rows, more in _tables(comparison, brief, most):
        print_table(rows, indent="  ")
        click.echo(more and f"  {more}\n")
    click.echo("".join(f"  {note}\n" for note in brief.notes))


def print_markdown(comparison: Comparison, everything: bool = False) -> None:
    click.echo(f"{_markdown(comparison, everything)}\n")


def _markdown(comparison: Comparison, everything: bool = False) -> str:
    brief = brief_of(comparison)
    blocks = [heading(_heading(brief), 3), *_paragraphs(_opening(brief))]
    if step := brief.step:
        # An indented block is code whatever it holds.
        command = "\n".join(f"    {line}" for line in (step.command or "").splitlines())
        blocks += [f"Next: {_escaped(step.text)}{':' if command else '.'}", command]
    most = None if everything else _WORST if comparison.verdict else _MARKDOWN_ROWS
    for rows, more in _tables(comparison, brief, most):
        blocks += [table(rows[0], rows[1:]), more]
    return "\n\n".join(filter(None, [*blocks, bullets(brief.notes)]))


def _heading(brief: Brief) -> str:
    return ": ".join(filter(None, (brief.verdict, brief.title)))


def _opening(brief: Brief) -> list[str]:
    worst = brief.verdict and brief.worst and f"Worst: {brief.worst}"
    few = "That holds only so far: a side has too few runs." if brief.verdict and brief.few else ""
    return [*filter(None, (brief.grounds, few, brief.also, worst, brief.os_loaded))]


def _tables(
    comparison: Comparison, brief: Brief, most: int | None
) -> Iterator[tuple[_TextRows, str]]:
    """Each without its empty columns, and with a line on the rows that it leaves out."""
    outcome = comparison.outcome if most is None else comparison.ruled
    header = ("B ÷ A", "95% interval", "", "overhead B ÷ A", "95% interval", "verdict", *_SERIES)
    sides = (("A", outcome.only_a), ("B", outcome.only_b))
    lone = [(name, *_series(series)) for name, only in sides for series in only]
    meetings = [
        (at.name, *map(str, at.runs), at.verdict or "", fact_names(at.also_changed), at.worst)
        for at in (brief.meetings if brief.meetings[1:] else ())
    ]
    tables: list[tuple[_TextRows, int]] = [
        ([("meeting", "runs of A", "of B", "verdict", "also changed", "worst"), *meetings], 0),
        ([header, *(_row(outcome, row) for row in outcome.rows[:most])], len(outcome.rows)),
        ([("only in", *_SERIES), *lone[:most]], len(lone)),
    ]
    for rows, total in tables:
        if columns := [column for column in zip(*rows, strict=True) if any(column[1:])]:
            more = total + 1 - len(rows)
            rest = f"And {more} more, which `compare --all` lists." if more > 0 else ""
            yield [*zip(*columns, strict=True)], rest


def _row(outcome: Outcome, row: Row) -> tuple[str, ...]:
    ratio, spanned = row.ratio, outcome.difference_intervals.get(row.series)
    interval, same = (ratio.interval, 1) if ratio.interval else (spanned, 0)
    clear = interval and ratio.basis != "repetitions" and not interval[0] <= same <= interval[1]
    more = f" (+{row.more_runs} a side)" if row.more_runs else ""
    return (
        *((size_text(row), interval_text(outcome, row)) if ratio.value is None else _ratio(ratio)),
        ("worse" if row.harm > 0 else "better") if clear else "",
        *(_ratio(row.overhead) if row.overhead else ("", "")),
        f"{row.verdict or ''}{more}",
        *_series(row.series),
    )


def _ratio(ratio: Ratio) -> tuple[str, str]:
    value = f"{ratio.a:g} → {ratio.b:g}" if ratio.value is None else f"{ratio.value:.3f}"
    return value, " to ".join(f"{end:.3f}" for end in ratio.interval or ())
