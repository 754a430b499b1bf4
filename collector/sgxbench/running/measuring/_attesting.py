"""Has one of a finished run's enclaves quote the run's digest."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime, timezone

from sgxbench.attestation.collateral import from_provider
from sgxbench.attestation.digest import run_digest
from sgxbench.attestation.quotes import parsed
from sgxbench.attestation.runs import ON_HARDWARE, verify_run
from sgxbench.errors import WorkError
from sgxbench.records import Attestation, RunResults
from sgxbench.running.drivers import Target
from sgxbench.running.enclaves.driver import EnclaveDriver
from sgxbench.running.planning._job import Job
from sgxbench.running.process import NoResultError
from sgxbench.running.settings import Settings

_NOT_ATTESTED = "the run is not attested, since "


def attest(
    results: RunResults, jobs: Iterable[Job], settings: Collection[str] = ON_HARDWARE
) -> tuple[Attestation | None, str | None]:
    """The quote, if there is one, and a warning if the run should be attested and is not."""
    measured = {
        each.case: each.proofs["mrenclave"]
        for each in results.evidence
        if each.case.setting in settings and "mrenclave" in each.proofs
    }
    if not measured:
        return None, None
    target = Target.of(results.run.environment)
    if target.debug_enclave:
        return None, _NOT_ATTESTED + "anyone can alter a debug enclave: leave out --debug-enclave"
    # A case's proofs are those of its last block.
    last = {job.case: job for job in jobs if job.case in measured}
    attestation = None
    try:
        quote, setting = _quote(target, last.values(), set(measured.values()), run_digest(results))
        attestation = Attestation(quote, None, datetime.now(timezone.utc))
        with Settings(target).enclave_driver(setting) as driver:
            collateral = fetch_collateral(driver, quote)
        # The PCCS may have had it issued just now, after the quote.
        attestation = replace(attestation, collateral=collateral, time=datetime.now(timezone.utc))
        verify_run(attestation, results)
    except (NoResultError, WorkError, OSError) as error:
        step = "no quote was made" if attestation is None else "its quote does not verify"
        return attestation, f"{_NOT_ATTESTED}{step}: {error}"
    return attestation, None


def fetch_collateral(driver: EnclaveDriver, quote: bytes) -> str:
    """From the PCCS in the host's /etc/sgx_default_qcnl.conf, through Intel's quote provider."""
    content = parsed(quote)
    try:
        return from_provider(driver.collateral(content.fmspc(), content.ca()))
    except NoResultError as error:
        raise WorkError(f"the PCCS gave no collateral: {error}") from None
    except ValueError as error:
        raise WorkError(
            f"the quote names no platform, or its collateral is malformed ({error}): check the "
            "package libsgx-dcap-default-qpl, and the PCCS in /etc/sgx_default_qcnl.conf"
        ) from None


def _quote(
    target: Target, jobs: Iterable[Job], measured: Collection[str], digest: bytes
) -> tuple[bytes, str]:
    """Loads the smallest enclave that measured once more, since it loads soonest."""
    distinct = {job.enclave.layout: job for job in jobs if job.enclave}
    for layout in sorted(distinct, key=lambda each: each.total_bytes):
        job = distinct[layout]
        assert job.enclave
        with Settings(target).enclave_driver(job.case.setting) as driver:
            proofs = driver.load(job.enclave, job.placement.params, job.placement.cpus)
            if proofs["mrenclave"] in measured:
                return driver.quote(digest), job.case.setting
    raise WorkError("the enclaves were rebuilt since they measured: start a new run")
