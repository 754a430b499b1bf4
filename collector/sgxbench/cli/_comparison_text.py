"""A comparison for a terminal or in Markdown: the verdict, the worst series and the next step."""

from __future__ import annotations

import re
from collections.abc import Sequence

import click

from sgxbench.analysis.comparison._briefs import Brief, brief_of
from sgxbench.analysis.comparison._wording import interval_text, size_text, title
from sgxbench.analysis.comparison.results import Comparison, Outcome, Ratio, Row
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.cli.tables import print_table
from sgxbench.records import Series

_TextRows = Sequence[Sequence[str]]

_WORST = 5
_MARKDOWN_ROWS = 50
_SERIES = ("setting", "benchmark", "metric", "case")


def print_verdicts(comparisons: Sequence[Comparison], markdown: bool) -> None:
    """Of several hosts, on one line, since the first may not be the worst."""
    hosts = {
        verdict: ", ".join(
            f"{c.b.host} ({c.b.source})" for c in comparisons if c.verdict == verdict
        )
        for verdict in ("unsafe", "undecided", "safe")
    }
    text = "; ".join(f"{verdict} on {names}" for verdict, names in hosts.items() if names)
    if text and len(comparisons) > 1:
        click.secho(f"**{escaped(text)}**\n" if markdown else f"{text}\n", bold=not markdown)


def print_comparison(comparison: Comparison, everything: bool = False) -> None:
    brief = brief_of(comparison)
    click.secho(_heading(comparison), bold=True, fg="red" if brief.verdict == "unsafe" else None)
    for line in _opening(brief):
        click.echo(f"  {line}")
    if step := brief.step:
        click.echo(f"  Next: {step}")
    click.echo()
    most = None if everything or not comparison.verdict else _WORST
    for table, more in _tables(comparison, brief, most):
        print_table(table, indent="  ")
        click.echo(f"  And {more} more, which `compare --all` lists.\n" if more else "")
    for note in brief.notes:
        click.echo(f"  {note}")
    click.echo()


def print_markdown(comparison: Comparison, everything: bool = False) -> None:
    brief, lines = brief_of(comparison), [f"### {escaped(_heading(comparison))}", ""]
    for place, line in enumerate(map(escaped, _opening(brief))):
        lines += [line if place else f"**{line}**", ""]
    if step := brief.step:
        # An indented block is code whatever it holds.
        command = [f"    {line}" for line in (step.command or "").splitlines()]
        lines += [f"Next: {escaped(step.text)}{':' if command else '.'}", "", *command, ""]
    most = None if everything else _WORST if comparison.verdict else _MARKDOWN_ROWS
    for table, more in _tables(comparison, brief, most):
        first, *rest = (f"| {' | '.join(map(escaped, row))} |" for row in table)
        lines += [first, "|---" * len(table[0]) + "|", *rest, ""]
        lines += [f"And {more} more, which `compare --all` lists.", ""] if more else []
    lines += [*(f"- {escaped(note)}" for note in brief.notes), ""]
    click.echo("\n".join(lines))


def escaped(text: str) -> str:
    """On one line, with nothing that starts markup or a link."""
    return re.sub(
        r"(?i)[\\`*_\[\]<>|&~#!$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split())
    )


def _heading(comparison: Comparison) -> str:
    return ": ".join(filter(None, (comparison.verdict, title(comparison))))


def _opening(brief: Brief) -> list[str]:
    worst = brief.verdict and brief.worst and f"Worst: {brief.worst}"
    return [*filter(None, (brief.grounds, brief.also, worst))]


def _tables(comparison: Comparison, brief: Brief, most: int | None) -> list[tuple[_TextRows, int]]:
    """Each with the number of rows that it leaves out."""
    outcome = comparison.outcome if most is None else comparison.ruled
    header = ("B ÷ A", "95% interval", "", "overhead B ÷ A", "95% interval", "verdict", *_SERIES)
    sides = (("A", outcome.only_a), ("B", outcome.only_b))
    lone = [(name, *_series(series)) for name, only in sides for series in only]
    meetings = [
        (at.name, *map(str, at.runs), at.verdict or "", ", ".join(at.also_changed), at.worst)
        for at in (brief.meetings if brief.meetings[1:] else ())
    ]
    tables: list[tuple[_TextRows, int]] = [
        ([("meeting", "runs of A", "of B", "verdict", "also changed", "worst"), *meetings], 0),
        ([header, *(_row(outcome, row) for row in outcome.rows[:most])], len(outcome.rows)),
        ([("only in", *_SERIES), *lone[:most]], len(lone)),
    ]
    return [(_filled(rows), max(total + 1 - len(rows), 0)) for rows, total in tables if rows[1:]]


def _filled(table: _TextRows) -> _TextRows:
    """Without its empty columns."""
    return list(zip(*(each for each in zip(*table, strict=True) if any(each[1:])), strict=True))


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


def _series(series: Series) -> tuple[str, ...]:
    case = series.case
    where = f"{case.experiment} {case.params}".strip()
    return setting_label(case.setting), case.benchmark, series.metric, where
