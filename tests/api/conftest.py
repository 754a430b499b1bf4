import random
from datetime import datetime, timedelta, timezone
from uuid import UUID

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Evidence, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app, explain_errors

CATALOGUE = load_catalogue()


def _night(number, host="lab", repetitions=3, **fields):
    """From night 8 on, another microcode slows the enclave by a fifth."""
    luck = random.Random(number)
    run = Run(
        str(UUID(bytes=host.encode().ljust(8)[:8] + number.to_bytes(8, "big"))),
        host,
        datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=number),
        "synthetic",
        {"microcode": "0xd0003d1" if number >= 8 else "0xd0003b9"},
        **fields,
    )
    samples = []
    for setting in ("plain", "sgx"):
        for threads in (1, 2, 4):
            case = Case("nightly", "join/rho", Params({"threads": threads}), setting)
            level = 1e8 * (0.8 if setting == "sgx" and number >= 8 else 1)
            values = [level * luck.gauss(1, 0.004) for _ in range(5)][:repetitions]
            series = Series(host, "synthetic", case, "throughput", "rows/s", "higher")
            samples.append(Samples(series, dict(enumerate(values))))
    gap = Gap(Case("nightly", "numa/scan", Params(), "sgx"), "skipped", "one node")
    return RunResults(run, tuple(samples), (gap,), (Evidence(case, 7, {"pages": "4k"}),))


@pytest.fixture
def night():
    return _night


@pytest.fixture
def filled(tmp_path):
    def fill(name, runs=()):
        with Store.open(tmp_path / name, create=True) as store:
            store.add_all(runs)
        return tmp_path / name

    return fill


@pytest.fixture
def held():
    def read(db):
        with Store.open(db) as store:
            return [store.results(run.uuid) for run in store.runs()], store.triage()

    return read


@pytest.fixture
def app_of():
    def make(db, token="the-token"):
        app = create_app(db, CATALOGUE, token=token)
        explain_errors(app)
        return app

    return make
