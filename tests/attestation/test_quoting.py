"""The way from a run's end to its stored quote, with simulated enclaves and stand-in libraries."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from sgxbench._settings import setting_named
from sgxbench.attestation.digest import run_digest
from sgxbench.attestation.quotes import parsed
from sgxbench.attestation.runs import verify_run
from sgxbench.definitions import load_catalogue
from sgxbench.running import settings
from sgxbench.running.measuring import _runner as runner
from sgxbench.running.planning._preparation import prepare
from sgxbench.running.planning._request import Request
from sgxbench.services._hardware_check import HardwareCheck
from sgxbench.store import Store

pytestmark = pytest.mark.skipif(
    not os.environ.get("SGX_SDK"), reason="install the SGX SDK (`make sdk`), and set SGX_SDK"
)
CATALOGUE = load_catalogue()
LIBRARIES = ("libsgx_dcap_ql.so.1", "libdcap_quoteprov.so.1")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("stand-in") / "library.so"
    source = Path(__file__).with_name("stand_in.cpp")
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", built], check=True)
    return built


@pytest.fixture
def dcap(tmp_path, monkeypatch, library, real):
    """The stand-in's folder. In these tests alone, `sgx` is the simulation."""
    monkeypatch.setitem(vars(setting_named("sgx")), "launcher", setting_named("sim").launcher)
    monkeypatch.setattr(settings.Settings, "_known_obstacle", lambda *_: None)
    monkeypatch.setattr(settings.Settings, "_sgx", SimpleNamespace(epc_bytes=2**40))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("STAND_IN", str(tmp_path))
    for name in LIBRARIES:
        (tmp_path / name).symlink_to(library)
    lists = json.loads(real.collateral)

    def signed(key, name):
        return f'{{"{key}":{lists[name]},"signature":"{lists[f"{name}_signature"]}"}}'.encode()

    parts = (
        lists["pck_crl_issuer_chain"].encode(),
        lists["root_ca_crl"].encode(),
        bytes.fromhex(lists["pck_crl"]),
        lists["tcb_info_issuer_chain"].encode(),
        signed("tcbInfo", "tcb_info"),
        lists["qe_identity_issuer_chain"].encode(),
        signed("enclaveIdentity", "qe_identity"),
    )
    platform = bytes.fromhex("00A067110000") + b"processor"
    for name, content in (*enumerate(parts), ("quote", real.quote), ("platform", platform)):
        (tmp_path / str(name)).write_bytes(content)
    return tmp_path


def measure(folder, setting="sgx", mode="start", **more):
    request = Request(
        profile="smoke", experiments=("scan-threads",), settings=(setting,), blocks=2, **more
    )
    with Store.open(folder / "r.db", create=True) as store:
        results = runner.carry_out(prepare(CATALOGUE, store, "lab", request, mode), store)
    assert results.run.status == "complete"
    assert results.samples
    return results, " ".join(each for each in results.run.warnings if "attested" in each)


def test_an_enclave_that_measured_quotes_the_digest_and_a_stand_in_is_rejected(dcap, real):
    results, warning = measure(dcap)
    report = parsed(results.attestation.quote).report
    assert report.report_data == run_digest(results)
    assert report.mr_enclave.hex() in {each.proofs["mrenclave"] for each in results.evidence}
    assert json.loads(results.attestation.collateral) == json.loads(real.collateral)
    assert "its quote does not verify" in warning


def test_a_run_that_is_stopped_while_it_quotes_is_attested_on_resuming(
    dcap, any_signature, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(runner, "attest", interrupt)
        with pytest.raises(KeyboardInterrupt):
            measure(dcap)
    results, warning = measure(dcap, mode="resume")
    assert not warning
    assert verify_run(results.attestation, results).advisories


@pytest.mark.parametrize(
    ("name", "content", "advice", "kept"),
    [
        ("sgx_qe_get_target_info", "e011", "not registered with Intel", False),
        ("crash", "yes", "the driver crashed", False),
        ("sgx_ql_get_quote_verification_collateral", "e019", "(PCCS) is unreachable", True),
        ("4", "<html>", "collateral is malformed", True),
    ],
)
def test_a_failed_quote_is_only_a_warning(dcap, name, content, advice, kept):
    (dcap / name).write_text(content)
    results, warning = measure(dcap)
    assert advice in warning
    assert (results.attestation is not None) == kept


def test_missing_libraries_name_their_packages(dcap):
    if any(Path("/usr/lib/x86_64-linux-gnu", name).exists() for name in LIBRARIES):
        pytest.skip("Intel's DCAP libraries are installed")
    (dcap / LIBRARIES[0]).unlink()
    assert "install the packages libsgx-dcap-ql" in measure(dcap)[1]


def test_simulation_and_debug_enclaves_are_never_attested(dcap):
    results, warning = measure(dcap, "sim")
    assert (results.attestation, warning) == (None, "")
    results, warning = measure(dcap, debug_enclave=True)
    assert results.attestation is None
    assert "--debug-enclave" in warning


def test_the_hardware_check_fails_a_stand_in(dcap):
    check = HardwareCheck(CATALOGUE, "sgx")
    outcome = check._outcome("", check._quote)
    assert outcome.result == "fail"
    assert "expired" in outcome.detail or "signature" in outcome.detail


def test_the_hardware_check_passes_a_quote_that_verifies(dcap, any_signature):
    assert "INTEL-SA-00615" in HardwareCheck(CATALOGUE, "sgx")._quote()
