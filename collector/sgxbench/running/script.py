"""The driver's side of docs/driver.md, for a benchmark that is a Python script."""

from __future__ import annotations

import json
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NoReturn

from sgxbench.host.sgx_errors import with_advice
from sgxbench.running.process import NoResultError
from sgxbench.running.replies import Measurement, Needs


@dataclass(frozen=True)
class Asked:
    """One request."""

    benchmark: str
    setting: str
    fields: Mapping[str, str]

    @property
    def cpus(self) -> list[int]:
        return [int(cpu) for cpu in self.fields["cpus"].split(",")]


def serve(needs: Callable[[Asked], Needs], run: Callable[[Asked], Measurement]) -> NoReturn:
    """Answers requests. Either function may raise NoResultError, with a status and a reason.

    When the collector goes, even in mid-request, this process and its whole group are killed.
    """
    setting = sys.argv[-1]
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(lines,), daemon=True).start()
    _say({"status": "ok", "proofs": {}})
    while True:
        verb, benchmark, *fields = os.fsdecode(lines.get()).removesuffix("\n").split("\t")
        asked = Asked(benchmark, setting, dict(field.split("=", 1) for field in fields))
        try:
            _say({"status": "ok", **(needs if verb == "needs" else run)(asked).model_dump()})
        except NoResultError as error:
            reason = with_advice(error.reason) if setting == "gramine" else error.reason
            _say({"status": error.status, "reason": reason})


def _listen(lines: queue.SimpleQueue[bytes]) -> None:
    # Not sys.stdin, whose lock this thread would hold while a failing script shuts down.
    with os.fdopen(os.dup(0), "rb") as requests:
        for line in requests:
            lines.put(line)
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def _say(reply: Mapping[str, object]) -> None:
    print(json.dumps(reply), flush=True)
