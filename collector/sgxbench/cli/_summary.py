"""`sgxbench summary`: the screen with which `make artifact` ends."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from sgxbench._keys import grouped_by
from sgxbench.analysis.claims import Judgement, summary
from sgxbench.analysis.verdicts import VERDICTS
from sgxbench.cli.options import _own_name_option, config_option, db_option
from sgxbench.cli.tables import print_table
from sgxbench.definitions.config import load_config
from sgxbench.definitions.experiments import _EVALUATION
from sgxbench.formats.authors.reader import _REPOSITORY
from sgxbench.host.environment import host_name
from sgxbench.quantities import counted
from sgxbench.services._ending import Ending, ending
from sgxbench.services._suites import Suites
from sgxbench.store import Store

_WIDTH = 100
_MOST_ROWS = 7
_MOST_OBSTACLES = 3
_MINUTES = 5


@click.command("summary")
@click.option("--out", metavar="DIR", default="results", help="The OUT that make was given.")
@click.option("--runtime", metavar="NAME", default="auto", help="The RUNTIME that make was given.")
@click.option(
    "--minutes",
    type=click.IntRange(1),
    metavar="N",
    default=_MINUTES,
    help="The MINUTES that make was given.",
)
@_own_name_option
@config_option
@db_option
def summary_(
    out: str, runtime: str, minutes: int, host: str | None, db: Path, config: Path | None
) -> None:
    """Say in one screen what `make artifact` found.

    The verdicts are those of `sgxbench claims`. `--out`, `--runtime` and `--minutes` only spell
    the report's path and the next command.
    """
    suites = Suites(load_config(config))
    with Store.open(db) as store:
        found = ending(store, suites.told(store), host or host_name().strip())
    run = found.run
    click.secho(f"\n{run.host} ({run.source}), {summary(found.judgements)}\n", bold=True)
    if 0 < len(found.tested) <= _MOST_ROWS:
        header = ("claim", "paper", "here", "95% interval", "blocks", "verdict")
        print_table([header, *map(_row, found.tested)], indent="  ")
    else:
        for line in _by_verdict(found.tested):
            click.echo(line)
    click.echo("\n" * bool(found.tested), nl=False)
    for line in _notes(found):
        click.echo(_wrapped(line, 2))
    given = [f"OUT={out}"] * (out != "results") + [f"RUNTIME={runtime}"] * (runtime != "auto")
    variables, purpose = _next(found, minutes)
    click.echo(f"\nReport: {out}/report/index.html")
    click.echo(f"Next:   {shlex.join(['make', 'artifact', *variables, *given])}")
    click.echo(_wrapped(purpose, 2, " " * 8, " " * 8))


def _row(judgement: Judgement) -> tuple[str, ...]:
    estimate = judgement.estimate
    assert estimate
    notes: list[str] = [judgement.run.source] * (judgement.run.source != "measured")
    if judgement.fewer_threads or judgement.distance:
        notes.append("fewer threads" if judgement.fewer_threads else "another size")
    return (
        judgement.id,
        judgement.claim.stated,
        f"{estimate.value:#.3g}",
        "none" if estimate.low is None else f"{estimate.low:#.3g} to {estimate.high:#.3g}",
        str(estimate.n),
        judgement.verdict + (f" ({', '.join(notes)})" if notes else ""),
    )


def _by_verdict(tested: Sequence[Judgement]) -> Iterator[str]:
    """Too many for a table."""
    groups = grouped_by(tested, lambda each: each.verdict)
    for verdict in filter(groups.__contains__, VERDICTS):
        names = ", ".join(
            each.id + f" ({each.run.source})" * (each.run.source != "measured")
            for each in groups[verdict]
        )
        yield _wrapped(f"{verdict}: {names}", (_MOST_ROWS + 1) // len(groups), "  ", "    ")


def _wrapped(text: str, lines: int, first: str = "", later: str = "  ") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        max_lines=lines,
        placeholder=" ... (see the report)",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _notes(found: Ending) -> Iterator[str]:
    if any(each.verdict == "same-direction" for each in found.tested):
        yield "same-direction means that the effect is there, at another size."
    obstacles = found.obstacles
    if len(obstacles) > _MOST_OBSTACLES:
        rest = sum(count for _, count in obstacles[_MOST_OBSTACLES - 1 :])
        obstacles = [*obstacles[: _MOST_OBSTACLES - 1], ("other reasons, in the report", rest)]
    for reason, count in obstacles:
        yield f"{counted(count, 'claim')} not measured: {reason}."
    if found.failed_cases:
        yield f"Failed: {counted(found.failed_cases, 'case')}, as said above and in the report."
    if found.left_out:
        yield f"No time was left for the figures of {counted(len(found.left_out), 'experiment')}."
    if found.authors:
        yield f"The authors' own files (imported), {summary(found.authors)}."
    if warnings := len(found.run.warnings):
        yield f"Before quoting a number, read the {counted(warnings, 'warning')} in the report."


def _next(found: Ending, minutes: int) -> tuple[list[str], str]:
    """The variables of the `make artifact` that would add most, and what it would add."""
    profile, longer = found.run.profile, [f"MINUTES={3 * minutes}"]
    if found.failed_cases:
        same = [f"PROFILE={profile}"] * (profile != _EVALUATION)
        return same, "tries the failed cases again"
    if profile == "smoke":
        return [], f"tests the claims at sizes that can decide them, in {_MINUTES} minutes"
    if found.wants_time:
        return longer, "gives the open claims more time"
    if not found.authors:
        return [
            "AUTHORS=FOLDER"
        ], f"also judges the authors' files. FOLDER is a clone of {_REPOSITORY}"
    if found.left_out:
        return longer, "also measures the figures that were left out"
    return ["PROFILE=paper"], "measures every figure at the paper's sizes, which takes hours"
