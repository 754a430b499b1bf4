"""`sgxbench claims`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from sgxbench.analysis.claims import Judgement, host_differences, summary
from sgxbench.cli.options import config_option, db_option, host_option, json_option
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions import Catalogue
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError
from sgxbench.services._claims import judged_hosts
from sgxbench.services._documents.claims import claim_document
from sgxbench.services._suites import Suites
from sgxbench.store import Store


@click.command()
@host_option
@json_option
@config_option
@db_option
def claims(host: str | None, as_json: bool, db: Path, config: Path | None = None) -> None:
    """Judge the published claims on the stored samples."""
    suites = Suites(load_config(config))
    with Store.open(db) as store:
        if not store.versions():
            raise UsageError(f"{str(db)!r} holds no run: use `sgxbench run` or `sgxbench import`")
        catalogue = suites.told(store)
        groups = [each.judgements for each in judged_hosts(store, catalogue, host)]
    if as_json:
        _print_json([claim_document(each, catalogue) for group in groups for each in group])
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
    untested = [each for each in judgements if not each.estimate]
    for reason in dict.fromkeys(each.reason for each in untested):
        names = ", ".join(each.id for each in untested if each.reason == reason)
        click.echo(f"not-measured ({reason}): {names}\n")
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
