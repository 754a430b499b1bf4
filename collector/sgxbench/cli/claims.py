"""`sgxbench claims`."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from sgxbench.analysis.claims import (
    Judgement,
    by_precedence,
    claim_document,
    host_differences,
    judge,
    summary,
)
from sgxbench.cli.options import db_option, host_option, json_option
from sgxbench.cli.tables import print_table
from sgxbench.definitions import Catalogue, load_catalogue
from sgxbench.errors import UsageError, unknown
from sgxbench.records import Run
from sgxbench.store import Store


@click.command()
@host_option
@json_option
@db_option
def claims(host: str | None, as_json: bool, db: Path) -> None:
    """Judge the published claims on the stored samples."""
    catalogue = load_catalogue()
    with Store.open(db) as store:
        runs: dict[tuple[str, str], list[Run]] = defaultdict(list)
        for run in by_precedence(store.runs()):
            runs[run.host, run.source].append(run)
        if not runs:
            raise UsageError(f"{str(db)!r} holds no run: use `sgxbench run` or `sgxbench import`")
        hosts = sorted({name for name, _ in runs})
        if host is not None and host not in hosts:
            raise unknown("host", host, hosts)
        drawn = {figure.experiment for figure in catalogue.figures.values()}
        groups = [
            judge(catalogue, store.distinct_results(own, drawn))
            for (name, _), own in runs.items()
            if host in (None, name)
        ]
    if as_json:
        documents = [claim_document(each, catalogue) for group in groups for each in group]
        click.echo(json.dumps(documents, indent=2))
        return
    for index, group in enumerate(filter(None, groups)):
        click.echo("\n" * bool(index), nl=False)
        print_verdicts(group, catalogue)


def print_verdicts(judgements: Sequence[Judgement], catalogue: Catalogue) -> None:
    """One host's verdicts, ending with their summary."""
    run = judgements[0].run
    tested = [each for each in judgements if each.estimate]
    if tested:
        header = ("claim", "figure", "paper", run.source, "95% interval", "verdict", "")
        print_table([header, *(_row(each, catalogue) for each in tested)])
        click.echo()
    for name, differences in host_differences(tested).items():
        paper = catalogue.papers[name]
        unlike = f" Unlike the paper's host: {'; '.join(differences)}" if differences else ""
        click.echo(f"{paper.citation} ran on {paper.hardware}.{unlike}\n")
    untested: dict[str, list[str]] = defaultdict(list)
    for each in judgements:
        if not each.estimate:
            untested[each.reason].append(each.id)
    for reason, names in untested.items():
        click.echo(f"not-measured ({reason}): {', '.join(names)}\n")
    click.secho(f"{run.host} ({run.source}), {summary(judgements)}", bold=True)


def _row(judgement: Judgement, catalogue: Catalogue) -> tuple[str, ...]:
    estimate = judgement.estimate
    assert estimate
    return (
        judgement.id,
        catalogue.figures[judgement.claim.figure].first_number or "",
        judgement.claim.stated,
        f"{estimate.value:#.3g}",
        "none" if estimate.n == 1 else f"{estimate.low:#.3g} to {estimate.high:#.3g}",
        judgement.verdict,
        "; ".join(judgement.size_differences),
    )
