"""Checks that a quote is that of a run."""

from __future__ import annotations

from collections.abc import Iterable

from sgxbench._settings import InEnclave, all_settings
from sgxbench.attestation.digest import run_digest
from sgxbench.attestation.quotes import RejectedError, Verified, verify_quote
from sgxbench.records import Attestation, Evidence, RunResults

ON_HARDWARE = tuple(
    s.name for s in all_settings() if s.on_sgx and isinstance(s.launcher, InEnclave)
)


def verify_enclave(attestation: Attestation, evidence: Iterable[Evidence]) -> Verified:
    """The quote is authentic, and from an enclave that measured. It needs no samples."""
    if attestation.collateral is None:
        raise RejectedError("no collateral is stored with it: give some with --collateral")
    verified = verify_quote(attestation.quote, attestation.collateral, attestation.time)
    measured = {e.proofs.get("mrenclave") for e in evidence if e.case.setting in ON_HARDWARE}
    if verified.mrenclave not in measured:
        raise RejectedError(
            f"its MRENCLAVE {verified.mrenclave} is that of no enclave that measured on SGX "
            "in this run"
        )
    return verified


def verify_run(attestation: Attestation, results: RunResults) -> Verified:
    """That, and the run is as it was when it was quoted."""
    verified = verify_enclave(attestation, results.evidence)
    if verified.report_data != run_digest(results):
        raise RejectedError(
            "its report data is not the run's digest, so a sample, fact, proof or gap has changed "
            "since, or the quote is another run's"
        )
    return verified
