"""`sgxbench compare`."""

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path

import click

from sgxbench.analysis.comparison._comparisons import MOST_RUNS
from sgxbench.cli._comparison_text import print_comparison, print_markdown, print_verdicts
from sgxbench.cli.options import config_option, db_option, host_option, json_option
from sgxbench.cli.tables import _print_json
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.services._comparing import Comparer, Selection, parse_tolerance
from sgxbench.services._documents.comparisons import comparison_document
from sgxbench.store import Store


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
    """
    if as_json and markdown:
        raise UsageError("choose one of --json and --markdown")
    comparer = Comparer(load_config(config))
    if tolerance is None and (fail or require_safe):
        tolerance = comparer.config.alerts.least_percent
    selection = Selection(host, tag, since, runs, headline=headline)
    with Store.open(db) as store:
        comparisons = comparer.compare(store, a, b, selection, tolerance)
    if as_json:
        _print_json([*map(comparison_document, comparisons)])
    else:
        print_verdicts(comparisons, markdown)
        for comparison in comparisons:
            (print_markdown if markdown else print_comparison)(comparison, everything)
    for verdict, fails in (("unsafe", fail or require_safe), ("undecided", require_safe)):
        hosts = ", ".join(c.b.host for c in comparisons if c.verdict == verdict)
        if hosts and fails:
            raise WorkError(f"{b!r} is {verdict} on {hosts}")
        if hosts and fail:
            click.echo(f"undecided on {hosts}, which only --require-safe fails on", err=True)
