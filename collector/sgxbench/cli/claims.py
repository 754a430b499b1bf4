"""`sgxbench claims`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from sgxbench._keys import grouped_by
from sgxbench.analysis.claims import Judgement, _main_share, host_differences, summary
from sgxbench.cli._pasting import for_this_shell
from sgxbench.cli.options import config_option, db_option, host_option, json_option
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions import Catalogue
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError
from sgxbench.services._claims import judged_hosts, with_models
from sgxbench.services._documents.claims import claim_document
from sgxbench.services._repeating import settling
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
        hosts = judged_hosts(store, catalogue, host)
    if as_json:
        _print_json([claim_document(j, catalogue) for each in hosts for j in each.judgements])
        return
    for index, group in enumerate(filter(None, with_models(hosts, catalogue))):
        click.echo("\n" * bool(index), nl=False)
        _print_host(group, catalogue, lambda line: for_this_shell(line, db, config))


def print_verdicts(judgements: Sequence[Judgement], catalogue: Catalogue) -> None:
    """One host's verdicts, ending with their summary."""
    _print_host(judgements, catalogue, str)


def _print_host(
    judgements: Sequence[Judgement], catalogue: Catalogue, spelled: Callable[[str], str]
) -> None:
    tested = [each for each in judgements if each.estimate]
    for source, own in grouped_by(tested, lambda each: each.run.source).items():
        header = ("claim", "figure", "paper", source, "95% interval", "n", "verdict", "")
        print_table([header, *(_row(each, catalogue) for each in own)])
        click.echo()
    for why, own in grouped_by(tested, lambda each: each.standing).items():
        if why:
            click.echo(f"{', '.join(each.id for each in own)}: {why}\n")
    on_hardware = (each for each in tested if each.run.source != "modelled")
    for name, differences in host_differences(on_hardware).items():
        paper = catalogue.papers[name]
        unlike = f" Unlike the paper's host: {'; '.join(differences)}" if differences else ""
        click.echo(f"{paper.citation} ran on {paper.hardware}.{unlike}\n")
    untested = (each for each in judgements if not each.estimate)
    for reason, own in grouped_by(untested, lambda each: each.reason).items():
        click.echo(f"not-measured ({reason}): {', '.join(each.id for each in own)}\n")
    for each in tested:
        if step := settling(each, catalogue):
            click.echo(f"{each.id} is inconclusive; {step.text}:\n  {spelled(step.command)}\n")
    sources = ", ".join(dict.fromkeys(each.run.source for each in judgements))
    lines = f"{judgements[0].run.host} ({sources}), {summary(judgements)}", _main_share(judgements)
    click.secho("\n".join(filter(None, lines)), bold=True)


def _row(judgement: Judgement, catalogue: Catalogue) -> tuple[str, ...]:
    estimate = judgement.estimate
    assert estimate
    return (
        judgement.id,
        catalogue.figures[judgement.claim.figure].first_number or "",
        judgement.claim.stated,
        f"{estimate.value:#.3g}",
        "none" if estimate.n == 1 else f"{estimate.low:#.3g} to {estimate.high:#.3g}",
        str(estimate.n),
        judgement.verdict,
        "; ".join(judgement.size_differences),
    )
