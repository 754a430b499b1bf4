"""Checks one quote against its collateral. Nothing here uses the network."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime

import dcap_qvl
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding

from sgxbench.errors import WorkError
from sgxbench.small_files import _own_data

MEANINGS: dict[str, str] = _own_data("attestation/statuses.toml")


class RejectedError(WorkError):
    """The quote does not verify, or is not that of the run."""


class BadCollateralError(RejectedError):
    """The collateral cannot be read."""


@dataclass(frozen=True)
class Verified:
    """What an authentic, unrevoked quote says. None of it identifies the machine."""

    status: str
    advisories: tuple[str, ...]
    mrenclave: str
    report_data: bytes
    at: datetime

    @property
    def meaning(self) -> str:
        return MEANINGS.get(self.status, "see Intel's list of TCB statuses")


def parsed(quote: bytes) -> dcap_qvl.Quote:
    try:
        return dcap_qvl.Quote.parse(quote)
    except ValueError as error:
        raise RejectedError(
            f"it is cut short, damaged, or no binary DCAP quote ({_cause(error)})"
        ) from None


def verify_quote(quote: bytes, collateral: str, at: datetime) -> Verified:
    """Raises RejectedError, with the cause."""
    try:
        lists = dcap_qvl.QuoteCollateralV3.from_json(collateral)
    except ValueError as error:
        raise BadCollateralError(
            f"the collateral is not in dcap-qvl's JSON ({_cause(error)})"
        ) from None
    content = parsed(quote)
    report = content.report
    if not isinstance(report, dcap_qvl.SgxEnclaveReport):
        raise RejectedError("it is the quote of a TDX guest, not of an SGX enclave")
    try:
        verdict = dcap_qvl.verify(quote, lists, int(at.timestamp()))
    except ValueError as error:
        raise RejectedError(_explained(_cause(error), at)) from None
    if not _intact(content.cert_chain_pem_bytes() or b"", quote):
        raise RejectedError("its certificates have been altered")
    advisories = tuple(verdict.advisory_ids)
    return Verified(verdict.status, advisories, report.mr_enclave.hex(), report.report_data, at)


def _intact(chain: bytes, quote: bytes) -> bool:
    """dcap-qvl has its own copy of Intel's root, and so overlooks damage to the quote's."""
    try:
        certificates = x509.load_pem_x509_certificates(chain)
        certificates[-1].verify_directly_issued_by(certificates[-1])
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion):
        return False
    written = b"".join(each.public_bytes(Encoding.PEM) for each in certificates)
    return quote.rstrip(b"\0").translate(None, b"\r\n").endswith(written.translate(None, b"\n"))


def _cause(error: ValueError) -> str:
    text = " ".join(str(error).replace("\n\nCaused by:", ":").split())
    return text.removeprefix("Verification failed: ")[:300]


def _explained(cause: str, at: datetime) -> str:
    time = at.isoformat(timespec="seconds")
    if re.search("expired", cause, re.IGNORECASE):
        return f"the collateral had expired by {time} ({cause}): give --at, or newer collateral"
    if re.search("in the future|NotValidYet", cause):
        return f"the collateral was not yet issued at {time} ({cause}): give a later --at"
    return cause
