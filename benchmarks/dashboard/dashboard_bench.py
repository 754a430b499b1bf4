"""Times this checkout beside an earlier release, on a synthetic lab. It checks each answer.

Both sides are timed from outside, by the wall clock, through their commands and HTTP on
loopback, with the clients on the same machine. `regressions` is the median of three, and the
peer's is one host's time multiplied by the hosts. `pages` gives the kind of page with the worst
95th percentile. Each other figure is one measurement. The peer refuses a file over 1 GiB, so it
exports and imports one host.

It needs Linux, half an hour, and about 10 GB in TMPDIR. The targets are set for the default
size. The status is 1 if one is missed, or an answer is wrong.
"""

from __future__ import annotations

import io
import json
import shutil
import signal
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import numpy as np
from dashboard_lab import HOSTS, NIGHTS, REPETITIONS, SCHEMA, SPARE_NIGHTS, Lab
from dashboard_load import CLAIMS, READERS, load
from dashboard_rows import HEADER, Row
from dashboard_sides import RELEASE, Cost, Server, Side, peer, require, this_checkout

from sgxbench.definitions import load_catalogue
from sgxbench.formats._jsonl import write_jsonl
from sgxbench.store import Store

_PUSHED_NIGHTS = 100


@dataclass(frozen=True)
class Start:
    """Seconds from starting a server."""

    health: float
    findings: float


class Trial:
    """One side with its own copy of the lab. What several parts need is made once."""

    def __init__(self, side: Side, lab: Lab, stores: Callable[[int, int], Path]) -> None:
        self.side, self.lab, self._stores = side, lab, stores
        self.servers = ExitStack()
        self._next_night = [lab.nights] * lab.hosts

    def copy(self, name: str, hosts: int, nights: int) -> Path:
        return shutil.copyfile(self._stores(hosts, nights), self.side.folder / f"{name}.db")

    def serve(self, db: Path) -> Server:
        server = Server(self.side, db)
        self.servers.callback(server.stop)
        return server

    @cached_property
    def db(self) -> Path:
        return self.copy("lab", self.lab.hosts, self.lab.nights)

    @cached_property
    def starts(self) -> tuple[Start, Start, Server]:
        """The first and a later one. A side that stores no analysis starts alike every time."""
        first, server = self._start()
        if _ask(self.db, "PRAGMA user_version") == SCHEMA:
            return first, first, server
        server.stop()
        return first, *self._start()

    @property
    def server(self) -> Server:
        return self.starts[2]

    def _start(self) -> tuple[Start, Server]:
        server = self.serve(self.db)
        health = server.await_health()
        server.await_findings()
        server.ask("/")
        start = Start(health, time.perf_counter() - server.started)
        self.check_planted(server.ask("/api/v1/regressions").json(), range(self.lab.hosts))
        return start, server

    def check_planted(self, changes: list[dict[str, str]], hosts: Iterable[int]) -> None:
        for step in (step for host in hosts for step in self.lab.planted(host)):
            require(step.is_among(changes), f"{self.side.name} did not find {step}")

    def upload(self, host: int) -> bytes:
        """The host's next night."""
        write_jsonl([self.lab.results(host, self._next_night[host])], text := io.StringIO())
        self._next_night[host] += 1
        return text.getvalue().encode()

    def night(self, hosts: range) -> tuple[float, int]:
        """The seconds until findings are fresh, and the number of 503s."""
        server, steps = self.server, [self.lab.shown_by(h, self._next_night[h]) for h in hosts]

        def shown() -> list[bool]:
            changes = server.ask("/api/v1/regressions?wait=false").json()
            return [step.is_among(changes) for step in steps]

        require(not any(shown()), f"{self.side.name} shows a step early, so it proves nothing")
        uploads, before = [self.upload(host) for host in hosts], len(server.refusals)
        start = time.perf_counter()
        with ThreadPoolExecutor(len(uploads)) as pool:
            list(pool.map(lambda upload: server.ask("/api/v1/runs", upload), uploads))
        server.await_findings()
        seconds = time.perf_counter() - start
        require(all(shown()), f"the findings of {self.side.name} leave out the new night")
        return seconds, len(server.refusals) - before

    def round_trip(self, hosts: int, nights: int) -> tuple[Cost, Cost]:
        """Exports so much of the lab, and imports that into an empty store."""
        side, source = self.side, self.copy("source", hosts, nights)
        exported = side.run("export", "--db", source)
        source.unlink()
        file, db = side.output.rename(side.folder / "export.jsonl"), side.folder / "imported.db"
        imported = side.run("import", file, "--db", db)
        file.unlink()
        self.check_whole(db, hosts, nights)
        db.unlink()
        return exported, imported

    def check_whole(self, db: Path, hosts: int, nights: int) -> None:
        """Counts everything, and reads each host's first, middle and last night."""
        for table in ("runs", "series", "samples", "evidence"):
            count = f"SELECT count(*) FROM {table}"
            found, wanted = _ask(db, count), _ask(self._stores(hosts, nights), count)
            require(found == wanted, f"{self.side.name} kept {found} of {wanted} {table}")
        with Store.open(db) as store:
            for host in range(hosts):
                for night in (0, nights // 2, nights - 1):
                    made = self.lab.results(host, night)
                    kept = store.results(made.run.uuid)
                    a, b = ((r.run, {s.series: s.values for s in r.samples}) for r in (made, kept))
                    require(a == b, f"{self.side.name} changed run {made.run.uuid}")


def _ask(db: Path, query: str) -> int:
    with closing(sqlite3.connect(db)) as connection:
        return int(connection.execute(query).fetchone()[0])


def _start(ours: Trial, theirs: Trial, seconds: int) -> Iterator[Row]:
    (first, later, _), (their_first, their_later, _) = ours.starts, theirs.starts
    note = f"Meanwhile this checkout answers after {first.health:.1f} s."
    if their_first is their_later:
        note += " The peer does this at every start, so it is started once."
    what = "The first analysis of an upgraded store, once"
    yield Row(what, "s", first.findings, their_first.findings, note=note)
    yield Row("`serve` until its first answer", "s", later.health, their_later.health, 2)
    yield Row("  until findings and the overview too", "s", later.findings, their_later.findings)


def _regressions(ours: Trial, theirs: Trial, seconds: int) -> Iterator[Row]:
    def timed(trial: Trial, hosts: int, *words: str) -> float:
        cost = trial.side.run("regressions", "--json", "--db", trial.db, *words)
        trial.check_planted(json.loads(trial.side.output.read_bytes()), range(hosts))
        return cost.seconds

    hosts = ours.lab.hosts
    own = median([timed(ours, hosts) for _ in range(4)][1:])
    one = timed(theirs, 1, "--host", Lab.name(0))
    note = f"The peer's is {hosts} times the {one:.1f} s that it took for one host."
    yield Row("`regressions` on an unchanged store", "s", own, hosts * one, 1, note)


def _nights(ours: Trial, theirs: Trial, seconds: int) -> Iterator[Row]:
    for hosts, what, most in ((1, "one host", 2), (ours.lab.hosts, "every host", 20)):
        (own, refused), (other, their_refused) = (t.night(range(hosts)) for t in (ours, theirs))
        yield Row(f"A night on {what}, until findings are fresh", "s", own, other, most)
        yield Row("  answers of 503", "", refused, their_refused, 0)


def _pages(ours: Trial, theirs: Trial, seconds: int) -> Iterator[Row]:
    lab, loads = ours.lab, []
    for trial in (ours, theirs):
        uploads = (trial.upload(h) for _ in range(SPARE_NIGHTS - 2) for h in range(lab.hosts))
        loads.append(load(trial.server, load_catalogue().suites, uploads, seconds))
        trial.servers.close()
    own, other = ({k: float(np.percentile(ms, 95)) for k, ms in e.ms.items()} for e in loads)
    claims = own.pop(CLAIMS), other.pop(CLAIMS)
    counts = " and ".join(str(len(each.ms[CLAIMS])) for each in loads)
    what = f"The slowest kind of page, 95th percentile, {READERS} readers"
    note = f"Each kind was asked for {counts} times."
    yield Row(what, "ms", max(own.values()), max(other.values()), 200, note)
    for page in sorted(own.keys() & other.keys(), key=lambda page: -own[page]):
        yield Row(f"  {page}", "ms", own[page], other[page])
    yield Row(f"`{CLAIMS}`, among those pages", "ms", *claims, 200)
    faults, their_faults = (each.faults for each in loads)
    note = "\n".join([*faults[:5], *(f"The peer: {fault}" for fault in their_faults[:2])])
    yield Row("Errors under that load", "", len(faults), len(their_faults), 0, note)


def _report(ours: Trial, theirs: Trial, seconds: int) -> Iterator[Row]:
    def written(trial: Trial, db: Path) -> tuple[float, float]:
        out = trial.side.folder / "report"
        cost = trial.side.run("report", "--out", out, "--db", db)
        texts = [(out / page).read_text() for page in ("index.html", "findings/index.html")]
        require(all(Lab.name(0) in text for text in texts), f"{trial.side.name} reported no host")
        size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
        shutil.rmtree(out)
        return cost.seconds, size / 1e6

    db, their_db = (trial.copy("report", 1, trial.lab.nights) for trial in (ours, theirs))
    (first, _), (own, size) = written(ours, db), written(ours, db)
    other, their_size = written(theirs, their_db)
    yield Row("The static report of one host", "MB", size, their_size, their_size / 10)
    yield Row("  its time, with the analysis stored", "s", own, other, other / 10)
    yield Row("  its time, with the first analysis", "s", first, other)


def _push(ours: Trial, theirs: Trial, seconds: int) -> Iterator[Row]:
    nights, times = min(_PUSHED_NIGHTS, ours.lab.nights), []
    for trial in (ours, theirs):
        imported, central = trial.round_trip(1, nights)[1], trial.side.folder / "central.db"
        with trial.servers:
            (server := trial.serve(central)).await_health()
            pushed = trial.side.run("push", server.url, "--db", trial.copy("host", 1, nights))
        trial.check_whole(central, 1, nights)
        times.append((pushed.seconds, imported.seconds))
    (push, import_), (their_push, their_import) = times
    what = f"A first push of {nights} nights ÷ their import"
    yield Row(what, "×", push / import_, their_push / their_import, 2)
    yield Row("  the push", "s", push, their_push)
    yield Row("  the import", "s", import_, their_import)


def _export(ours: Trial, theirs: Trial, seconds: int) -> Iterator[Row]:
    hosts, nights = ours.lab.hosts, ours.lab.nights
    own, other = ours.round_trip(hosts, nights), theirs.round_trip(1, nights)
    note = "The peer's are of one host, since it refuses a file over 1 GiB."
    for what, a, b in zip(("Export", "Import"), own, other, strict=True):
        yield Row(f"{what} of the whole: peak memory", "MB", a.megabytes, b.megabytes, 300, note)
        yield Row("  its time for each host", "s", a.seconds / hosts, b.seconds)


_SERVED = {"start": _start, "regressions": _regressions, "nights": _nights, "pages": _pages}
_PARTS = {**_SERVED, "report": _report, "push": _push, "export": _export}


def measure(
    lab: Lab, sides: tuple[Side, Side], folder: Path, parts: Iterable[str], seconds: int
) -> Iterator[Row]:
    def stores(hosts: int, nights: int) -> Path:
        if not (path := folder / f"{hosts}-{nights}.db").exists():
            lab.write(path, range(hosts), range(nights))
        return path

    ours, theirs = (Trial(side, lab, stores) for side in sides)
    with ours.servers, theirs.servers:
        for name in sorted(set(parts), key=list(_PARTS).index):
            if name not in _SERVED:
                ours.servers.close()
                theirs.servers.close()
            try:
                yield from _PARTS[name](ours, theirs, seconds)
            except (click.ClickException, OSError) as error:
                yield Row(f"A fault ended the part `{name}`", "", None, None, note=str(error))


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--part", "parts", type=click.Choice(list(_PARTS)), multiple=True, help="Only these.")
@click.option("--hosts", type=click.IntRange(1, 99), default=HOSTS)
@click.option("--nights", type=click.IntRange(40, 10_000), default=NIGHTS)
@click.option("--peer", "program", metavar="PROGRAM", help=f"In place of release {RELEASE}.")
@click.option("--seconds", type=click.IntRange(1, 3600), default=45, help="Of asking for pages.")
def main(
    parts: tuple[str, ...], hosts: int, nights: int, program: str | None, seconds: int
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    lab, missed, start = Lab(hosts, nights), 0, time.monotonic()
    with TemporaryDirectory(prefix="sgxbench-lab-") as name:
        folder = Path(name)
        sides = this_checkout(folder / "ours"), peer(folder / "peer", program)
        click.echo(
            f"A synthetic lab. Hosts: {hosts}, nights: {nights:,}, series: {len(lab.series)}, "
            f"samples of each a night: {REPETITIONS}. The peer is {program or RELEASE}."
        )
        if (hosts, nights) != (HOSTS, NIGHTS):
            click.echo(f"The targets are set for {HOSTS} hosts and {NIGHTS:,} nights.")
        click.echo(f"\n{HEADER}")
        for row in measure(lab, sides, folder, parts or _PARTS, seconds):
            click.echo(row)
            missed += row.missed
    click.echo(f"\nTargets missed: {missed}. It took {(time.monotonic() - start) / 60:.0f} min.")
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
