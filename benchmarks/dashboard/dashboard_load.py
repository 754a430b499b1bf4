"""Times every page of a real `sgxbench serve`, with 4 readers, while runs are pushed to it.

It needs Linux, whose /proc gives the server's memory.
"""

from __future__ import annotations

import os
import random
import secrets
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import click
import numpy as np
import requests
from dashboard_year import Year

from sgxbench.cli.tables import print_table
from sgxbench.definitions import Catalogue, load_catalogue
from sgxbench.store import Store

READERS, MOST_MS, MOST_MIB = 4, 300, 1024
_SGXBENCH = (sys.executable, "-m", "sgxbench")

Walk = dict[str, list[str]]
"""The URLs of each kind of page."""


@dataclass(frozen=True)
class Visit:
    page: str
    ms: float
    fault: str | None


def _session() -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    return session


def _walk(url: str, catalogue: Catalogue) -> Walk:
    def column(path: str, key: str) -> list[str]:
        found, following = [], f"/api/v1/{path}?limit=1000"
        while following:
            page = _session().get(url + following, timeout=60).json()
            found += [item[key] for item in page["items"]]
            following = page["next"]
        return found

    runs, series, hosts = column("runs", "uuid"), column("series", "id"), column("hosts", "id")
    findings = _session().get(f"{url}/api/v1/findings", timeout=60).json()["items"]
    releases = sorted({each["release"]["name"] for each in findings if each["release"]})
    revisions = list(dict.fromkeys(column("runs", "microcode")))
    luck = random.Random(0)

    def comparisons(sides: list[str]) -> list[str]:
        pairs = (luck.sample(sides, 2) for _ in range(5000))
        return [f"/compare/?{urlencode({'a': a, 'b': b, 'tolerance': 2})}" for a, b in pairs]

    return {
        "overview": ["/"],
        "findings": ["/findings/", "/findings/?status=open", "/findings/?q=join"],
        "finding": [f"/findings/{each['id']}/" for each in findings],
        "feed": ["/findings.atom"],
        "microcode": ["/microcode/", *(f"/microcode/hosts/{name}/" for name in hosts)],
        "release": [f"/microcode/releases/{name}/" for name in releases],
        "series list": ["/series/", "/series/?page=3", "/series/?q=scan", "/series/?q=rho+sgx"],
        "series": [f"/series/{name}/" for name in series],
        "run list": ["/runs/", "/runs/?page=2"],
        "run": [f"/runs/{uuid}/" for uuid in runs],
        "host": [f"/hosts/{name}/" for name in hosts],
        "compare runs": comparisons(runs),
        "compare revisions": comparisons(revisions),
        "evidence": [f"/runs/{uuid}/evidence.html" for uuid in runs],
        "paper": ["/paper/", *(f"/paper/hosts/{name}/" for name in hosts)],
        "suite": [f"/paper/hosts/{h}/{name}.html" for h in hosts for name in catalogue.suites],
    }


def _read(url: str, walk: Walk, seed: int, seconds: float) -> list[Visit]:
    """Asks for one page after another, with no pause."""
    luck, session, visits = random.Random(seed), _session(), []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for page in luck.sample(list(walk), len(walk)):
            path, fault, start = luck.choice(walk[page]), None, time.perf_counter()
            try:
                answer = session.get(url + path, timeout=30)
                # New runs can show that a finding was chance.
                withdrawn = page == "finding" and answer.status_code == 404
                if not withdrawn and (answer.status_code != 200 or not answer.content):
                    fault = f"{path}: status {answer.status_code}, {len(answer.content)} bytes"
            except requests.RequestException as error:
                fault = f"{path}: {error}"
            visits.append(Visit(page, 1000 * (time.perf_counter() - start), fault))
    return visits


def _peak_mib(pid: int) -> float:
    """The sum of each process's own peak, which is no less than the peak of their sum."""
    mib = 0.0
    with suppress(OSError, IndexError):
        mib = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"\nPPid:\t{pid}\n" in status.read_text():
                mib += _peak_mib(int(status.parent.name))
    return mib


@contextmanager
def _server(db: Path, log: Path) -> Iterator[tuple[str, int]]:
    command = (*_SGXBENCH, "serve", "--port", "0", "--db", str(db))
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
    ):
        try:
            assert server.stdout
            if not (url := server.stdout.readline().strip().rstrip("/")):
                raise click.ClickException(f"the server did not start: {log.read_text()}")
            yield url, server.pid
        finally:
            server.terminate()


def _push(url: str, year: Year, night: int, db: Path) -> Visit:
    with Store.open(db, create=True) as store:
        store.add(year.run(night))
    start = time.perf_counter()
    command = (*_SGXBENCH, "push", url, "--db", str(db))
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    clean = done.stdout.startswith("sent 1 run") and "trying again" not in done.stderr
    return Visit("push", 1000 * (time.perf_counter() - start), None if clean else done.stderr)


def _report(visits: list[Visit], pushes: list[Visit], log: str, mib: float) -> bool:
    """Returns whether every target was met."""
    times = defaultdict(list)
    for visit in visits:
        times[visit.page].append(visit.ms)
    rows, slow = [("page", "requests", "median ms", "95th ms", "most ms")], []
    for page, own in sorted(times.items()):
        median, tail, most = np.percentile(own, (50, 95, 100))
        rows.append((page, str(len(own)), f"{median:.0f}", f"{tail:.0f}", f"{most:.0f}"))
        if tail >= MOST_MS:
            slow.append(page)
    print_table(rows)
    faults = [f"{v.page}: {v.fault}" for v in (*visits, *pushes) if v.fault is not None]
    faults += [f"the server logged: {line}" for line in log.splitlines()[1:]]
    locked = sum("locked" in each or "has held the store" in each for each in faults)
    push_seconds = np.median([each.ms for each in pushes]) / 1000
    click.echo(f"\n{len(pushes)} runs pushed, in a median of {push_seconds:.1f} s")
    click.echo(f"at or over {MOST_MS} ms at the 95th percentile: {', '.join(slow) or 'none'}")
    click.echo(f"peak memory of the server and its workers: {mib:.0f} MiB, of {MOST_MIB} allowed")
    click.echo(f'{len(faults)} errors, {locked} of them "database is locked"')
    for fault in faults[:10]:
        click.echo(f"  {fault}")
    return not slow and not faults and mib < MOST_MIB


@click.command(help=__doc__)
@click.option("--seconds", type=click.IntRange(1, 3600), default=60, show_default=True)
@click.option(
    "--every",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    help="Seconds from one push to the next.",
)
@click.option(
    "--store",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Keep the year here between uses. The server is given a copy.",
)
def main(seconds: int, every: int, store: Path | None) -> None:
    catalogue = load_catalogue()
    year = Year(catalogue)
    os.environ["SGXBENCH_TOKEN"] = secrets.token_urlsafe()
    with TemporaryDirectory(prefix="sgxbench-load-") as name:
        db, own, log = (Path(name) / each for each in ("central.db", "host.db", "server.log"))
        if store and store.exists():
            shutil.copyfile(store, db)
        else:
            click.echo("making a synthetic year of 7.3 million samples", err=True)
            year.fill(db)
            if store:
                shutil.copyfile(db, store)
        with (
            _server(db, log) as (url, pid),
            ProcessPoolExecutor(READERS, get_context("spawn")) as pool,
        ):
            walk = _walk(url, catalogue)
            readers = [pool.submit(_read, url, walk, seed, seconds) for seed in range(READERS)]
            pushes: list[Visit] = []
            while not pushes or not all(reader.done() for reader in readers):
                due = time.monotonic() + every
                pushes.append(_push(url, year, year.nights + len(pushes), own))
                time.sleep(max(due - time.monotonic(), 0))
            visits = [visit for reader in readers for visit in reader.result()]
            mib = _peak_mib(pid)
        sys.exit(0 if _report(visits, pushes, log.read_text(), mib) else 1)


if __name__ == "__main__":
    main()
