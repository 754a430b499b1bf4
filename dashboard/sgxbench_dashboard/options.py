"""Options that the dashboard's commands share."""

from __future__ import annotations

from pathlib import Path

import click

out_option = click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="The folder to write to. Files that this command did not write are left alone.",
)
