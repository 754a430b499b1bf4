"""Four readers ask a server for every kind of page, with no pause, while nights are uploaded."""

from __future__ import annotations

import random
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass
from multiprocessing import get_context
from urllib.parse import urlencode

import requests
from dashboard_sides import Server, session

READERS, UPLOAD_SECONDS = 4, 5
CLAIMS = "/api/v1/claims"

Walk = dict[str, list[str]]
"""The URLs of each kind of page."""


@dataclass(frozen=True)
class Load:
    ms: dict[str, list[float]]
    """By kind of page. A request that failed is timed too."""
    faults: list[str]


def load(server: Server, suites: Iterable[str], uploads: Iterable[bytes], seconds: float) -> Load:
    walk, found, refused = _walk(server, list(suites)), Load({}, []), len(server.refusals)
    with ProcessPoolExecutor(READERS, get_context("spawn")) as pool:
        readers = [pool.submit(_read, server.url, walk, seed, seconds) for seed in range(READERS)]
        for upload in uploads:
            due = time.monotonic() + UPLOAD_SECONDS
            server.ask("/api/v1/runs", upload)
            if not wait(readers, max(due - time.monotonic(), 0)).not_done:
                break
        for own in (reader.result() for reader in readers):
            found.faults.extend(own.faults)
            for page, ms in own.ms.items():
                found.ms.setdefault(page, []).extend(ms)
    found.faults.extend(f"{path}: status 503" for path in server.refusals[refused:])
    found.faults.extend(f"the server logged: {line}" for line in server.complaints())
    return found


def _walk(server: Server, suites: list[str]) -> Walk:
    def listed(path: str) -> list[dict[str, str]]:
        found, following = [], f"/api/v1/{path}?limit=1000"
        while following:
            page = server.ask(following).json()
            found += page["items"]
            following = page["next"]
        return found

    runs, luck = listed("runs"), random.Random(0)
    uuids, revisions = ([*dict.fromkeys(run[key] for run in runs)] for key in ("uuid", "microcode"))
    series, hosts = ([each["id"] for each in listed(path)] for path in ("series", "hosts"))
    findings = server.ask("/api/v1/findings?limit=1000").json()["items"]
    releases = sorted({each["release"]["name"] for each in findings if each["release"]})

    def comparisons(sides: list[str]) -> list[str]:
        pairs = (luck.sample(sides, 2) for _ in range(1000))
        return [f"/compare/?{urlencode({'a': a, 'b': b, 'tolerance': 2})}" for a, b in pairs]

    walk = {
        "overview": ["/"],
        "findings": ["/findings/", "/findings/?status=open", "/findings/?q=join"],
        "finding": [f"/findings/{each['id']}/" for each in findings],
        "feed": ["/findings.atom"],
        "microcode": ["/microcode/", *(f"/microcode/hosts/{name}/" for name in hosts)],
        "release": [f"/microcode/releases/{name}/" for name in releases],
        "series list": ["/series/", "/series/?page=3", "/series/?q=scan", "/series/?q=rho+sgx"],
        "series": [f"/series/{name}/" for name in series],
        "run list": ["/runs/", "/runs/?page=2"],
        "run": [f"/runs/{uuid}/" for uuid in uuids],
        "host": [f"/hosts/{name}/" for name in hosts],
        "compare runs": comparisons(uuids),
        "compare revisions": comparisons(revisions),
        "evidence": [f"/runs/{uuid}/evidence.html" for uuid in uuids],
        "paper": ["/paper/", *(f"/paper/hosts/{name}/" for name in hosts)],
        "suite": [f"/paper/hosts/{host}/{name}.html" for host in hosts for name in suites],
        CLAIMS: [CLAIMS],
    }
    return {page: urls for page, urls in walk.items() if urls}


def _read(url: str, walk: Walk, seed: int, seconds: float) -> Load:
    """It ends with a whole round, so that a slow server too is asked for every kind of page."""
    luck, own, found = random.Random(seed), session(), Load(defaultdict(list), [])
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for page in luck.sample(list(walk), len(walk)):
            path, start = luck.choice(walk[page]), time.perf_counter()
            try:
                answer = own.get(url + path, timeout=60)
                if answer.status_code != 200 or not answer.content:
                    found.faults.append(f"{path}: status {answer.status_code}")
            except requests.RequestException as error:
                found.faults.append(f"{path}: {error}")
            found.ms[page].append(1000 * (time.perf_counter() - start))
    return found
