"""The commands that the dashboard adds to sgxbench.

Every command loads this module, so Flask and Waitress are imported only where they are used.
"""

from __future__ import annotations

import ipaddress
import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sgxbench.cli.options import db_option
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.store import Store

if TYPE_CHECKING:
    from flask import Flask


@click.command()
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="The folder to write to. Files that no report wrote are left alone.",
)
@db_option
def report(out: Path, db: Path) -> None:
    """Write the results as pages that open offline."""
    from sgxbench_dashboard.static_site import write_report

    click.echo(write_report(_app(db), out))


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
@db_option
def serve(port: int, bind: str, db: Path) -> None:
    """Show the report's pages from the live store."""
    from waitress.server import create_server

    from sgxbench_dashboard.app import explain_errors

    try:
        ipaddress.IPv4Address(bind)
    except ValueError:
        raise UsageError(f"bad --bind {bind!r}: give an IPv4 address, such as 127.0.0.1") from None
    app = _app(db)
    explain_errors(app)
    try:
        listener = socket.create_server((bind, port))
    except OSError as error:
        raise WorkError(
            f"cannot listen on {bind}:{port} ({os.strerror(error.errno or 0)}): "
            "choose another --port or --bind"
        ) from None
    server = create_server(app, sockets=[listener], threads=8)
    click.echo(f"http://{bind}:{listener.getsockname()[1]}/")
    click.echo("serving until Ctrl-C", err=True)
    server.run()


def _app(db: Path) -> Flask:
    from sgxbench_dashboard.app import create_app

    # Refuses a missing or foreign file now, rather than on the first page.
    with Store.open(db):
        return create_app(db, load_catalogue())
