"""What the routes share: errors, pages, and findings that are up to date."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar
from urllib.parse import urlencode

from flask import Response, abort, request
from pydantic_core import to_json

from sgxbench.pushing.protocol import LARGEST_PAGE, MAX_UPLOAD_BYTES
from sgxbench.quantities import format_size
from sgxbench.services._documents.common import Document
from sgxbench.services._lab import Lab
from sgxbench_dashboard.server._site import site

Item = TypeVar("Item")

USUAL_PAGE = 100
WAIT_SECONDS = 30
BEHIND = "Sgxbench-Behind"
TOO_LARGE = f"The body is larger than the limit of {format_size(MAX_UPLOAD_BYTES)}."

# Each request that waits holds one of the server's threads.
_waiting = threading.BoundedSemaphore(6)


class _Error(Document):
    error: str


class _PageOf(Document, Generic[Item]):
    items: list[Item]
    total: int
    next: str | None


def _answer(document: object, status: int = 200) -> Response:
    text = to_json(document, inf_nan_mode="null") + b"\n"
    return Response(text, status, mimetype="application/json")


def problem(status: int, cause: str) -> Response:
    response = _answer(_Error(error=cause.encode(errors="backslashreplace").decode()), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if status == 503:
        response.headers["Retry-After"] = "5"
    return response


def paged(rows: Sequence[Item], document: Callable[[Item], object], bare: bool = False) -> Response:
    """A bare list has no envelope, and is whole unless the URL has a `limit`."""
    limit = _whole("limit", len(rows) if bare else USUAL_PAGE, 1, LARGEST_PAGE)
    offset = _whole("offset", 0, 0, 10**9)
    items = [document(row) for row in rows[offset : offset + limit]]
    following = None
    if offset + limit < len(rows):
        query = urlencode({**request.args, "offset": offset + limit})
        following = f"{request.script_root}{request.path}?{query}"
    response = _answer(items if bare else _PageOf(items=items, total=len(rows), next=following))
    if following:
        response.headers["Link"] = f'<{following}>; rel="next"'
    return response


def _whole(name: str, default: int, least: int, most: int) -> int:
    if (text := request.args.get(name)) is None:
        return default
    if not re.fullmatch("[0-9]{1,10}", text) or not least <= int(text) <= most:
        abort(400, f"Bad {name} {text!r}: give a whole number from {least} to {most}.")
    return int(text)


def analysed_lab() -> tuple[Lab, bool]:
    """With whether it is behind, which it is only if the URL has `wait=false`."""
    if (wait := request.args.get("wait", "true")) not in ("true", "false"):
        abort(400, f"Bad wait {wait!r}: give true or false.")
    with site().open_store() as store:
        stored = store.versions()

    def newest() -> tuple[Lab, bool]:
        """Runs that come while it waits do not make it wait longer."""
        lab = site().newest_lab()
        done = {(each.host, each.source): each.analysis.version for each in lab.origins.values()}
        return lab, lab.behind and any(done.get(key, 0) < stored[key] for key in stored)

    lab, behind = newest()
    if behind and wait == "true":
        if _waiting.acquire(blocking=False):
            try:
                deadline = time.monotonic() + WAIT_SECONDS
                while behind and time.monotonic() < deadline:
                    time.sleep(0.05)
                    lab, behind = newest()
            finally:
                _waiting.release()
        if behind:
            abort(503, "The newest runs are still being analysed: ask again, or add wait=false.")
    return lab, behind
