import uuid
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from types import SimpleNamespace

import dcap_qvl
import pytest

from sgxbench.attestation.digest import run_digest
from sgxbench.records import (
    Attestation,
    Case,
    Evidence,
    Gap,
    Params,
    Run,
    RunResults,
    Samples,
    Series,
)

DATA = Path(__file__).parents[3] / "shared/data/dcap"
REPORT_DATA = slice(368, 432)


@pytest.fixture
def real():
    """A real quote, its collateral, and a time at which that is valid."""
    if not DATA.is_dir():
        pytest.skip("needs real quotes in ../shared/data/dcap")
    quote, collateral = DATA / "sgx_quote", DATA / "sgx_quote_collateral.json"
    time = datetime.fromtimestamp(1750416971, timezone.utc)
    return Attestation(quote.read_bytes(), collateral.read_text(), time)


@pytest.fixture
def any_signature(real, monkeypatch):
    """Only an SGX CPU can sign our digests, so this gives each quote the real one's verdict."""
    collateral = dcap_qvl.QuoteCollateralV3.from_json(real.collateral)
    verdict = dcap_qvl.verify(real.quote, collateral, int(real.time.timestamp()))
    monkeypatch.setattr(dcap_qvl, "verify", lambda *_: verdict)


@pytest.fixture
def results():
    run = Run(
        str(uuid.UUID(int=7)),
        "lab",
        datetime(2025, 6, 20, tzinfo=timezone.utc),
        "measured",
        {"microcode": "0xd0003d1", "cpu": "Xeon® Gold"},
    )
    cases = [Case("nightly", "join/rho", Params({"threads": n}), "sgx") for n in (2, 1)]
    series = [Series("lab", "measured", case, "throughput", "rows/s", "higher") for case in cases]
    # That of the real quote.
    proofs = {"mrenclave": "33d8736db756ed4997e04ba358d27833188f1932ff7b1d156904d3f560452fbb"}
    return RunResults(
        run,
        tuple(Samples(each, {1: 1e8 / 3, 0: 5.0, 2: -0.0}) for each in series),
        (Gap(Case("nightly", "numa/scan", Params(), "sgx"), "skipped", "one node"),),
        tuple(Evidence(case, 2**63 + 1, proofs) for case in cases),
    )


@pytest.fixture
def quoted(results, real):
    """The run with the real quote as it is, and with its own digest written into that."""
    quote = bytearray(real.quote)
    quote[REPORT_DATA] = run_digest(results)
    return SimpleNamespace(
        foreign=replace(results, attestation=real),
        own=replace(results, attestation=replace(real, quote=bytes(quote))),
    )
