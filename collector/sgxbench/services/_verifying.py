"""Checks the quote of a stored run."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timezone

from sgxbench.attestation.quotes import RejectedError, Verified
from sgxbench.attestation.runs import verify_run
from sgxbench.errors import UsageError
from sgxbench.records import RunResults
from sgxbench.store import Store


def run_named(store: Store, name: str) -> RunResults:
    """By its UUID, or the start of it."""
    start = name.strip().lower()
    found = [run.uuid for run in store._every_run() if start and run.uuid.startswith(start)]
    if len(found) > 1:
        raise UsageError(f"{len(found)} runs start with {name!r}: give more of the UUID")
    return store._as_measured(found[0] if found else name)


def verify_stored(results: RunResults, collateral: str | None, at: datetime | None) -> Verified:
    """Without `at`, the run's own collateral counts as of its time, and any other as of now."""
    if (attestation := results.attestation) is None:
        raise RejectedError(
            "it has no quote. Only a finished run that measured on SGX hardware gets one, "
            "and has a warning if that failed"
        )
    if collateral is not None:
        attestation = replace(attestation, collateral=collateral, time=datetime.now(timezone.utc))
    return verify_run(replace(attestation, time=at or attestation.time), results)
