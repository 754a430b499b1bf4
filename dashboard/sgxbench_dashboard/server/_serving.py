"""Runs the app under Waitress."""

from __future__ import annotations

import gc
import ipaddress
import json
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib import import_module
from urllib.parse import urlsplit

from flask import Flask, Response, g, request
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from sgxbench.errors import UsageError, WorkError
from sgxbench.pushing.protocol import MAX_UPLOAD_BYTES
from sgxbench_dashboard.api.answers import TOO_LARGE, problem

_THREADS = 12
_TURN_SECONDS = 0.5
_FIRST_PAGES_SECONDS = 0.5


def listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port))
    except OSError as error:
        raise WorkError(
            f"cannot listen on {address}:{port} ({os.strerror(error.errno or 0)}): "
            "choose another --port or --bind"
        ) from None


def own_url(listener: socket.socket, names: Collection[str]) -> str:
    """The best guess at how others reach this server, if no proxy is in front."""
    address, port = listener.getsockname()
    if ipaddress.ip_address(address).is_unspecified:
        address = next(map(_host_name, names), socket.gethostname())
    return f"http://{address}:{port}"


def answer_only_to(app: Flask, names: Collection[str]) -> None:
    """Any site can point its own name at 127.0.0.1, and so have a browser read pages for it.

    It cannot do that with an address or with localhost, so those are always answered.
    """
    allowed = {"localhost", *map(_host_name, names)}

    @app.before_request
    def check_host() -> Response | None:
        name = _host_name(request.headers.get("Host", "localhost"))
        with suppress(ValueError):
            if name in allowed or ipaddress.ip_address(name):
                return None
        return problem(400, f"This server answers to {name!r} only if --allow-host names it.")


def _take_turns(app: Flask) -> None:
    """SQLite gives up the GIL for each row, so pages made side by side mostly wait for it.

    A slow page holds up the others only for a moment. The API's routes may sleep, and take no turn.
    """
    turn = threading.Lock()

    @app.before_request
    def wait() -> None:
        if not request.path.startswith(("/api/", "/static/")):
            g.has_turn = turn.acquire(timeout=_TURN_SECONDS)

    @app.teardown_request
    def pass_on(error: BaseException | None) -> None:
        if g.pop("has_turn", False):
            turn.release()


def _host_name(text: str) -> str:
    try:
        return (urlsplit(text if "://" in text else f"//{text}").hostname or text).rstrip(".")
    except ValueError:
        return text


class _JsonErrorTask(ErrorTask):
    """Waitress refuses a body that is too large, or garbled, before the app sees it."""

    def execute(self) -> None:
        error = self.request.error  # type: ignore[attr-defined]
        body = json.dumps({"error": TOO_LARGE if error.code == 413 else error.body}).encode()
        self.status = f"{error.code} {error.reason}"
        self.response_headers = [("Content-Type", "application/json")]
        self.set_close_on_finish()
        self.content_length = len(body)
        self.write(body)


class _Channel(HTTPChannel):
    error_task_class = _JsonErrorTask


def run(app: Flask, listener: socket.socket, announce: Callable[[], None]) -> None:
    """Returns after Ctrl-C or SIGTERM. Waitress gives requests that are under way 5 s to end."""
    # SIGINT too, since a shell starts its background jobs with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    _take_turns(app)
    # After each row from SQLite, a page may wait this long for a thread that is analysing.
    sys.setswitchinterval(0.0005)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with suppress(KeyboardInterrupt):
        threading.Thread(target=_warm, args=(app,), daemon=True).start()
        # Waitress refuses a body of exactly its limit.
        server = create_server(
            app, sockets=[listener], threads=_THREADS, max_request_body_size=MAX_UPLOAD_BYTES + 1
        )
        server.channel_class = _Channel  # type: ignore[union-attr]
        announce()
        server.run()


def _warm(app: Flask) -> None:
    # The first page meets the same error, and shows it.
    with suppress(UsageError, WorkError):
        app.extensions["sgxbench"].newest_lab()
    time.sleep(_FIRST_PAGES_SECONDS)
    # Or the first upload would wait for them.
    for name in ("scipy.special", "scipy.ndimage", "scipy.optimize"):
        import_module(name)
    gc.freeze()  # Or every full collection would walk all that is loaded by now.
