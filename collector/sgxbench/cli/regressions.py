"""`sgxbench regressions`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.analysis.changes._wording import interval_text, size_text
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.vocabulary import _declared_notes
from sgxbench.cli.options import config_option, db_option, host_option, json_option
from sgxbench.cli.tables import _SERIES, _print_json, _series, print_table
from sgxbench.definitions.config import load_config
from sgxbench.errors import WorkError
from sgxbench.quantities import counted
from sgxbench.services._documents.findings import changes_in
from sgxbench.services._importing import lone_hosts, lone_hosts_notice
from sgxbench.services._tracking import Tracker, found_in, origins
from sgxbench.store import Store

_ROWS, _REASONS = 8, 3


@click.command()
@host_option
@click.option("--all", "everything", is_flag=True, help="Show every series, and every ruling.")
@click.option("--fail", is_flag=True, help="Exit with 1 while a regression is open.")
@click.option("--rebuild", is_flag=True, help="Discard the stored analysis first.")
@json_option
@config_option
@db_option
def regressions(
    host: str | None,
    everything: bool,
    fail: bool,
    as_json: bool,
    config: Path | None,
    db: Path,
    rebuild: bool = False,
) -> None:
    """Say what changed, since when, and whether microcode did it.

    The JSON lists every change, good or bad, whatever the configuration.
    """
    tracker = Tracker(load_config(config))
    with Store.open(db) as store:
        keys = origins(store, host)
        for key in keys if rebuild else ():
            store._forget(key)
        findings = tracker.findings(store, host)
        searched = findings or any(found_in(store, key)[1].searched for key in keys)
        lone = [] if searched else lone_hosts(store)
    if as_json:
        _print_json(changes_in(*findings))
    else:
        for finding in reversed(findings):
            _print(finding, everything)
        click.secho(findings_summary(findings), bold=True)
    if not searched:
        click.echo(
            f"no series has the {LEAST_RUNS} finished, dated, untagged runs that a step needs",
            err=True,
        )
    if lone:
        click.echo(lone_hosts_notice(lone, {name for name, _ in keys}), err=True)
    if fail and (still_open := [finding for finding in findings if finding.open]):
        first = still_open[0]
        only = " --only-open" if len(first.states) > 1 else ""
        raise WorkError(
            f"{counted(len(still_open), 'finding')} not triaged: mend the cause, "
            f"or rule on it with `sgxbench triage {first.id} --as acknowledged{only}`"
        )


def findings_summary(findings: Sequence[Finding]) -> str:
    if not findings:
        return "No change was found."
    still_open = sum(bool(finding.open) for finding in findings)
    return f"{counted(len(findings), 'finding')}, {still_open} open."


def _print(finding: Finding, everything: bool) -> None:
    run = finding.run
    when = finding.time.isoformat(timespec="seconds")
    click.secho(
        f"{finding.id}  {finding.status}  {run.host} ({run.source})  {when}",
        bold=True,
        fg="red" if finding.open else None,
    )
    click.echo(f"  {finding.what}: {finding.why}")
    for remark in _remarks(finding):
        click.echo(f"  {remark}")
    if release := finding.release:
        click.echo(f"  Released {release.date}: {', '.join(release.advisories) or 'no advisory'}")
    for ruling in (each for each in finding.rulings if each.holds or everything):
        when, count = ruling.time.isoformat(timespec="seconds"), ruling.holds or ruling.series
        replaced = "" if ruling.holds else ", since replaced"
        click.echo(f"  Ruled {ruling.state} on {when}, for {count} series{replaced}")
        if ruling.note:
            click.echo(f"    Note: {ruling.note}")
    shown = finding.entries if everything else finding.entries[: _ROWS if finding.open else 1]
    header = ("change", "95% interval", "", "scope", *_SERIES)
    print_table([header, *map(change_row, shown)], indent="    ")
    if hidden := len(finding.entries) - len(shown):
        click.echo(f"    and {hidden} more, which --all shows")
    click.echo()


def _remarks(finding: Finding) -> Iterator[str]:
    """How far a finding reaches in time, why its series fail, and what is in doubt."""
    changes = [entry.change for entry in finding.entries]
    if finding.doubt:
        yield f"{finding.doubt} To settle it: sgxbench confirm {finding.id}"
    if finding.blur:
        yield finding.blur
    if until := max(filter(None, (change.until for change in changes)), default=None):
        yield f"Drifted until {until.isoformat(timespec='seconds')}"
    reasons = list(dict.fromkeys(change.reason for change in changes if change.reason))
    for reason in reasons[:_REASONS]:
        yield f"Failed: {' '.join(reason.split())}"
    if len(reasons) > _REASONS:
        yield f"And for {counted(len(reasons) - _REASONS, 'more reason')}, which --json gives"
    yield from _declared_notes((each.series.case for each in changes), finding.run.environment)
    if finding.ended:
        yield f"Ended {finding.ended.isoformat(timespec='seconds')}"


def change_row(entry: Entry) -> tuple[str, ...]:
    change = entry.change
    return (
        size_text(change),
        interval_text(change),
        ("worse" if change.direction == "regression" else "better")
        + (", ended" if change.ended else "")
        + (f", {entry.state}" if entry.state else ""),
        change.scope,
        *_series(change.series),
    )
