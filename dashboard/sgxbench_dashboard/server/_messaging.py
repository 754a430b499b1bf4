"""Sends the lab's messages from a thread of its own, so that no request waits for a target."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from flask import Flask, Response, request

from sgxbench._telling import say
from sgxbench.errors import UsageError, WorkError
from sgxbench.pushing.protocol import _MORE
from sgxbench.services._messages.sending import Messenger
from sgxbench_dashboard.server._site import Site

_LOOK_SECONDS, _WHILE_ANALYSING_SECONDS = 60.0, 5.0
_NEXT_UPLOAD_SECONDS = 30
_MOST_WAITS = 10
_LAST_MESSAGE_SECONDS = 8
"""Docker kills a container 10 s after it has asked it to stop."""


class Messaging:
    """It looks after each write, and on a timer: a silent host writes nothing."""

    def __init__(self, app: Flask, messenger: Messenger) -> None:
        self._site: Site = app.extensions["sgxbench"]
        self._messenger, self._complaints = messenger, set[str]()
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._in_mid_push = False
        app.after_request(self._wake)

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._work, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            self._woken.set()
            # A message that went out unrecorded would be sent again after the restart.
            thread.join(_LAST_MESSAGE_SECONDS)

    def _wake(self, response: Response) -> Response:
        if request.method == "POST" and response.status_code < 400:
            self._in_mid_push = request.headers.get(_MORE) == "true"
            self._woken.set()
        return response

    def _work(self) -> None:
        while not self._stopped.is_set():
            self._woken.clear()
            behind = self._look()
            self._woken.wait(_WHILE_ANALYSING_SECONDS if behind else _LOOK_SECONDS)
            self._await_the_whole_push()

    def _await_the_whole_push(self) -> None:
        """Half of one can show a host as silent, or lack a finding's ruling."""
        deadline = time.monotonic() + _MOST_WAITS * _NEXT_UPLOAD_SECONDS
        while time.monotonic() < deadline:
            self._woken.clear()
            if self._stopped.is_set() or not self._in_mid_push:
                return
            if not self._woken.wait(_NEXT_UPLOAD_SECONDS):
                self._in_mid_push = False

    def _look(self) -> bool:
        """Whether some host is still being analysed. No fault may end the thread."""
        try:
            with self._site.open_store() as store:
                lab, faults = self._site._watch.sound_part(store)
                told = self._messenger.tell(store, lab, faults, lambda: not self._stopped.is_set())
                for each in told:
                    say(f"{each}{'. It will be tried again' if each.failure else ''}")
        except Exception as error:
            self._complain({"messages": error})
            return False
        self._complain({f"the messages of {host!r}": error for host, error in faults.items()})
        return lab.behind

    def _complain(self, waiting: Mapping[str, Exception]) -> None:
        """Once, for as long as a fault lasts."""
        before, self._complaints = self._complaints, set(map(repr, waiting.items()))
        for what, error in waiting.items():
            if repr((what, error)) not in before:
                trace = None if isinstance(error, UsageError | WorkError) else error
                logging.getLogger(__name__).error("%s must wait: %s", what, error, exc_info=trace)
