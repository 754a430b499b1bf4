"""Writes the app's pages as files."""

from __future__ import annotations

import warnings
from pathlib import Path

from flask import Flask
from flask_frozen import Freezer, MissingURLGeneratorWarning

from sgxbench_dashboard.export._own_files import replacing


def write_report(app: Flask, out: Path) -> Path:
    """Returns the first page."""
    with replacing(out, "report") as staging:
        _freeze(app, staging)
    return out / "index.html"


def _freeze(app: Flask, folder: Path) -> None:
    app.extensions["sgxbench"].static = True
    app.config.update(
        FREEZER_DESTINATION=str(folder),
        FREEZER_RELATIVE_URLS=True,
        FREEZER_IGNORE_MIMETYPE_WARNINGS=True,
        PROPAGATE_EXCEPTIONS=True,
    )
    with warnings.catch_warnings():
        # The freezer follows links, and no static page links to what needs a server.
        warnings.simplefilter("ignore", MissingURLGeneratorWarning)
        freezer = Freezer(app, with_no_argument_rules=False)
        freezer.register_generator(lambda: ["/"])
        freezer.freeze()
