"""Writes the app's pages as files: the first, and each that a page links to."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from flask import Flask, g, request, url_for

from sgxbench_dashboard.export._own_files import replacing


def write_report(app: Flask, out: Path) -> Path:
    """Returns the first page."""
    with replacing(out, "report") as staging:
        _freeze(app, staging)
    return out / "index.html"


def _freeze(app: Flask, folder: Path) -> None:
    site = app.extensions["sgxbench"]
    site.static, due, written, up = True, ["/"], set(), ""

    @cache
    def file_of(endpoint: str, **values: Any) -> str:
        due.append(url_for(endpoint, **values))
        return _file(due[-1])

    def link(endpoint: str, **values: Any) -> str:
        return up + file_of(endpoint, **values)

    def page() -> bytes:
        with app.make_response(app.dispatch_request()) as response:
            if response.status_code != 200:
                raise ValueError(f"the page {request.path} answered {response.status}")
            return b"".join(response.iter_encoded())

    app.jinja_env.globals["url_for"] = link
    # A template that is already loaded would keep the server's links.
    app.jinja_env.cache = {}
    with site.open_store() as store:
        lab = site._watch.lab(store, wait=True)
        # The list grows as it is read.
        for url in due:
            up = "../" * (url.count("/") - 1)
            with app.test_request_context(url):
                # A page may add files that it needs, each with the function that makes it.
                g.store, g.lab, g.files = store, lab, {unquote(_file(url)): page}
                while g.files:
                    name, make = g.files.popitem()
                    if name not in written:
                        written.add(name)
                        (folder / name).parent.mkdir(parents=True, exist_ok=True)
                        (folder / name).write_bytes(make())


def _file(url: str) -> str:
    return url[1:] + "index.html" * url.endswith("/")
