"""Starting other programs, and stopping when one of them or a check fails."""

from __future__ import annotations

import os
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Container, Mapping
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
STAND_INS = Path(__file__).with_name("stand_ins")
Word = str | Path


class RehearsalError(Exception):
    """Told in one message, with no traceback."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise RehearsalError(otherwise)


def start(
    *words: Word, log: Path, env: Mapping[str, str] | None = None, stdin: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """In a process group of its own, with all that it prints added to the log."""
    with log.open("ab") as file:
        file.write(f"$ {shlex.join(map(str, words))}\n".encode())
        file.flush()
        return subprocess.Popen(
            words,
            cwd=CHECKOUT,
            env={**os.environ, **(env or {})},
            stdin=stdin,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )


def stop(process: subprocess.Popen[bytes], signal: int = 15) -> None:
    """With all that it started."""
    if process.poll() is None:
        os.killpg(process.pid, signal)
        process.wait()


def run(
    *words: Word, log: Path, env: Mapping[str, str] | None = None, statuses: Container[int] = (0,)
) -> str:
    """Returns what it added to the log."""
    before = log.stat().st_size if log.exists() else 0
    process = start(*words, log=log, env=env)
    try:
        found = process.wait()
    finally:
        stop(process)
    said = log.read_bytes()[before:].decode(errors="replace").partition("\n")[2]
    end = "\n".join(said.splitlines()[-25:])
    require(found in statuses, f"{end}\n{words[0]} ended with status {found}: see {log}")
    return said


def output(*words: Word) -> bytes:
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    said = done.stderr.decode(errors="replace").strip()
    require(not done.returncode, f"`{shlex.join(map(str, words))}` failed: {said}")
    return done.stdout


def wait_until(what: str, seconds: float, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        require(time.monotonic() < deadline, f"waited {seconds:g} s in vain for {what}")
        time.sleep(1)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
