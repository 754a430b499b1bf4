import random
import subprocess
import sys
import threading
from datetime import datetime, timezone
from uuid import UUID

import pytest
from playwright.sync_api import sync_playwright
from werkzeug.serving import make_server

from sgxbench.definitions import SETTINGS, load_catalogue
from sgxbench.records import Case, Evidence, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app, explain_errors

from ..needs import find, lack

CATALOGUE = load_catalogue()
SCALES = {"rows/s": 2e8, "B/s": 1e10, "s": 0.1}
RATES = {"ssbd": 0.5, "sgx": 0.25}
NO_SGX = "this CPU has no SGX"


def synthetic_run(
    day=1, settings=("plain", "ssbd"), reason="this host has 1 NUMA node", skipped=(), **fields
):
    """The quick profile's cases with made-up values, in which RATES scale every rate."""
    noise = random.Random(day)
    fields = {"host": "lab", "environment": {"sgx": "no"}, "profile": "quick"} | fields
    time = datetime(2025, 1, day, tzinfo=timezone.utc)
    run = Run(uuid=str(UUID(int=day)), time=time, source="synthetic", **fields)
    samples, gaps, evidence = {}, {}, {}
    for experiment in CATALOGUE.experiments.values():
        for point in experiment.points["quick"]:
            benchmark = CATALOGUE.benchmarks[point.benchmark]
            params = Params({k: 16 if v == "all" else v for k, v in point.params.items()})
            levels = [noise.gauss(1, 0.03) * noise.choice((1, 1.5)) for _ in range(3)]
            left_out = {*SETTINGS} - {*point.only_in}
            for setting in (each for each in (*settings, *skipped) if each not in left_out):
                case = Case(experiment.name, benchmark.name, benchmark.key(params), setting)
                if setting in skipped or params.get("thread_nodes", "0") != "0":
                    gaps[case] = Gap(case, "skipped", NO_SGX if setting in skipped else reason)
                    continue
                evidence[case] = Evidence(case, 4242, _proofs(case))
                for name, metric in benchmark.metrics.items():
                    factor = RATES.get(setting, 1) ** (-1 if metric.unit == "s" else 1)
                    if name == "enclave_exits" and params["queue"] != "mutex":
                        factor = 0
                    series = Series(run.host, run.source, case, name, metric.unit, metric.better)
                    values = [SCALES.get(metric.unit, 100) * factor * level for level in levels]
                    samples[series] = Samples(series, dict(enumerate(values)))
    return RunResults(run, tuple(samples.values()), tuple(gaps.values()), tuple(evidence.values()))


def _proofs(case):
    if case.setting in ("plain", "ssbd"):
        return {"pages": "4k", "ssbd": "on" if case.setting == "ssbd" else "off"}
    heap = "grown" if case.params.get("heap") == "growing" else "static"
    made_up = case.experiment.encode().hex().ljust(64, "0")
    return {"mrenclave": made_up, "debug": "no", "xfrm": "0xe7", "heap": heap, "pages": "4k"}


@pytest.fixture
def store_of(tmp_path):
    """Makes a store with one synthetic run for each dict of `synthetic_run`'s arguments."""

    def make(*runs, name="results.db"):
        with Store.open(tmp_path / name, create=True) as store:
            for day, fields in enumerate(runs, start=1):
                store.add(synthetic_run(**{"day": day} | fields))
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def browser():
    chromium = find("chromium") or find("chromium-browser") or lack("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, on_loopback, serve):
    """A phone in dark mode. A test fails on any console error, or request to another site.

    It asks for the servers so that they outlive it: a page may still be loading its icon.
    """
    page = browser.new_page(viewport={"width": 390, "height": 700}, color_scheme="dark")
    problems, requests = [], []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert problems == []
    assert all(url.startswith(("file:", "http://127.0.0.1:")) for url in requests)


@pytest.fixture
def serve():
    """Starts `sgxbench serve` on a free loopback port, and gives its URL."""
    servers = []

    def start(db):
        command = [sys.executable, "-m", "sgxbench", "serve", "--port", "0", "--db", db]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        server.terminate()
        server.communicate(timeout=10)


@pytest.fixture(scope="module")
def dashboard():
    """Serves a store from this process until the module ends, and gives its URL."""
    servers = []

    def start(db, token=None, config=None):
        app = create_app(db, CATALOGUE, config, token)
        explain_errors(app)
        servers.append(server := make_server("127.0.0.1", 0, app, threaded=True))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.port}/"

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture(scope="session")
def fits():
    """Whether a locator's element is shown, and can be read without scrolling sideways."""

    def check(element):
        box, width = element.bounding_box(), element.page.viewport_size["width"]
        return box is not None and box["x"] >= 0 and box["x"] + box["width"] <= width

    return check
