"""A program that runs commands on the clock, and leaves no process behind.

Each line of its input is an `Order` in JSON. It starts once for each block, so it imports little.
If something kills this process itself, what the commands started may live on.
"""

from __future__ import annotations

import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections import deque
from contextlib import nullcontext, suppress
from typing import TypedDict

from sgxbench.running._counting import ChildCounters
from sgxbench.running._descendants import adopt_orphans, kill_descendants

KEPT_BYTES = 16 << 20
_SHOWN = 300
_LONGEST_MATCH = 10_000
_SECONDS_TO_SEARCH = 20
_START_OF_NUMBER = re.compile(r"(?:(?<![\w.-])-?\.?)?(?:\d(?:[.,_']|[eE][+-]?)?)*\Z")
_REST_OF_NUMBER = re.compile(r"(?:(?:[.,_']|[eE][+-]?)?\d)*")


class Order(TypedDict):
    folder: str
    cpus: list[int]
    setup: list[str]
    command: list[str]
    timeout: float
    patterns: dict[str, str]
    answer: str | None
    counters: bool


def _whole(match: re.Match[str]) -> str:
    """With the rest of a number that the pattern cuts, as `[0-9.]+` cuts 1.2e+06."""
    text, (start, end), found = match.string, match.span(1), match[1] or ""
    if start == match.start() and re.match(r"[\d.]", found):
        before = _START_OF_NUMBER.search(text, max(start - 100, 0), start)
        found = (before[0] if before else "") + found
    if end == match.end() and re.search(r"[\d.]\Z", found[-1:]):
        after = _REST_OF_NUMBER.match(text, end, end + 100)
        found += after[0] if after else ""
    return found


class _Step:
    """One process, and the end of each of its two streams."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._pipes = os.pipe(), os.pipe()
        self.streams = {reading: bytearray() for reading, _ in self._pipes}
        for reading in self.streams:
            os.set_blocking(reading, False)

    def start(self, words: list[str], folder: str) -> subprocess.Popen[bytes]:
        (_, out), (_, err) = self._pipes
        # In a session of its own, so that a script's `kill 0` spares this process.
        return subprocess.Popen(
            words,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )

    def read(self, stream: int) -> None:
        kept = self.streams[stream]
        kept += os.read(stream, 1 << 20)
        if len(kept) > 2 * KEPT_BYTES:
            del kept[:-KEPT_BYTES]
            del kept[: kept.find(b"\n") + 1]  # Part of a number would match too.

    def finish(self) -> None:
        for reading, writing in self._pipes:
            with suppress(BlockingIOError):
                self.read(reading)
            os.close(reading)
            os.close(writing)
        self._texts = [each.decode(errors="replace") for each in self.streams.values()]

    def find(self, pattern: str) -> str | None:
        """The last match in standard output, or else in standard error."""
        for text in self._texts:
            if last := deque(re.finditer(pattern, text, re.MULTILINE), maxlen=1):
                return _whole(last[0])[:_LONGEST_MATCH]
        return None

    @property
    def end(self) -> str:
        out, err = (text.rstrip()[-_SHOWN:] for text in self._texts)
        parts = [f"its output ends {out!r}"] * bool(out) + [f"its errors end {err!r}"] * bool(err)
        return ", and ".join(parts) or "it printed nothing"


class _FailedError(Exception):
    pass


def _give_up_searching(*_: object) -> None:
    raise _FailedError(
        f"searching the output took over {_SECONDS_TO_SEARCH} s: begin each pattern with fixed text"
    )


def _timed(steps: list[_Step], words: list[str], order: Order, woken: int) -> float:
    """Runs the last step. A server that an earlier one left may still print, so all are read."""
    owners = {stream: step for step in steps for stream in step.streams}
    watched = [*owners, woken, sys.stdin.fileno()]
    began = time.perf_counter()
    try:
        process = steps[-1].start(words, order["folder"])
    except OSError as error:
        raise _FailedError(f"did not start: {error.filename!r}: {error.strerror}") from None
    while (status := process.poll()) is None:
        if (left := began + order["timeout"] - time.perf_counter()) <= 0:
            raise _FailedError(
                f"was stopped after {order['timeout']:g} s (if it is only slow, raise --timeout)"
            )
        for ready in select.select(watched, [], [], min(left, 3600))[0]:
            if ready in owners:
                owners[ready].read(ready)
            elif not os.read(ready, 4096):
                sys.exit()  # The collector has gone.
    seconds = time.perf_counter() - began
    if status < 0:
        raise _FailedError(f"was ended by a signal ({signal.strsignal(-status)})")
    if status:
        raise _FailedError(f"exited with status {status}")
    return seconds


def _carry_out(order: Order, woken: int) -> dict[str, object]:
    os.sched_setaffinity(0, order["cpus"])
    steps: list[_Step] = []
    failure = None
    try:
        if order["setup"]:
            steps.append(_Step("the set-up"))
            _timed(steps, order["setup"], order, woken)
        steps.append(_Step("the command"))
        with ChildCounters() if order["counters"] else nullcontext() as counters:
            seconds = _timed(steps, order["command"], order, woken)
            counts, counted = counters.read() if counters else ({}, None)
    except _FailedError as error:
        failure = error
    finally:
        kill_descendants(os.getpid())
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        for step in steps:
            step.finish()
    last = steps[-1]
    if failure:
        return {"status": "failed", "reason": f"{last.title} {failure}; {last.end}"}
    signal.alarm(_SECONDS_TO_SEARCH)
    try:
        found = {name: last.find(pattern) for name, pattern in order["patterns"].items()}
        answers = [step.find(order["answer"]) for step in steps] if order["answer"] else []
    except _FailedError as error:
        return {"status": "failed", "reason": f"{error}; {last.end}"}
    finally:
        signal.alarm(0)
    return {
        "status": "ok",
        "seconds": seconds,
        "found": found,
        "answers": answers,
        "end": last.end,
        "counts": counts,
        "counted": counted,
    }


if __name__ == "__main__":
    adopt_orphans()
    woken, waking = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waking, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGALRM, _give_up_searching)
    print(json.dumps({"status": "ok", "proofs": {}}), flush=True)
    for line in sys.stdin:
        print(json.dumps(_carry_out(json.loads(line), woken)), flush=True)
