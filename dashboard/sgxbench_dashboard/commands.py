"""The commands that the dashboard adds to sgxbench.

Every command loads this module, so Flask and Waitress are imported only where they are used.
"""

from __future__ import annotations

import gc
import ipaddress
import socket
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sgxbench.cli._pasting import own_program
from sgxbench.cli.options import config_option, db_option
from sgxbench.definitions.catalogue import _configured
from sgxbench.definitions.config import DEFAULT_PATH, load_config
from sgxbench.errors import UsageError
from sgxbench.pushing.protocol import own_token
from sgxbench.store import Store
from sgxbench_dashboard.export._own_files import out_option

if TYPE_CHECKING:
    from flask import Flask


@click.command()
@out_option
@config_option
@db_option
def report(out: Path, config: Path | None, db: Path) -> None:
    """Write the results as pages that open offline.

    It lists its files in .sgxbench-report, and replaces or deletes only those. If another file
    or an edited page is in the way, it stops before it changes anything.
    """
    from sgxbench_dashboard.export._static_site import write_report

    app = _app(db, config)
    # Refuses a missing or foreign file before a folder is made.
    with Store.open(db) as store:
        app.extensions["sgxbench"].tracker._suites.told(store)
        click.echo(write_report(app, out))


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8050,
    show_default=True,
    metavar="N",
    help="0 takes any free port.",
)
@click.option(
    "--bind",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The IPv4 address to listen on. Whoever can reach it can read the results.",
)
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    metavar="NAME",
    help="A name to answer to, such as a reverse proxy's. May be repeated.",
)
@config_option
@db_option
def serve(port: int, bind: str, names: tuple[str, ...], config: Path | None, db: Path) -> None:
    """Show the dashboard and its API from the live store.

    Uploads and triage need the token in SGXBENCH_TOKEN, and are off without one. Messages go to
    the Apprise URLs in SGXBENCH_NOTIFY, with links to SGXBENCH_URL.

    It makes the store if that is missing. On loopback it answers only to localhost, IP addresses
    and each `--allow-host`, so that no other web site can read it through your browser. On
    another address it answers to any name, unless `--allow-host` is given.
    """
    try:
        address = ipaddress.IPv4Address(bind)
    except ValueError:
        raise UsageError(f"bad --bind {bind!r}: give an IPv4 address, such as 127.0.0.1") from None
    token = own_token()
    app = _app(db, config, token)
    from sgxbench_dashboard.app import explain_errors
    from sgxbench_dashboard.server import _serving as serving

    explain_errors(app)
    if address.is_loopback or names:
        serving.answer_only_to(app, names)

    def announce() -> None:
        click.echo(f"http://{bind}:{listener.getsockname()[1]}/")
        writes = "writes need the token" if token else "writes are off, with no SGXBENCH_TOKEN"
        click.echo(f"serving until Ctrl-C; {writes}", err=True)

    with serving.listen(bind, port) as listener:
        if not Store.exists(db):
            with Store.open(db, create=True):
                click.echo(f"made the empty store {str(db)!r}", err=True)
        with _messaging(app, names, listener):
            serving.run(app, listener, announce)


def _messaging(
    app: Flask, names: tuple[str, ...], listener: socket.socket
) -> AbstractContextManager[None]:
    from sgxbench.services._messages.targets import configured_targets

    if not (targets := configured_targets()):
        return nullcontext()
    from sgxbench.services._messages.sending import Messenger, dashboard_url
    from sgxbench_dashboard.server._messaging import Messaging
    from sgxbench_dashboard.server._serving import own_url

    url = dashboard_url() or own_url(listener, names)
    told = ", ".join(target.name for target in targets)
    click.echo(f"messages go to {told}, with links to {url}", err=True)
    return Messaging(app, Messenger(targets, url)).running()


def _app(db: Path, config: Path | None, token: str | None = None) -> Flask:
    # Loading makes objects that last, and at Python's own rate collections walk them many times.
    gc.set_threshold(50_000)
    from sgxbench_dashboard.app import create_app
    from sgxbench_dashboard.pages._commands import CONFIG_FILE, PROGRAM

    own = load_config(config)
    app = create_app(db, _configured(own), own, token)
    app.config[CONFIG_FILE] = config or (DEFAULT_PATH if DEFAULT_PATH.exists() else None)
    app.config[PROGRAM] = own_program()
    return app
