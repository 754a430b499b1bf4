"""`sgxbench notify`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import click

from sgxbench.cli.options import config_option, db_option
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.quantities import counted
from sgxbench.services._messages.sending import Delivery, Messenger, dashboard_url
from sgxbench.services._messages.targets import VARIABLE, configured_targets
from sgxbench.services._messages.wording import one_line
from sgxbench.services._tracking import Tracker
from sgxbench.services._watching import Watch
from sgxbench.store import Store


@click.command()
@click.option("--test", is_flag=True, help="Send each target a test message, and nothing else.")
@click.option("--dry-run", is_flag=True, help="Print the messages that are due, and send none.")
@config_option
@db_option
def notify(test: bool, dry_run: bool, config: Path | None, db: Path) -> None:
    """Send the messages that are due, as a dashboard does by itself.

    SGXBENCH_NOTIFY has the targets, as Apprise's URLs. Links lead to SGXBENCH_URL.

    The exit status is 1 if a delivery failed.
    """
    if test and dry_run:
        raise UsageError("--test sends a message, and --dry-run sends none: give one of them")
    if not (targets := configured_targets()) and not dry_run:
        raise UsageError(f"{VARIABLE} is not set: set it to a URL such as slack://A/B/C")
    messenger = Messenger(targets, dashboard_url())
    if test:
        _report(messenger.test(), "")
        return
    watch = Watch(db, Tracker(load_config(config)))
    with Store.open(db) as store:
        lab, faults = watch.sound_part(store, wait=True)
        if not dry_run:
            deliveries = messenger.tell(store, lab, faults)
            _report(deliveries, ": the next `sgxbench notify` tries again")
            for host, error in faults.items():
                raise WorkError(f"the messages of {host!r} must wait: {error}")
            return
        for message in (due := messenger.due(store, lab, faults)):
            click.secho(one_line(message.title), bold=True)
            lines, link = messenger.body(message, store)
            click.echo("\n".join(filter(None, [*lines, link])) + "\n")
        click.echo(f"{counted(len(due), 'message')} due")


def _report(deliveries: Iterable[Delivery], advice: str) -> None:
    sent = failed = 0
    for delivery in deliveries:
        click.echo(delivery, err=bool(delivery.failure))
        sent, failed = sent + (not delivery.failure), failed + bool(delivery.failure)
    if failed:
        raise WorkError(f"{counted(failed, 'message')} not sent{advice}")
    if not sent:
        click.echo("nothing is new")
