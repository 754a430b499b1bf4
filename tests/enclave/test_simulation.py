"""Real enclaves in the SDK's simulation, and the signing of those for hardware."""

import json
import os
import re
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.records import Case
from sgxbench.running import drivers
from sgxbench.running.enclaves.driver import EnclaveDriver
from sgxbench.running.enclaves.layout import Layout
from sgxbench.running.enclaves.signing import signed
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._resources import bound, place
from sgxbench.running.process import NoResultError
from sgxbench.running.settings import Settings, _fit_enclave
from sgxbench.store import Store

pytestmark = pytest.mark.skipif(
    not os.environ.get("SGX_SDK"), reason="install the SGX SDK (`make sdk`), and set SGX_SDK"
)
CATALOGUE = load_catalogue()
JOIN = {"build_rows": 50_003, "probe_rows": 200_001}
CPU = min(os.sched_getaffinity(0))


def driver_of(data="inside", level="baseline", debug=False):
    return EnclaveDriver("simulation", data, drivers.Target(level, debug), drivers.installed_sdk())


def job_of(name, setting="sim", **params):
    benchmark, resources = CATALOGUE.benchmarks[name], bound(read_topology(), read_limits())
    placement = place(benchmark, benchmark.resolve(params), resources)
    with Settings(drivers.Target("baseline")).driver("plain") as plain:
        needs = plain.needs(benchmark, placement.params, placement.cpus)
    job = Job(Case("", name, placement.params, setting), benchmark, placement, needs, 2**30)
    return _fit_enclave(job, resources, 2**40)


@pytest.mark.parametrize("cpus", [1, 2])
def test_the_smoke_profile_gives_every_answer_in_sim_as_in_plain(sgxbench, tmp_path, cpus):
    sgxbench("run", "--profile", "smoke", "--blocks", 1, "--cpus", cpus, "--db", "r.db")

    with Store.open(tmp_path / "r.db") as store:
        results = store.results(store.runs()[-1].uuid)
    answers = {each.case: each.answer for each in results.evidence}
    simulated = [each for each in results.evidence if each.case.setting == "sim"]
    assert {each.case.benchmark for each in simulated} == {
        name for name, benchmark in CATALOGUE.benchmarks.items() if "sim" in benchmark.settings
    }
    for each in simulated:
        assert each.answer == answers.get(replace(each.case, setting="plain"), each.answer)
        assert re.fullmatch("[0-9a-f]{64}", each.proofs["mrenclave"])
        assert (each.proofs["debug"], each.proofs["enclave"]) == ("no", "simulation")
        assert int(each.proofs["xfrm"], 16) & 3 == 3
    assert results.run.environment["sgx_sdk"] == simulated[0].proofs["sgx_sdk"] != ""
    [growth] = [g for g in results.gaps if g.case.setting == "sim" and "heap" in g.case.params]
    assert "no EDMM" in growth.reason


def test_the_hardware_checks_points_hold_in_rehearsal():
    done = subprocess.run(
        [sys.executable, "-m", "sgxbench", "hardware-check", "--rehearse"],
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    # The clock's point is a timing, which a busy test machine may miss.
    lines = [line for line in done.stdout.splitlines() if "clock is right" not in line]
    assert "nothing about SGX" in lines[0]
    assert not [line for line in lines if line.startswith("FAIL")]
    assert sum(line.startswith("PASS") for line in lines) >= 5


def test_data_can_be_outside_but_growing_output_cannot():
    with driver_of("outside") as driver:
        big = job_of("scan/range", "sgx-outside", bytes="64MB", output="bitmap", threads=2)
        assert big.enclave.layout.heap_bytes < 2**25
        assert driver.run(big, 60).proofs["data"] == "outside"
        for name in ("rho", "pht", "mway", "inl", "crkjoin"):
            assert driver.run(job_of(f"join/{name}", "sgx-outside", **JOIN), 60).answer == 200_001
        with pytest.raises(NoResultError, match="cannot be outside"):
            driver.run(job_of("edmm/join", "sgx-outside", **JOIN), 60)


def test_the_loader_refuses_a_growing_enclave_without_edmm():
    with driver_of() as driver, pytest.raises(NoResultError, match="no EDMM") as refusal:
        driver.probe(CPU, growing=True)
    assert refusal.value.status == "skipped"


def test_a_heap_that_did_not_grow_fails_its_case():
    job = job_of("edmm/join", heap="growing", **JOIN)
    static = replace(job.enclave, layout=replace(job.enclave.layout, growing=False))
    with driver_of() as driver, pytest.raises(NoResultError, match="did not grow"):
        driver.run(replace(job, enclave=static), 60)


def test_too_few_threads_are_named_and_the_next_case_runs():
    job = job_of("join/rho", threads=4, **JOIN)
    small = replace(job.enclave, layout=replace(job.enclave.layout, threads=1))
    with driver_of() as driver:
        with pytest.raises(NoResultError, match=r"SGX_ERROR_OUT_OF_TCS \(0x1003\)"):
            driver.run(replace(job, enclave=small), 60)
        assert driver.run(job, 60).answer == 200_001


def test_a_files_refusal_comes_through_the_enclave(tmp_path):
    path = tmp_path / "rows.bin"
    path.write_bytes(bytes(80))
    job = job_of("join/pht", build_file=str(path), probe_file=str(path))
    with driver_of() as driver:
        assert driver.run(job, 60).answer == 100
        path.unlink()
        with pytest.raises(NoResultError, match="cannot read") as refusal:
            driver.run(job, 60)
    assert refusal.value.status == "invalid"


def test_a_debug_enclave_says_so(sgxbench):
    words = ("measure", "scan/range", "bytes=1MB", "--setting", "sim", "--repeat", 1, "--json")
    assert json.loads(sgxbench(*words, "--debug-enclave").stdout)["proofs"]["debug"] == "yes"


@pytest.mark.parametrize("level", drivers.LEVELS)
@pytest.mark.parametrize("growing", [False, True])
def test_the_enclaves_for_hardware_sign_once(level, growing):
    image, sdk = drivers.find_driver(f"enclave-hardware-{level}.so"), drivers.installed_sdk()
    xml = Layout.for_case(2**30, 16, growing=growing, data_outside=False).configuration(False)

    path = signed(image, xml, sdk)
    written = path.stat().st_mtime_ns
    assert signed(image, xml, sdk).stat().st_mtime_ns == written
    assert stat.S_IMODE(path.with_name("signing-key.pem").stat().st_mode) == 0o600
    dump = path.with_suffix(".txt")
    signer = sdk.sdk / "bin/x64/sgx_sign"
    subprocess.run([signer, "dump", "-enclave", path, "-dumpfile", dump], check=True)
    assert f"body.misc_select: 0x{int(growing)}" in dump.read_text()


def test_the_sdks_library_adds_no_checks_to_the_kernels():
    objects = list(Path(__file__).parents[2].glob("build/py3*/CMakeFiles/trusted_kernels_*/**/*.o"))
    assert objects
    symbols = subprocess.run(["nm", "-uj", *objects], capture_output=True, text=True, check=True)
    assert "__assert" not in symbols.stdout.split()
