"""Intel's signed lists, against which a quote is checked, in dcap-qvl's JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from dcap_qvl import QuoteCollateralV3


def from_provider(reply: Mapping[str, str]) -> str:
    """From the driver's reply to `collateral`. A ValueError means that it is malformed."""
    # Intel's quote provider ends each part with one NUL, binary ones too.
    parts = {name: bytes.fromhex(text).removesuffix(b"\0") for name, text in reply.items()}
    tcb_info, tcb_signature = _signed(parts["tcb_info"].decode(), "tcbInfo")
    identity, identity_signature = _signed(parts["qe_identity"].decode(), "enclaveIdentity")
    return QuoteCollateralV3(
        parts["pck_crl_issuer_chain"].decode(),
        _der(parts["root_ca_crl"]),
        _der(parts["pck_crl"]),
        parts["tcb_info_issuer_chain"].decode(),
        tcb_info,
        tcb_signature,
        parts["qe_identity_issuer_chain"].decode(),
        identity,
        identity_signature,
    ).to_json()


def _der(revocations: bytes) -> bytes:
    """A PCCS gives hexadecimal in its API 3.0, and raw DER, which is never ASCII, in 3.1."""
    return bytes.fromhex(revocations.decode()) if revocations.isascii() else revocations


def _signed(document: str, key: str) -> tuple[str, bytes]:
    """The member's own text, since that is what Intel signed, and its signature."""
    member = re.search(rf'"{key}"\s*:\s*', document)
    signature = re.search(r'"signature"\s*:\s*"(\w+)"', document)
    if not (member and signature):
        raise ValueError(f"it has no signed {key}")
    _, end = json.JSONDecoder().raw_decode(document, member.end())
    return document[member.end() : end], bytes.fromhex(signature[1])
