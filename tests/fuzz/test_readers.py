"""A damaged file is refused with a message, or gives a store that every command can read."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgxbench._released.changes import find_changes
from sgxbench.analysis.claims import judge
from sgxbench.definitions import load_catalogue
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError
from sgxbench.formats._jsonl import encoded, parse_jsonl
from sgxbench.formats.readers import read_file
from sgxbench.formats.releases import load_releases
from sgxbench.formats.source import Options
from sgxbench.operating.declared import read_declared
from sgxbench.pushing.protocol import MEDIA_TYPE
from sgxbench.services._tracking import origins
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app

CATALOGUE = load_catalogue()
EXPORT = (Path(__file__).parents[1] / "durability/stores/version-2.jsonl").read_text()
JSON_LINES = "".join(EXPORT.splitlines(keepends=True)[-2:])
HEADERS = {"Authorization": "Bearer token", "Content-Type": MEDIA_TYPE}
JOIN = "native,FORCE_2_PHASES,RHO,False,1,1000.0,3000.0,0,False,False"
RESULTS = {
    "table.csv": "host,time,benchmark,setting,unit,value,microcode,params,better,repetition\n"
    "a,2025-03-04T02:00:00Z,join/rho,sgx,ms,1.5,0xd0003d1,threads=2,lower,0\n"
    "a,2025-03-05 02:00,join/rho,sgx,ms,2.5,0xd0003d1,threads=2,lower,0\n",
    "export.jsonl": JSON_LINES,
    "google.json": json.dumps(
        {
            "context": {"date": "2025-03-04T02:00:00+00:00", "host_name": "a", "num_cpus": 2},
            "benchmarks": [
                {"name": "BM/8", "real_time": 1.5, "cpu_time": 1.4, "time_unit": "us"},
                {"name": "BM/8", "real_time": 2, "time_unit": "us", "bytes_per_second": 1e9},
            ],
        }
    ),
    "hyperfine.json": json.dumps(
        {"results": [{"command": "x", "times": [0.5, 0.1], "exit_codes": [0, 0], "parameters": {}}]}
    ),
    "join.csv": "mode,flags,alg,materialize,threads,size_r,size_s,init_core,dynamic_enclave,"
    f"mitigation,measurement,value\n{JOIN},throughput,0.002\n{JOIN},total,5800\n",
    "single-thread.csv": "dataLoading,datasizeKiB,enclaveMode,entries,numRuns,numThreads,numa,"
    "reruns,selectivity,unique,warmup,writeMode,timeMicroSec,cpuCycles\n"
    "preload,4,enclave,4096,1000,1,no,1,0.01,0,10,bitvector,9,2900\n",
}
SETTINGS = {
    "config": (load_config, 'releases = ["a.csv"]\n[alerts]\nleast_percent = 2\n'),
    "declared": (read_declared, '{"turbo": "off", "sockets": 2}'),
    "releases": (
        lambda path: load_releases([path]),
        "release,cpu,fms,revision,advisories\n20260210,ICX,06-6a-06,0xd000421,INTEL-SA-01396\n",
    ),
}


def require_usable(db):
    with Store.open(db) as store:
        held = [store.results(run.uuid) for run in store.runs()]
        judge(CATALOGUE, held)
        for origin in origins(store):
            find_changes(store.history(*origin))
        if text := encoded(held, store.triage()).decode():
            assert parse_jsonl(text).runs == tuple(held)


def store_file(name, text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_text(text, encoding="utf-8")
        reading = read_file(path, CATALOGUE, Options())
        with Store.open(Path(folder, "a.db"), create=True) as store:
            added = store.merge(((run, reading.form) for run in reading.runs), reading.triage)
        try:
            require_usable(Path(folder, "a.db"))
        except UsageError as error:
            pytest.fail(f"what was imported cannot be exported and imported again: {error}")
    return sum(added)


@pytest.mark.parametrize("name", RESULTS)
def test_the_files_are_good_before_the_damage(name):
    assert store_file(name, RESULTS[name]) > 0


@pytest.mark.parametrize("name", RESULTS)
@given(data=st.data())
def test_a_damaged_result_file(damaged, name, data):
    with suppress(UsageError):
        store_file(name, data.draw(damaged(RESULTS[name])))


def test_a_parameter_that_could_not_be_exported_is_refused():
    name = "single-thread.csv"
    with pytest.raises(UsageError, match=r"its scans is 10+, which is beyond 64 bits"):
        store_file(name, RESULTS[name].replace(",1000,", f",{10**20},"))


@pytest.mark.parametrize("kind", SETTINGS)
@given(data=st.data())
def test_a_damaged_settings_file(damaged, tmp_path_factory, kind, data):
    read, text = SETTINGS[kind]
    path = tmp_path_factory.getbasetemp() / "settings"
    path.write_text(text)
    read(path)
    path.write_text(data.draw(damaged(text)), encoding="utf-8")
    with suppress(UsageError):
        read(path)


@pytest.mark.parametrize("kind", SETTINGS)
def test_an_endless_settings_file_is_refused(kind):
    with pytest.raises(UsageError, match="larger than the limit"):
        SETTINGS[kind][0](Path("/dev/zero"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    db = tmp_path_factory.mktemp("server") / "a.db"
    with Store.open(db, create=True):
        client = create_app(db, CATALOGUE, token="token").test_client()
    assert client.post("/api/v1/runs", data=JSON_LINES, headers=HEADERS).status_code == 200
    return db, client


@given(data=st.data())
def test_a_damaged_upload(damaged, server, data):
    db, client = server
    # Its own UUID and host, or it would only conflict with the upload before.
    own = data.draw(st.uuids())
    run = json.loads(JSON_LINES.splitlines()[0])
    text = JSON_LINES.replace(run["uuid"], str(own)).replace(run["host"], own.hex[:1])
    with Store.open(db) as store:
        before = store.versions()
        reply = client.post("/api/v1/runs", data=data.draw(damaged(text)), headers=HEADERS)
        assert reply.status_code in (200, 400, 409), reply.text
        assert reply.status_code == 200 or store.versions() == before
    assert client.get("/").status_code == 200


def test_a_release_is_its_date_in_ascii_digits(tmp_path):
    read, text = SETTINGS["releases"]
    path = tmp_path / "releases.csv"
    path.write_text(text.replace("20260210", "20270101.0"))
    assert read(path).named("20270101")
    path.write_text(text.replace("20260210", "\uff120270101"), encoding="utf-8")
    with pytest.raises(UsageError, match="for release"):
        read(path)
