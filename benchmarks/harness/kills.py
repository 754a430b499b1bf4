"""Kills sgxbench at random moments, and checks that nothing is lost and nothing is left running.

Each kind of work is first done unbroken, which gives the samples to expect and the span of time
in which to kill it.
"""

from __future__ import annotations

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click

from sgxbench.store import Store, schema

_EXPERIMENTS = ("join-intro", "io-write", "call-web", "preload-distance")
_RUN = ("run", "--profile=smoke", *(f"--experiment={name}" for name in _EXPERIMENTS))
_PATIENCE_SECONDS = 120

Process = subprocess.Popen[str]
Cut = Callable[[Process], None]


class LossError(Exception):
    """What a kill must never cause."""


@dataclass(frozen=True)
class Place:
    """An empty folder, in which every process of one trial runs."""

    folder: Path
    sources: Path

    def start(self, *words: str | Path, db: Path | None = None) -> Process:
        own = {"DB": db or self.db, "TOKEN": "token", "TMPDIR": self.folder}
        return subprocess.Popen(
            [sys.executable, "-m", "sgxbench", *words],
            cwd=self.folder,
            env=os.environ | {f"SGXBENCH_{name}": str(value) for name, value in own.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, *words: str | Path, db: Path | None = None) -> str:
        with self.start(*words, db=db) as process:
            said = process.communicate(timeout=_PATIENCE_SECONDS)[0]
        if process.returncode:
            raise LossError(f"{words[0]} failed: {said[-500:]}")
        return said

    @contextmanager
    def serving(self) -> Iterator[tuple[Process, str]]:
        with self.start("serve", "--port=0") as server:
            try:
                assert server.stdout
                yield server, next(line.strip() for line in server.stdout if line[:4] == "http")
            finally:
                server.terminate()

    @property
    def db(self) -> Path:
        return self.folder / "results.db"

    def require_sound(self) -> None:
        """A copy is checked, so that sgxbench itself must recover from the kill."""
        with tempfile.TemporaryDirectory(dir=self.sources) as aside:
            for part in self.folder.glob("results.db*"):
                with suppress(FileNotFoundError):
                    shutil.copy(part, aside)
            with closing(sqlite3.connect(Path(aside, "results.db"))) as store:
                faults = store.execute("PRAGMA integrity_check").fetchall()
                faults += store.execute("PRAGMA foreign_key_check").fetchall()
        if faults != [("ok",)]:
            raise LossError(f"the store is damaged: {faults}")

    def require_no_process(self) -> None:
        deadline = time.monotonic() + 10
        while strays := [*self._processes()]:
            if time.monotonic() > deadline:
                raise LossError(f"the processes {strays} are still running")
            time.sleep(0.02)

    def _processes(self) -> Iterator[str]:
        for link in Path("/proc").glob("[0-9]*/cwd"):
            with suppress(OSError):
                if link.readlink().is_relative_to(self.folder):
                    yield link.parent.name


def _again(place: Place, cut: Cut, *words: str | Path) -> None:
    with place.start(*words) as process:
        cut(process)
    place.require_no_process()
    place.require_sound()
    place.finish(*words)


def _run(place: Place, cut: Cut) -> None:
    _again(place, cut, *_RUN, "--resume")


def _import(place: Place, cut: Cut) -> None:
    _again(place, cut, "import", place.sources / "nights.csv")


def _migration(place: Place, cut: Cut) -> None:
    shutil.copy(place.sources / "first-version.db", place.db)
    with place.start("export") as process:
        # The migration takes a millisecond or two, just after the log appears.
        while process.poll() is None and not Path(f"{place.db}-wal").exists():
            time.sleep(0)
        cut(process)
    place.require_sound()


def _push(place: Place, cut: Cut) -> None:
    with place.serving() as (_, url):
        with place.start("push", url, db=place.sources / "nights.db") as process:
            cut(process)
        place.finish("push", url, db=place.sources / "nights.db")


def _server(place: Place, cut: Cut) -> None:
    with (
        place.serving() as (server, url),
        place.start("push", url, db=place.sources / "nights.db") as sender,
    ):
        assert sender.stdout
        sender.stdout.readline()  # One run has arrived, and the next is on its way.
        cut(sender if cut is _let_end else server)
        sender.kill()
    place.require_no_process()
    place.require_sound()
    with place.serving() as (_, url):
        place.finish("push", url, db=place.sources / "nights.db")


KINDS = {"run": _run, "import": _import, "push": _push, "server": _server, "migration": _migration}


def _let_end(process: Process) -> None:
    began = time.monotonic()
    process.communicate(timeout=_PATIENCE_SECONDS)
    _spans.append(time.monotonic() - began)


_spans: list[float] = []


def _held(db: Path) -> Counter[object]:
    """Every sample and gap. No two runs measure the same time, so those count by their key."""
    held: Counter[object] = Counter()
    with Store.open(db) as store:
        for run in store.runs():
            results = store.results(run.uuid)
            night = run.time if run.source == "imported" else None
            held[run.source, run.status] += 1
            held.update(results.gaps)
            for each in results.samples:
                for block, value in each.values.items():
                    held[night, each.series, block, run.source == "measured" or value] += 1
    return held


def _make_sources(place: Place) -> None:
    rows = (
        f"lab,2025-01-{night:02}T02:00:00Z,b{series},plain,s,{night + series / 1000 + turn}\n"
        for night in range(1, 9)
        for series in range(300)
        for turn in range(3)
    )
    table, nights = place.sources / "nights.csv", place.sources / "nights.db"
    table.write_text("host,time,benchmark,setting,unit,value\n" + "".join(rows))
    place.finish("import", table, db=nights)
    with closing(sqlite3.connect(shutil.copy(nights, place.sources / "first-version.db"))) as old:
        first = {statement.split()[2] for statement in schema.MIGRATIONS[0]}
        made = "SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL"
        for kind, name in old.execute(made).fetchall():
            if name not in first:
                old.execute(f"DROP {kind} IF EXISTS {name}")
        old.execute("PRAGMA user_version = 1")


def _trial(kind: str, sources: Path, cut: Cut) -> Counter[object]:
    with tempfile.TemporaryDirectory() as folder:
        place = Place(Path(folder).resolve(), sources)
        KINDS[kind](place, cut)
        place.require_no_process()
        place.require_sound()
        return _held(place.db)


def kill_repeatedly(kind: str, kills: int, sources: Path, dice: random.Random) -> Counter[str]:
    """Counts the signals that met a live process. Raises LossError at the first loss."""
    expected = _trial(kind, sources, _let_end)
    span = 0.004 if kind == "migration" else _spans[-1]
    landed: Counter[str] = Counter()

    def cut(process: Process) -> None:
        time.sleep(dice.uniform(0, span))
        if process.poll() is None:
            chosen = dice.choice((signal.SIGKILL, signal.SIGKILL, signal.SIGKILL, signal.SIGTERM))
            process.send_signal(chosen)
            landed[chosen.name] += 1
        process.communicate(timeout=_PATIENCE_SECONDS)

    while landed.total() < kills:
        if (found := _trial(kind, sources, cut)) != expected:
            lost, extra = (expected - found).total(), (found - expected).total()
            raise LossError(f"{lost} records are missing, and {extra} should not be there")
    return landed


@click.command(help=__doc__)
@click.option("--kills", default=40, show_default=True, help="For each kind of work.")
@click.option("--kind", "kinds", type=click.Choice(list(KINDS)), multiple=True, default=list(KINDS))
@click.option("--seed", default=1, show_default=True)
def main(kills: int, kinds: tuple[str, ...], seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _make_sources(Place(Path(folder), Path(folder)))
        for kind in kinds:
            try:
                landed = kill_repeatedly(kind, kills, Path(folder), random.Random(seed))
            except LossError as error:
                raise click.ClickException(f"{kind}: {error}") from None
            click.echo(f"{kind}: nothing lost in {landed.total()} kills {dict(landed)}")


if __name__ == "__main__":
    main()
