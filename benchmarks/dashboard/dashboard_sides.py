"""A version of sgxbench as a user meets it: its commands, and its server on loopback.

It needs Linux, whose /proc gives a command's memory.
"""

from __future__ import annotations

import importlib.metadata
import io
import os
import secrets
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import requests
from packaging.requirements import Requirement

RELEASE = "10f4f9d"
PATIENCE_SECONDS = 1200
_PINS = "requirements/build.txt"
_TOKEN = secrets.token_urlsafe()
_ENTRY_POINTS = """[sgxbench.commands]
report = sgxbench_dashboard.commands:report
serve = sgxbench_dashboard.commands:serve
"""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise click.ClickException(fault)


def session() -> requests.Session:
    own = requests.Session()
    own.trust_env = False
    return own


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True, eq=False)
class Side:
    name: str
    command: Sequence[str]
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def output(self) -> Path:
        """Of the latest command."""
        return self.folder / "output"

    def start(self, *words: object, **streams: Any) -> subprocess.Popen[str]:
        """In its own folder, so that no configuration of the caller's applies."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SGXBENCH_")}
        env = inherited | self.variables | {"SGXBENCH_TOKEN": _TOKEN}
        command = [*self.command, *map(str, words)]
        return subprocess.Popen(command, cwd=self.folder, env=env, text=True, **streams)

    def run(self, *words: object) -> Cost:
        log, peak, ended = self.folder / "errors", [0.0], threading.Event()

        def watch() -> None:
            # What `wait4` reports would include this process's own peak.
            while not ended.wait(0.05):
                peak[0] = max(peak[0], _peak_megabytes(process.pid))
                if time.perf_counter() - start > PATIENCE_SECONDS:
                    process.kill()

        with self.output.open("w") as out, log.open("w") as errors:
            start = time.perf_counter()
            process = self.start(*words, stdout=out, stderr=errors)
            threading.Thread(target=watch).start()
            try:
                status = process.wait()
                seconds = time.perf_counter() - start
            finally:
                ended.set()
                process.kill()
        said = log.read_text()[-1000:]
        require(not status, f"`{words[0]}` of {self.name} ended with {status}: {said}")
        return Cost(seconds, peak[0])


def this_checkout(folder: Path) -> Side:
    folder.mkdir()
    return Side("this checkout", (sys.executable, "-m", "sgxbench"), folder)


def peer(folder: Path, program: str | None) -> Side:
    """With no program, the release from this repository's history, on this Python's libraries."""
    folder.mkdir()
    if program:
        require(found := shutil.which(program), f"the peer {program!r} is not a program")
        return Side("the peer", (str(Path(str(found)).absolute()),), folder)
    source, words = folder / "source", ("archive", RELEASE, "collector", "dashboard", "suites")
    git = ("git", "-C", str(Path(__file__).parents[2]))
    done = subprocess.run((*git, *words, _PINS), capture_output=True, check=False)
    require(done.stdout, f"git has no {RELEASE} here: fetch it, or give PEER=path/to/sgxbench")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(source)
    (installed := source / "collector/sgxbench-0.1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: sgxbench\nVersion: 0.1.0\n")
    (installed / "entry_points.txt").write_text(_ENTRY_POINTS)
    subprocess.run((sys.executable, "-m", "compileall", "-q", source), check=True)
    if pins := missing_pins((source / _PINS).read_text()):
        pip = (sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
        done = subprocess.run((*pip, "--no-deps", "--target", folder / "lib", *pins), check=False)
        require(not done.returncode, f"pip could not install {', '.join(pins)} for {RELEASE}")
    libraries = [*dict.fromkeys(map(sysconfig.get_path, ("purelib", "platlib"))), folder / "lib"]
    path = os.pathsep.join(map(str, (source / "collector", source / "dashboard", *libraries)))
    # Without -S, the editable install would send every import to this checkout.
    return Side("the peer", (sys.executable, "-S", "-m", "sgxbench"), folder, {"PYTHONPATH": path})


def missing_pins(requirements: str) -> list[str]:
    """Those that apply to this Python, and of which it has no version."""
    pins = [Requirement(line) for line in requirements.splitlines() if line[:1].isalnum()]
    due = (pin for pin in pins if not pin.marker or pin.marker.evaluate())
    return [str(pin) for pin in due if not any(importlib.metadata.distributions(name=pin.name))]


class Server:
    """`sgxbench serve`, from its start until `stop`."""

    def __init__(self, side: Side, db: Path) -> None:
        self.name, self.url, self.started = side.name, "", time.perf_counter()
        self.refusals: list[str] = []
        """The path of each request that was answered with 503, and so made again."""
        self._log = side.folder / f"{db.stem}.log"
        with self._log.open("w") as log:
            words = ("serve", "--port", 0, "--db", db)
            self._process = side.start(*words, stdout=subprocess.PIPE, stderr=log)

    def await_health(self) -> float:
        """Gives the seconds since its start."""
        assert self._process.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, self._process.kill)
        watchdog.start()
        try:
            self.url = self._process.stdout.readline().strip().rstrip("/")
        finally:
            watchdog.cancel()
        require(self.url, f"the server of {self.name} did not start: {self._log.read_text()}")
        self.ask("/api/v1/health")
        return time.perf_counter() - self.started

    def await_findings(self) -> None:
        answer = self.ask("/api/v1/findings?limit=1")
        require(answer.headers.get("Sgxbench-Behind") != "true", f"{self.name} did not wait")

    def ask(self, path: str, upload: bytes | None = None) -> requests.Response:
        headers = {"Authorization": f"Bearer {_TOKEN}", "Content-Type": "application/x-ndjson"}
        end = time.monotonic() + PATIENCE_SECONDS
        with session() as own:
            while True:
                method, url = "POST" if upload else "GET", self.url + path
                answer = own.request(
                    method, url, data=upload, headers=headers, timeout=PATIENCE_SECONDS
                )
                if answer.status_code != 503 or time.monotonic() > end:
                    break
                self.refusals.append(path)
                time.sleep(0.1)
        require(answer.ok, f"{self.name} gave {answer.status_code} for {path}: {answer.text[:300]}")
        return answer

    def complaints(self) -> list[str]:
        """What it has logged since it said that it was serving."""
        return self._log.read_text().partition("serving until")[2].splitlines()[1:]

    def stop(self) -> None:
        with self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(30)
            self._process.kill()


def _peak_megabytes(pid: int) -> float:
    """The sum of each process's own peak, which is no less than the peak of their sum."""
    total = 0.0
    with suppress(OSError, IndexError):
        total = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024e-6
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_peak_megabytes(int(child)) for child in children.read_text().split())
    return total
